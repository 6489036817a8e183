// The card that describes what is under the pointer.

import { byId, element, swatch } from './dom.js';
import { amount, counted, exactTime, placeOf, roughTime, shortened } from './format.js';
/** @import { Stack, Stall, Stretch, Trace, Track, Zone } from './api.js' */

/**
 * @typedef {object} Circumstances
 * @property {Stall} [stall]
 * @property {Stretch} [pause]
 * @property {Track | null} [host] The thread that runs a fiber; null while it is suspended.
 */

const TEXT_MAX = 1200;
const NAME_MAX = 400;
const FRAMES_MAX = 16;
const OFFSET_PX = 16;
const EDGE_PX = 8;

/** @param {string[][]} facts */
export function factTable(facts, limit = Infinity) {
  return element('dl', '', ...facts.flatMap(([key, value]) =>
    [element('dt', '', shortened(key, limit)), element('dd', '', shortened(value, limit))]));
}

/** @param {number} ns */
function length(ns) {
  return ns ? exactTime(ns) : '0 ns';
}

/** @param {Trace} trace @param {Zone} zone */
function timesOf(trace, { track, startNs, endNs, selfNs, suspendedNs, value, unfinished, span }) {
  const { kind, style, process } = trace.tracks[track];
  const gpu = kind === 'gpu';
  /** @type {[string, string][]} */
  const facts = [];
  if (value !== undefined) facts.push(['Value', amount(value, style?.unit ?? 0)]);
  if (value !== undefined || kind === 'messages') return [...facts, ['Time', exactTime(startNs)]];
  if (!unfinished) {
    facts.push([kind === 'usage' ? 'Interval' : 'Duration', length(endNs - startNs)]);
    if (selfNs !== null) facts.push(['Self time', length(selfNs)]);
    if (suspendedNs) facts.push(['Suspended', length(suspendedNs)]);
    if (kind === 'frames' && endNs > startNs) facts.push(['Rate', `${Number((1e9 / (endNs - startNs)).toPrecision(3))} frames/s`]);
  } else {
    const result = trace.processes[process].ending === 'running' ? 'no result yet' : 'no result when the trace ended';
    facts.push(['Unfinished', gpu ? result : `open for ${length(endNs - startNs)}`]);
  }
  facts.push([gpu && unfinished ? 'Submitted' : 'Start', exactTime(startNs)]);
  if (span && span.origin !== null) {
    facts.push([gpu ? 'Launched by' : 'Begun by', trace.tracks[span.origin].name]);
  }
  if (span && gpu && !unfinished) {
    facts.push(['Queue delay', length(startNs - span.submitNs)], ['Clock error', `± ${length(span.errorNs)}`]);
  }
  return facts;
}

/** @param {Stack} stack @param {number} limit */
export function stackOf(stack, limit) {
  const lines = stack.slice(0, limit).map(({ text, inlined }) => (inlined ? `${text} [inlined]` : text));
  if (stack.length > limit) lines.push(counted(stack.length - limit, 'more frame'));
  return element('div', 'stack', ...lines.map((line) => element('div', '', line)));
}

/** @param {ImageData} image */
function pictureOf(image) {
  const canvas = /** @type {HTMLCanvasElement} */ (element('canvas', 'picture'));
  Object.assign(canvas, { width: image.width, height: image.height });
  // A frame buffer's alpha is seldom meant to be seen.
  for (let at = 3; at < image.data.length; at += 4) image.data[at] = 255;
  canvas.getContext('2d')?.putImageData(image, 0, 0);
  return canvas;
}

/**
 * A heading, a table of times, and sections for whatever else the zone has.
 * @param {Trace} trace @param {Zone} zone
 * @param {boolean} whole Otherwise long texts are cut, and the sections have no titles.
 */
export function zoneParts(trace, zone, whole) {
  const [nameMax, textMax, framesMax] = whole ? [Infinity, Infinity, Infinity] : [NAME_MAX, TEXT_MAX, FRAMES_MAX];
  const { style } = trace.tracks[zone.track];
  const plotted = zone.value !== undefined && style;
  const parts = [element('h2', '', swatch(plotted ? style.tint : zone.tint), shortened(zone.name, nameMax)), factTable(timesOf(trace, zone))];
  /** @param {string} title @param {Node | string} content */
  const add = (title, content) => parts.push(element('section', '', whole ? element('h3', '', title) : '', content));
  const source = [zone.function, placeOf(zone)].filter(Boolean).join('\n');
  if (zone.image) add('Image', pictureOf(zone.image));
  if (zone.texts.length) add('Text', shortened(zone.texts.join('\n'), textMax));
  if (zone.fields.length) add('Fields', factTable(zone.fields, nameMax));
  if (source) add('Source', element('div', 'source', shortened(source, textMax)));
  if (zone.stack.length) add('Call stack', stackOf(zone.stack, framesMax));
  return parts;
}

/** @param {Stall} stall */
function stallText({ startNs, endNs, dropped }) {
  const what = dropped ? 'dropped this thread’s events' : 'made this thread wait';
  return `The recorder ${what} during these ${roughTime(endNs - startNs)}.`;
}

/** @param {Trace} trace @param {Zone | null} zone @param {Circumstances} circumstances */
export function showDetails(trace, zone, { stall, pause, host } = {}) {
  const parts = zone ? zoneParts(trace, zone, false) : [];
  const notes = [stall && stallText(stall), pause && `Recording was paused for these ${roughTime(pause.endNs - pause.startNs)}.`,
    host && `The fiber is running on ${host.name}.`, host === null && 'The fiber is suspended.'].filter(Boolean);
  if (notes.length) parts.push(element(zone ? 'section' : 'div', '', notes.join('\n')));
  byId('details').replaceChildren(...parts);
  byId('details').hidden = !parts.length;
}

/**
 * Beside the pointer, on whichever sides have room.
 * @param {number} clientX @param {number} clientY
 */
export function placeDetails(clientX, clientY) {
  const card = byId('details');
  /** @param {number} at @param {number} size @param {number} room */
  const place = (at, size, room) => Math.round(Math.max(
    at + OFFSET_PX + size + EDGE_PX <= room ? at + OFFSET_PX : at - OFFSET_PX - size, EDGE_PX));
  const x = place(clientX, card.offsetWidth, innerWidth);
  const y = place(clientY, card.offsetHeight, innerHeight);
  card.style.translate = `${x}px ${y}px`;
}

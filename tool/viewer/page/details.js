// The card that describes what is under the pointer.

import { paintOf } from './colors.js';
import { byId, element } from './dom.js';
import { counted, exactTime, roughTime, shortened } from './format.js';
/** @import { Stall, Trace, Zone } from './api.js' */

const TEXT_MAX = 1200;
const NAME_MAX = 400;
const FRAMES_MAX = 24;
const OFFSET_PX = 16;
const EDGE_PX = 8;

/** @param {[string, string][]} facts */
function table(facts) {
  return element('dl', '', ...facts.flatMap(([key, value]) =>
    [element('dt', '', shortened(key, NAME_MAX)), element('dd', '', shortened(value, NAME_MAX))]));
}

/** @param {number} ns */
function length(ns) {
  return ns ? exactTime(ns) : '0 ns';
}

/** @param {Trace} trace @param {Zone} zone */
function timesOf(trace, { track, startNs, endNs, selfNs, unfinished, span }) {
  const gpu = trace.tracks[track].kind === 'gpu';
  /** @type {[string, string][]} */
  const facts = [];
  if (!unfinished) {
    facts.push(['Duration', length(endNs - startNs)], ['Self time', length(selfNs)]);
  } else {
    facts.push(['Unfinished', gpu ? 'no result when the trace ended' : `open for ${length(endNs - startNs)}`]);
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

/** @param {Zone['stack']} stack */
function stackText(stack) {
  const lines = stack.slice(0, FRAMES_MAX).map(({ address, module, offset }) =>
    (module ? `${address}  ${module.split('/').at(-1)}+${offset}` : address));
  if (stack.length > FRAMES_MAX) lines.push(counted(stack.length - FRAMES_MAX, 'more frame'));
  return lines.join('\n');
}

/** @param {Trace} trace @param {Zone} zone */
function zoneParts(trace, zone) {
  const swatch = element('span', 'swatch');
  swatch.style.background = paintOf(zone.tint).fill;
  const parts = [element('h2', '', swatch, shortened(zone.name, NAME_MAX)), table(timesOf(trace, zone))];
  if (zone.fields.length) parts.push(element('section', '', table(zone.fields)));
  if (zone.texts.length) parts.push(element('section', 'text', shortened(zone.texts.join('\n'), TEXT_MAX)));
  const source = [zone.function, zone.file && `${zone.file}:${zone.line}`].filter(Boolean).join('\n');
  if (source) parts.push(element('section', 'source', shortened(source, TEXT_MAX)));
  if (zone.stack.length) parts.push(element('section', 'stack', stackText(zone.stack)));
  return parts;
}

/** @param {Stall} stall */
function stallText({ startNs, endNs, dropped }) {
  const what = dropped ? 'dropped this thread’s events' : 'made this thread wait';
  return `The recorder ${what} during these ${roughTime(endNs - startNs)}.`;
}

/** @param {Trace} trace @param {Zone | null} zone @param {Stall | undefined} stall */
export function showDetails(trace, zone, stall) {
  const parts = zone ? zoneParts(trace, zone) : [];
  if (stall) parts.push(element(zone ? 'section' : 'div', 'stall', stallText(stall)));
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

// The time axis.

import { exactTime } from './format.js';
/** @import { Stretch } from './api.js' */
/** @import { Scene } from './draw.js' */
/** @import { Theme } from './colors.js' */
/** @import { Surface } from './dom.js' */
/** @import { View } from './view.js' */

const TICK_GAP_PX = 96;

/**
 * Round times across the view.
 * @param {View} view
 */
export function ticksOf(view) {
  const leastNs = Math.max(view.nsPerPx * TICK_GAP_PX, 1);
  const power = 10 ** Math.floor(Math.log10(leastNs));
  const clock = [30, 60, 120, 300, 600, 1800, 3600, 7200, 21600, 43200, 86400].map((s) => s * 1e9);
  const steps = [...(leastNs > 20e9 ? clock : []), power, 2 * power, 5 * power, 10 * power];
  const stepNs = steps.find((step) => step >= leastNs) ?? power;
  const firstNs = Math.max(Math.ceil(view.fromNs / stepNs), 0) * stepNs;
  const length = Math.floor((view.toNs - firstNs) / stepNs) + 1;
  return Array.from({ length }, (_, index) => firstNs + index * stepNs);
}

/** @param {Scene} scene @param {Stretch} range */
export function drawRange({ surface, theme, view, top }, { startNs, endNs }) {
  if (endNs < view.fromNs || startNs > view.toNs) return;
  const [left, right] = [view.xOf(startNs), view.xOf(endNs)];
  surface.fill(`${theme.accent}1c`, left, top, right, top + surface.height);
  for (const x of [left, right]) if (x >= 0) surface.fill(theme.accent, x, top, x + 1, top + surface.height);
}

/**
 * Returns where its label starts and ends, if it is in view.
 * @param {Surface} surface @param {Theme} theme @param {View} view @param {number} left @param {Stretch} range
 */
function drawRangeLength(surface, theme, view, left, { startNs, endNs }) {
  if (endNs < view.fromNs || startNs > view.toNs) return;
  const { context, height } = surface;
  const [from, to] = [startNs, endNs].map((ns) => left + Math.min(Math.max(view.xOf(ns), 0), view.widthPx));
  const text = exactTime(endNs - startNs);
  context.font = `600 11px ${theme.sans}`;
  context.textAlign = 'center';
  const half = context.measureText(text).width / 2 + 8;
  const middle = Math.min(Math.max((from + to) / 2, left + half), surface.width - half);
  surface.fill(theme.accent, from, height - 4, to + 1, height);
  surface.fill(theme.accent, middle - half, 5, middle + half, height - 4);
  context.fillStyle = theme.page;
  context.fillText(text, middle, height / 2 + 1);
  return [middle - half, middle + half];
}

/**
 * Zoomed in, the digits that all ticks share are written once, above the tracks' names.
 * @param {Surface} surface @param {Theme} theme @param {View} view
 * @param {number} left Where the timeline starts.
 * @param {Stretch | null} range
 */
export function drawRuler(surface, theme, view, left, range) {
  surface.begin(theme.panel);
  const { context, width, height } = surface;
  const unitNs = [1e3, 1e6, 1e9].find((unit) => unit >= 10 * view.spanNs);
  const baseNs = unitNs ? Math.max(Math.floor(view.fromNs / unitNs), 0) * unitNs : 0;
  const [takenFrom, takenTo] = (range && drawRangeLength(surface, theme, view, left, range)) ?? [0, 0];
  context.font = `11px ${theme.sans}`;
  context.textAlign = 'left';
  for (const ns of ticksOf(view)) {
    const x = left + view.xOf(ns);
    const label = `${baseNs ? '+' : ''}${exactTime(ns - baseNs)}`;
    const right = x + 5 + context.measureText(label).width;
    if (right > takenFrom && x < takenTo) continue;
    surface.fill(theme.line, x, 7, x + 1, height - 4);
    context.fillStyle = theme.muted;
    if (right < width) context.fillText(label, x + 5, height / 2);
  }
  if (baseNs) {
    context.font = `600 12px ${theme.sans}`;
    context.textAlign = 'right';
    context.fillStyle = theme.text;
    context.fillText(exactTime(baseNs), left - 10, height / 2);
  }
  surface.fill(theme.line, left - 1, 0, left, height);
  surface.fill(theme.line, 0, height - 1, width, height);
}

// The time axis.

import { exactTime } from './format.js';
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

/**
 * Zoomed in, the digits that all ticks share are written once, above the tracks' names.
 * @param {Surface} surface @param {Theme} theme @param {View} view
 * @param {number} left Where the timeline starts.
 */
export function drawRuler(surface, theme, view, left) {
  surface.begin(theme.panel);
  const { context, width, height } = surface;
  const unitNs = [1e3, 1e6, 1e9].find((unit) => unit >= view.spanNs);
  const baseNs = unitNs ? Math.max(Math.floor(view.fromNs / unitNs), 0) * unitNs : 0;
  context.font = `11px ${theme.sans}`;
  context.textAlign = 'left';
  for (const ns of ticksOf(view)) {
    const x = left + view.xOf(ns);
    const label = `${baseNs ? '+' : ''}${exactTime(ns - baseNs)}`;
    surface.fill(theme.line, x, 7, x + 1, height);
    context.fillStyle = theme.muted;
    if (x + 5 + context.measureText(label).width < width) context.fillText(label, x + 5, height / 2);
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

// Draws the tracks that are values over time.

import { paintOf } from './colors.js';
import { amount } from './format.js';
import { PADDING_PX } from './layout.js';
/** @import { PlotPoint, Tile, Track } from './api.js' */
/** @import { Scene } from './draw.js' */
/** @import { Lane } from './layout.js' */

const CAPTION_PX = 13;
const DOT_GAP_PX = 12;

/** @typedef {{least: number, most: number}} Scale */

/**
 * The points in view, and one on each side.
 * @param {Scene} scene @param {PlotPoint[]} points
 */
function inView({ view }, points) {
  return points.filter((_, index) =>
    (points[index + 1]?.ns ?? Infinity) >= view.fromNs && (points[index - 1]?.ns ?? -Infinity) <= view.toNs);
}

/** @param {PlotPoint[]} points @returns {Scale} */
function scaleOf(points) {
  return { least: Math.min(...points.map(({ least }) => least)), most: Math.max(...points.map(({ most }) => most)) };
}

/**
 * @param {Scene} scene @param {Lane} lane @param {PlotPoint[]} points @param {Scale} scale
 * @param {{color: string, steps: boolean, filled: boolean, dots?: boolean, endNs?: number}} style
 *   The last value holds until `endNs`, if that is given.
 */
function drawLine({ surface, view }, lane, points, { least, most }, { color, steps, filled, dots, endNs }) {
  const { context, width } = surface;
  const bottom = lane.top + lane.height - PADDING_PX + 1.5;
  const height = lane.height - PADDING_PX - CAPTION_PX - 1;
  // Halves, so that the widest range does not overflow.
  /** @param {number} value */
  const yOf = (value) => bottom - height * (most > least ? (value / 2 - least / 2) / (most / 2 - least / 2) : Number(most !== 0) / 2);
  /** @param {number} ns */
  const xOf = (ns) => Math.min(Math.max(view.xOf(ns), -2), width + 2);
  const line = new Path2D();
  points.forEach((point, index) => {
    const [x, before, after] = [xOf(point.ns), points[index - 1], points[index + 1]];
    // A slope from a point off screen is cut at the edge.
    const other = steps ? undefined : (x < -1 && after) || (x > width + 1 && before);
    if (other) {
      line.lineTo(x, yOf(point.latest + (other.latest - point.latest) * ((view.nsAt(x) - point.ns) / (other.ns - point.ns || 1))));
      return;
    }
    if (steps && before) line.lineTo(x, yOf(before.latest));
    if (point.least < point.most) for (const value of [point.least, point.most]) line.lineTo(x, yOf(value));
    line.lineTo(x, yOf(point.latest));
  });
  const last = points[points.length - 1];
  const right = xOf(Math.max(endNs ?? last.ns, last.ns));
  if (right > xOf(last.ns)) line.lineTo(right, yOf(last.latest));
  context.strokeStyle = context.fillStyle = color;
  context.lineWidth = 1;
  context.lineJoin = 'bevel';
  context.stroke(line);
  if (dots && points.length < width / DOT_GAP_PX) {
    for (const { ns, latest } of points) context.fillRect(view.xOf(ns) - 1.5, yOf(latest) - 1.5, 3, 3);
  }
  if (!filled) return;
  line.lineTo(right, bottom);
  line.lineTo(xOf(points[0].ns), bottom);
  context.globalAlpha = 0.25;
  context.fill(line);
  context.globalAlpha = 1;
}

/** @param {Scene} scene @param {Lane} lane @param {[string, string][]} parts Each a colour and a text. */
function drawCaption({ surface: { context }, theme }, lane, parts) {
  context.save();
  context.font = `10px ${theme.sans}`;
  let x = 6;
  for (const [color, text] of parts) {
    context.fillStyle = color;
    context.fillText(text, x, lane.top + CAPTION_PX / 2 + 2);
    x += context.measureText(text).width + 12;
  }
  context.restore();
}

/** @param {Scene} scene @param {Lane} lane @param {PlotPoint[][]} rows */
function drawUsage(scene, lane, [running, queued, faults]) {
  const { theme } = scene;
  const percent = { least: 0, most: 100 };
  const faultScale = { least: 0, most: scaleOf(faults).most };
  if (faultScale.most) drawLine(scene, lane, faults, faultScale, { color: theme.gpu, steps: true, filled: false });
  drawLine(scene, lane, queued, percent, { color: theme.queued, steps: true, filled: false });
  drawLine(scene, lane, running, percent, { color: theme.running, steps: true, filled: true });
  drawCaption(scene, lane, [[theme.running, '■ on a CPU'], [theme.queued, '— in the run queue'],
    [theme.gpu, faultScale.most ? `— page faults, up to ${amount(Math.round(faultScale.most), 0)}/s` : '']]);
}

/** @param {Scene} scene @param {Lane} lane @param {Track} track @param {Tile} tile */
export function drawPlot(scene, lane, { kind, style }, tile) {
  const rows = tile.points.map((points) => inView(scene, points));
  if (!rows[0].length || !style) return;
  if (kind === 'usage') {
    drawUsage(scene, lane, rows);
    return;
  }
  const scale = scaleOf(rows[0]);
  const range = [...new Set([scale.least, scale.most])].map((value) => amount(value, style.unit)).join(' to ');
  if (kind === 'memory') scale.least = 0;
  const { fill, stroke } = paintOf(style.tint);
  const endNs = kind === 'memory' ? scene.trace.durationNs : undefined;
  drawLine(scene, lane, rows[0], scale, { ...style, color: scene.theme.dark ? fill : stroke, dots: true, endNs });
  drawCaption(scene, lane, [[scene.theme.muted, range]]);
}

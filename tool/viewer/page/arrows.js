// Arrows from launches to their GPU work.

import { BOX_PX, clipToScrolling } from './draw.js';
import { firstIndex, rowTop } from './layout.js';
import { stepOf } from './tiles.js';
/** @import { Arrow, Zone } from './api.js' */
/** @import { Scene } from './draw.js' */
/** @import { Lane } from './layout.js' */

const FEW_ARROWS = 12; // more than this are drawn fainter, so that they do not hide the zones
const MANY_ARROWS = 48;
const TAIL_GAP_COLUMNS = 96;
const FAR_PX = 20000;

/**
 * The innermost row of a thread that shows a zone at that time.
 * @param {Scene} scene @param {Lane} lane @param {number} ns
 */
function innermostRow(scene, lane, ns) {
  let found = 0;
  for (const { band, grid, boxes, cells } of scene.lanes.get(lane) ?? []) {
    const column = Math.floor((ns - grid.fromNs) / grid.stepNs);
    if (column < 0 || column >= grid.columns) continue;
    for (let row = 0; row < Math.min(band.rows, lane.rows - band.firstRow); row++) {
      const box = boxes[row][firstIndex(boxes[row], ({ endNs }) => endNs >= ns)];
      if (!(box?.startNs <= ns) && !cells?.[row * grid.columns + column]) break;
      found = band.firstRow + row;
    }
  }
  return found;
}

/** @param {Scene} scene @param {Lane} lane The queue's. @param {Arrow} arrow @param {number} size */
function drawArrow(scene, lane, arrow, size) {
  const { surface: { context }, view, layout } = scene;
  const origin = layout.trackLanes[arrow.origin];
  if (!origin) return;
  const fromX = Math.max(view.xOf(arrow.submitNs), -FAR_PX);
  const fromY = rowTop(origin, innermostRow(scene, origin, arrow.submitNs)) + BOX_PX;
  const toX = Math.min(view.xOf(arrow.startNs), FAR_PX);
  const toY = rowTop(lane, arrow.row);
  const neckY = toY - 2 * size;
  const bend = Math.min((neckY - fromY) / 2, 80);
  context.save();
  if (!origin.stuck && !lane.stuck) clipToScrolling(scene);
  context.beginPath();
  context.moveTo(fromX, fromY);
  context.bezierCurveTo(fromX, fromY + bend, toX, neckY - bend, toX, neckY);
  context.stroke();
  context.beginPath();
  context.arc(fromX, fromY, size * 0.7, 0, 2 * Math.PI);
  context.moveTo(toX, toY);
  context.lineTo(toX - size, neckY);
  context.lineTo(toX + size, neckY);
  context.fill();
  context.restore();
}

/**
 * The launches made inside a zone, or the one that led to it.
 * @param {Scene} scene @param {Zone | null} zone @param {[Lane, Arrow][]} shown
 * @returns {[Lane, Arrow][]}
 */
function arrowsOf({ layout }, zone, shown) {
  if (!zone) return [];
  const { track, row, startNs, endNs, span } = zone;
  const lane = layout.trackLanes[track];
  if (lane?.rows && lane.track?.kind === 'gpu' && span && span.origin !== null) {
    return [[lane, { origin: span.origin, submitNs: span.submitNs, startNs, row }]];
  }
  return shown.filter(([, { origin, submitNs }]) =>
    origin === track && submitNs >= startNs && submitNs <= endNs);
}

/**
 * Of many arrows, keeps one to each queue from each stretch of time. The stretches are fixed, so
 * that a pan keeps the same ones.
 * @param {[Lane, Arrow][]} arrows @param {number} stepNs
 */
function thinned(arrows, stepNs) {
  if (arrows.length <= MANY_ARROWS) return arrows;
  return [...new Map(arrows.map((entry) =>
    [`${entry[0].top} ${Math.floor(entry[1].submitNs / (stepNs * TAIL_GAP_COLUMNS))}`, entry])).values()];
}

/** @param {Scene} scene */
export function drawArrows(scene) {
  const { surface: { context }, theme, view } = scene;
  /** @param {number} ns */
  const inView = (ns) => ns >= view.fromNs && ns <= view.toNs;
  /** @type {[Lane, Arrow][]} */
  const shown = [];
  for (const [lane, tiles] of scene.lanes) {
    for (const arrow of tiles.flatMap((tile) => tile.arrows)) {
      const covered = !lane.stuck && rowTop(lane, arrow.row) < scene.top + scene.layout.stuckPx;
      if (arrow.row < lane.rows && !(covered && scene.layout.stuckPx) && (inView(arrow.submitNs) || inView(arrow.startNs))) shown.push([lane, arrow]);
    }
  }
  const lit = [scene.hovered, scene.selected].flatMap((zone) => arrowsOf(scene, zone, shown));
  const kept = thinned(shown, stepOf(view));

  context.strokeStyle = context.fillStyle = theme.arrow;
  context.lineWidth = 1;
  context.globalAlpha = Math.max(0.6 * Math.min(FEW_ARROWS / kept.length, 1), 0.28) * (lit.length ? 0.6 : 1);
  for (const [lane, arrow] of kept) drawArrow(scene, lane, arrow, 3);

  context.strokeStyle = context.fillStyle = theme.accent;
  context.lineWidth = lit.length > FEW_ARROWS ? 1 : 2;
  context.globalAlpha = 1;
  for (const [lane, arrow] of lit) drawArrow(scene, lane, arrow, 2 + context.lineWidth);
}

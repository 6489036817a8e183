// Draws the tracks. Heights here are the layout's: the canvas is shifted by the scroll.

import { BOX_MESSAGE, BOX_STANDS_OUT, BOX_UNFINISHED, BOX_WAIT } from './api.js';
import { paintOf, rgbOf } from './colors.js';
import { roughTime, shortened } from './format.js';
import { HOST_PX, ROW_PX, firstIndex, isPlotted, rowTop } from './layout.js';
import { drawPlot } from './plots.js';
import { ticksOf } from './ruler.js';
/** @import { Box, Stretch, Tile, Trace, Zone } from './api.js' */
/** @import { Theme } from './colors.js' */
/** @import { Surface } from './dom.js' */
/** @import { Lane, Layout } from './layout.js' */
/** @import { View } from './view.js' */

/**
 * @typedef {object} Scene Everything that one frame shows.
 * @property {Trace} trace
 * @property {Surface} surface
 * @property {Theme} theme
 * @property {View} view
 * @property {Layout} layout
 * @property {number} top How far the tracks are scrolled.
 * @property {Map<Lane, Tile[]>} lanes Those on screen.
 * @property {Zone | null} hovered
 * @property {Zone | null} selected
 */

export const BOX_PX = ROW_PX - 1;
const STRIP_INSET_PX = 3;
const LABEL_MIN_PX = 30;
const LABEL_PADDING_PX = 5;
const WIDTHS_MAX = 20000;

/** @type {WeakMap<Tile, {dark: boolean, image: OffscreenCanvas}>} */
const strips = new WeakMap();

/**
 * A tile's cells as an image with a pixel for each, so that a dense row costs one call to draw.
 * @param {Tile} tile @param {Uint32Array} cells @param {boolean} dark
 */
function stripsOf(tile, cells, dark) {
  const kept = strips.get(tile);
  if (kept?.dark === dark) return kept.image;
  const pixels = new ImageData(tile.grid.columns, tile.band.rows);
  const { data } = pixels;
  for (let index = 0; index < cells.length; index++) {
    if (!cells[index]) continue;
    const rgb = rgbOf(cells[index]);
    // On its own, a pale line would be lost.
    const lone = !(cells[index - 2] || cells[index + 2] || cells[index - 3] || cells[index + 3]);
    const shade = lone && !dark ? 0.82 : 1;
    data[4 * index] = (rgb >> 16) * shade;
    data[4 * index + 1] = ((rgb >> 8) & 255) * shade;
    data[4 * index + 2] = (rgb & 255) * shade;
    data[4 * index + 3] = lone ? 255 : 128 + (cells[index] >>> 25);
  }
  const image = new OffscreenCanvas(pixels.width, pixels.height);
  image.getContext('2d', { willReadFrequently: true })?.putImageData(pixels, 0, 0);
  strips.set(tile, { dark, image });
  return image;
}

/** @param {Scene} scene @param {Tile} tile @param {number} row Within the tile. @param {number} y */
function drawStrip({ surface, theme, view }, tile, row, y) {
  const { fromNs, stepNs, columns } = tile.grid;
  const first = Math.max(Math.floor((view.fromNs - fromNs) / stepNs), 0);
  const count = Math.min(Math.ceil((view.toNs - fromNs) / stepNs), columns) - first;
  if (!tile.cells || count <= 0) return;
  const left = Math.max(view.xOf(fromNs + first * stepNs), -1e6);
  const right = Math.min(view.xOf(fromNs + (first + count) * stepNs), 1e6);
  surface.context.drawImage(
    stripsOf(tile, tile.cells, theme.dark), first, row, count, 1,
    left, surface.snap(y + STRIP_INSET_PX), right - left, surface.snap(BOX_PX - 2 * STRIP_INSET_PX));
}

/** @type {Map<string, CanvasPattern>} */
const hatches = new Map();

/** @param {Surface} surface @param {string} color */
function hatchOf({ context, ratio }, color) {
  const key = `${color} ${ratio}`;
  let hatch = hatches.get(key);
  if (!hatch) {
    const size = Math.round(8 * ratio);
    const image = new OffscreenCanvas(size, size);
    const pen = /** @type {OffscreenCanvasRenderingContext2D} */ (image.getContext('2d'));
    pen.strokeStyle = color;
    pen.lineWidth = 2 * ratio;
    for (const shift of [-size, 0, size]) pen.stroke(new Path2D(`M${shift - size} ${2 * size}l${3 * size} ${-3 * size}`));
    hatch = /** @type {CanvasPattern} */ (context.createPattern(image, 'repeat'));
    hatch.setTransform(new DOMMatrix().scale(1 / ratio));
    hatches.set(key, hatch);
  }
  return hatch;
}

/** @type {Map<string, number>} */
const widths = new Map();

/** @param {CanvasRenderingContext2D} context @param {string} text */
function widthOf(context, text) {
  let width = widths.get(text);
  if (width === undefined) {
    if (widths.size >= WIDTHS_MAX) widths.clear();
    widths.set(text, (width = context.measureText(text).width));
  }
  return width;
}

/**
 * Draws as much of a text as fits, and returns the room that is left.
 * @param {CanvasRenderingContext2D} context @param {string} color @param {string} whole
 * @param {number} x @param {number} room @param {number} y
 */
function drawText(context, color, whole, x, room, y) {
  const width = widthOf(context, whole);
  let text = whole;
  for (let length = Math.floor((text.length * room) / width); widthOf(context, text) > room;) {
    if (!(--length >= 2)) return 0;
    text = shortened(whole, length);
  }
  context.fillStyle = color;
  context.fillText(text, x, y);
  return room - width;
}

/**
 * The name, cut to fit, and the length too if there is room.
 * @param {CanvasRenderingContext2D} context @param {Box} box
 * @param {number} left @param {number} right @param {number} y
 */
function drawLabel(context, box, left, right, y) {
  const x = left + LABEL_PADDING_PX;
  const room = right - x - 2;
  const width = room - drawText(context, paintOf(box.tint).ink, box.name, x, room, y);
  if (room - width < 50) return;
  const note = box.flags & BOX_UNFINISHED ? 'unfinished' : roughTime(box.endNs - box.startNs);
  if (width + 8 + widthOf(context, note) > room) return;
  context.globalAlpha = 0.72;
  context.fillText(note, x + width + 8, y);
  context.globalAlpha = 1;
}

/** @param {Scene} scene @param {Box[]} boxes @param {number} y */
function drawBoxes({ surface, theme, view }, boxes, y) {
  const { context } = surface;
  const gap = 1 / surface.ratio;
  for (let index = firstIndex(boxes, (box) => box.endNs >= view.fromNs); index < boxes.length; index++) {
    const box = boxes[index];
    if (box.startNs > view.toNs) break;
    const left = Math.max(view.xOf(box.startNs), -1);
    const right = Math.min(view.xOf(box.endNs), surface.width + 1);
    const paint = paintOf(box.tint);
    if (box.flags & BOX_STANDS_OUT) {
      const middle = surface.snap((left + right) / 2);
      surface.fill(theme.page, middle - 2, y, middle + 2, y + BOX_PX);
      surface.fill(paint.fill, middle - 1, y, middle + 1, y + BOX_PX);
      surface.fill(theme.text, middle - 2, y, middle + 2, y + STRIP_INSET_PX);
      continue;
    }
    if (box.flags & BOX_MESSAGE) {
      const room = Math.min(view.xOf(boxes[index + 1]?.startNs ?? Infinity), surface.width) - left - 10;
      surface.fill(paint.fill, left - 1, y, left + 1, y + BOX_PX);
      surface.fill(paint.fill, left - 1, y, left + 4, y + 4);
      drawText(context, theme.text, box.name, left + 6, room, y + ROW_PX / 2 + 1);
      continue;
    }
    surface.fill(paint.fill, left, y, right - gap, y + BOX_PX);
    if (box.flags & BOX_WAIT) surface.fill(theme.danger, left, y + BOX_PX - 2, right - gap, y + BOX_PX);
    if (box.flags & BOX_UNFINISHED) {
      const stripes = paint.ink === '#ffffff' ? '#00000070' : '#ffffff90';
      surface.fill(hatchOf(surface, stripes), left, y, right, y + BOX_PX);
    }
    if (right - left >= LABEL_MIN_PX) drawLabel(context, box, left, right, y + ROW_PX / 2);
  }
}

/** @param {Scene} scene @param {Lane} lane @param {Tile} tile */
function drawStalls({ surface, theme, view }, lane, tile) {
  for (const { startNs, endNs, dropped } of tile.stalls) {
    if (endNs < view.fromNs || startNs > view.toNs) continue;
    const color = dropped ? theme.danger : theme.warning;
    const [left, right] = [view.xOf(startNs), view.xOf(endNs)];
    surface.fill(hatchOf(surface, `${color}70`), left, lane.top, right, lane.top + lane.height - 1);
    surface.fill(color, left, lane.top, Math.max(right, left + 2), lane.top + 3);
  }
}

/**
 * Those of a list in time order that are in view.
 * @template {Stretch} T
 * @param {View} view @param {T[]} stretches
 */
function inView(view, stretches) {
  return stretches.slice(firstIndex(stretches, ({ endNs }) => endNs >= view.fromNs),
    firstIndex(stretches, ({ startNs }) => startNs > view.toNs));
}

/**
 * Greys the time in which a fiber was suspended, and names the threads that ran it.
 * @param {Scene} scene @param {Lane} lane @param {NonNullable<Tile['runs']>} runs
 */
function drawRuns({ surface, theme, view, trace }, lane, runs) {
  const { context } = surface;
  const y = lane.top + lane.height - HOST_PX - 4;
  let suspendedX = 0;
  /** @param {number} x */
  const fadeUntil = (x) => {
    if (x - suspendedX < 1) return;
    context.globalCompositeOperation = 'saturation';
    surface.fill(theme.page, suspendedX, lane.top, x, y);
    context.globalCompositeOperation = 'source-over';
    surface.fill(`${theme.page}40`, suspendedX, lane.top, x, y);
  };
  for (const { startNs, endNs, thread } of inView(view, runs)) {
    const [left, right] = [Math.max(view.xOf(startNs), 0), Math.min(view.xOf(endNs), surface.width)];
    fadeUntil(left);
    suspendedX = right;
    surface.fill(theme.running, left, y, right, y + 2);
    if (right - left < LABEL_MIN_PX) continue;
    drawText(context, theme.muted, `on ${trace.tracks[thread]?.name}`, left + 2, right - left - 4, y + HOST_PX / 2 + 3);
  }
  fadeUntil(surface.width);
}

/** @param {Scene} scene @param {Lane} lane */
function drawPauses({ surface, theme, view }, lane) {
  let drawnX = -Infinity;
  for (const { startNs, endNs } of inView(view, lane.process.pauses)) {
    const [left, right] = [Math.max(view.xOf(startNs), 0), view.xOf(endNs)];
    if (right < drawnX + 1) continue;
    drawnX = right;
    surface.fill(hatchOf(surface, `${theme.muted}40`), left, lane.top, right, lane.top + lane.height - 1);
  }
}

/** @param {Scene} scene @param {Lane} lane @param {Zone} zone @param {string} color */
function drawOutline({ surface, view }, lane, zone, color) {
  const left = surface.snap(Math.max(view.xOf(zone.startNs), -4));
  const right = surface.snap(Math.min(view.xOf(zone.endNs), surface.width + 4));
  if (lane.track && isPlotted(lane.track)) {
    surface.fill(`${color}50`, left, lane.top, right, lane.top + lane.height - 1);
  } else if (zone.row < lane.rows && right > -4 && left < surface.width) {
    surface.context.strokeStyle = color;
    surface.context.lineWidth = 2;
    surface.context.strokeRect(left, surface.snap(rowTop(lane, zone.row)), Math.max(right - left, 1), BOX_PX);
  }
}

/** @param {Scene} scene @param {Lane} lane @param {Tile} tile */
function drawRows(scene, lane, tile) {
  const { surface, top } = scene;
  tile.boxes.forEach((boxes, row) => {
    const y = rowTop(lane, tile.band.firstRow + row);
    if (y + ROW_PX < top || y > top + surface.height || tile.band.firstRow + row >= lane.rows) return;
    drawStrip(scene, tile, row, y);
    drawBoxes(scene, boxes, y);
  });
}

/** @param {Scene} scene @param {Lane} lane @param {Tile[]} tiles @param {number[]} gridXs */
function drawLane(scene, lane, tiles, gridXs) {
  const { surface, theme, hovered, selected } = scene;
  const { track, top } = lane;
  const bottom = top + lane.height;
  if (track?.kind === 'gpu' || lane.stuck) surface.fill(track?.kind === 'gpu' ? theme['gpu-track'] : theme.page, 0, top, surface.width, bottom);
  for (const x of gridXs) surface.fill(theme.grid, x, top, x + 1, bottom);
  surface.fill(lane === scene.layout.pinned.at(-1) ? theme.muted : theme.line, 0, bottom - 1, surface.width, bottom);
  if (!track || !tiles.length) return;
  if (track.kind !== 'usage') drawPauses(scene, lane);
  drawStalls(scene, lane, tiles[0]);
  if (isPlotted(track)) drawPlot(scene, lane, track, tiles[0]);
  else for (const tile of tiles) drawRows(scene, lane, tile);
  if (tiles[0].runs) drawRuns(scene, lane, tiles[0].runs);
  if (hovered?.track === track.index) drawOutline(scene, lane, hovered, theme.muted);
  if (selected?.track === track.index) drawOutline(scene, lane, selected, theme.text);
}

/**
 * Keeps what is drawn next from showing over the pinned tracks.
 * @param {Scene} scene
 */
export function clipToScrolling({ surface, layout, top }) {
  if (!layout.stuckPx) return;
  surface.context.beginPath();
  surface.context.rect(0, top + layout.stuckPx, surface.width, surface.height);
  surface.context.clip();
}

/** @param {Scene} scene */
export function drawTracks(scene) {
  const { surface, theme, view, top } = scene;
  surface.context.translate(0, -surface.snap(top));
  surface.context.font = `12px ${theme.sans}`;
  const gridXs = ticksOf(view).map((ns) => view.xOf(ns));
  for (const [lane, tiles] of scene.lanes) drawLane(scene, lane, tiles, gridXs);
}

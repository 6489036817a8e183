// Draws the tracks. Heights here are the layout's: the canvas is shifted by the scroll.

import { BOX_STANDS_OUT, BOX_UNFINISHED } from './api.js';
import { paintOf, rgbOf } from './colors.js';
import { roughTime, shortened } from './format.js';
import { ROW_PX, firstIndex, rowTop } from './layout.js';
import { ticksOf } from './ruler.js';
/** @import { Box, Tile, Zone } from './api.js' */
/** @import { Theme } from './colors.js' */
/** @import { Surface } from './dom.js' */
/** @import { Lane, Layout } from './layout.js' */
/** @import { View } from './view.js' */

/**
 * @typedef {object} Scene Everything that one frame shows.
 * @property {Surface} surface
 * @property {Theme} theme
 * @property {View} view
 * @property {Layout} layout
 * @property {number} top How far the tracks are scrolled.
 * @property {Map<Lane, Tile[]>} lanes Those on screen.
 * @property {Zone | null} hovered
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
 * The name, cut to fit, and the length too if there is room.
 * @param {CanvasRenderingContext2D} context @param {Box} box
 * @param {number} left @param {number} right @param {number} y
 */
function drawLabel(context, box, left, right, y) {
  const x = left + LABEL_PADDING_PX;
  const room = right - x - 2;
  const width = widthOf(context, box.name);
  let text = box.name;
  for (let length = Math.floor((text.length * room) / width); widthOf(context, text) > room;) {
    if (--length < 2) return;
    text = shortened(box.name, length);
  }
  context.fillStyle = paintOf(box.tint).ink;
  context.fillText(text, x, y);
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
    surface.fill(paint.fill, left, y, right - gap, y + BOX_PX);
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

/** @param {Scene} scene */
function drawBackdrop({ surface, theme, view, lanes, top }) {
  for (const lane of lanes.keys()) {
    if (lane.track?.kind !== 'gpu') continue;
    surface.fill(theme['gpu-track'], 0, lane.top, surface.width, lane.top + lane.height);
  }
  for (const x of ticksOf(view).map((ns) => view.xOf(ns))) {
    surface.fill(theme.grid, x, top, x + 1, top + surface.height);
  }
  for (const { top: y, height } of lanes.keys()) {
    surface.fill(theme.line, 0, y + height - 1, surface.width, y + height);
  }
}

/** @param {Scene} scene @param {Zone} zone */
function drawOutline({ surface, theme, view, layout }, zone) {
  const left = surface.snap(Math.max(view.xOf(zone.startNs), -4));
  const right = surface.snap(Math.min(view.xOf(zone.endNs), surface.width + 4));
  const y = surface.snap(rowTop(layout.trackLanes[zone.track], zone.row));
  surface.context.strokeStyle = theme.text;
  surface.context.lineWidth = 2;
  surface.context.strokeRect(left, y, Math.max(right - left, 1), BOX_PX);
}

/** @param {Scene} scene */
export function drawTracks(scene) {
  const { surface, theme, top } = scene;
  surface.context.translate(0, -surface.snap(top));
  surface.context.font = `12px ${theme.sans}`;
  drawBackdrop(scene);
  for (const [lane, tiles] of scene.lanes) {
    if (tiles.length) drawStalls(scene, lane, tiles[0]);
    for (const tile of tiles) {
      tile.boxes.forEach((boxes, row) => {
        const y = rowTop(lane, tile.band.firstRow + row);
        if (y + ROW_PX < top || y > top + surface.height || tile.band.firstRow + row >= lane.rows) return;
        drawStrip(scene, tile, row, y);
        drawBoxes(scene, boxes, y);
      });
    }
  }
  if (scene.hovered) drawOutline(scene, scene.hovered);
}

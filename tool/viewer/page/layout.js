// Where each process and track lies, from the top down.

/** @import { Band, Process, Trace, Track } from './api.js' */

/**
 * @typedef {object} Lane A process's heading, or a track.
 * @property {Process} process
 * @property {Track | null} track
 * @property {number} rows How many of the track's are shown.
 * @property {number} top
 * @property {number} height
 */

export const ROW_PX = 20;
export const PADDING_PX = 5;
export const FOLDED_ROWS = 12;
const HEADING_PX = 26;
const TRACK_MIN_PX = 44;
const BAND_ROWS = 32;

/**
 * The index of the first item for which `isPast` holds, as it must for all after it.
 * @template T
 * @param {T[]} items
 * @param {(item: T) => boolean} isPast
 */
export function firstIndex(items, isPast) {
  let [low, high] = [0, items.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (isPast(items[middle])) high = middle;
    else low = middle + 1;
  }
  return low;
}

/** @param {Lane} lane @param {number} row */
export function rowTop(lane, row) {
  return lane.top + PADDING_PX + row * ROW_PX;
}

/** @param {Lane} lane @param {number} y */
export function rowAt(lane, y) {
  return Math.floor((y - rowTop(lane, 0)) / ROW_PX);
}

/**
 * The bands of a lane that reach between two heights.
 * @param {Lane} lane @param {number} top @param {number} bottom
 */
export function bandsOf(lane, top, bottom) {
  /** @type {Band[]} */
  const bands = [];
  const first = Math.min(Math.max(rowAt(lane, top), 0), lane.rows - 1);
  const end = Math.min(Math.max(rowAt(lane, bottom), 0) + 1, lane.rows);
  for (let row = first - (first % BAND_ROWS); lane.track && row < end; row += BAND_ROWS) {
    bands.push({ track: lane.track.index, firstRow: row, rows: Math.min(BAND_ROWS, lane.rows - row) });
  }
  return bands;
}

export class Layout {
  /**
   * @param {Trace} trace
   * @param {Set<number>} unfolded The deep tracks that show all their rows.
   */
  constructor(trace, unfolded) {
    this.unfolded = unfolded;
    /** @type {Lane[]} */
    this.lanes = [];
    /** @type {Lane[]} By track. */
    this.trackLanes = [];
    /** @type {number} */
    this.height = 0;
    for (const track of trace.tracks) {
      const process = trace.processes[track.process];
      if (this.lanes.at(-1)?.process !== process) this.add(process, null, 0, HEADING_PX);
      const rows = Math.max(unfolded.has(track.index) ? track.rows : Math.min(track.rows, FOLDED_ROWS), 1);
      const height = Math.max(rows * ROW_PX + 2 * PADDING_PX, TRACK_MIN_PX);
      this.trackLanes[track.index] = this.add(process, track, rows, height);
    }
  }

  /** @param {Process} process @param {Track | null} track @param {number} rows @param {number} height */
  add(process, track, rows, height) {
    const lane = { process, track, rows, top: this.height, height };
    this.lanes.push(lane);
    this.height += height;
    return lane;
  }

  /** @param {number} top @param {number} bottom */
  between(top, bottom) {
    return this.lanes.slice(
      firstIndex(this.lanes, (lane) => lane.top + lane.height > top),
      firstIndex(this.lanes, (lane) => lane.top > bottom));
  }
}

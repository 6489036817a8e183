// Where each process and track lies, from the top down.

/** @import { Band, Process, Trace, Track } from './api.js' */

/**
 * @typedef {object} Lane A process's heading, or a track.
 * @property {string} id
 * @property {Process} process
 * @property {Track | null} track
 * @property {number} rows How many of the track's are shown; 0 if it is collapsed.
 * @property {number} top
 * @property {number} height
 * @property {boolean} stuck It is pinned, and stays put while the others scroll.
 */

export const ROW_PX = 20;
export const PADDING_PX = 5;
export const FOLDED_ROWS = 12;
export const HOST_PX = 14; // under a fiber's zones: the thread that it runs on
const HEADING_PX = 26;
const COLLAPSED_PX = 24;
const TRACK_MIN_PX = 44;
const PLOT_PX = 56;
const BAND_ROWS = 32;
const STUCK_SHARE_MAX = 0.7; // of the screen; more pinned tracks than that scroll like the rest
const KIND_ORDER = ['frames', 'messages', 'thread', 'async', 'gpu', 'lock', 'memory', 'plot', 'fiber', 'usage'];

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

/** @param {Track} track */
export function isPlotted({ kind }) {
  return kind === 'plot' || kind === 'memory' || kind === 'usage';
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
  const first = Math.max(Math.min(rowAt(lane, top), lane.rows - 1), 0);
  const end = Math.min(Math.max(rowAt(lane, bottom), 0) + 1, lane.rows);
  for (let row = first - (first % BAND_ROWS); lane.track && row < end; row += BAND_ROWS) {
    bands.push({ id: lane.id, track: lane.track.index, firstRow: row, rows: Math.min(BAND_ROWS, lane.rows - row) });
  }
  return bands;
}

/** What the user has done to the tracks and processes, by their ids. */
export class Arrangement {
  constructor() {
    /** @type {Set<string>} The deep tracks that show all their rows. */
    this.open = new Set();
    /** @type {Set<string>} */
    this.collapsed = new Set();
    /** @type {Set<string>} */
    this.pinned = new Set();
    /** @type {string[][]} In turn, the first of each pair takes the place of the second. */
    this.moves = [];
    this.filter = '';
  }

  /**
   * @template {{id: string}} T
   * @param {T[]} items
   */
  ordered(items) {
    const result = [...items];
    for (const pair of this.moves) {
      const [from, to] = pair.map((id) => result.findIndex((item) => item.id === id));
      if (from >= 0 && to >= 0) result.splice(to, 0, ...result.splice(from, 1));
    }
    return result;
  }

  /**
   * Any of the filter's comma-separated parts will do.
   * @param {Trace} trace @param {Track} track
   */
  admits(trace, { name, kind, process }) {
    const parts = this.filter.toLowerCase().split(',').map((part) => part.trim()).filter(Boolean);
    const processName = trace.processes.length > 1 ? trace.processes[process].name : '';
    return !parts.length || parts.some((part) => `${name}\n${kind}\n${processName}`.toLowerCase().includes(part));
  }

  /** @param {Trace} trace @param {Track} track @param {number} row */
  uncover(trace, track, row) {
    this.collapsed.delete(track.id);
    this.collapsed.delete(trace.processes[track.process].id);
    if (row >= FOLDED_ROWS) this.open.add(track.id);
    if (!this.admits(trace, track)) this.filter = '';
  }
}

export class Layout {
  /** @param {Trace} trace @param {Arrangement} arrangement */
  constructor(trace, arrangement) {
    this.arrangement = arrangement;
    /** @type {Lane[]} The pinned ones come first. */
    this.lanes = [];
    /** @type {(Lane | undefined)[]} By track. */
    this.trackLanes = [];
    /** @type {number} */
    this.height = 0;
    const { pinned, collapsed } = arrangement;
    const annotated = new Set(trace.tracks.filter(({ kind }) => kind === 'thread').map(({ tid }) => tid));
    const tracks = arrangement.ordered(trace.tracks.toSorted((a, b) =>
      KIND_ORDER.indexOf(a.kind) - KIND_ORDER.indexOf(b.kind) || (a.kind === 'usage' ? Number(annotated.has(b.tid)) - Number(annotated.has(a.tid)) || a.tid - b.tid : 0)));
    for (const track of tracks) if (pinned.has(track.id)) this.addTrack(trace.processes[track.process], track);
    this.pinned = [...this.lanes];
    this.pinnedPx = this.height;
    this.stuckPx = 0;
    const groups = Map.groupBy(tracks.filter((track) => !pinned.has(track.id) && arrangement.admits(trace, track)),
      (track) => trace.processes[track.process]);
    for (const process of arrangement.ordered(trace.processes)) {
      const group = groups.get(process);
      if (group) this.add(process, null, 0, HEADING_PX);
      if (!group || collapsed.has(process.id)) continue;
      for (const track of group) this.addTrack(process, track);
    }
    this.scrolling = this.lanes.slice(this.pinned.length);
  }

  /** @param {Process} process @param {Track} track */
  addTrack(process, track) {
    const { open, collapsed } = this.arrangement;
    const rows = Math.max(open.has(track.id) ? track.rows : Math.min(track.rows, FOLDED_ROWS), 1);
    const rowsPx = rows * ROW_PX + 2 * PADDING_PX + (track.kind === 'fiber' ? HOST_PX : 0);
    const height = isPlotted(track) ? PLOT_PX : Math.max(rowsPx, TRACK_MIN_PX);
    this.trackLanes[track.index] = collapsed.has(track.id)
      ? this.add(process, track, 0, COLLAPSED_PX)
      : this.add(process, track, rows, height);
  }

  /** @param {Process} process @param {Track | null} track @param {number} rows @param {number} height */
  add(process, track, rows, height) {
    const lane = { id: (track ?? process).id, process, track, rows, top: this.height, height, stuck: false };
    this.lanes.push(lane);
    this.height += height;
    return lane;
  }

  /**
   * Moves the pinned tracks to the top of the screen.
   * @param {number} top @param {number} screenPx
   */
  scrollTo(top, screenPx) {
    const stuck = this.pinnedPx <= screenPx * STUCK_SHARE_MAX;
    this.stuckPx = stuck ? this.pinnedPx : 0;
    let y = stuck ? top : 0;
    for (const lane of this.pinned) {
      Object.assign(lane, { top: y, stuck });
      y += lane.height;
    }
  }

  /**
   * The pinned ones come last, since they cover the others.
   * @param {number} top @param {number} bottom
   */
  between(top, bottom) {
    return [this.scrolling, this.pinned].flatMap((lanes) => lanes.slice(
      firstIndex(lanes, (lane) => lane.top + lane.height > top),
      firstIndex(lanes, (lane) => lane.top > bottom)));
  }
}

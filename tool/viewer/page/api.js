// Questions to the server. Times are whole nanoseconds since the trace began.

/**
 * @typedef {{startNs: number, endNs: number}} Stretch
 *
 * @typedef {object} Process
 * @property {string} id The same in every edition of the trace, unlike an index.
 * @property {string[]} info
 * @property {Stretch[]} pauses
 * @property {string} name
 * @property {string} command
 * @property {string} host
 * @property {string} [label] Its rank or pid, and its host; none if it recorded nothing itself.
 * @property {number} pid
 * @property {'missing' | 'running' | 'exited' | 'recovered'} ending
 * @property {number} droppedZones
 * @property {number} droppedOthers
 * @property {{text: string, count: number, file: string, line: number}[]} problems
 *
 * @typedef {object} Track
 * @property {string} id
 * @property {number} index
 * @property {number} process
 * @property {'thread' | 'fiber' | 'async' | 'gpu' | 'frames' | 'messages' | 'lock' | 'plot' | 'memory' | 'usage'} kind
 * @property {string} name
 * @property {number} rows
 * @property {number} zones
 * @property {number} unfinished
 * @property {number} tid
 * @property {number} waitedNs
 * @property {string} api
 * @property {string} device
 * @property {number} untimed
 * @property {number} errorMaxNs
 * @property {number} items Its events, if it has no zones.
 * @property {string[]} threads Those of a lock's rows.
 * @property {{unit: number, tint: number, steps: boolean, filled: boolean}} [style]
 *
 * @typedef {object} Trace
 * @property {number} edition A trace that grows is opened again and again.
 * @property {boolean} replayed Until then, it has only the tracks of zones.
 * @property {number} durationNs
 * @property {Process[]} processes
 * @property {Track[]} tracks
 * @property {string[]} notices
 *
 * @typedef {{edition: number, replayed: boolean, progress: number, live: boolean, settled: boolean, failure: string}} State
 * @typedef {{text: string, inlined: boolean}[]} Stack
 *
 * @typedef {object} Zone Or an event.
 * @property {number} track
 * @property {number} row
 * @property {string} name
 * @property {number} tint
 * @property {number} startNs
 * @property {number} endNs
 * @property {number | null} selfNs Null for an event.
 * @property {number} [suspendedNs]
 * @property {number} [value] Of a plot.
 * @property {number} [imageNs] When a frame's image was recorded.
 * @property {ImageData} [image]
 * @property {boolean} unfinished
 * @property {string} function
 * @property {string} file
 * @property {number} line
 * @property {{origin: number | null, submitNs: number, errorNs: number} | null} span
 * @property {string[]} texts
 * @property {[string, string][]} fields
 * @property {Stack} stack
 *
 * @typedef {{id: string, track: number, firstRow: number, rows: number}} Band Some of one track's rows.
 * @typedef {{fromNs: number, stepNs: number, columns: number}} Grid
 * @typedef {{startNs: number, endNs: number, tint: number, name: string, flags: number}} Box
 * @typedef {{origin: number, submitNs: number, startNs: number, row: number}} Arrow
 * @typedef {{startNs: number, endNs: number, dropped: boolean}} Stall
 * @typedef {{ns: number, least: number, most: number, latest: number}} PlotPoint All those in one column.
 * @typedef {{track: number, row: number, startNs: number, endNs: number, name: string}} Match
 * @typedef {{matches: Match[], total: number, skipped: number}} Matches
 * @typedef {{parent: number, name: string, tint: number, count: number, totalNs: number, selfNs: number}} FlameNode
 *
 * @typedef {Record<'name' | 'nameHex' | 'file' | 'fileHex', string> & {gpu: boolean, bins: [number, number][]} &
 *   Record<'line' | 'tint' | 'count' | 'unfinished' | 'totalNs' | 'selfNs' | 'suspendedNs' | 'minNs' | 'meanNs' |
 *   'p50Ns' | 'p90Ns' | 'p99Ns' | 'maxNs', number>} StatsRow A bin is its least length, and a count.
 *
 * @typedef {object} Tile What is in one band, on one grid.
 * @property {Band} band
 * @property {Grid} grid
 * @property {Box[][]} boxes By row, in time order.
 * @property {Uint32Array | null} cells Row by row: 7 bits of coverage over a tint, or 0.
 * @property {Arrow[]} arrows
 * @property {Stall[]} stalls
 * @property {(Stretch & {thread: number})[]} [runs] A fiber's.
 * @property {PlotPoint[][]} points By row.
 * @property {number} edition
 * @property {boolean} improvable A thorough answer would show more.
 */

export const BOX_UNFINISHED = 1;
export const BOX_STANDS_OUT = 2;
export const BOX_MESSAGE = 4;
export const BOX_WAIT = 8;
export const [ORDER_FORWARD, ORDER_BACKWARD, ORDER_LONGEST] = [0, 1, 2];
export const MATCHES_MAX = 200;
export const COLUMNS_MAX = 8192;
export const BANDS_MAX = 128;
export const ROWS_MAX = 256;
const BOX_BYTES = 32;
const POINT_BYTES = 40;
const NS_MAX = 2 ** 53;
const PROGRESS_MS = 200;
const CONFLICT = 409;
const NO_ZONES = { zones: 0, unfinished: 0, waitedNs: 0, untimed: 0, errorMaxNs: 0, api: '', device: '', items: 0, threads: [] };

/** @type {Pick<Trace, 'edition' | 'tracks'>} What the tracks' numbers refer to. */
let current = { edition: 0, tracks: [] };

/** The server has moved on from the page's edition of a live trace, and the page is about to. */
export class Outdated extends Error {}

export function currentEdition() {
  return current.edition;
}

/**
 * @param {string} name
 * @param {Record<string, string | number>} parameters
 * @param {AbortSignal} [signal]
 */
async function ask(name, parameters = {}, signal) {
  const entries = Object.entries({ edition: current.edition, ...parameters });
  const query = new URLSearchParams(entries.map(([key, value]) => [key, `${value}`]));
  const response = await fetch(`api/${name}?${query}`, { signal });
  if (!response.ok) throw new (response.status === CONFLICT ? Outdated : Error)(await response.text());
  return response;
}

/** @returns {Promise<State>} */
export async function fetchState() {
  return (await ask('state')).json();
}

/** Gives short ids that follow from what a thing is, and from how many like it came before. */
function idMaker() {
  /** @type {Map<string, number>} */
  const counts = new Map();
  const taken = new Set();
  /** @param {string} what */
  return (what) => {
    const count = counts.get(what) ?? 0;
    counts.set(what, count + 1);
    let hash = [...`${count} ${what}`].reduce((sum, letter) => Math.imul(sum ^ letter.charCodeAt(0), 0x1000193), 1) >>> 0;
    while (taken.has(hash)) hash++;
    taken.add(hash);
    return hash.toString(36);
  };
}

/** The latest edition, which the other questions are about from then on. */
export async function fetchTrace() {
  /** @type {Trace} */
  const trace = await (await ask('trace', { edition: 0 })).json();
  const idOf = idMaker();
  for (const process of trace.processes) process.id = idOf(`${process.pid} ${process.host}`);
  trace.tracks = trace.tracks.map((track) =>
    ({ ...NO_ZONES, ...track, id: idOf(`${trace.processes[track.process].id} ${track.kind} ${track.tid || track.name}`) }));
  current = trace;
  return trace;
}

/**
 * @param {number} track @param {number} row @param {number} atNs @param {number} stepNs
 * @returns {Promise<Zone | null>}
 */
export async function fetchZone(track, row, atNs, stepNs) {
  const { edition, tracks } = current;
  /** @type {Zone | null} */
  const zone = await (await ask('zone', { track, row, at: Math.floor(atNs), step: stepNs })).json();
  if (zone?.imageNs === undefined) return zone;
  const bytes = await (await ask('image', { edition, process: tracks[track].process, at: zone.imageNs })).arrayBuffer();
  if (bytes.byteLength) zone.image = new ImageData(new Uint8ClampedArray(bytes, 4), new DataView(bytes).getUint32(0, true));
  return zone;
}

/**
 * @param {number} track @param {number} atNs
 * @returns {Promise<Zone | null>} The thread's innermost zone at that time.
 */
export async function fetchLauncher(track, atNs) {
  return (await ask('launcher', { track, at: atNs })).json();
}

/** @param {Zone} zone @returns {Promise<Matches>} */
export async function fetchLaunches({ track, startNs, endNs }) {
  return (await ask('launches', { track, from: startNs, to: endNs })).json();
}

/**
 * The zone next to a time in a row, if there is one.
 * @param {number} track @param {number} row @param {number} startNs @param {number} direction
 * @returns {Promise<Match | undefined>}
 */
export async function fetchNeighbour(track, row, startNs, direction) {
  const order = direction > 0 ? ORDER_FORWARD : ORDER_BACKWARD;
  return (await (await ask('neighbour', { track, row, start: Math.round(startNs), order })).json()).matches[0];
}

/**
 * @param {number} track
 * @returns {Promise<{facts: string[][], values: [string, number][], entries: {text: string, stack: Stack}[]}>}
 */
export async function fetchTrackFacts(track) {
  return (await ask('track', { track })).json();
}

/**
 * @param {number} columns
 * @returns {Promise<{stepNs: number, frameMeanNs: number} & Record<'frames' | 'gpu' | 'cpu', number[] | null>>}
 */
export async function fetchOverview(columns) {
  return (await ask('overview', { columns })).json();
}

/** Questions that may read the whole trace. */
export class Job {
  /** @param {(fraction: number) => void} onProgress Called only if it takes a while. */
  constructor(onProgress) {
    this.name = Math.floor(Math.random() * NS_MAX);
    this.controller = new AbortController();
    /** @returns {Promise<void>} */
    const poll = async () => {
      await new Promise((resolve) => setTimeout(resolve, PROGRESS_MS));
      const fraction = await (await ask('progress', { job: this.name }, this.controller.signal)).json();
      onProgress(fraction ?? 0);
      return poll();
    };
    poll().catch(() => {}); // a failure is the question's to report
  }

  get cancelled() {
    return this.controller.signal.aborted;
  }

  /** The server stops when the connection closes. */
  cancel() {
    this.controller.abort();
  }

  /** @param {string} name @param {Stretch | null} range @param {Record<string, string | number>} parameters */
  async ask(name, range, parameters = {}) {
    const scope = { job: this.name, from: range?.startNs ?? -NS_MAX, to: range?.endNs ?? NS_MAX };
    return (await ask(name, { ...scope, ...parameters }, this.controller.signal)).json();
  }

  /** @param {Stretch | null} range @returns {Promise<{rows: StatsRow[], total: number}>} */
  stats(range) {
    return this.ask('stats', range);
  }

  /** @param {Stretch | null} range @returns {Promise<FlameNode[]>} */
  flame(range) {
    return this.ask('flame', range);
  }

  /**
   * @param {Record<string, string | number>} parameters @param {Stretch | null} range
   * @param {number} order @param {Match | null} after
   * @returns {Promise<Matches>}
   */
  find(parameters, range, order, after) {
    const from = after && { start: after.startNs, end: after.endNs, track: after.track, row: after.row };
    return this.ask('find', range, { ...parameters, ...from, order });
  }
}

/**
 * @param {DataView} data
 * @param {Band} band
 * @param {{offset: number, boxes: number, names: string[]}} header
 */
function readBoxes(data, band, { offset, boxes: count, names }) {
  /** @type {Box[][]} */
  const boxes = Array.from({ length: band.rows }, () => []);
  for (let at = offset; at < offset + count * BOX_BYTES; at += BOX_BYTES) {
    boxes[data.getUint32(at + 16, true) - band.firstRow].push({
      startNs: data.getFloat64(at, true),
      endNs: data.getFloat64(at + 8, true),
      tint: data.getUint32(at + 20, true),
      name: names[data.getUint32(at + 24, true) - 1] ?? '',
      flags: data.getUint32(at + 28, true),
    });
  }
  return boxes;
}

/**
 * @param {DataView} data
 * @param {Band} band
 * @param {{offset: number, points?: number}} header
 */
function readPoints(data, band, { offset, points: count = 0 }) {
  /** @type {PlotPoint[][]} */
  const points = Array.from({ length: band.rows }, () => []);
  for (let at = offset; at < offset + count * POINT_BYTES; at += POINT_BYTES) {
    const [ns, row, least, most, latest] = [0, 8, 16, 24, 32].map((field) => data.getFloat64(at + field, true));
    points[row - band.firstRow].push({ ns, least, most, latest });
  }
  return points;
}

/**
 * @param {Band[]} bands
 * @param {Grid} grid
 * @param {boolean} thorough
 * @returns {Promise<{tiles: Tile[], damagedZones: number}>}
 */
export async function fetchTiles(bands, grid, thorough) {
  const { edition } = current;
  const response = await ask('pixels', {
    bands: bands.map(({ track, firstRow, rows }) => `${track}.${firstRow}.${rows}`).join(),
    from: grid.fromNs,
    step: grid.stepNs,
    columns: grid.columns,
    thorough: Number(thorough),
  });
  const buffer = await response.arrayBuffer();
  const data = new DataView(buffer);
  const end = buffer.byteLength - 4;
  const reply = JSON.parse(new TextDecoder().decode(buffer.slice(data.getUint32(end, true), end)));
  const tiles = bands.map((band, index) => {
    const header = reply.bands[index];
    const cellsOffset = header.offset + header.boxes * BOX_BYTES;
    return {
      band,
      grid,
      boxes: readBoxes(data, band, header),
      cells: header.cells ? new Uint32Array(buffer, cellsOffset, band.rows * grid.columns) : null,
      arrows: header.arrows,
      stalls: header.stalls,
      runs: header.runs,
      points: readPoints(data, band, header),
      edition,
      improvable: header.coarse && !thorough,
    };
  });
  return { tiles, damagedZones: reply.damagedZones };
}

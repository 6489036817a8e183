// Questions to the server. Times are whole nanoseconds since the trace began.

/**
 * @typedef {object} Process
 * @property {string} name
 * @property {string} command
 * @property {string} host
 * @property {number} pid
 * @property {'missing' | 'running' | 'exited' | 'recovered'} ending
 * @property {number} droppedZones
 * @property {number} droppedOthers
 * @property {{text: string, count: number, file: string, line: number}[]} problems
 *
 * @typedef {object} Track
 * @property {number} index
 * @property {number} process
 * @property {'thread' | 'async' | 'gpu'} kind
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
 *
 * @typedef {{durationNs: number, processes: Process[], tracks: Track[], notices: string[]}} Trace
 *
 * @typedef {object} Zone
 * @property {number} track
 * @property {number} row
 * @property {string} name
 * @property {number} tint
 * @property {number} startNs
 * @property {number} endNs
 * @property {number} selfNs
 * @property {boolean} unfinished
 * @property {string} function
 * @property {string} file
 * @property {number} line
 * @property {{origin: number | null, submitNs: number, errorNs: number} | null} span
 * @property {string[]} texts
 * @property {[string, string][]} fields
 * @property {{address: string, module: string, offset: string}[]} stack
 *
 * @typedef {{track: number, firstRow: number, rows: number}} Band Some of one track's rows.
 * @typedef {{fromNs: number, stepNs: number, columns: number}} Grid
 * @typedef {{startNs: number, endNs: number, tint: number, name: string, flags: number}} Box
 * @typedef {{origin: number, submitNs: number, startNs: number, row: number}} Arrow
 * @typedef {{startNs: number, endNs: number, dropped: boolean}} Stall
 *
 * @typedef {object} Tile What is in one band, on one grid.
 * @property {Band} band
 * @property {Grid} grid
 * @property {Box[][]} boxes By row, in time order.
 * @property {Uint32Array | null} cells Row by row: 7 bits of coverage over a tint, or 0.
 * @property {Arrow[]} arrows
 * @property {Stall[]} stalls
 * @property {boolean} improvable A thorough answer would show more.
 */

export const BOX_UNFINISHED = 1;
export const BOX_STANDS_OUT = 2;
export const COLUMNS_MAX = 8192;
export const BANDS_MAX = 128;
export const ROWS_MAX = 256;
const BOX_BYTES = 32;

/**
 * @param {string} name
 * @param {Record<string, string | number>} parameters
 */
async function ask(name, parameters = {}) {
  const query = new URLSearchParams(Object.entries(parameters).map(([key, value]) => [key, `${value}`]));
  const response = await fetch(`api/${name}?${query}`);
  if (!response.ok) throw new Error(await response.text());
  return response;
}

/** @returns {Promise<Trace>} */
export async function fetchTrace() {
  return (await ask('trace')).json();
}

/**
 * @param {number} track @param {number} row @param {number} atNs @param {number} stepNs
 * @returns {Promise<Zone | null>}
 */
export async function fetchZone(track, row, atNs, stepNs) {
  return (await ask('zone', { track, row, at: Math.floor(atNs), step: stepNs })).json();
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
 * @param {Band[]} bands
 * @param {Grid} grid
 * @param {boolean} thorough
 * @returns {Promise<{tiles: Tile[], damagedZones: number}>}
 */
export async function fetchTiles(bands, grid, thorough) {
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
      improvable: header.coarse && !thorough,
    };
  });
  return { tiles, damagedZones: reply.damagedZones };
}

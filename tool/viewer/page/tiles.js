// The latest answer for each band on screen, and the asking that keeps those fresh.
//
// One request is under way at a time, so a fast drag never queues up work. The page draws
// whatever is here meanwhile, stretched to the view.

import { BANDS_MAX, COLUMNS_MAX, ROWS_MAX, Outdated, currentEdition, fetchTiles } from './api.js';
/** @import { Band, Grid, Tile } from './api.js' */
/** @import { View } from './view.js' */

const STEPS_PER_OCTAVE = 4;
const MARGIN = 0.2; // of the view, fetched on each side so that a pan has something to show
const REST_MS = 60; // of stillness, before thorough answers are asked for
const RETRY_MS = 2000;
const TILES_MAX = 192;

/**
 * A column's width, from a fixed ladder so that a small zoom keeps its tiles. It is never less
 * than a pixel, or a lone zone could fall between two.
 * @param {View} view
 */
export function stepOf(view) {
  const leastNs = Math.max(view.nsPerPx, (view.spanNs * 2) / COLUMNS_MAX);
  return Math.ceil(2 ** (Math.ceil(Math.log2(leastNs) * STEPS_PER_OCTAVE) / STEPS_PER_OCTAVE));
}

/**
 * Columns start at multiples of the step, so that a pan does not make dense rows shimmer.
 * @param {View} view
 * @returns {Grid}
 */
function gridOf(view) {
  const stepNs = stepOf(view);
  const fromNs = Math.floor((view.fromNs - view.spanNs * MARGIN) / stepNs) * stepNs;
  const columns = Math.ceil((view.toNs + view.spanNs * MARGIN - fromNs) / stepNs);
  return { fromNs, stepNs, columns };
}

/** @param {Grid} grid @param {View} view */
function suits({ fromNs, stepNs, columns }, view) {
  const spareNs = (view.spanNs * MARGIN) / 3;
  return stepNs === stepOf(view) && fromNs <= view.fromNs - spareNs &&
    fromNs + stepNs * columns >= view.toNs + spareNs;
}

/** @param {Band} band */
function keyOf(band) {
  return `${band.id}.${band.firstRow}`;
}

export class Tiles {
  /**
   * @param {() => void} onChange
   * @param {(error: unknown) => void} onOutcome Told of each request's error, or of null.
   */
  constructor(onChange, onOutcome) {
    /** @type {Map<string, Tile>} Oldest first. */
    this.tiles = new Map();
    this.onChange = onChange;
    this.onOutcome = onOutcome;
    this.damagedZones = 0;
    this.asking = false;
    this.restTimer = 0;
    this.resting = '';
    this.rested = false;
  }

  /** @param {Band} band */
  get(band) {
    return this.tiles.get(keyOf(band));
  }

  /**
   * Asks for what the bands lack. Returns whether they lack nothing.
   * @param {Band[]} bands @param {View} view
   */
  want(bands, view) {
    this.watchForRest(`${view.fromNs} ${view.spanNs} ${bands.map(keyOf)}`);
    const stale = bands.filter((band) => {
      const tile = this.get(band);
      return !tile || tile.edition !== currentEdition() || tile.band.rows !== band.rows || !suits(tile.grid, view);
    });
    const rough = bands.find((band) => this.get(band)?.improvable);
    if (this.asking) return false;
    let rows = 0;
    if (stale.length) {
      this.ask(stale.slice(0, BANDS_MAX).filter((band) => (rows += band.rows) <= ROWS_MAX), view, false);
    } else if (rough && this.rested) {
      this.ask([rough], view, true);
    }
    return !stale.length && !rough;
  }

  /** @param {string} place */
  watchForRest(place) {
    if (place === this.resting) return;
    this.resting = place;
    this.rested = false;
    clearTimeout(this.restTimer);
    this.restTimer = setTimeout(() => {
      this.rested = true;
      this.onChange();
    }, REST_MS);
  }

  /** @param {Band[]} bands @param {View} view @param {boolean} thorough */
  async ask(bands, view, thorough) {
    this.asking = true;
    try {
      const { tiles, damagedZones } = await fetchTiles(bands, gridOf(view), thorough);
      this.damagedZones = damagedZones;
      for (const tile of tiles) {
        this.tiles.delete(keyOf(tile.band));
        this.tiles.set(keyOf(tile.band), tile);
      }
      for (const key of [...this.tiles.keys()].slice(0, -TILES_MAX)) this.tiles.delete(key);
      this.onOutcome(null);
    } catch (error) {
      this.onOutcome(error);
      await new Promise((resolve) => setTimeout(resolve, error instanceof Outdated ? REST_MS : RETRY_MS));
    }
    this.asking = false;
    this.onChange();
  }
}

// The table of statistics, and the histogram of its chosen row.

import { paintOf } from './colors.js';
import { button, byId, element, markCurrent, swatch } from './dom.js';
import { counted, exactTime, placeOf, roughTime, shortened } from './format.js';
/** @import { StatsRow, Stretch, Zone } from './api.js' */
/** @import { Page } from './page.js' */

const ROWS_AT_ONCE = 200;

const COLUMNS = /** @type {const} */ ([
  ['name', 'Name'], ['gpu', 'Kind'], ['count', 'Count'], ['totalNs', 'Total'], ['selfNs', 'Self'],
  ['suspendedNs', 'Suspended'], ['minNs', 'Min'], ['meanNs', 'Mean'], ['p50Ns', 'p50'], ['p90Ns', 'p90'],
  ['p99Ns', 'p99'], ['maxNs', 'Max'],
]);

/** @typedef {typeof COLUMNS[number][0]} Key */

/** @param {StatsRow} row @param {Key} key */
function cellOf(row, key) {
  if (key === 'name') return element('td', 'wide', element('button', '', swatch(row.tint), shortened(row.name, 400)));
  if (key === 'gpu') return element('td', '', row.gpu ? 'GPU' : 'CPU');
  const counts = row.count.toLocaleString('en') + (row.unfinished ? ` + ${row.unfinished} open` : '');
  if (key === 'count') return element('td', '', counts);
  const cell = element('td', '', row.count ? roughTime(row[key]) : '–');
  cell.title = exactTime(row[key]);
  return cell;
}

export class Stats {
  /** @param {Page} page */
  constructor(page) {
    this.page = page;
    /** @type {Key} */
    this.key = 'totalNs';
    this.direction = -1;
    /** @type {{rows: StatsRow[], total: number}} */
    this.answer = { rows: [], total: 0 };
    /** @type {Stretch | null} */
    this.range = null;
    /** @type {{name: string, file: string, line: number, gpu: boolean} | null} */
    this.chosen = null;
    this.listing = element('div', 'listing');
    this.side = element('div', 'side');
  }

  /** @param {{rows: StatsRow[], total: number}} answer @param {Stretch | null} range */
  show(answer, range) {
    Object.assign(this, { answer, range });
    if (!answer.rows.length) {
      byId('stats').replaceChildren(element('p', 'hint', 'There are no zones here.'));
      return;
    }
    byId('stats').replaceChildren(this.listing, this.side);
    this.showTable(ROWS_AT_ONCE);
    this.listing.querySelector('[aria-current=true]')?.scrollIntoView({ block: 'nearest' });
  }

  /**
   * Opens the tab at a zone's row.
   * @param {Zone} zone
   */
  showZone({ name, file, line, track }) {
    this.chosen = { name, file, line, gpu: this.page.trace.tracks[track].kind === 'gpu' };
    this.show(this.answer, this.range);
    this.page.panel.show('stats');
  }

  /** @param {Key} key @param {string} title */
  headingOf(key, title) {
    const heading = element('th', key === 'name' ? 'left' : '', button('', title, () => {
      this.direction = key === this.key ? -this.direction : key === 'name' ? 1 : -1;
      this.key = key;
      this.showTable(ROWS_AT_ONCE);
      /** @type {HTMLElement} */ (this.listing.querySelector('[aria-sort] button')).focus();
    }));
    if (key === this.key) heading.ariaSort = this.direction > 0 ? 'ascending' : 'descending';
    return heading;
  }

  /** @param {number} limit */
  showTable(limit) {
    const { key, direction, chosen, answer } = this;
    const rows = answer.rows.toSorted((a, b) =>
      direction * (key === 'name' ? a.name.localeCompare(b.name) : Number(a[key]) - Number(b[key])));
    const columns = COLUMNS.filter(([column]) => column !== 'suspendedNs' || rows.some((row) => row.suspendedNs));
    const current = rows.find(({ name, file, line, gpu }) =>
      chosen && name === chosen.name && file === chosen.file && line === chosen.line && gpu === chosen.gpu) ?? rows[0];
    const lines = rows.slice(0, limit).map((row) => {
      const line = element('tr', '', ...columns.map(([column]) => cellOf(row, column)));
      line.ariaCurrent = String(row === current);
      line.addEventListener('click', () => {
        markCurrent(line);
        this.showHistogram((this.chosen = row));
      });
      return line;
    });
    this.listing.replaceChildren(element('table', '',
      element('thead', '', element('tr', '', ...columns.map(([column, title]) => this.headingOf(column, title)))),
      element('tbody', '', ...lines)));
    if (rows.length > limit) {
      this.listing.append(element('p', 'hint', button('', 'Show more', () => this.showTable(limit + 2 * ROWS_AT_ONCE))));
    }
    if (answer.total > rows.length) {
      this.listing.append(element('p', 'hint',
        `These are the ${counted(rows.length, 'row')} with the greatest totals. tandem stats lists all ${answer.total.toLocaleString('en')}.`));
    }
    this.showHistogram(current);
  }

  /** @param {StatsRow} row */
  showHistogram(row) {
    const { bins, minNs, maxNs } = row;
    /** @param {number} leastNs @param {number} mostNs */
    const find = (leastNs, mostNs) => this.page.search.findInstances(row, leastNs, mostNs, this.range);
    const tallest = Math.max(...bins.map(([, count]) => count));
    const bars = bins.map(([leastNs, count], index) => {
      const mostNs = (bins[index + 1]?.[0] ?? maxNs + 1) - 1;
      const fill = element('span', '');
      // Both axes are logarithmic, so that one slow zone among millions has a bar.
      fill.style.height = `${(100 * Math.log1p(count)) / Math.log1p(tallest)}%`;
      fill.style.background = paintOf(row.tint).fill;
      const bar = button('', fill, () => find(leastNs, mostNs));
      bar.ariaLabel = bar.title = `${counted(count, 'zone')} from ${roughTime(leastNs)} to ${roughTime(mostNs)}`;
      bar.disabled = !count;
      return bar;
    });
    const ticks = new Set([minNs, bins[bins.length >> 1]?.[0], maxNs].map(roughTime));
    this.side.replaceChildren(element('h2', '', swatch(row.tint), shortened(row.name, 400)),
      element('div', 'source', placeOf(row)));
    if (!row.count) return;
    this.side.append(element('div', 'bars', ...bars),
      element('div', 'axis', ...[...ticks].map((text) => element('span', '', text))),
      element('div', 'actions', button('', 'Go to the longest', () => find(minNs, maxNs)),
        element('span', 'axis', 'or click a bar. Both axes are logarithmic.')));
  }
}

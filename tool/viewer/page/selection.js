// The zone or track that the user chose, and the tab that describes it.

import { fetchLauncher, fetchLaunches, fetchNeighbour, fetchTrackFacts, fetchZone } from './api.js';
import { factTable, stackOf, zoneParts } from './details.js';
import { button, byId, element } from './dom.js';
import { amount, counted, exactTime } from './format.js';
import { rowTop } from './layout.js';
import { matchTable } from './search.js';
import { stepOf } from './tiles.js';
/** @import { Match, Process, Trace, Track, Zone } from './api.js' */
/** @import { Page } from './page.js' */

const ROWS_TRIED = 40; // by one press of a key, in search of a zone

/** @param {{startNs: number, endNs: number}} stretch */
function middleOf({ startNs, endNs }) {
  return startNs + Math.floor((endNs - startNs) / 2);
}

/** @param {...HTMLElement[]} columns */
function showColumns(...columns) {
  byId('selection').replaceChildren(...columns.filter((parts) => parts.length).map((parts) => element('div', '', ...parts)));
}

export class Selection {
  /** @param {Page} page */
  constructor(page) {
    this.page = page;
    /** @type {Zone | null} */
    this.zone = null;
    /** @type {Track | null} */
    this.track = null;
    /** @type {Promise<{trace: Trace, matches: Match[], total: number}> | null} The GPU work that the zone launched. */
    this.launches = null;
    this.turn = 0; // so that a slow answer does not undo a later choice
  }

  /** For the URL. */
  get place() {
    const { zone, track } = this;
    return zone && track ? `${track.id}_${zone.row}_${middleOf(zone)}` : '';
  }

  /** @param {string} place */
  restore(place) {
    const [, id, row, atNs] = /^(\w+)_(\d{1,9})_(\d{1,15})$/.exec(place) ?? [];
    const track = this.page.trace.tracks.find((candidate) => candidate.id === id);
    if (track) this.choose(fetchZone(track.index, Number(row), Number(atNs), 1));
    else this.select(null);
  }

  /**
   * A track's number can change as a live trace grows.
   * @param {Trace} trace @param {number} index
   */
  trackNow(trace, index) {
    return this.page.trace.tracks.find(({ id }) => id === trace.tracks[index]?.id) ?? null;
  }

  /** @param {Trace} before */
  carryOver(before) {
    const { zone } = this;
    this.track &&= this.trackNow(before, this.track.index);
    this.zone = zone && this.track && { ...zone, track: this.track.index };
    if (zone?.span) zone.span.origin = this.trackNow(before, zone.span.origin ?? -1)?.index ?? null;
  }

  /** @param {Promise<Zone | null>} answer @param {(zone: Zone) => void} [then] */
  choose(answer, then) {
    const turn = ++this.turn;
    const { trace } = this.page;
    this.page.errand(answer.then((zone) => {
      if (turn !== this.turn || (zone && trace.tracks[zone.track].id !== this.page.trace.tracks[zone.track]?.id)) return;
      this.select(zone);
      if (zone) then?.(zone);
    }));
  }

  /** @param {Zone} zone */
  reveal(zone) {
    this.page.revealRow(this.page.trace.tracks[zone.track], zone.row);
    this.page.view.reveal(zone);
  }

  /** @param {Trace} trace That the match is from. @param {Omit<Match, 'name'>} match */
  goTo(trace, match) {
    const track = this.trackNow(trace, match.track);
    if (!track) return;
    this.choose(fetchZone(track.index, match.row, middleOf(match), 1), (zone) => {
      if (!this.page.panel.tab) this.page.panel.show('selection');
      this.reveal(zone);
    });
  }

  /** @param {Zone | null} zone */
  select(zone) {
    const { page } = this;
    const { trace } = page;
    Object.assign(this, { zone, track: zone && trace.tracks[zone.track], launches: null });
    page.search.card.replaceChildren(...(zone ? zoneParts(trace, zone, false).slice(1) : []));
    page.moved();
    if (!zone) {
      byId('selection').replaceChildren(element('p', 'hint', 'Click a zone, or the name of a track or process.'));
      return;
    }
    const { kind } = trace.tracks[zone.track];
    const [heading, times, ...rest] = zoneParts(trace, zone, true);
    const actions = element('div', 'actions', button('', 'Zoom to it', () => page.view.zoomTo(zone)));
    if (zone.endNs > zone.startNs) actions.append(button('', 'Measure', () => this.measure()));
    if (zone.selfNs !== null) actions.append(button('', 'Histogram', () => page.panel.stats.showZone(this.zone ?? zone)));
    if (Number.isInteger(zone.span?.origin)) {
      actions.append(button('', kind === 'gpu' ? 'Go to the launch' : 'Go to where it began', () => this.followLaunch()));
    }
    showColumns([heading, times, actions], rest);
    if (kind !== 'thread' && kind !== 'fiber') return;
    const launches = (this.launches = fetchLaunches(zone).then((answer) => ({ ...answer, trace })));
    page.errand(launches.then(({ matches, total }) => {
      if (this.launches !== launches || !total) return;
      const title = total > matches.length ? `The first ${matches.length} that it launched` : `Launched ${counted(total, 'GPU zone')}`;
      byId('selection').append(element('div', '', element('h3', '', title),
        matchTable(trace, matches, (index) => this.goTo(trace, matches[index]))));
    }));
  }

  /** @param {Process} process @param {Track | null} track */
  describe(process, track) {
    const { page } = this;
    const turn = ++this.turn;
    this.select(null);
    this.track = track;
    if (track?.kind === 'messages') {
      page.search.findText('', false);
      return;
    }
    page.panel.show('selection');
    const heading = element('h2', '', (track ?? process).name);
    if (!track) {
      const pausedNs = process.pauses.reduce((sum, { startNs, endNs }) => sum + endNs - startNs, 0);
      const facts = [['Command', process.command], ['Pid', `${process.pid}`], ['Host', process.host], ['Paused', pausedNs ? exactTime(pausedNs) : '']];
      showColumns([heading, factTable(facts.filter(([, value]) => value))], process.info.map((line) => element('section', '', line)));
      return;
    }
    page.errand(fetchTrackFacts(track.index).then(({ facts, values, entries }) => {
      if (turn !== this.turn) return;
      const figures = values.map(([key, value]) => [key, amount(value, track.style?.unit ?? 0)]);
      showColumns([heading, factTable([...facts, ...figures])],
        entries.map(({ text, stack }) => element('section', '', text, stackOf(stack, Infinity))));
    }));
  }

  measure() {
    const { zone, page } = this;
    const { startNs, endNs } = zone ?? { startNs: Math.round(page.view.fromNs), endNs: Math.round(page.view.toNs) };
    if (endNs > startNs) page.setRange({ startNs, endNs });
  }

  followLaunch() {
    const { zone, launches } = this;
    if (zone?.span && zone.span.origin !== null) {
      this.choose(fetchLauncher(zone.span.origin, zone.span.submitNs).then((found) => found ?? zone), (found) => this.reveal(found));
    } else if (launches) {
      this.page.errand(launches.then(({ trace, matches }) => matches[0] && this.goTo(trace, matches[0])));
    }
  }

  /** @param {number} direction */
  moveAlong(direction) {
    const { zone, page } = this;
    const { trace } = page;
    if (!zone) this.moveAcross(1);
    else page.errand(fetchNeighbour(zone.track, zone.row, zone.startNs, direction).then((next) => next && this.goTo(trace, next)));
  }

  /**
   * What a row has at a time, or else the nearest thing in view.
   * @param {number} track @param {number} row @param {number} atNs
   */
  async nearest(track, row, atNs) {
    const { view } = this.page;
    const here = await fetchZone(track, row, atNs, stepOf(view));
    if (here) return here;
    const sides = await Promise.all([-1, 1].map((direction) => fetchNeighbour(track, row, atNs, direction)));
    return sides.flatMap((side) => (side && side.endNs >= view.fromNs && side.startNs <= view.toNs ? side : []))
      .sort((a, b) => Math.abs(middleOf(a) - atNs) - Math.abs(middleOf(b) - atNs))[0];
  }

  /**
   * To the next row that has anything in view, on this track or another.
   * @param {number} direction
   */
  moveAcross(direction) {
    const { zone, page } = this;
    const { trace, view, layout, scroller } = page;
    const atNs = Math.min(Math.max(zone ? middleOf(zone) : view.nsAt(view.widthPx / 2), view.fromNs), view.toNs);
    const rows = layout.lanes.flatMap((lane) =>
      Array.from({ length: lane.track?.kind === 'usage' ? Math.min(lane.rows, 1) : lane.rows }, (_, row) =>
        ({ track: lane.track?.index ?? 0, row, y: rowTop(lane, row) })));
    const from = rows.findIndex(({ track, row }) => track === zone?.track && row === zone.row);
    const ahead = from < 0 ? rows.filter(({ y }) => y >= scroller.scrollTop)
      : direction > 0 ? rows.slice(from + 1) : rows.slice(0, from).reverse();
    page.errand((async () => {
      for (const { track, row } of ahead.slice(0, ROWS_TRIED)) {
        const found = await this.nearest(track, row, atNs);
        if (found) return this.goTo(trace, found);
      }
    })());
  }
}

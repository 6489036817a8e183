// Joins the parts of the page, and redraws it when anything changes.

import { fetchTrace, fetchZone } from './api.js';
import { drawArrows } from './arrows.js';
import { applyTheme } from './colors.js';
import { placeDetails, showDetails } from './details.js';
import { Surface, byId } from './dom.js';
import { drawTracks } from './draw.js';
import { roughTime } from './format.js';
import { showFailure, showTitle, showWarnings } from './header.js';
import { Input } from './input.js';
import { Labels } from './labels.js';
import { Layout, bandsOf, rowAt } from './layout.js';
import { drawRuler } from './ruler.js';
import { Tiles, stepOf } from './tiles.js';
import { View } from './view.js';
/** @import { Trace, Track, Zone } from './api.js' */
/** @import { Point } from './input.js' */

const SAVE_DELAY_MS = 150; // browsers limit how often a page may change its URL
const ZOOM_MARGIN = 0.1; // of a zone, on each side, when the view goes to it

const prefersDark = matchMedia('(prefers-color-scheme: dark)');
let theme = applyTheme(prefersDark.matches);

class Page {
  /** @param {Trace} trace */
  constructor(trace) {
    const redraw = () => this.redraw();
    this.trace = trace;
    this.scroller = byId('scroller');
    this.timeline = new Surface('timeline');
    this.ruler = new Surface('ruler');
    this.view = new View(trace.durationNs, () => this.moved());
    this.layout = new Layout(trace, new Set());
    this.labels = new Labels((track) => this.fold(track));
    this.tiles = new Tiles(redraw, showFailure);
    this.input = new Input(this.view, redraw, (point) => this.zoomToZone(point).catch(showFailure));
    /** @type {Zone | null} */
    this.hovered = null;
    this.hoverPlace = '';
    this.picking = false;
    this.damagedZones = 0;
    this.frame = 0;
    this.saveTimer = 0;

    this.scroller.addEventListener('scroll', () => this.moved());
    new ResizeObserver(redraw).observe(this.scroller);
    addEventListener('resize', redraw);
    addEventListener('hashchange', () => this.loadPlace());
    prefersDark.addEventListener('change', () => this.setTheme(prefersDark.matches));
    byId('theme').addEventListener('click', () => this.setTheme(!theme.dark));
    byId('fit').addEventListener('click', () => this.view.fit());
    byId('show-help').addEventListener('click', () => /** @type {HTMLDialogElement} */ (byId('help')).showModal());
  }

  start() {
    showTitle(this.trace);
    showWarnings(this.trace, 0);
    this.loadPlace();
    this.scroller.focus();
  }

  /** @param {boolean} dark */
  setTheme(dark) {
    theme = applyTheme(dark);
    this.moved();
  }

  /** @param {Set<number>} unfolded */
  arrange(unfolded) {
    this.layout = new Layout(this.trace, unfolded);
    byId('extent').style.height = `${this.layout.height}px`;
  }

  /** @param {Track} track */
  fold({ index }) {
    const { unfolded } = this.layout;
    if (!unfolded.delete(index)) unfolded.add(index);
    this.arrange(unfolded);
    this.moved();
  }

  loadPlace() {
    const place = new URLSearchParams(location.hash.slice(1));
    const [fromNs, toNs, top] = ['from', 'to', 'y'].map((key) => Number(place.get(key) ?? NaN));
    this.setTheme(place.has('theme') ? place.get('theme') === 'dark' : prefersDark.matches);
    this.arrange(new Set(place.getAll('open').map(Number)));
    this.scroller.scrollTop = top || 0;
    if (Number.isFinite(toNs - fromNs) && toNs > fromNs) this.view.show(fromNs, toNs - fromNs);
    else this.view.show(this.view.firstNs, Infinity);
  }

  savePlace() {
    const { view, layout, scroller } = this;
    const parts = [`from=${Math.round(view.fromNs)}`, `to=${Math.round(view.toNs)}`];
    if (scroller.scrollTop) parts.push(`y=${Math.round(scroller.scrollTop)}`);
    parts.push(...[...layout.unfolded].map((index) => `open=${index}`));
    if (theme.dark !== prefersDark.matches) parts.push(`theme=${theme.dark ? 'dark' : 'light'}`);
    history.replaceState(null, '', `#${parts.join('&')}`);
    this.saveTimer = 0;
    this.redraw();
  }

  moved() {
    clearTimeout(this.saveTimer);
    this.saveTimer = setTimeout(() => this.savePlace(), SAVE_DELAY_MS);
    this.redraw();
  }

  redraw() {
    this.scroller.ariaBusy = 'true';
    this.frame ||= requestAnimationFrame(() => {
      this.frame = 0;
      this.draw();
    });
  }

  draw() {
    const { view, layout, tiles, timeline: surface } = this;
    const { scrollTop: top, clientHeight: height } = this.scroller;
    byId('stage').style.height = `${height}px`;
    surface.begin(theme.page);
    view.widthPx = Math.max(surface.width, 1);
    this.hover();

    const visible = layout.between(top, top + height);
    const bands = visible.map((lane) => bandsOf(lane, top, top + height));
    const complete = tiles.want(bands.flat(), view);
    const lanes = new Map(visible.map((lane, index) =>
      [lane, bands[index].flatMap((band) => tiles.get(band) ?? [])]));
    const scene = { surface, theme, view, layout, top, lanes, hovered: this.hovered };
    drawTracks(scene);
    drawArrows(scene);
    drawRuler(this.ruler, theme, view, surface.canvas.offsetLeft);
    this.labels.show(visible, top);

    byId('span').textContent = visible.length ? `${roughTime(view.spanNs)} in view` : 'No zones were recorded';
    if (tiles.damagedZones !== this.damagedZones) showWarnings(this.trace, (this.damagedZones = tiles.damagedZones));
    this.scroller.ariaBusy = String(!complete || this.picking || this.saveTimer > 0);
  }

  /**
   * The zone and the stall at a point.
   * @param {Point} point
   */
  async pick(point) {
    const { view } = this;
    const y = this.scroller.scrollTop + point.y;
    const [lane] = this.layout.between(y, y);
    if (!lane?.track) return { zone: null };
    const [row, atNs, stepNs] = [rowAt(lane, y), view.nsAt(point.x), stepOf(view)];
    const stall = this.tiles.get(bandsOf(lane, y, y)[0])?.stalls.find(({ startNs, endNs }) =>
      atNs >= startNs - stepNs && atNs <= endNs + 2 * stepNs);
    const zone = row >= 0 && row < lane.rows ? await fetchZone(lane.track.index, row, atNs, stepNs) : null;
    return { zone, stall };
  }

  /** Keeps the details true to the pointer, with one question under way at a time. */
  hover() {
    const { view, input } = this;
    const point = input.moving ? null : input.point;
    const place = point ? [point.x, point.y, view.fromNs, view.spanNs, this.scroller.scrollTop].join() : '';
    if (point) placeDetails(point.clientX, point.clientY);
    if (place === this.hoverPlace || (point && this.picking)) return;
    this.hoverPlace = place;
    if (!point) {
      showDetails(this.trace, (this.hovered = null), undefined);
      return;
    }
    this.picking = true;
    this.pick(point).then(({ zone, stall }) => {
      if (this.hoverPlace) showDetails(this.trace, (this.hovered = zone), stall);
    }, showFailure).finally(() => {
      this.picking = false;
      this.redraw();
    });
  }

  /** @param {Point} point */
  async zoomToZone(point) {
    const { zone } = await this.pick(point);
    if (!zone) return;
    const marginNs = (zone.endNs - zone.startNs) * ZOOM_MARGIN;
    this.view.glide(zone.startNs - marginNs, zone.endNs + marginNs);
  }
}

fetchTrace().then((trace) => new Page(trace).start(), showFailure);

// Joins the parts of the page, and redraws it when anything changes.

import { fetchZone } from './api.js';
import { drawArrows } from './arrows.js';
import { applyTheme } from './colors.js';
import { placeDetails, showDetails } from './details.js';
import { Surface, byId } from './dom.js';
import { drawTracks } from './draw.js';
import { roughTime } from './format.js';
import { showFailure, showTitle, showWarnings } from './header.js';
import { Input } from './input.js';
import { listenToKeys } from './keys.js';
import { Labels } from './labels.js';
import { Arrangement, Layout, bandsOf, isPlotted, rowAt, rowTop, ROW_PX } from './layout.js';
import { Overview } from './overview.js';
import { Panel } from './panel.js';
import { loadPlace, savePlace } from './place.js';
import { drawRange, drawRuler } from './ruler.js';
import { Search } from './search.js';
import { Selection } from './selection.js';
import { Tiles, stepOf } from './tiles.js';
import { View } from './view.js';
/** @import { Stretch, Trace, Track, Zone } from './api.js' */
/** @import { Point } from './input.js' */

const SAVE_DELAY_MS = 150; // browsers limit how often a page may change its URL

export class Page {
  /** @param {Trace} trace */
  constructor(trace) {
    const redraw = () => this.redraw();
    this.trace = trace;
    this.live = false;
    this.touched = false;
    this.prefersDark = matchMedia('(prefers-color-scheme: dark)');
    this.theme = applyTheme(this.prefersDark.matches);
    this.scroller = byId('scroller');
    this.filter = /** @type {HTMLInputElement} */ (byId('filter'));
    this.timeline = new Surface('timeline');
    this.ruler = new Surface('ruler');
    /** @type {View} */
    this.view = new View(trace.durationNs, () => this.moved());
    this.arrangement = new Arrangement();
    this.layout = new Layout(trace, this.arrangement);
    this.tiles = new Tiles(redraw, showFailure);
    /** @type {Stretch | null} The measured range. */
    this.range = null;
    /** @type {Zone | null} */
    this.hovered = null;
    this.hoverPlace = '';
    this.picking = false;
    this.errands = 0;
    this.damagedZones = 0;
    this.frame = 0;
    this.saveTimer = 0;
    /** @type {Labels} */
    this.labels = new Labels(this);
    /** @type {Input} */
    this.input = new Input(this);
    /** @type {Overview} */
    this.overview = new Overview(this);
    /** @type {Selection} */
    this.selection = new Selection(this);
    /** @type {Search} */
    this.search = new Search(this);
    /** @type {Panel} */
    this.panel = new Panel(this);

    listenToKeys(this);
    for (const type of ['pointerdown', 'wheel', 'keydown']) addEventListener(type, () => (this.touched = true));
    this.scroller.addEventListener('scroll', () => this.moved());
    new ResizeObserver(redraw).observe(this.scroller);
    addEventListener('resize', redraw);
    addEventListener('hashchange', () => loadPlace(this));
    this.prefersDark.addEventListener('change', () => this.setTheme(this.prefersDark.matches));
    this.filter.addEventListener('input', () => {
      this.arrangement.filter = this.filter.value;
      this.arrange();
    });
    byId('theme').addEventListener('click', () => this.setTheme(!this.theme.dark));
    byId('fit').addEventListener('click', () => this.view.fit());
    byId('follow').addEventListener('click', () => this.view.follow(!this.view.following));
    byId('show-help').addEventListener('click', () => /** @type {HTMLDialogElement} */ (byId('help')).showModal());
    document.body.classList.remove('opening');
    this.setTrace(trace);
    this.scroller.focus();
  }

  /** @param {Trace} trace */
  setTrace(trace) {
    const before = this.trace;
    this.trace = trace;
    this.hovered = null;
    this.hoverPlace = 'stale';
    this.selection.carryOver(before);
    this.view.setDuration(trace.durationNs);
    showTitle(trace);
    showWarnings(trace, this.damagedZones);
    this.arrange();
    this.panel.showScope();
  }

  /** @param {boolean} live */
  setLive(live) {
    if (live === this.live) return;
    this.live = live;
    byId('follow').hidden = !live;
    if (!live) this.view.follow(false);
  }

  /** @param {boolean} dark */
  setTheme(dark) {
    this.theme = applyTheme(dark);
    this.moved();
  }

  /**
   * @param {Stretch | null} range
   * @param {boolean} final False while it is still being dragged out.
   */
  setRange(range, final = true) {
    this.range = range;
    if (final) this.panel.update();
    this.moved();
  }

  arrange() {
    this.layout = new Layout(this.trace, this.arrangement);
    byId('extent').style.height = `${this.layout.height}px`;
    this.moved();
  }

  /**
   * Scrolls a track's row into sight, and undoes whatever hides it.
   * @param {Track} track @param {number} row
   */
  revealRow(track, row) {
    if (!(row < (this.layout.trackLanes[track.index]?.rows ?? 0))) {
      this.arrangement.uncover(this.trace, track, row);
      this.filter.value = this.arrangement.filter;
      this.arrange();
    }
    const { scroller, layout } = this;
    const lane = layout.trackLanes[track.index];
    if (!lane || lane.stuck) return;
    const y = rowTop(lane, row) - scroller.scrollTop;
    if (y < layout.stuckPx || y + 2 * ROW_PX > scroller.clientHeight) {
      scroller.scrollTop += y - (layout.stuckPx + scroller.clientHeight) / 2;
    }
  }

  /**
   * Something that the user asked for. The page counts as busy until it is done.
   * @param {Promise<unknown>} work
   */
  errand(work) {
    this.errands++;
    this.redraw();
    work.catch(showFailure).finally(() => {
      this.errands--;
      this.redraw();
    });
  }

  moved() {
    clearTimeout(this.saveTimer);
    this.saveTimer = setTimeout(() => {
      if (this.trace.replayed || this.touched) savePlace(this);
      this.saveTimer = 0;
      this.redraw();
    }, SAVE_DELAY_MS);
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
    const { trace, view, layout, tiles, theme, range, timeline: surface } = this;
    const { scrollTop: top, clientHeight: height } = this.scroller;
    byId('stage').style.height = `${height}px`;
    surface.begin(theme.page);
    view.widthPx = Math.max(surface.width, 1);
    layout.scrollTo(top, height);
    this.hover();

    const visible = layout.between(top, top + height);
    const bands = visible.map((lane) => bandsOf(lane, top, top + height));
    const complete = tiles.want(bands.flat(), view);
    const lanes = new Map(visible.map((lane, index) =>
      [lane, bands[index].flatMap((band) => tiles.get(band) ?? [])]));
    const scene = { trace, surface, theme, view, layout, top, lanes, hovered: this.hovered, selected: this.selection.zone };
    drawTracks(scene);
    drawArrows(scene);
    if (range) drawRange(scene, range);
    drawRuler(this.ruler, theme, view, surface.canvas.offsetLeft, range);
    this.overview.draw();
    this.labels.show(visible, top);

    const nothing = trace.tracks.length ? 'No track matches' : 'Nothing was recorded';
    byId('span').textContent = visible.length ? `${roughTime(view.spanNs)} in view` : nothing;
    byId('follow').ariaPressed = String(view.following);
    if (tiles.damagedZones !== this.damagedZones) showWarnings(trace, (this.damagedZones = tiles.damagedZones));
    this.scroller.ariaBusy = String(!complete || !trace.replayed || this.picking || this.errands > 0 || this.saveTimer > 0);
  }

  /**
   * The zone at a point, and what the recorder or the scheduler was doing there.
   * @param {Point} point
   */
  async pick(point) {
    const { view, trace } = this;
    const y = this.scroller.scrollTop + point.y;
    const lane = this.layout.between(y, y).at(-1);
    if (!lane?.track || !lane.rows) return { zone: null };
    const [row, atNs, stepNs] = [isPlotted(lane.track) ? 0 : rowAt(lane, y), view.nsAt(point.x), stepOf(view)];
    /** @param {Stretch} stretch */
    const isHere = ({ startNs, endNs }) => atNs >= startNs - stepNs && atNs <= endNs + 2 * stepNs;
    const tile = this.tiles.get(bandsOf(lane, y, y)[0]);
    const state = {
      stall: tile?.stalls.find(isHere),
      pause: lane.process.pauses.find(isHere),
      host: tile?.runs && (trace.tracks[tile.runs.find(isHere)?.thread ?? -1] ?? null),
    };
    const zone = row >= 0 && row < lane.rows ? await fetchZone(lane.track.index, row, atNs, stepNs) : null;
    return { zone: trace === this.trace ? zone : null, state };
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
      showDetails(this.trace, (this.hovered = null));
      return;
    }
    this.picking = true;
    this.pick(point).then(({ zone, state }) => {
      if (this.hoverPlace) showDetails(this.trace, (this.hovered = zone), state);
    }, showFailure).finally(() => {
      this.picking = false;
      this.redraw();
    });
  }
}

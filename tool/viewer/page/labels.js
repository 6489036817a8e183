// The names of the processes and tracks on screen, and what can be done to them.

import { button, byId, element } from './dom.js';
import { counted, roughTime } from './format.js';
import { FOLDED_ROWS } from './layout.js';
/** @import { Process, Track } from './api.js' */
/** @import { Lane } from './layout.js' */
/** @import { Page } from './page.js' */

const COMPACT = new Intl.NumberFormat('en', { notation: 'compact' });

/** A badge, and what the track counts. */
const KINDS = {
  thread: ['CPU', 'zone'],
  fiber: ['FIBER', 'zone'],
  async: ['ASYNC', 'zone'],
  gpu: ['GPU', 'zone'],
  frames: ['FRAME', 'frame'],
  messages: ['LOG', 'message'],
  lock: ['LOCK', ''],
  plot: ['PLOT', 'point'],
  memory: ['MEM', 'change'],
  usage: ['SCHED', ''],
};

/** @param {Track} track */
function noteOf({ kind, zones, unfinished, items, tid, api }) {
  if (kind === 'usage') return `tid ${tid}`;
  const [count, noun] = [zones + unfinished + items, KINDS[kind][1]];
  const amount = count < 10000 ? counted(count, noun) : `${COMPACT.format(count)} ${noun}s`;
  return [amount, tid && `tid ${tid}`, api].filter(Boolean).join(' · ');
}

/** @param {Process} process */
function processNote({ pid, label, info }) {
  return [label ?? `pid ${pid}`, ...info].join(' · ');
}

export class Labels {
  /** @param {Page} page */
  constructor(page) {
    this.page = page;
    /** @type {Map<Lane, HTMLElement>} */
    this.shown = new Map();
    /** @type {Lane | null} */
    this.dragged = null;
    this.pressed = false;
    byId('labels').addEventListener('pointerdown', () => (this.pressed = true));
    for (const type of ['pointerup', 'dragend']) {
      addEventListener(type, () => {
        this.pressed = false;
        page.redraw();
      });
    }
  }

  /** @param {'open' | 'collapsed' | 'pinned'} set @param {string} id */
  toggle(set, id) {
    const ids = this.page.arrangement[set];
    if (!ids.delete(id)) ids.add(id);
    this.page.arrange();
  }

  /**
   * Tracks move among their process's or among the pinned, and processes among themselves.
   * @param {Lane} a @param {Lane} b
   */
  areSiblings(a, b) {
    const { pinned } = this.page.arrangement;
    if (!a.track || !b.track) return !a.track && !b.track;
    return pinned.has(a.id) === pinned.has(b.id) && (pinned.has(a.id) || a.process.id === b.process.id);
  }

  /** @param {Lane} lane @param {Lane | undefined} to */
  move(lane, to) {
    if (!to || to.id === lane.id) return;
    this.page.arrangement.moves.push([lane.id, to.id]);
    this.page.arrange();
  }

  /** @param {Lane} lane @param {HTMLElement} label */
  makeMovable(lane, label) {
    label.draggable = true;
    label.addEventListener('dragstart', () => (this.dragged = lane));
    label.addEventListener('dragend', () => (this.dragged = null));
    label.addEventListener('dragover', (event) => {
      if (!this.dragged || !this.areSiblings(this.dragged, lane)) return;
      event.preventDefault();
      label.classList.add('target');
    });
    label.addEventListener('dragleave', () => label.classList.remove('target'));
    label.addEventListener('drop', () => {
      label.classList.remove('target');
      if (this.dragged) this.move(this.dragged, lane);
    });
    label.addEventListener('keydown', (event) => {
      const direction = event.altKey && { ArrowUp: -1, ArrowDown: 1 }[event.key];
      if (!direction) return;
      event.preventDefault();
      const siblings = this.page.layout.lanes.filter((other) => this.areSiblings(lane, other));
      this.move(lane, siblings[siblings.findIndex(({ id }) => id === lane.id) + direction]);
    });
  }

  /** @param {Lane} lane @param {Track} track */
  trackParts({ id, rows }, track) {
    const pin = button('pin', '', () => this.toggle('pinned', id));
    pin.ariaLabel = pin.title = 'Pin to the top';
    pin.ariaPressed = String(this.page.arrangement.pinned.has(id));
    /** @type {HTMLElement[]} */
    const parts = [pin];
    if (rows && track.kind === 'lock') {
      parts.push(element('div', 'threads', ...track.threads.slice(0, rows).map((name) => element('span', 'note', name))));
    } else if (rows) {
      parts.push(element('span', 'note', noteOf(track)));
    }
    if (rows && track.rows > FOLDED_ROWS) {
      const more = track.rows - rows;
      parts.push(button('more', more ? `Show ${counted(more, 'more row')}` : 'Show fewer rows', () => this.toggle('open', id)));
    }
    return parts;
  }

  /** @param {Lane} lane */
  labelOf(lane) {
    const { id, track, process } = lane;
    const fold = button('fold', '', () => this.toggle('collapsed', id));
    fold.ariaLabel = fold.title = 'Collapse or expand';
    fold.ariaExpanded = String(!this.page.arrangement.collapsed.has(id));
    const name = button('name', (track ?? process).name, () => this.page.selection.describe(process, track));
    const label = track
      ? element('div', `track ${track.kind}`, fold, element('span', 'kind', KINDS[track.kind][0]), name, ...this.trackParts(lane, track))
      : element('div', 'process', fold, name, element('span', 'note', processNote(process)));
    label.title = track
      ? [track.name, track.device, track.kind === 'gpu' && `Placed to within ${roughTime(track.errorMaxNs)}`].filter(Boolean).join('\n')
      : process.command;
    label.dataset.id = id;
    label.classList.toggle('last-pinned', lane === this.page.layout.pinned.at(-1));
    this.makeMovable(lane, label);
    return label;
  }

  /** @param {Lane[]} lanes @param {number} top */
  show(lanes, top) {
    const before = this.shown;
    const changed = before.size !== lanes.length || lanes.some((lane) => !before.has(lane));
    // A live trace must not take a button away between the press and the release.
    if (changed && this.pressed && !this.dragged) return;
    this.shown = new Map(lanes.map((lane) => [lane, before.get(lane) ?? this.labelOf(lane)]));
    for (const [lane, label] of this.shown) {
      label.style.height = `${lane.height}px`;
      label.style.top = `${lane.top - top}px`;
    }
    if (!changed) return;
    const focused = byId('labels').querySelector(':focus');
    const id = focused?.parentElement?.dataset.id;
    byId('labels').replaceChildren(...this.shown.values());
    this.pressed = false;
    if (!focused) return;
    const again = byId('labels').querySelector(`[data-id="${id}"] > .${focused.className}`);
    /** @type {HTMLElement} */ (again ?? this.page.scroller).focus({ preventScroll: true });
  }
}

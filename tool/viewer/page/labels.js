// The names of the processes and tracks on screen.

import { byId, element } from './dom.js';
import { counted, roughTime } from './format.js';
import { FOLDED_ROWS } from './layout.js';
/** @import { Process, Track } from './api.js' */
/** @import { Lane } from './layout.js' */

const COMPACT = new Intl.NumberFormat('en', { notation: 'compact' });
const KINDS = { thread: 'CPU', async: 'ASYNC', gpu: 'GPU' };

/** @param {Process} process */
function processLabel({ name, pid, host, command }) {
  const label = element('div', 'process', element('span', 'name', name),
    element('span', 'note', `pid ${pid} on ${host}`));
  label.title = command;
  return label;
}

/** @param {Track} track @param {number} rows @param {(track: Track) => void} onFold */
function trackLabel(track, rows, onFold) {
  const count = track.zones + track.unfinished;
  const zones = count < 10000 ? counted(count, 'zone') : `${COMPACT.format(count)} zones`;
  const gpu = track.kind === 'gpu';
  const note = { thread: `${zones} · tid ${track.tid}`, async: zones, gpu: `${zones} · ${track.api}` }[track.kind];
  const label = element('div', `track ${track.kind}`, element('span', 'kind', KINDS[track.kind]),
    element('span', 'name', track.name), element('span', 'note', note));
  label.title = [track.name, track.kind === 'thread' && `Thread ${track.tid}`, track.device,
    gpu && `Placed to within ${roughTime(track.errorMaxNs)}`].filter(Boolean).join('\n');
  if (track.rows > FOLDED_ROWS) {
    const more = track.rows - rows;
    const button = element('button', '', more ? `Show ${counted(more, 'more row')}` : 'Show fewer rows');
    button.addEventListener('click', () => onFold(track));
    label.append(button);
  }
  return label;
}

export class Labels {
  /** @param {(track: Track) => void} onFold */
  constructor(onFold) {
    this.onFold = onFold;
    /** @type {Map<Lane, HTMLElement>} */
    this.shown = new Map();
  }

  /** @param {Lane[]} lanes @param {number} top */
  show(lanes, top) {
    const before = this.shown;
    this.shown = new Map(lanes.map((lane) => [lane, before.get(lane) ??
      (lane.track ? trackLabel(lane.track, lane.rows, this.onFold) : processLabel(lane.process))]));
    for (const [lane, label] of this.shown) {
      label.style.height = `${lane.height}px`;
      label.style.top = `${lane.top - top}px`;
    }
    if (before.size !== lanes.length || lanes.some((lane) => !before.has(lane))) {
      byId('labels').replaceChildren(...this.shown.values());
    }
  }
}

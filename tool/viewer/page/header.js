// What the trace is, and what the user must know before trusting it.

import { Outdated } from './api.js';
import { byId, element } from './dom.js';
import { counted, roughTime } from './format.js';
/** @import { Process, State, Trace, Track } from './api.js' */

/** @typedef {{kind: keyof typeof HEADLINES, text: string}} Warning */

// Most serious first.
const HEADLINES = {
  lost: 'Events were lost',
  problem: 'The recorder reported misuse or other problems',
  unfinished: 'Some zones are unfinished',
  waited: 'The recorder made the program wait',
  notice: 'There are notes on this trace',
};

/** @param {Track[]} tracks @param {(track: Track) => number} of */
function sum(tracks, of) {
  return tracks.reduce((total, track) => total + of(track), 0);
}

/** @param {Trace} trace */
export function showTitle({ processes, tracks, durationNs }) {
  const name = processes[0]?.name ?? '';
  const threads = sum(tracks, ({ kind }) => Number(kind === 'thread')) || sum(tracks, ({ kind }) => Number(kind === 'usage'));
  const fibers = sum(tracks, ({ kind }) => Number(kind === 'fiber'));
  const queues = sum(tracks, ({ kind }) => Number(kind === 'gpu'));
  document.title = `${name} – Tandem`;
  byId('title').textContent = name;
  byId('totals').textContent = [
    roughTime(durationNs),
    counted(sum(tracks, (track) => track.zones + track.unfinished), 'zone'),
    processes.length > 1 && counted(processes.length, 'process', 'processes'),
    counted(threads, 'thread'),
    fibers && counted(fibers, 'fiber'),
    queues && counted(queues, 'GPU queue'),
  ].filter(Boolean).join(' · ');
}

/**
 * @param {Process} process
 * @returns {Generator<Warning>}
 */
function* warningsOfProcess({ name, pid, ending, droppedZones, droppedOthers, problems }) {
  const who = `${name} (pid ${pid})`;
  if (droppedZones || droppedOthers) {
    const what = [droppedZones && counted(droppedZones, 'zone'), droppedOthers && counted(droppedOthers, 'event')];
    yield { kind: 'lost', text: `${who} dropped ${what.filter(Boolean).join(' and ')}.` };
  }
  if (ending === 'missing') yield { kind: 'lost', text: `The recording of ${who} stops short.` };
  for (const { text, count, file, line } of problems) {
    const times = count > 1 ? ` (${counted(count, 'time')})` : '';
    yield { kind: 'problem', text: `${who}: ${text}${file && `, at ${file}:${line}`}${times}.` };
  }
}

/**
 * @param {Trace} trace @param {number} damagedZones
 * @returns {Generator<Warning>}
 */
function* warningsOf({ processes, tracks, notices }, damagedZones) {
  const untimed = sum(tracks, (track) => track.untimed);
  const unfinished = sum(tracks, (track) => (processes[track.process].ending === 'running' ? 0 : track.unfinished));
  const waitedNs = sum(tracks, (track) => track.waitedNs);
  if (damagedZones) yield { kind: 'lost', text: `Damage to the file cost ${counted(damagedZones, 'zone')}.` };
  if (untimed) yield { kind: 'lost', text: `The device gave no times for ${counted(untimed, 'GPU zone')}.` };
  for (const process of processes) yield* warningsOfProcess(process);
  if (unfinished) yield { kind: 'unfinished', text: `${counted(unfinished, 'zone')} had not ended when the trace did.` };
  if (waitedNs) yield { kind: 'waited', text: `Threads waited ${roughTime(waitedNs)} in all for the recorder.` };
  for (const text of notices) if (!text.endsWith('is still recording')) yield { kind: 'notice', text };
}

/** @param {Trace} trace @param {number} damagedZones */
export function showWarnings(trace, damagedZones) {
  const warnings = [...warningsOf(trace, damagedZones)];
  const kinds = new Set(warnings.map(({ kind }) => String(kind)));
  const banner = byId('banner');
  const [summary, list] = banner.children;
  banner.hidden = !warnings.length;
  banner.classList.toggle('lost', kinds.has('lost'));
  summary.textContent = Object.entries(HEADLINES)
    .filter(([kind]) => kinds.has(kind)).map(([, headline]) => headline).join(' · ');
  list.replaceChildren();
  for (const { text } of warnings) list.append(element('li', '', text));
}

/** @param {State} state */
export function showLoading({ edition, replayed, live, progress }) {
  const [caption, bar] = byId('loading').children;
  byId('loading').hidden = replayed;
  caption.textContent = edition ? 'Reading events' : live ? 'Waiting for the program' : 'Indexing the trace';
  bar.setAttribute('value', `${progress}`);
}

/** @param {unknown} error Null once the server answers again. */
export function showFailure(error) {
  if (error instanceof Outdated) return;
  byId('failure').hidden = !error;
  if (!error) return;
  byId('failure').textContent = error instanceof TypeError
    ? 'The server does not answer. Is tandem view still running?'
    : String(error);
}

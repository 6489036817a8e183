// The report: its findings and tables, which lead to their longest examples on the timeline.

import { button, byId, element } from './dom.js';
import { roughTime, shortened } from './format.js';
/** @import { Trace } from './api.js' */
/** @import { Page } from './page.js' */

/** @typedef {Record<string, any>} Row As in `tandem report --format json`, on the page's clock. */

const ROWS_SHOWN = 20;

/** @param {Row} row */
const pathOf = (row) => (row.path?.length ? row.path.join(' › ') : row.zone);

/** @param {Row} row */
const sourceOf = (row) => (row.file ? `${row.file.split('/').at(-1)}:${row.line}` : '');

/** @param {Row} row */
function idleName(row) {
  const other = row.meanwhile?.[0];
  return pathOf(row) + (other ? ` (meanwhile ${other.thread}: ${other.zone})` : '');
}

/**
 * @param {string} title @param {Row[]} rows @param {(row: Row) => string} nameOf
 * @param {Record<string, string>} columns Headings, and the fields under them.
 * @param {(row: Row) => void} goTo
 */
function tableOf(title, rows, nameOf, columns, goTo) {
  if (!rows.length) return [];
  const lines = rows.slice(0, ROWS_SHOWN).map((row) => {
    const name = shortened(nameOf(row), 400);
    const cells = Object.values(columns).map((key) =>
      element('td', '', key.endsWith('ns') ? roughTime(row[key]) : row[key].toLocaleString('en')));
    const line = element('tr', '', element('td', 'wide', 'end_ns' in row ? element('button', '', name) : name), ...cells);
    line.title = [name, sourceOf(row)].join('\n').trim();
    if ('end_ns' in row) line.addEventListener('click', () => goTo(row));
    else line.style.cursor = 'default';
    return line;
  });
  const headings = element('tr', '', element('th', 'left', title), ...Object.keys(columns).map((heading) => element('th', '', heading)));
  return [element('section', '', element('table', '', element('thead', '', headings), element('tbody', '', ...lines)))];
}

/** @param {Page} page @param {Trace} trace That the report is of. @param {Record<string, Row[]>} report */
export function showReport(page, trace, report) {
  /** @param {Row} row */
  const goTo = (row) => {
    const track = row.track === null ? null : page.selection.trackNow(trace, row.track);
    if (track) page.revealRow(track, Math.max((row.path?.length ?? 0) - 1, 0));
    page.view.zoomTo({ startNs: row.start_ns, endNs: row.end_ns });
  };
  const findings = report.findings.map((finding) => element('li', '',
    button('', finding.text, () => goTo(finding)),
    element('p', '', [finding.advice, `${roughTime(finding.ns)} at stake.`, sourceOf(finding)].join(' '))));
  const frames = report.frames.flatMap(({ name, slowest }) => slowest.map((/** @type {Row} */ frame) => ({ name, ...frame })));
  const ranks = report.ranks.toSorted((a, b) => b.working_ns - a.working_ns);
  /** @param {Row} device */
  const deviceName = (device) => `${device.device} (${device.rank === null ? `pid ${device.pid}` : `rank ${device.rank}`})`;
  const tables = [
    tableOf('Device', report.devices, deviceName, { Busy: 'busy_ns', 'Nothing submitted': 'unsubmitted_ns', Latency: 'latency_ns', Waiting: 'waiting_ns', Pacing: 'pacing_ns' }, goTo),
    tableOf('The GPU had nothing submitted during', report.gpu_idle, idleName, { Times: 'count', Idle: 'idle_ns' }, goTo),
    tableOf('Queue', report.devices.flatMap(({ queues }) => queues), ({ name }) => name, { Busy: 'busy_ns', Idle: 'idle_ns', Compute: 'compute_ns', Transfer: 'transfer_ns' }, goTo),
    tableOf('GPU time launched from', report.gpu_time, pathOf, { Launches: 'count', Self: 'self_gpu_ns', Total: 'gpu_ns' }, goTo),
    tableOf('Blocked on the GPU in', report.cpu_blocked, pathOf, { Waits: 'count', Blocked: 'blocked_ns' }, goTo),
    tableOf('Contended lock', report.locks, ({ name }) => name, { Waits: 'count', Waited: 'wait_ns' }, goTo),
    tableOf('Slowest frames', frames, ({ name, number }) => `${name} ${number}`, { Time: 'ns' }, goTo),
    tableOf('Rank', ranks, ({ rank, host }) => `${rank} on ${host}`, { Working: 'working_ns', Waiting: 'waiting_ns' }, goTo),
  ].flat();
  byId('report').replaceChildren(
    element('div', '', element('h3', '', 'Findings'), findings.length ? element('ol', '', ...findings) : 'No findings.'),
    element('div', '', ...(tables.length ? tables : ['There is no GPU work, contended lock or frame here.'])));
}

// The panel under the timeline: its tabs, and the long question that one of them may be asking.

import { Job } from './api.js';
import { button, byId, element } from './dom.js';
import { showFlame } from './flame.js';
import { exactTime, roughTime } from './format.js';
import { showReport } from './report.js';
import { Stats } from './stats.js';
/** @import { Page } from './page.js' */

const TABS = ['selection', 'stats', 'flame', 'report', 'matches'];
const SCOPED = ['stats', 'flame', 'report']; // these are about the measured range

export class Panel {
  /** @param {Page} page */
  constructor(page) {
    this.page = page;
    this.tab = '';
    /** @type {Job | null} */
    this.job = null;
    /** @type {Map<string, {scope: string, edition: number}>} What each tab's figures are of. */
    this.computed = new Map();
    this.stats = new Stats(page);

    for (const tab of TABS) byId(`${tab}-tab`).addEventListener('click', () => this.show(tab));
    byId('show-panel').addEventListener('click', () => this.show(this.tab === 'stats' ? '' : 'stats'));
    byId('show-report').addEventListener('click', () => this.show(this.tab === 'report' ? '' : 'report'));
    byId('close-panel').addEventListener('click', () => this.show(''));
    byId('clear-range').addEventListener('click', () => page.setRange(null));
    byId('refresh').addEventListener('click', () => this.recompute());
    byId('job').querySelector('button')?.addEventListener('click', () => this.cancel());
    const grip = byId('grip');
    grip.addEventListener('pointerdown', (event) => grip.setPointerCapture(event.pointerId));
    grip.addEventListener('pointermove', ({ pointerId, clientY }) => {
      if (grip.hasPointerCapture(pointerId)) byId('panel').style.height = `${innerHeight - clientY}px`;
    });
  }

  /** @param {string} tab Any other text closes the panel. */
  show(tab) {
    if (tab !== this.tab) this.cancel();
    this.tab = TABS.includes(tab) ? tab : '';
    if (!this.tab && byId('panel').contains(document.activeElement)) this.page.scroller.focus();
    byId('panel').hidden = !this.tab;
    for (const name of TABS) {
      byId(name).hidden = name !== tab;
      byId(`${name}-tab`).ariaSelected = String(name === tab);
    }
    this.update();
    this.page.moved();
  }

  showScope() {
    const { range, trace } = this.page;
    const scoped = SCOPED.includes(this.tab);
    byId('scope').hidden = !scoped;
    byId('scope').textContent = range
      ? `${roughTime(range.endNs - range.startNs)} from ${exactTime(range.startNs)}`
      : 'The whole trace. Shift-drag the timeline for a part.';
    byId('clear-range').hidden = !scoped || !range;
    byId('refresh').hidden = !scoped || (this.computed.get(this.tab)?.edition ?? trace.edition) === trace.edition;
  }

  /** Makes the open tab true to the measured range. */
  update() {
    const { range, trace, search } = this.page;
    const { tab } = this;
    const scope = JSON.stringify(range);
    if (tab === 'matches') search.resume();
    if (SCOPED.includes(tab) && this.computed.get(tab)?.scope !== scope) {
      const mark = { scope, edition: trace.edition };
      this.computed.set(tab, mark);
      this.run(tab, async (job) => {
        if (tab === 'stats') this.stats.show(await job.stats(range), range);
        else if (tab === 'report') showReport(this.page, trace, await job.ask('report', range));
        else showFlame(await job.flame(range));
      }, () => this.recompute(), () => this.computed.get(tab) === mark && this.computed.delete(tab));
    }
    this.showScope();
  }

  recompute() {
    this.computed.delete(this.tab);
    this.update();
  }

  /**
   * Asks a long question on behalf of a tab, in place of any other.
   * @param {string} tab
   * @param {(job: Job) => Promise<void>} work
   * @param {() => void} again
   * @param {() => void} [onAbandon]
   */
  run(tab, work, again, onAbandon) {
    this.cancel();
    const bar = /** @type {HTMLProgressElement} */ (byId('job').querySelector('progress'));
    const job = new Job((fraction) => {
      byId('job').hidden = false;
      bar.value = fraction;
      byId(tab).replaceChildren(element('p', 'hint', 'Reading the trace…'));
    });
    this.job = job;
    this.page.errand(work(job).catch((error) => {
      onAbandon?.();
      if (this.job === job || this.tab !== tab || !this.job) {
        byId(tab).replaceChildren(element('p', 'hint', job.cancelled ? 'Cancelled. ' : 'That failed. ', button('', 'Try again', again)));
      }
      if (!job.cancelled) throw error;
    }).finally(() => this.job === job && this.cancel()));
  }

  cancel() {
    this.job?.cancel();
    this.job = null;
    byId('job').hidden = true;
  }
}

// Finds zones and messages, and steps through them. The server gives a few hundred at a time.

import { MATCHES_MAX, ORDER_BACKWARD, ORDER_FORWARD, ORDER_LONGEST } from './api.js';
import { button, byId, element, markCurrent } from './dom.js';
import { exactTime, roughTime, shortened } from './format.js';
/** @import { Match, StatsRow, Stretch, Trace } from './api.js' */
/** @import { Page } from './page.js' */

const QUICK_MS = 300;

/**
 * @typedef {object} Question
 * @property {string} title
 * @property {Record<string, string | number>} parameters
 * @property {Stretch | null} range
 * @property {boolean} longestFirst Otherwise they come in time order.
 */

/**
 * @param {Trace} trace @param {Match[]} matches @param {(index: number) => void} onChoose
 * @returns {HTMLTableElement}
 */
export function matchTable(trace, matches, onChoose) {
  const lines = matches.map(({ name, track, startNs, endNs }, index) => {
    const { kind, name: trackName } = trace.tracks[track];
    const line = element('tr', '', element('td', 'wide', element('button', '', name || '(empty)')),
      element('td', 'left', shortened(trackName, 32)), element('td', '', exactTime(startNs)),
      element('td', '', kind === 'messages' ? '' : roughTime(endNs - startNs)));
    line.addEventListener('click', () => onChoose(index));
    return line;
  });
  const headings = ['Name', 'Track', 'Start', 'Duration'].map((title, index) => element('th', index < 2 ? 'left' : '', title));
  return /** @type {HTMLTableElement} */ (
    element('table', '', element('thead', '', element('tr', '', ...headings)), element('tbody', '', ...lines)));
}

export class Search {
  /** @param {Page} page */
  constructor(page) {
    this.page = page;
    this.input = /** @type {HTMLInputElement} */ (byId('search'));
    /** @type {Question | null} */
    this.question = null;
    /** @type {{trace: Trace, matches: Match[], first: number, total: number, table: HTMLTableElement} | null} */
    this.found = null;
    this.index = 0;
    this.position = element('h2', '');
    this.card = element('div', 'card');
    byId('matches').append(element('p', 'hint', 'Press / to search the zones’ names and text, and the messages.'));
    this.input.addEventListener('keydown', ({ key, shiftKey }) => {
      if (key !== 'Enter' || !this.input.value) return;
      if (this.question?.parameters.text === this.input.value && this.found) this.step(shiftKey ? -1 : 1);
      else this.findText(this.input.value);
    });
  }

  /** For a tab that the URL opened. */
  resume() {
    if (!this.question && this.input.value) this.findText(this.input.value, false);
  }

  /** @param {string} text With none, it lists the messages. */
  findText(text, jump = true) {
    const { view } = this.page;
    const startNs = Math.floor(view.fromNs) - 1;
    this.ask({ title: text ? `“${text}”` : 'Messages', parameters: { text }, range: null, longestFirst: false },
      1, { startNs, endNs: startNs, track: 0, row: 0, name: '' }, jump);
  }

  /** @param {StatsRow} row @param {number} least @param {number} most @param {Stretch | null} range */
  findInstances({ name, nameHex, fileHex, line, gpu }, least, most, range) {
    const parameters = { name: nameHex, file: fileHex, line, gpu: Number(gpu), least, most };
    this.ask({ title: `${name}, ${roughTime(least)} to ${roughTime(most)}, longest first`, parameters, range, longestFirst: true }, 1, null);
  }

  /**
   * Fetches the matches on one side of `from`, or goes round to the other end.
   * @param {Question} question @param {number} direction @param {Match | null} from
   */
  ask(question, direction, from, jump = true) {
    const { page } = this;
    const order = question.longestFirst ? ORDER_LONGEST : direction > 0 ? ORDER_FORWARD : ORDER_BACKWARD;
    Object.assign(this, { question, found: null });
    page.panel.show('matches');
    page.panel.run('matches', async (job) => {
      const beganMs = performance.now();
      let { trace } = page;
      let answer = await job.find(question.parameters, question.range, order, from);
      // A short list is better seen whole, unless it is slow to find.
      const widen = answer.skipped && answer.total <= MATCHES_MAX && performance.now() - beganMs < QUICK_MS;
      const ahead = widen && answer.matches.length ? answer.skipped : 0;
      if (widen || (!answer.matches.length && answer.total)) {
        ({ trace } = page);
        answer = await job.find(question.parameters, question.range, order, null);
      }
      const { total, skipped } = answer;
      const matches = direction > 0 ? answer.matches : answer.matches.toReversed();
      if (!total) {
        byId('matches').replaceChildren(element('p', 'hint', `Nothing matches ${question.title}.`));
        return;
      }
      const table = matchTable(trace, matches, (index) => this.choose(index));
      this.found = { trace, matches, total, table, first: direction > 0 ? skipped : total - skipped - matches.length };
      byId('matches').replaceChildren(element('div', 'listing', table), element('div', 'side', this.position,
        element('div', 'source', shortened(question.title, 400)),
        element('div', 'actions', button('', 'Previous', () => this.step(-1)), button('', 'Next', () => this.step(1))),
        this.card));
      this.choose(direction > 0 ? ahead : matches.length - 1 - ahead, jump);
    }, () => this.ask(question, direction, from));
  }

  /** @param {number} index */
  choose(index, jump = true) {
    if (!this.found) return;
    const { trace, matches, first, total, table } = this.found;
    const line = table.tBodies[0].rows[(this.index = index)];
    this.position.textContent = `${(first + index + 1).toLocaleString('en')} of ${total.toLocaleString('en')}`;
    markCurrent(line);
    line.scrollIntoView({ block: 'nearest' });
    if (jump) this.page.selection.goTo(trace, matches[index]);
  }

  /** @param {number} direction */
  step(direction) {
    const { found, question } = this;
    if (!found || !question) return;
    const { matches, first, total } = found;
    const index = this.index + direction;
    if (matches.length === total || matches[index]) this.choose((index + total) % total);
    else if (!question.longestFirst || direction > 0) this.ask(question, direction, matches[this.index]);
    else if (first) this.ask(question, 1, null);
  }
}

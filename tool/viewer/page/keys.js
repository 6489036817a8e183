// The keys that do one thing. Those that move the view while held are in input.js.

import { byId } from './dom.js';
/** @import { Page } from './page.js' */

/**
 * Whether a key is the page's to act on, and not text or a browser's shortcut.
 * @param {KeyboardEvent} event
 */
export function isCommand({ ctrlKey, metaKey, altKey, target }) {
  return !ctrlKey && !metaKey && !altKey && !(target instanceof HTMLInputElement) &&
    !document.querySelector('dialog[open]');
}

/** @param {Page} page */
export function listenToKeys(page) {
  const { selection, search, panel, view } = page;
  /** @param {'collapsed' | 'pinned'} set */
  const toggle = (set) => selection.track && page.labels.toggle(set, selection.track.id);
  /** @type {Record<string, ((event: KeyboardEvent) => unknown) | undefined>} */
  const commands = {
    '?': () => byId('show-help').click(),
    '/': () => search.input.select(),
    f: () => view.fit(),
    n: ({ shiftKey }) => search.step(shiftKey ? -1 : 1),
    t: () => panel.show('stats'),
    g: () => panel.show('flame'),
    r: () => panel.show('report'),
    j: () => selection.moveAlong(-1),
    l: () => selection.moveAlong(1),
    i: () => selection.moveAcross(-1),
    k: () => selection.moveAcross(1),
    o: () => selection.followLaunch(),
    m: () => selection.measure(),
    c: () => toggle('collapsed'),
    p: () => toggle('pinned'),
    z: () => {
      const stretch = page.range ?? selection.zone;
      if (stretch) view.zoomTo(stretch);
    },
    escape: () => {
      if (panel.job) panel.cancel();
      else if (page.range) page.setRange(null);
      else if (panel.tab) panel.show('');
      else selection.select(null);
    },
  };
  addEventListener('keydown', (event) => {
    if (event.key === 'Escape' && event.target instanceof HTMLInputElement) page.scroller.focus();
    if (!isCommand(event)) return;
    const follows = event.key === ' ' && page.live && !(event.target instanceof HTMLButtonElement);
    const command = follows ? () => view.follow(!view.following) : commands[event.key.toLowerCase()];
    if (!command) return;
    event.preventDefault();
    page.input.point = null; // so that the card under a resting pointer does not hide the result
    page.redraw();
    command(event);
  });
}

// What the URL holds, so that a view can be reloaded and shared.

/** @import { Page } from './page.js' */

const SETS = /** @type {const} */ (['open', 'collapsed', 'pinned']);

/** @param {Page} page */
export function savePlace({ view, arrangement, scroller, range, selection, panel, search, theme, prefersDark }) {
  const place = new URLSearchParams();
  if (!view.following) {
    place.set('from', `${Math.round(view.fromNs)}`);
    place.set('to', `${Math.round(view.toNs)}`);
  }
  if (scroller.scrollTop) place.set('y', `${Math.round(scroller.scrollTop)}`);
  for (const key of SETS) if (arrangement[key].size) place.set(key, [...arrangement[key]].join('.'));
  for (const move of arrangement.moves) place.append('move', move.join('.'));
  if (arrangement.filter) place.set('filter', arrangement.filter);
  if (range) place.set('range', `${range.startNs}_${range.endNs}`);
  if (selection.place) place.set('zone', selection.place);
  if (search.input.value) place.set('search', search.input.value);
  if (panel.tab) place.set('tab', panel.tab);
  if (theme.dark !== prefersDark.matches) place.set('theme', theme.dark ? 'dark' : 'light');
  history.replaceState(null, '', `#${place}`);
}

/** @param {Page} page */
export function loadPlace(page) {
  const { view, arrangement } = page;
  const place = new URLSearchParams(location.hash.slice(1));
  const [fromNs, toNs, top] = ['from', 'to', 'y'].map((key) => Number(place.get(key) ?? NaN));
  page.setTheme(place.has('theme') ? place.get('theme') === 'dark' : page.prefersDark.matches);
  for (const key of SETS) arrangement[key] = new Set(place.get(key)?.split('.'));
  arrangement.moves = place.getAll('move').map((move) => move.split('.'));
  arrangement.filter = page.filter.value = place.get('filter') ?? '';
  page.arrange();
  page.scroller.scrollTop = top || 0;
  const placed = Number.isFinite(toNs - fromNs) && toNs > fromNs;
  view.following = page.live && !placed;
  if (placed) view.show(fromNs, toNs - fromNs);
  else view.show(view.firstNs, Infinity);

  const [startNs, endNs] = (place.get('range') ?? '').split('_').map(Number);
  page.range = Number.isSafeInteger(startNs) && Number.isSafeInteger(endNs) && endNs > startNs ? { startNs, endNs } : null;
  page.search.input.value = place.get('search') ?? '';
  page.selection.restore(place.get('zone') ?? '');
  page.panel.show(place.get('tab') ?? '');
}

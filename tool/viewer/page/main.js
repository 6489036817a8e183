// Waits for the trace, and keeps the page up with it for as long as it changes.

import { fetchState, fetchTrace } from './api.js';
import { applyTheme } from './colors.js';
import { showFailure, showLoading } from './header.js';
import { Page } from './page.js';
import { loadPlace } from './place.js';

const LOADING_POLL_MS = 40;
const LIVE_POLL_MS = 250;
const RETRY_MS = 2000;

/** @type {Page | undefined} */
let page;

/** Returns how long to wait before the next time, or 0 if nothing more will change. */
async function catchUp() {
  const state = await fetchState();
  if (state.failure) {
    showLoading({ ...state, replayed: true });
    showFailure(state.failure);
    return 0;
  }
  showFailure(null);
  showLoading(state);
  if (state.edition && (state.edition !== page?.trace.edition || state.replayed !== page.trace.replayed)) {
    const trace = await fetchTrace();
    const untouched = !page || (!page.trace.replayed && !page.touched);
    if (page) page.setTrace(trace);
    else page = new Page(trace);
    page.setLive(state.live);
    // The URL may speak of tracks that are only there once the events have been replayed.
    if (untouched) loadPlace(page);
  }
  page?.setLive(state.live);
  if (state.settled) return 0;
  return state.replayed ? LIVE_POLL_MS : LOADING_POLL_MS;
}

async function follow() {
  const waitMs = await catchUp().catch((error) => {
    showFailure(error);
    return RETRY_MS;
  });
  if (waitMs) setTimeout(follow, waitMs);
}

applyTheme(matchMedia('(prefers-color-scheme: dark)').matches);
follow();

// Drives `tandem view` and its page as a user would, seeing only the page and its pixels.

import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { createInterface } from 'node:readline';
import { chromium } from 'playwright-core';

const TIMEOUT_MS = Number(process.env.TIMEOUT_MS ?? 30000);
const ROW_PX = 20;
const FIRST_ROW_MIDDLE_PX = 15;

export function launchBrowser() {
  return chromium.launch({ executablePath: process.env.CHROMIUM, args: ['--disable-quic'] });
}

export class Viewer {
  /** `command` is tandem's arguments. `record` gives the URL on stderr. `routes` prepares for `page.route`. */
  static async open(browser, command, { routes, ...options } = {}) {
    const viewer = new Viewer();
    const context = await browser.newContext({ viewport: { width: 1400, height: 760 }, ...options });
    const page = (viewer.page = await context.newPage());
    page.setDefaultTimeout(TIMEOUT_MS);
    // In a page that has loaded, Chromium starts to intercept some time after the first route is set.
    if (routes) await page.route('**/nothing', (route) => route.abort());
    viewer.startedMs = performance.now();
    viewer.server = spawn('tandem', command, { env: { ...process.env, DISPLAY: '', WAYLAND_DISPLAY: '' } });
    viewer.exit = once(viewer.server, 'exit');
    [viewer.url] = await Promise.race([once(createInterface(command[0] === 'record' ? viewer.server.stderr : viewer.server.stdout), 'line'), viewer.exit]);
    viewer.faults = [];
    viewer.requests = [];
    page.on('pageerror', (error) => viewer.faults.push(error));
    page.on('console', (message) => viewer.faults.push(message.text()));
    page.on('request', (request) => viewer.requests.push(request.url()));
    try {
      await page.goto(viewer.url);
    } catch (error) {
      viewer.server.kill();
      throw error;
    }
    return viewer;
  }

  async close() {
    await this.page.context().close();
    this.server.stdin.end();
    this.server.kill('SIGINT');
    assert.deepEqual(await this.exit, [0, null]);
    // A page that falls behind a live trace is told so, and catches up.
    assert.deepEqual(this.faults.filter((fault) => !/willReadFrequently|409 \(Conflict/.test(fault)), []);
    assert.deepEqual(this.requests.filter((url) => !url.startsWith(this.url)), []);
  }

  /** Waits until the page has nothing more to fetch or draw. */
  async settle() {
    await this.page.evaluate(() => new Promise(requestAnimationFrame));
    await this.page.waitForSelector('#scroller[aria-busy=false]');
  }

  /** The view, as the URL gives it. */
  async place() {
    await this.settle();
    const hash = new URLSearchParams(await this.page.evaluate(() => location.hash.slice(1)));
    const [from, to] = [Number(hash.get('from')), Number(hash.get('to'))];
    return { from, to, span: to - from };
  }

  async show(from, to) {
    await this.page.goto(`${this.url}#from=${from}&to=${to}`);
    await this.settle();
  }

  /** The height on the page of the middle of a track's row. */
  async rowY(track, row) {
    const { y } = await this.page.locator('.track', { hasText: track }).first().boundingBox();
    return y + FIRST_ROW_MIDDLE_PX + row * ROW_PX;
  }

  /** The runs of strongly coloured pixels at a height, widest first. */
  runsAt(y) {
    return this.page.evaluate((pageY) => {
      const canvas = document.getElementById('timeline');
      const { left, top } = canvas.getBoundingClientRect();
      const { data } = canvas.getContext('2d').getImageData(0, (pageY - top) * devicePixelRatio, canvas.width, 1);
      const runs = [];
      for (let x = 0; x < canvas.width; x++) {
        const rgb = data.subarray(4 * x, 4 * x + 3);
        const color = rgb.join();
        if (Math.max(...rgb) - Math.min(...rgb) < 30) continue;
        if (runs.at(-1)?.end === x && runs.at(-1).color === color) runs.at(-1).end++;
        else runs.push({ start: x, end: x + 1, color });
      }
      return runs.map(({ start, end, color }) => ({
        x: left + (start + end) / 2 / devicePixelRatio, width: (end - start) / devicePixelRatio, color,
      })).sort((a, b) => b.width - a.width);
    }, y);
  }

  /** The widest thing drawn in a row, `below` pixels under its middle; at 7, a label does not break it up. */
  async widest(track, row, below = 0) {
    const y = await this.rowY(track, row);
    const [run] = await this.runsAt(y + below);
    assert.ok(run, `nothing is drawn in row ${row} of ${track}`);
    return { ...run, y };
  }

  /** The details of what is at a point; empty if nothing is. */
  async hover({ x, y }) {
    await this.page.mouse.move(x, y);
    await this.settle();
    const details = this.page.locator('#details');
    return (await details.isVisible()) ? details.innerText() : '';
  }

  /** Clicks, and gives the text of the tab that opens. */
  async click({ x, y }) {
    await this.page.mouse.click(x, y);
    return this.panel();
  }

  /** Presses each key in turn, and gives the text of the open tab. */
  async press(...keys) {
    for (const key of keys) {
      await this.page.keyboard.press(key);
      await this.settle();
    }
    return this.panel();
  }

  async panel() {
    await this.settle();
    return (await this.page.locator('[role=tabpanel]:visible').allInnerTexts()).join();
  }

  /** The names of the tracks on screen, from the top. */
  async trackNames() {
    await this.settle();
    return this.page.locator('.track').evaluateAll((labels) =>
      labels.sort((a, b) => a.offsetTop - b.offsetTop).map((label) => label.querySelector('.name').textContent));
  }

  /** One of the page's questions, asked directly. */
  ask(resource) {
    return this.page.evaluate(async (path) => (await fetch(`api/${path}`)).json(), resource);
  }

  async screenshot(name) {
    await this.settle();
    await this.page.screenshot({ path: `screenshots/${name}.png` });
  }
}

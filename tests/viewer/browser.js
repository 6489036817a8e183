// The page, in Chromium, on recordings of real programs.

import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { existsSync, mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { after, describe, test } from 'node:test';
import { Viewer, launchBrowser } from './driver.js';

const MARKUP = '<img src=x onerror=alert(1)>\ufffd&amp;';
const ACCENT = '11,92,213';

const folder = mkdtempSync(`${tmpdir()}/tandem-browser-`);
const browser = await launchBrowser();
after(async () => {
  await browser.close();
  rmSync(folder, { recursive: true });
});

const cases = [];

/** Records `command`, once and before any page is open, and has `body` run on its page. */
function pageTest(name, command, { env, ...options }, body) {
  const path = `${folder}/${command.join('-')}.tandem`;
  if (!existsSync(path)) {
    execFileSync('tandem', ['record', '-o', path, '--', ...command], { env: { ...process.env, ...env }, stdio: 'pipe' });
  }
  cases.push([name, async () => {
    const viewer = await Viewer.open(browser, ['view', path], options);
    try {
      await viewer.settle();
      await body(viewer, viewer.page, path);
    } finally {
      await viewer.close();
    }
  }]);
}

pageTest('the demo shows both timelines, and hover describes them', ['tandem-demo'], {}, async (viewer, page) => {
  assert.ok(await page.locator('.track.thread').count() >= 3);
  assert.equal(await page.locator('.track.gpu').count(), 3);
  assert.ok(await page.locator('#banner.lost').isHidden());
  await viewer.screenshot('demo');

  assert.match(await viewer.hover(await viewer.widest('main', 0)), /Duration[^]*Self time[^]*opencl_pipeline\.c:\d+/);
  const work = await viewer.widest('compute', 0);
  await page.mouse.dblclick(work.x, work.y);
  await page.waitForFunction((was) => location.hash !== was, new URL(page.url()).hash);
  await viewer.settle();
  const zoomed = await viewer.widest('compute', 0, 7);
  assert.ok(zoomed.width > 3 * work.width);
  assert.match(await viewer.hover(zoomed), /^filter frame[^]*Launched by\s+main[^]*Queue delay[^]*Clock error\s+± \d/);
  await viewer.screenshot('demo-zoomed');
});

pageTest('wheel, drag and keys move the view, and the URL keeps it', ['tandem-demo'],
  { colorScheme: 'dark', deviceScaleFactor: 2 }, async (viewer, page) => {
    const whole = await viewer.place();
    const { x, width } = await page.locator('#timeline').boundingBox();
    assert.equal(await page.locator('#timeline').evaluate((canvas) => canvas.width), 2 * width);
    await page.mouse.move(x + width / 2, 300);
    await page.mouse.wheel(0, -400);
    await page.mouse.wheel(0, -400);
    const zoomed = await viewer.place();
    assert.ok(zoomed.span < whole.span / 2);
    assert.ok(Math.abs(zoomed.from + zoomed.to - whole.from - whole.to) < zoomed.span / 100);
    await viewer.screenshot('demo-dark');

    await page.mouse.down();
    await page.mouse.move(x + width / 4, 300, { steps: 3 });
    await page.mouse.up();
    const dragged = await viewer.place();
    assert.ok(Math.abs(dragged.from - zoomed.from - zoomed.span / 4) < zoomed.span / 100);
    await page.mouse.wheel(-100, 0);
    const swiped = await viewer.place();
    assert.ok(swiped.from < dragged.from);
    await page.keyboard.press('d');
    assert.ok((await viewer.place()).from > swiped.from);
    await page.keyboard.press('w');
    const keyed = await viewer.place();
    assert.ok(keyed.span < 0.95 * swiped.span);

    await page.getByRole('button', { name: 'Theme' }).click();
    await viewer.settle();
    await page.reload();
    assert.deepEqual(await viewer.place(), keyed);
    assert.equal(await page.locator('html').getAttribute('data-theme'), 'light');
    await page.keyboard.press('?');
    assert.ok(await page.locator('#help').isVisible());
    await viewer.screenshot('help');
  });

pageTest('names stay text, and what went wrong is shown', ['viewer-scenes', 'odd'], {}, async (viewer, page) => {
  assert.equal(await page.locator('.track.thread .name').innerText(), MARKUP);
  const described = await viewer.widest('<img', 1, 7);
  assert.equal(described.color, '32,48,128');
  const details = await viewer.hover(described);
  for (const part of [MARKUP, '<b>first</b>\nsecond', '18446744073709551615', 'bytes\n42', 'grid\n<8,8>', 'scene_odd (']) {
    assert.ok(details.includes(part), `${part} is not in ${details}`);
  }
  assert.equal(await page.locator('img, b').count(), 1);
  await page.locator('#banner summary').click();
  assert.match(await page.locator('#banner').innerText(), /Events were lost.*misuse[^]*dropped 7 zones/);
  await viewer.hover({ x: described.x, y: await viewer.rowY('<img', 1) });
  await viewer.screenshot('odd');
  assert.match(await viewer.hover({ x: described.x, y: await viewer.rowY('<img', 0) }), /^left open\s+Unfinished/);

  const emptyY = await viewer.rowY('<img', 11);
  const [stall] = await viewer.runsAt(await viewer.rowY('<img', 0) - 14);
  assert.match(await viewer.hover({ x: stall.x, y: emptyY }), /made this thread wait/);

  const kernel = await viewer.widest('queue', 0);
  // Only the head is sure to cover a whole pixel: the line's slant depends on the recording.
  const headIsLit = async () => (await viewer.runsAt(kernel.y - 16)).some(({ color }) => color === ACCENT);
  assert.equal(await headIsLit(), false);
  await viewer.hover(kernel);
  assert.equal(await headIsLit(), true);
  await viewer.screenshot('odd-arrow');
  await page.getByRole('button', { name: 'Show 9 more rows' }).click();
  await viewer.settle();
  assert.match(await viewer.hover(await viewer.widest('<img', 20)), /^nested/);
});

pageTest('the page redraws while an answer is on its way', ['viewer-scenes', 'odd'], { routes: true }, async (viewer, page) => {
  const before = await viewer.widest('<img', 1, 7);
  await page.route('**/api/pixels?*', () => {});
  await page.mouse.move(before.x, 600);
  await page.mouse.wheel(0, -200);
  await page.waitForFunction((was) => location.hash !== was, new URL(page.url()).hash);
  assert.ok((await viewer.widest('<img', 1, 7)).width > 1.2 * before.width);
});

pageTest('only the tracks on screen are asked for', ['viewer-scenes', 'tracks'], {}, async (viewer, page) => {
  const asked = () => new Set(viewer.requests.flatMap((url) => new URL(url).searchParams.get('bands')?.split(',') ?? []));
  assert.ok(asked().size > 5 && asked().size < 20);
  await page.locator('#filter').fill('thread');
  await viewer.settle();
  await page.locator('#scroller').evaluate((scroller) => scroller.scrollTo(0, scroller.scrollHeight));
  await page.getByText('worker 299').waitFor();
  await viewer.screenshot('tracks');
  assert.ok(asked().has('299.0.1') && asked().size < 40);
  for (let worker = 288; worker < 300; worker++) await viewer.widest(`worker ${worker}`, 0);
});

pageTest('times are exact three days in', ['viewer-scenes', 'days'], { env: { TANDEM_CLOCK: 'os' } }, async (viewer, page) => {
  const { to } = await viewer.place();
  const { durationNs } = await viewer.ask('trace');
  assert.ok(to > 3 * 86400e9);
  await viewer.show(durationNs - 200, durationNs + 74);
  const zone = await viewer.widest('ASYNC', 0, 7);
  const { width } = await page.locator('#timeline').boundingBox();
  assert.ok(Math.abs(zone.width - width / 2) <= 2);
  const details = (await viewer.hover(zone)).replaceAll('\u202f', '');
  const fraction = String((durationNs - 137) % 1e9).padStart(9, '0').replace(/0+$/, '');
  assert.match(details, new RegExp(`Duration\\s+137 ns[^]*Start\\s+72:00:0\\d\\.${fraction}0*\\n`));
  await viewer.screenshot('days');
});

const GAME = ['viewer-scenes', 'game'];
const TALL = { viewport: { width: 1400, height: 1000 } };

pageTest('every kind of event has a track', GAME, TALL, async (viewer, page) => {
  assert.deepEqual((await viewer.trackNames()).slice(0, 10),
    ['Frames', 'Messages', 'main', 'audio', 'queue', 'world', 'textures', 'crates', 'script', 'main']);
  assert.match(await page.locator('.process').first().innerText(), /build 7/);
  const slow = await viewer.widest('Frames', 0, 7);
  assert.match(await viewer.hover(slow), /^Frame 15\s+Duration/);
  assert.equal(await page.locator('#details canvas').evaluate((canvas) => canvas.getContext('2d').getImageData(0, 0, 1, 1).data[0]), 150);
  await viewer.screenshot('game');

  const at = async (track, row) => viewer.hover({ x: slow.x, y: await viewer.rowY(track, row) });
  assert.match(await at('world', 0), /^holds world[^]*Thread\s+main/);
  assert.match(await at('world', 1), /^blocked by main[^]*Thread\s+audio/);
  assert.match(await at('textures', 0), /Value\s+10 MB/);
  assert.match(await at('crates', 0), /Value\s+46\n/);
  assert.match(await at('script', 0), /^quest[^]*Suspended\s+\d+\.\d[^]*The fiber is suspended/);
  assert.match(await at('SCHED', 0), /CPU time[^]*Run-queue delay[^]*Minor page faults/);

  const y = await viewer.rowY('Messages', 0);
  const warning = (await viewer.runsAt(y + 8)).find(({ color }) => color === '224,160,48');
  assert.match(await viewer.hover({ x: warning.x, y }), /^Warning[^]*<b>cache<\/b> miss[^]*load_texture \(.*scenes\.c:\d+/);
  const { processes: [{ pauses: [pause] }] } = await viewer.ask('trace');
  await viewer.show(pause.startNs - 2e7, pause.endNs);
  assert.match(await viewer.hover({ x: 1300, y }), /Recording was paused/);
  await viewer.screenshot('game-end');

  await page.getByRole('button', { name: 'world' }).click();
  assert.match(await viewer.panel(), /Acquired\s+48[^]*main blocked audio for/);
  await page.getByRole('button', { name: 'textures' }).click();
  assert.match(await viewer.panel(), /Live at the end\s+16(\.0)? MB[^]*still live, in \d+ allocations\s+load_texture/);
  await viewer.screenshot('game-memory');
  await page.getByRole('button', { name: 'Messages' }).click();
  assert.match(await viewer.panel(), /level loaded[^]*miss[^]*done[^]*\d of 3/);
});

pageTest('a rare value among many events is seen', ['viewer-scenes', 'flood'], {}, async (viewer, page) => {
  const y = await viewer.rowY('Messages', 0);
  const needle = (await viewer.runsAt(y + 8)).find(({ color }) => color === '229,72,77');
  assert.match(await viewer.hover({ x: needle.x + 1, y }), /^Error[^]*needle/);
  const [spike, ...others] = await viewer.runsAt(await viewer.rowY('level', 0) + 10);
  assert.ok(others.length < 3);
  assert.match(await viewer.hover({ x: spike.x, y: await viewer.rowY('level', 1) }), /Value\s+1,000\n/);
  await viewer.screenshot('flood');
  await page.locator('#search').fill('hay');
  assert.match(await viewer.press('Enter'), /\b1 of 19,999/);
  assert.match(await viewer.press('Shift+Enter'), /19,999 of 19,999/);
  assert.match(await viewer.press('Enter'), /\b1 of 19,999/);
  await page.locator('#matches tbody tr').last().click();
  assert.match(await viewer.press('n'), /201 of 19,999/);
});

pageTest('a process that recorded nothing shows how it was scheduled', ['sleep', '0.2'], {}, async (viewer, page) => {
  assert.match(await page.locator('.process').first().innerText(), /sleep/);
  assert.deepEqual(await viewer.trackNames(), ['sleep']);
});

pageTest('tracks can be collapsed, moved, pinned and filtered', GAME, { viewport: { width: 1400, height: 560 } }, async (viewer, page) => {
  const label = (name) => page.locator('.track', { hasText: name }).first();
  await label('Messages').getByLabel('Collapse').click();
  await viewer.settle();
  assert.ok((await label('Messages').boundingBox()).height < 30);
  await label('queue').dragTo(label('main'));
  assert.deepEqual((await viewer.trackNames()).slice(2, 5), ['queue', 'main', 'audio']);
  await label('audio').locator('.name').focus();
  await viewer.press('Alt+ArrowUp', 'Alt+ArrowUp');
  assert.deepEqual((await viewer.trackNames()).slice(2, 5), ['audio', 'queue', 'main']);
  await label('main').getByLabel('Pin').click();
  await viewer.settle();
  await page.locator('#scroller').evaluate((scroller) => scroller.scrollTo(0, scroller.scrollHeight));
  await viewer.settle();
  assert.equal((await label(/CPU\s*main/).boundingBox()).y, (await page.locator('#scroller').boundingBox()).y);
  assert.match(await viewer.hover(await viewer.widest(/CPU\s*main/, 1, 7)), /^physics/);
  await viewer.screenshot('pinned');
  await page.locator('#filter').fill('GPU, aud');
  assert.deepEqual(await viewer.trackNames(), ['main', 'audio', 'queue', 'audio']);
  await page.reload();
  assert.deepEqual(await viewer.trackNames(), ['main', 'audio', 'queue', 'audio']);
});

pageTest('the overview moves the view, and a range can be measured', GAME, {}, async (viewer, page) => {
  const whole = await viewer.place();
  const { x, y, width } = await page.locator('#overview').boundingBox();
  const drag = async (from, to, atY) => {
    await page.mouse.move(x + from * width, atY);
    await page.mouse.down();
    await page.mouse.move(x + to * width, atY, { steps: 2 });
    await page.mouse.up();
    return viewer.place();
  };
  const part = await drag(0.1, 0.3, y + 20);
  assert.ok(Math.abs(part.span / whole.span - 0.2) < 0.01);
  assert.ok(Math.abs(((await drag(0.2, 0.25, y + 20)).from - part.from) / whole.span - 0.05) < 0.01);
  await drag(0.25, 0.75, y + 60);
  const [from, to] = new URLSearchParams(new URL(page.url()).hash).get('range').split('_').map(Number);
  assert.ok(Math.abs((to - from) / part.span - 0.5) < 0.01);
  await viewer.press('g');
  await viewer.screenshot('range');
  await viewer.press('z');
  assert.ok((await viewer.place()).span < 0.7 * part.span);
  await viewer.press('Escape');
  assert.doesNotMatch(page.url(), /range=/);
});

pageTest('a zone can be selected, and its launches followed, by pointer and by keys', GAME, {}, async (viewer, page) => {
  assert.match(await viewer.click(await viewer.widest('main', 1, 7)), /^physics[^]*Self time[^]*Pile-Up[^]*scenes\.c:\d+/);
  assert.match(await viewer.press('i'), /^tick[^]*Launched 2 GPU zones/);
  await viewer.screenshot('selection');
  assert.match(await viewer.press('o'), /^kernel[^]*Queue delay[^]*Clock error/);
  assert.match(await viewer.press('o'), /^launch/);
  assert.match(await viewer.press('i'), /^render/);
  assert.match(await viewer.press('j'), /^physics[^]*Pile-Up/);
  await page.reload();
  assert.match(await viewer.panel(), /^physics[^]*Pile-Up/);
  await viewer.press('/');
  await page.keyboard.type('pile-up');
  assert.match(await viewer.press('Enter'), /physics[^]*1 of 1/);
  await page.locator('#search').fill('no such thing');
  assert.match(await viewer.press('Enter'), /Nothing matches/);
});

pageTest('statistics agree with the command line, and lead to an instance', GAME, { colorScheme: 'dark' }, async (viewer, page, path) => {
  const { durationNs } = await viewer.ask('trace');
  const [from, to] = [Math.round(durationNs / 4), Math.round(durationNs / 2)];
  const expected = JSON.parse(execFileSync('tandem', ['stats', path, '--format', 'json', '--from', `${from}ns`, '--to', `${to}ns`]));
  const { rows } = await viewer.ask(`stats?from=${from}&to=${to}`);
  assert.deepEqual(rows.map((row) => [row.name, row.count, row.selfNs, row.p90Ns, row.bins.reduce((sum, [, count]) => sum + count, 0)]),
    expected.map((row) => [row.name, row.count, row.self_ns, row.p90_ns, row.count]));

  const totals = Object.fromEntries((await viewer.ask(`stats?from=0&to=${durationNs}`)).rows.map((row) => [row.name, row.totalNs]));
  const nodes = await viewer.ask(`flame?from=0&to=${durationNs}`);
  for (const [name, parent] of [['tick', 'CPU'], ['physics', 'tick'], ['render', 'tick'], ['kernel', 'GPU']]) {
    const node = nodes.find((candidate) => candidate.name === name);
    assert.deepEqual([node.totalNs, nodes[node.parent].name], [totals[name], parent]);
  }

  await viewer.press('t');
  await page.getByRole('button', { name: 'Name' }).click();
  const names = await page.locator('#stats tbody button').allInnerTexts();
  assert.deepEqual(names, [...names].sort());
  await page.locator('#stats').getByRole('button', { name: 'physics' }).click();
  await viewer.screenshot('stats');
  await page.locator('.bars button').last().click();
  assert.match(await viewer.panel(), /1 of \d[^]*Pile-Up/);
  await viewer.screenshot('matches');
  await viewer.press('g');
  await page.getByRole('button', { name: /^render/ }).click();
  assert.doesNotMatch(await viewer.panel(), /physics/);
});

pageTest('the report agrees with the command line, and leads to the stall', ['stalls-custom'], {}, async (viewer, page, path) => {
  const expected = JSON.parse(execFileSync('tandem', ['report', path, '--format', 'json']));
  const [finding] = expected.findings;
  await viewer.press('r');
  assert.match(await viewer.panel(), /step › load batch/);
  await page.getByRole('button', { name: finding.text }).click();
  await viewer.settle();
  await viewer.screenshot('report');
  const { from, to } = await viewer.place();
  const [startNs, endNs] = [finding.start_ns - expected.start_ns, finding.end_ns - expected.start_ns];
  assert.ok(from <= startNs && endNs <= to && to - from < 2 * (endNs - startNs), `${from} to ${to}`);
});

pageTest('a long question shows progress, and can be cancelled', ['viewer-scenes', 'odd'], { routes: true }, async (viewer, page) => {
  await page.route('**/api/stats?*', () => {});
  await page.keyboard.press('t');
  await page.locator('#job progress').waitFor();
  await page.getByRole('button', { name: 'Cancel' }).click();
  assert.match(await viewer.panel(), /Cancelled/);
  await page.unroute('**/api/stats?*');
  await page.getByRole('button', { name: 'Try again' }).click();
  await viewer.settle();
  await page.locator('#stats').getByRole('button', { name: MARKUP }).click();
  await page.getByRole('button', { name: 'Go to the longest' }).click();
  assert.match(await viewer.panel(), /1 of 1[^]*<b>first<\/b>/);
  await viewer.press('g');
  assert.equal(await page.locator('img, b').count(), 1);
});

pageTest('the page shows progress until the trace is open', ['viewer-scenes', 'odd'], { routes: true }, async (viewer, page) => {
  const opening = { ...await viewer.ask('state'), edition: 0, replayed: false, settled: false, progress: 0.4 };
  await page.route('**/api/state?*', (route) => route.fulfill({ json: opening }));
  await page.reload();
  await page.getByText('Indexing the trace').waitFor();
  assert.equal(await page.locator('#loading progress').getAttribute('value'), '0.4');
  await page.screenshot({ path: 'screenshots/indexing.png' });
  await page.unroute('**/api/state?*');
  assert.deepEqual((await viewer.trackNames()).slice(0, 2), [MARKUP, 'queue']);
  assert.ok(await page.locator('#loading').isHidden());
});

cases.push(['a running program is shown live', async () => {
  const viewer = await Viewer.open(browser, ['record', '--view', '-o', `${folder}/live.tandem`, 'viewer-scenes', 'live']);
  const { page } = viewer;
  const changeOf = async (id) => page.waitForFunction(([name, was]) => document.getElementById(name).textContent !== was,
    [id, await page.locator(`#${id}`).textContent()]);
  try {
    await page.locator('#follow[aria-pressed=true]').waitFor();
    await changeOf('span');
    viewer.server.stdin.write('!');
    await page.getByRole('button', { name: 'worker 1' }).first().waitFor();
    await viewer.screenshot('live');
    await page.keyboard.press('Space');
    await page.locator('#follow[aria-pressed=false]').waitFor();
    const paused = await viewer.place();
    await changeOf('totals');
    assert.deepEqual(await viewer.place(), paused);
    viewer.server.stdin.end();
    await page.locator('#follow').waitFor({ state: 'hidden' });
  } finally {
    await viewer.close();
  }
}]);

// Much of a test is waiting, so two share the browser at once.
describe('the page', { concurrency: 2 }, () => cases.forEach(([name, body]) => test(name, body)));

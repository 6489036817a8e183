// The page, in Chromium, on recordings of real programs.

import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { existsSync, mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { after, test } from 'node:test';
import { Viewer, launchBrowser } from './driver.js';

const MARKUP = '<img src=x onerror=alert(1)>\ufffd&amp;';
const ACCENT = '11,92,213';

const folder = mkdtempSync(`${tmpdir()}/tandem-browser-`);
const browser = await launchBrowser();
after(async () => {
  await browser.close();
  rmSync(folder, { recursive: true });
});

/** Records `command`, once, and runs `body` on its page. */
function pageTest(name, command, { env, ...options }, body) {
  test(name, async () => {
    const path = `${folder}/${command.join('-')}.tandem`;
    if (!existsSync(path)) {
      execFileSync('tandem', ['record', '-o', path, '--', ...command], { env: { ...process.env, ...env }, stdio: 'pipe' });
    }
    const viewer = await Viewer.open(browser, path, options);
    try {
      await viewer.settle();
      await body(viewer, viewer.page);
    } finally {
      await viewer.close();
    }
  });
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
  for (const part of [MARKUP, '<b>first</b>\nsecond', '18446744073709551615', 'bytes\n42', 'grid\n<8,8>', 'viewer-scenes+0x']) {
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

  await viewer.hover(await viewer.widest('queue', 0));
  assert.ok((await viewer.runsAt(emptyY)).some(({ color }) => color === ACCENT), 'the arrow is lit');
  await viewer.screenshot('odd-arrow');
  await page.getByRole('button', { name: 'Show 9 more rows' }).click();
  await viewer.settle();
  assert.match(await viewer.hover(await viewer.widest('<img', 20)), /^nested/);
});

pageTest('the page redraws while an answer is on its way', ['viewer-scenes', 'odd'], {}, async (viewer, page) => {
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
  await page.locator('#scroller').evaluate((scroller) => scroller.scrollTo(0, scroller.scrollHeight));
  await page.getByText('worker 299').waitFor();
  await viewer.screenshot('tracks');
  assert.ok(asked().has('299.0.1') && asked().size < 40);
  for (let worker = 286; worker < 300; worker++) await viewer.widest(`worker ${worker}`, 0);
});

pageTest('times are exact three days in', ['viewer-scenes', 'days'], { env: { TANDEM_CLOCK: 'os' } }, async (viewer, page) => {
  const { to } = await viewer.place();
  const { durationNs } = await page.evaluate(async () => (await fetch('api/trace')).json());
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

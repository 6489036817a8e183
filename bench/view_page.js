// The page in Chromium. Prints the milliseconds from starting `tandem view` to a picture of the
// trace, the frames per second while dragging and while zooming, and the script's time in a frame.

import { Viewer, launchBrowser } from '../tests/viewer/driver.js';

const FRAMES = 120;

/** Moves the view once in every frame, as a pointer or a wheel does. Runs in the page. */
async function framesPerSecond([gesture, frames]) {
  const canvas = document.getElementById('timeline');
  const nextFrame = () => new Promise(window.untimedFrame);
  const startMs = await nextFrame();
  let nowMs = startMs;
  for (let frame = 0; frame < frames; frame++) {
    const sign = frame < frames / 2 ? -1 : 1;
    canvas.dispatchEvent(gesture === 'drag'
      ? new PointerEvent('pointermove', { clientX: 1000 + 12 * Math.min(frame, frames - frame), clientY: 400 })
      : new WheelEvent('wheel', { clientX: 1000, clientY: 400, deltaY: 50 * sign }));
    nowMs = await nextFrame();
  }
  return Math.round((1000 * frames) / (nowMs - startMs));
}

/** Runs in the page. */
function timeFrames() {
  window.untimedFrame = requestAnimationFrame.bind(window);
  window.frameMs = [];
  window.requestAnimationFrame = (callback) => window.untimedFrame((ms) => {
    const beforeMs = performance.now();
    callback(ms);
    window.frameMs.push(performance.now() - beforeMs);
  });
}

const browser = await launchBrowser();
const viewer = await Viewer.open(browser, ['view', process.argv[2]], { viewport: { width: 1920, height: 1080 } });
try {
  const { page } = viewer;
  await page.waitForFunction(() => performance.getEntriesByType('resource').some(({ name }) => name.includes('api/pixels')));
  await page.evaluate(() => new Promise((resolve) => requestAnimationFrame(() => requestAnimationFrame(resolve))));
  const firstMs = performance.now() - viewer.startedMs;

  const { from, span } = await viewer.place();
  await viewer.show(from + 0.4 * span, from + 0.6 * span);
  await page.evaluate(timeFrames);
  const zooming = await page.evaluate(framesPerSecond, ['zoom', FRAMES]);
  await page.mouse.move(1000, 400);
  await page.mouse.down();
  const dragging = await page.evaluate(framesPerSecond, ['drag', FRAMES]);
  const frameMs = (await page.evaluate(() => window.frameMs)).sort((a, b) => a - b);
  console.log(firstMs, dragging, zooming, frameMs[Math.floor(0.99 * frameMs.length)]);
} finally {
  await viewer.close();
  await browser.close();
}

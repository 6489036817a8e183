// The strip that shows the whole trace, and where the view is in it.

import { fetchOverview } from './api.js';
import { Surface } from './dom.js';
import { roughTime } from './format.js';
/** @import { Page } from './page.js' */

const COLUMN_PX = 2;
const CAPTION_PX = 170;
const SLOW_FRAME = 2; // times the mean

export class Overview {
  /** @param {Page} page */
  constructor(page) {
    this.page = page;
    this.surface = new Surface('overview');
    /** @type {Awaited<ReturnType<typeof fetchOverview>> | null} */
    this.data = null;
    this.asked = '';
    /** @type {{key: string, image: OffscreenCanvas} | null} The bars, which change seldom. */
    this.kept = null;

    // A click centres the view, and a drag moves it; with Shift, or while all is shown, it zooms.
    const { canvas } = this.surface;
    /** @type {number | null} */
    let anchorNs = null;
    /** @param {PointerEvent} event */
    const move = ({ offsetX }) => {
      const { view } = page;
      const ns = this.nsAt(offsetX);
      view.following = false;
      if (anchorNs === null) view.show(ns - view.spanNs / 2, view.spanNs);
      else if (Math.abs(this.xOf(anchorNs) - offsetX) > 2) view.show(Math.min(ns, anchorNs), Math.abs(ns - anchorNs));
    };
    canvas.addEventListener('pointerdown', (event) => {
      canvas.setPointerCapture(event.pointerId);
      anchorNs = event.shiftKey || page.view.whole ? this.nsAt(event.offsetX) : null;
      move(event);
    });
    canvas.addEventListener('pointermove', (event) => canvas.hasPointerCapture(event.pointerId) && move(event));
  }

  /** @param {number} ns */
  xOf(ns) {
    const { firstNs, lastNs } = this.page.view;
    return ((ns - firstNs) / (lastNs - firstNs)) * this.surface.width;
  }

  /** @param {number} x */
  nsAt(x) {
    const { firstNs, lastNs } = this.page.view;
    return firstNs + (x / this.surface.width) * (lastNs - firstNs);
  }

  /** The rows that have anything to show: each a caption, a full height, and a colour for a value. */
  rows() {
    const { theme } = this.page;
    const { frames, gpu, cpu, frameMeanNs = 0 } = this.data ?? {};
    const rows = [];
    if (frames) {
      const most = Math.max(...frames);
      // Heights go by the square root, so that one long frame does not flatten the rest.
      const colorOf = (/** @type {number} */ root) => (root ** 2 > SLOW_FRAME * frameMeanNs ? theme.queued : theme.frame);
      rows.push({ caption: `Frame time, up to ${roughTime(most)}`, values: frames.map(Math.sqrt), most: Math.sqrt(most), colorOf });
    }
    if (cpu && !(frames && gpu)) {
      const most = Math.max(Math.round(Math.max(...cpu)), 1);
      rows.push({ caption: `CPU use, of ${most} ${most > 1 ? 'cores' : 'core'}`, values: cpu, most, colorOf: () => theme.running });
    }
    if (gpu) rows.push({ caption: 'GPU use', values: gpu, most: 1, colorOf: () => theme.gpu });
    return rows;
  }

  drawBars() {
    const { surface } = this;
    const { theme } = this.page;
    const { context } = surface;
    const stepNs = this.data?.stepNs ?? 0;
    const rows = this.rows();
    const height = (surface.height - 1) / rows.length;
    context.font = `10px ${theme.sans}`;
    rows.forEach(({ caption, values, most, colorOf }, row) => {
      const bottom = (row + 1) * height;
      context.globalAlpha = 0.6;
      values.forEach((value, column) => {
        const top = bottom - Math.min(value / most, 1) * (height - 3);
        if (value) surface.fill(colorOf(value), this.xOf(column * stepNs), top, this.xOf((column + 1) * stepNs), bottom);
      });
      context.globalAlpha = 0.8;
      surface.fill(theme.page, 3, bottom - height + 2, 9 + Math.min(context.measureText(caption).width, CAPTION_PX), bottom - height + 15);
      context.globalAlpha = 1;
      context.fillStyle = theme.text;
      context.fillText(caption, 6, bottom - height + 9);
    });
  }

  draw() {
    const { surface, page } = this;
    const { theme, view, trace } = page;
    surface.begin(theme.page);
    const { context, canvas, width, height } = surface;
    if (!canvas.width) return;
    const columns = Math.min(Math.ceil(width / COLUMN_PX), 4096);
    const wanted = `${trace.edition} ${trace.replayed} ${columns}`;
    if (wanted !== this.asked) {
      this.asked = wanted;
      page.errand(fetchOverview(columns).then((data) => {
        if (this.asked === wanted) Object.assign(this, { data, kept: null });
      }));
    }
    const key = `${wanted} ${canvas.width} ${theme.dark}`;
    if (this.kept?.key === key) {
      context.drawImage(this.kept.image, 0, 0, canvas.width / surface.ratio, canvas.height / surface.ratio);
    } else {
      this.drawBars();
      this.kept = { key, image: new OffscreenCanvas(canvas.width, canvas.height) };
      this.kept.image.getContext('2d')?.drawImage(canvas, 0, 0);
    }
    if (view.whole) return;
    const [left, right] = [this.xOf(view.fromNs), this.xOf(view.toNs)];
    surface.fill(`${theme.accent}24`, left, 0, right, height);
    context.strokeStyle = theme.accent;
    context.lineWidth = 1;
    context.strokeRect(surface.snap(left) + 0.5, 0.5, Math.max(surface.snap(right - left) - 1, 1), height - 1);
  }
}

// Pointer, wheel and keys.

import { byId } from './dom.js';
import { isCommand } from './keys.js';
/** @import { Page } from './page.js' */

/** @typedef {{x: number, y: number, clientX: number, clientY: number}} Point On the timeline. */

const DRAG_MIN_PX = 3;
const DOUBLE_CLICK_MS = 250;
const WHEEL_LINE_PX = 33;
const ZOOM_PER_WHEEL_PX = 0.0025;
const ZOOM_PER_PINCH_PX = 0.01;
const ZOOM_PER_MS = 0.005;
const PAN_PX_PER_MS = 1.1;
const TAP_MS = 25; // what a key does at once, so that the shortest tap moves the view

/** @type {Record<string, {pan?: number, zoom?: number} | undefined>} By position on the keyboard. */
const MOVES = {
  KeyW: { zoom: -1 },
  KeyS: { zoom: 1 },
  KeyA: { pan: -1 },
  KeyD: { pan: 1 },
  ArrowLeft: { pan: -1 },
  ArrowRight: { pan: 1 },
};

export class Input {
  /** @param {Page} page */
  constructor(page) {
    const onPoint = () => page.redraw();
    this.page = page;
    this.view = page.view;
    /** @type {number | null} Where the range that is being dragged out began. */
    this.anchorNs = null;
    this.canvas = byId('timeline');
    /** @type {Point | null} */
    this.point = null;
    /** @type {Point | null} Where the pressed pointer last was. */
    this.grip = null;
    this.dragging = false;
    /** @type {Set<string>} */
    this.held = new Set();
    this.keyFrame = 0;

    const { canvas } = this;
    for (const target of [canvas, byId('ruler')]) {
      target.addEventListener('pointerdown', (event) => {
        if (event.button) return;
        this.grip = this.pointOf(event);
        this.anchorNs = event.shiftKey || target !== canvas ? this.view.nsAt(Math.max(this.grip.x, 0)) : null;
        target.setPointerCapture(event.pointerId);
      });
      target.addEventListener('pointermove', (event) => {
        if (target === canvas) this.point = this.pointOf(event);
        this.drag(this.pointOf(event));
        onPoint();
      });
      target.addEventListener('pointerup', (event) => this.grip && this.release(this.pointOf(event)));
      target.addEventListener('lostpointercapture', () => {
        this.grip = null;
        this.dragging = canvas.classList.toggle('dragging', false);
        onPoint();
      });
      target.addEventListener('wheel', (event) => this.wheel(event), { passive: false });
    }
    canvas.addEventListener('pointerleave', () => {
      this.point = null;
      onPoint();
    });
    canvas.addEventListener('dblclick', (event) =>
      page.errand(page.pick(this.pointOf(event)).then(({ zone }) => zone && this.view.zoomTo(zone))));
    addEventListener('keydown', (event) => this.press(event));
    addEventListener('keyup', (event) => this.held.delete(event.code));
    addEventListener('blur', () => this.held.clear());
  }

  /** Whether the user is moving the view just now. */
  get moving() {
    return this.dragging || this.held.size > 0 || this.view.glideFrame > 0;
  }

  /** @param {MouseEvent} event */
  pointOf({ clientX, clientY }) {
    const { left, top } = this.canvas.getBoundingClientRect();
    return { x: clientX - left, y: clientY - top, clientX, clientY };
  }

  /** @param {Point} point */
  drag(point) {
    if (!this.grip) return;
    const [across, down] = [this.grip.x - point.x, Math.round(this.grip.y - point.y)];
    if (!this.dragging && Math.hypot(across, down) < DRAG_MIN_PX) return;
    this.dragging = this.canvas.classList.toggle('dragging', true);
    if (this.anchorNs !== null) {
      const [startNs, endNs] = [this.anchorNs, this.view.nsAt(point.x)].map(Math.round).sort((a, b) => a - b);
      this.page.setRange(endNs > startNs ? { startNs, endNs } : null, false);
      return;
    }
    this.grip = { ...point, y: this.grip.y - down };
    this.view.pan(across);
    byId('scroller').scrollTop += down;
  }

  /** @param {Point} point */
  release(point) {
    const { page } = this;
    if (this.anchorNs !== null) {
      page.setRange(this.dragging ? page.range : null);
    } else if (!this.dragging) {
      // The panel would cover a zone low on the screen before the second click of a double-click.
      const delayMs = page.panel.tab ? 0 : DOUBLE_CLICK_MS;
      page.selection.choose(page.pick(point).then(({ zone }) => zone), (zone) =>
        page.errand(new Promise((resolve) => setTimeout(resolve, delayMs)).then(() => {
          if (page.selection.zone !== zone) return;
          page.panel.show('selection');
          page.revealRow(page.trace.tracks[zone.track], zone.row);
        })));
    }
  }

  /**
   * A touchpad's pinch arrives as a wheel with Ctrl held.
   * @param {WheelEvent} event
   */
  wheel(event) {
    event.preventDefault();
    const unit = event.deltaMode === WheelEvent.DOM_DELTA_PIXEL ? 1 : WHEEL_LINE_PX;
    const [across, down] = [event.deltaX * unit, event.deltaY * unit];
    if (event.shiftKey || Math.abs(across) > Math.abs(down)) {
      this.view.pan(across || down);
    } else {
      const rate = event.ctrlKey ? ZOOM_PER_PINCH_PX : ZOOM_PER_WHEEL_PX;
      const power = Math.min(Math.max(down * rate, -1), 1);
      this.view.zoom(Math.exp(power), Math.max(this.pointOf(event).x, 0));
    }
  }

  /** @param {KeyboardEvent} event */
  press(event) {
    if (!isCommand(event) || !MOVES[event.code]) return;
    event.preventDefault();
    if (this.held.has(event.code)) return;
    this.held.add(event.code);
    cancelAnimationFrame(this.keyFrame);
    this.moveByKeys(performance.now() - TAP_MS);
  }

  /** @param {number} sinceMs */
  moveByKeys(sinceMs) {
    const nowMs = performance.now();
    const ms = Math.min(nowMs - sinceMs, 100);
    for (const code of this.held) {
      const { pan = 0, zoom = 0 } = MOVES[code] ?? {};
      this.view.pan(pan * ms * PAN_PX_PER_MS);
      this.view.zoom(Math.exp(zoom * ms * ZOOM_PER_MS), this.point?.x ?? this.view.widthPx / 2);
    }
    if (this.held.size) this.keyFrame = requestAnimationFrame(() => this.moveByKeys(nowMs));
    else this.view.onChange();
  }
}

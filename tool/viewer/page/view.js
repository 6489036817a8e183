// The stretch of time on screen.

const SPAN_MIN_NS = 20;
const MARGIN = 0.01; // of the trace, on each side, when all of it is shown
const GLIDE_MS = 180;

export class View {
  /**
   * @param {number} durationNs
   * @param {() => void} onChange
   */
  constructor(durationNs, onChange) {
    const marginNs = Math.max(durationNs * MARGIN, SPAN_MIN_NS);
    this.firstNs = -Math.ceil(marginNs);
    this.lastNs = Math.ceil(durationNs + marginNs);
    this.fromNs = this.firstNs;
    this.spanNs = this.lastNs - this.firstNs;
    this.widthPx = 1;
    this.onChange = onChange;
    this.glideFrame = 0;
  }

  get toNs() {
    return this.fromNs + this.spanNs;
  }

  get nsPerPx() {
    return this.spanNs / this.widthPx;
  }

  /** @param {number} ns */
  xOf(ns) {
    return (ns - this.fromNs) / this.nsPerPx;
  }

  /** @param {number} x */
  nsAt(x) {
    return this.fromNs + x * this.nsPerPx;
  }

  /** @param {number} spanNs */
  allowedSpan(spanNs) {
    return Math.min(Math.max(spanNs, SPAN_MIN_NS), this.lastNs - this.firstNs);
  }

  /** @param {number} fromNs @param {number} spanNs */
  show(fromNs, spanNs) {
    cancelAnimationFrame(this.glideFrame);
    this.glideFrame = 0;
    this.spanNs = this.allowedSpan(spanNs);
    this.fromNs = Math.min(Math.max(fromNs, this.firstNs), this.lastNs - this.spanNs);
    this.onChange();
  }

  /** @param {number} px */
  pan(px) {
    this.show(this.nsAt(px), this.spanNs);
  }

  /**
   * Multiplies the span, and keeps the time at `x` where it is.
   * @param {number} factor @param {number} x
   */
  zoom(factor, x) {
    const spanNs = this.allowedSpan(this.spanNs * factor);
    this.show(this.nsAt(x) - (x / this.widthPx) * spanNs, spanNs);
  }

  /**
   * Moves there smoothly, so that the eye can follow.
   * @param {number} fromNs @param {number} toNs
   */
  glide(fromNs, toNs) {
    const before = { fromNs: this.fromNs, spanNs: this.spanNs, ms: performance.now() };
    const spanNs = this.allowedSpan(toNs - fromNs);
    const endNs = (fromNs + toNs - spanNs) / 2;
    const still = matchMedia('(prefers-reduced-motion: reduce)').matches;
    const advance = () => {
      const done = (performance.now() - before.ms) / GLIDE_MS;
      if (still || done >= 1) {
        this.show(endNs, spanNs);
        return;
      }
      // The span changes by equal factors, and the edge in step with it, as in a zoom.
      const nowNs = before.spanNs * (spanNs / before.spanNs) ** done;
      const left = spanNs === before.spanNs ? 1 - done : (nowNs - spanNs) / (before.spanNs - spanNs);
      this.show(endNs + (before.fromNs - endNs) * left, nowNs);
      this.glideFrame = requestAnimationFrame(advance);
    };
    advance();
  }

  fit() {
    this.glide(this.firstNs, this.lastNs);
  }
}

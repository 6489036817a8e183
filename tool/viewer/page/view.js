// The stretch of time on screen.

const SPAN_MIN_NS = 20;
const MARGIN = 0.01; // of the trace, on each side, when all of it is shown
const ZOOM_MARGIN = 0.1; // of a zone, on each side, when the view goes to it
const PLAIN_PX = 2;
const GLIDE_MS = 180;

export class View {
  /**
   * @param {number} durationNs
   * @param {() => void} onChange
   */
  constructor(durationNs, onChange) {
    this.durationNs = 0;
    this.firstNs = 0;
    this.lastNs = 0;
    this.fromNs = 0;
    this.spanNs = 0;
    this.following = false; // the end of a live trace
    this.widthPx = 1;
    this.onChange = onChange;
    this.glideFrame = 0;
    this.setDuration(durationNs);
  }

  /** @param {number} durationNs */
  setDuration(durationNs) {
    const grows = !this.spanNs || (this.following && this.whole);
    const marginNs = Math.max(durationNs * MARGIN, SPAN_MIN_NS);
    this.durationNs = durationNs;
    this.firstNs = -Math.ceil(marginNs);
    this.lastNs = Math.ceil(durationNs + marginNs);
    if (grows) this.spanNs = this.lastNs - this.firstNs;
    if (grows || this.following) this.fromNs = this.followingFrom(this.spanNs);
  }

  /** @param {number} spanNs */
  followingFrom(spanNs) {
    return Math.max(this.durationNs + spanNs * (MARGIN - 1), this.firstNs);
  }

  /** @param {boolean} following */
  follow(following) {
    this.following = following;
    this.show(following ? this.followingFrom(this.spanNs) : this.fromNs, this.spanNs);
  }

  get whole() {
    return this.spanNs >= this.lastNs - this.firstNs;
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
    if (px) this.following = false;
    this.show(this.nsAt(px), this.spanNs);
  }

  /**
   * Multiplies the span, and keeps the time at `x` where it is.
   * @param {number} factor @param {number} x
   */
  zoom(factor, x) {
    const spanNs = this.allowedSpan(this.spanNs * factor);
    this.show(this.following ? this.followingFrom(spanNs) : this.nsAt(x) - (x / this.widthPx) * spanNs, spanNs);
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

  /** @param {{startNs: number, endNs: number}} stretch */
  zoomTo({ startNs, endNs }) {
    const marginNs = (endNs - startNs) * ZOOM_MARGIN || this.spanNs / 20;
    this.following = false;
    this.glide(startNs - marginNs, endNs + marginNs);
  }

  /**
   * Moves no more than it takes to make a stretch plain to see.
   * @param {{startNs: number, endNs: number}} stretch
   */
  reveal({ startNs, endNs }) {
    const lengthNs = endNs - startNs;
    const tiny = lengthNs > 0 && lengthNs < PLAIN_PX * this.nsPerPx;
    const marginNs = lengthNs < this.spanNs / 2 ? 0 : lengthNs - this.spanNs / 4;
    if (!tiny && startNs + marginNs >= this.fromNs && endNs - marginNs <= this.toNs) return;
    const spanNs = tiny ? 8 * lengthNs : Math.max(this.spanNs, lengthNs * (1 + 2 * ZOOM_MARGIN));
    this.following = false;
    this.glide((startNs + endNs - spanNs) / 2, (startNs + endNs + spanNs) / 2);
  }

  fit() {
    this.glide(this.firstNs, this.lastNs);
  }
}

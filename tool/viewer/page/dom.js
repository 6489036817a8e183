// Elements are built from text nodes only, so a program's names can never become markup.

import { paintOf } from './colors.js';

/** @param {string} id */
export function byId(id) {
  return /** @type {HTMLElement} */ (document.getElementById(id));
}

/**
 * @param {string} tag
 * @param {string} className
 * @param {...(Node | string)} children
 */
export function element(tag, className, ...children) {
  const made = document.createElement(tag);
  if (className) made.className = className;
  made.append(...children);
  return made;
}

/** @param {string} className @param {Node | string} content @param {() => void} onClick */
export function button(className, content, onClick) {
  const made = /** @type {HTMLButtonElement} */ (element('button', className, content));
  made.addEventListener('click', onClick);
  return made;
}

/** @param {number} tint */
export function swatch(tint) {
  const made = element('span', 'swatch');
  made.style.background = paintOf(tint).fill;
  return made;
}

/** @param {HTMLElement} line Of a table, which becomes its one current line. */
export function markCurrent(line) {
  for (const other of line.parentElement?.children ?? []) other.ariaCurrent = String(other === line);
}

/** A canvas with one pixel for each of the screen's, drawn on in CSS pixels. */
export class Surface {
  /** @param {string} id */
  constructor(id) {
    this.canvas = /** @type {HTMLCanvasElement} */ (byId(id));
    this.context = /** @type {CanvasRenderingContext2D} */ (this.canvas.getContext('2d'));
    this.width = 0;
    this.height = 0;
    this.ratio = 1;
  }

  /**
   * Follows the element's size, and clears it.
   * @param {string} color
   */
  begin(color) {
    const { canvas, context } = this;
    ({ width: this.width, height: this.height } = canvas.getBoundingClientRect());
    this.ratio = devicePixelRatio;
    const width = Math.round(this.width * this.ratio);
    const height = Math.round(this.height * this.ratio);
    if (canvas.width !== width || canvas.height !== height) Object.assign(canvas, { width, height });
    context.setTransform(this.ratio, 0, 0, this.ratio, 0, 0);
    context.imageSmoothingEnabled = false;
    context.textBaseline = 'middle';
    this.fill(color, 0, 0, this.width, this.height);
  }

  /**
   * The nearest edge between the screen's pixels.
   * @param {number} px
   */
  snap(px) {
    return Math.round(px * this.ratio) / this.ratio;
  }

  /**
   * Fills a rectangle with sharp edges, at least one of the screen's pixels each way.
   * @param {string | CanvasPattern} style
   * @param {number} left @param {number} top @param {number} right @param {number} bottom
   */
  fill(style, left, top, right, bottom) {
    const x = this.snap(Math.max(left, -1));
    const y = this.snap(top);
    const width = this.snap(Math.min(right, this.width + 1)) - x;
    const least = 1 / this.ratio;
    this.context.fillStyle = style;
    this.context.fillRect(x, y, Math.max(width, least), Math.max(this.snap(bottom) - y, least));
  }
}

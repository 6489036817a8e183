// The theme, and the colours of zones.

const OWN_COLOR = 1 << 24;

// All are light enough for dark labels, and any two stay apart in Oklab under simulated
// protanopia, deuteranopia and tritanopia. Check that again before changing one.
const PALETTE = [
  0x86a9e2, 0xfba187, 0x53a48e, 0xebb2ce, 0x95ebfb, 0xf8d4a4, 0x7f9e5a, 0xa87dc8, 0xbeac34,
];

const ROLES = /** @type {const} */ ([
  'page', 'panel', 'gpu-track', 'line', 'grid', 'text', 'muted', 'arrow', 'accent', 'warning',
  'danger', 'gpu', 'running', 'queued', 'frame', 'sans',
]);

/** @typedef {Record<typeof ROLES[number], string> & {dark: boolean}} Theme */

/**
 * Applies a theme to the page, and reads back what the canvas needs of it.
 * @param {boolean} dark
 */
export function applyTheme(dark) {
  document.documentElement.dataset.theme = dark ? 'dark' : 'light';
  const style = getComputedStyle(document.documentElement);
  const roles = ROLES.map((role) => [role, style.getPropertyValue(`--${role}`).trim()]);
  return /** @type {Theme} */ ({ ...Object.fromEntries(roles), dark });
}

/**
 * A zone's own colour, or else one that follows from its name, as 0xRRGGBB.
 * @param {number} tint
 */
export function rgbOf(tint) {
  return tint & OWN_COLOR ? tint & 0xffffff : PALETTE[(tint & 0xffffff) % PALETTE.length];
}

/** @type {Map<number, {fill: string, stroke: string, ink: string}>} */
const paints = new Map();
const PAINTS_MAX = 4096;

/**
 * A zone's colour, one that can be read on it, and a darker one for a line on a light page.
 * @param {number} tint
 */
export function paintOf(tint) {
  const rgb = rgbOf(tint);
  let paint = paints.get(rgb);
  if (!paint) {
    const [red, green, blue] = [16, 8, 0].map((shift) => (((rgb >> shift) & 255) / 255) ** 2.2);
    const luminance = 0.2126 * red + 0.7152 * green + 0.0722 * blue;
    paint = {
      fill: `#${rgb.toString(16).padStart(6, '0')}`,
      stroke: `rgb(${[16, 8, 0].map((shift) => ((rgb >> shift) & 255) * Math.min(0.48 / luminance ** 0.45, 1))})`,
      ink: luminance > 0.19 ? '#10141a' : '#ffffff',
    };
    if (paints.size >= PAINTS_MAX) paints.clear();
    paints.set(rgb, paint);
  }
  return paint;
}

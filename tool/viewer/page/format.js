// Numbers as people read them.

const UNITS = /** @type {const} */ ([['s', 1e9], ['ms', 1e6], ['µs', 1e3], ['ns', 1]]);
const MINUTE_NS = 60e9;
const BYTES = 1;

/** @param {number} ns */
function unitOf(ns) {
  return UNITS.find(([, size]) => ns >= size) ?? UNITS[3];
}

/**
 * Every digit of a whole number of nanoseconds: "1.25 s", "1.250 300 s", "26:03:04.000 000 001".
 * @param {number} ns
 * @returns {string}
 */
export function exactTime(ns) {
  if (ns < 0) return `−${exactTime(-ns)}`;
  const [unit, size] = unitOf(ns);
  const rest = ns % size;
  const whole = (ns - rest) / size;
  const digits = String(rest).padStart(Math.log10(size), '0').replace(/0+$/, '');
  const padded = digits.length > 3 ? digits.padEnd(Math.ceil(digits.length / 3) * 3, '0') : digits;
  const fraction = digits && `.${padded.replace(/(\d{3})(?=\d)/g, '$1\u202f')}`;
  if (ns < MINUTE_NS) return ns ? `${whole}${fraction} ${unit}` : '0';
  const [minutes, seconds] = [Math.floor(whole / 60) % 60, whole % 60].map((part) =>
    String(part).padStart(2, '0'));
  return `${Math.floor(whole / 3600)}:${minutes}:${seconds}${fraction}`;
}

/**
 * About three digits: "1.25 s".
 * @param {number} ns
 */
export function roughTime(ns) {
  if (ns >= MINUTE_NS) return exactTime(Math.round(ns / 1e9) * 1e9);
  const rounded = Number(Math.round(ns).toPrecision(3));
  const [unit, size] = unitOf(rounded);
  return `${rounded / size} ${unit}`;
}

/**
 * A plot's value.
 * @param {number} value
 * @param {number} unit A tandem_plot_unit.
 */
export function amount(value, unit) {
  const size = Math.abs(value);
  if (unit === BYTES) {
    const power = Math.min(Math.max(Math.floor(Math.log10(size) / 3), 0), 5);
    return `${Number((value / 1000 ** power).toPrecision(3))} ${['B', 'kB', 'MB', 'GB', 'TB', 'PB'][power]}`;
  }
  const digits = size >= 1e18 || (size && size < 1e-4)
    ? value.toExponential(3)
    : value.toLocaleString('en', Number.isInteger(value) ? {} : { maximumSignificantDigits: 6 });
  return digits + (['', '', '%', ' W'][unit] ?? '');
}

/**
 * @param {number} count
 * @param {string} noun
 */
export function counted(count, noun, plural = `${noun}s`) {
  return `${count.toLocaleString('en')} ${count === 1 ? noun : plural}`;
}

/**
 * @param {string} text
 * @param {number} length
 */
export function shortened(text, length) {
  return text.length > length ? `${text.slice(0, length).replace(/[\ud800-\udbff]$/, '')}…` : text;
}

/**
 * A zone's place in the source. An annotation's domain stands in for a file, and has no line.
 * @param {{ file?: string, line?: number }} site
 */
export function placeOf({ file, line }) {
  return file && line ? `${file}:${line}` : file ?? '';
}

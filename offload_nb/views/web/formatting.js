// Figures as analysis/formatting.py writes them.

export const ABSENT = "–";

/** @type {[string, number][]} */
const TIME_UNITS = [
  ["s", 1e9],
  ["ms", 1e6],
  ["µs", 1e3],
  ["ns", 1],
];
/** @type {[string, number][]} */
const SIZE_UNITS = [
  ["TiB", 2 ** 40],
  ["GiB", 2 ** 30],
  ["MiB", 2 ** 20],
  ["KiB", 2 ** 10],
  ["B", 1],
];

/** @param {number} value @param {number} decimals */
export function fixed(value, decimals) {
  const [whole, fraction] = value.toFixed(decimals).split(".");
  return whole.replace(/\B(?=(\d{3})+$)/g, ",") + (fraction ? `.${fraction}` : "");
}

/** Three significant digits, or all those before the point. @param {number | null} value */
export function number(value) {
  if (value == null) return ABSENT;
  if (value === 0) return "0";
  const magnitude = Math.floor(Math.log10(Math.abs(Number(value.toPrecision(3)))));
  return fixed(value, Math.max(0, 2 - magnitude));
}

/** The largest unit of which this is at least one. @param {number} ns */
export function timeUnit(ns) {
  return unitOf(ns, TIME_UNITS);
}

/** @param {number | null} ns */
export function duration(ns) {
  if (ns == null) return ABSENT;
  const [unit, scale] = timeUnit(ns);
  return `${scale === 1 ? fixed(ns, 0) : number(ns / scale)} ${unit}`;
}

/** An instant, with the digits to tell it from one `precision` away. @param {number} ns @param {number} precision */
export function instant(ns, precision) {
  if (ns === 0) return "0";
  const [unit, scale] = timeUnit(ns);
  const decimals = Math.ceil(Math.log10(scale / Math.max(precision, 1)) - 1e-9);
  return `${fixed(ns / scale, Math.max(decimals, 0))} ${unit}`;
}

/** @param {number | null} bytes */
export function size(bytes) {
  if (bytes == null) return ABSENT;
  const [unit, scale] = unitOf(bytes, SIZE_UNITS);
  const scaled = bytes / scale;
  return `${Number.isInteger(scaled) ? fixed(scaled, 0) : number(scaled)} ${unit}`;
}

/** @param {number} bytes @param {number} ns */
export function rate(bytes, ns) {
  return `${number(bytes / ns)} GB/s`;
}

/** Rounding never turns a little into nothing, nor nearly all into all. @param {number | null} fraction */
export function percent(fraction) {
  if (fraction == null) return ABSENT;
  if (fraction > 0 && fraction < 0.01) return "<1%";
  if (fraction >= 0.995 && fraction < 1 - 1e-12) return ">99%";
  return `${fixed(100 * fraction, 0)}%`;
}

/** A share that rests on samples. @param {number} fraction */
export function roughly(fraction) {
  return percent(fraction).replace(/^(?=\d)/, "≈");
}

/** @param {number} count @param {string} singular @param {string} [plural] */
export function counted(count, singular, plural = `${singular}s`) {
  return `${fixed(count, 0)} ${count === 1 ? singular : plural}`;
}

/** The start of a name that may be a C++ template of many lines. @param {string} text @param {number} length */
export function abridged(text, length) {
  return text.length > length ? `${text.slice(0, length - 1)}…` : text;
}

/** @param {number} value @param {[string, number][]} units */
function unitOf(value, units) {
  return units.find(([, scale]) => Math.abs(value) >= 0.9995 * scale) ?? units[units.length - 1];
}

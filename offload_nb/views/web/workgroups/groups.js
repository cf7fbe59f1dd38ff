// The groups of a launch: their shades, their places on the map, and which of them are selected.
// The store's `band` (of shades) and `area` (of the map) make the selection.

import { SHADES } from "./colors.js";

/** The scale spans at least this factor, so that it does not make equal groups look unequal. */
const LEAST_RANGE = 4;

export class Groups {
  /** @param {GroupColumns} columns */
  constructor({ start, duration, unit, level, id, shape }) {
    this.start = start;
    this.duration = duration;
    this.unit = unit;
    this.level = level;
    this.id = id;
    this.shape = shape;
    this.count = start.length;

    let [shortest, longest, span, deepest] = [Infinity, 1, 1, 0];
    for (let i = 0; i < this.count; i++) {
      if (duration[i] < shortest) shortest = duration[i];
      if (duration[i] > longest) longest = duration[i];
      if (start[i] + duration[i] > span) span = start[i] + duration[i];
      if (level[i] > deepest) deepest = level[i];
    }
    this.span = span;
    this.depth = deepest + 1;
    shortest = Math.max(shortest, 1);
    const margin = Math.max(Math.sqrt((LEAST_RANGE * shortest) / longest), 1.02);
    /** The durations at the two ends of the scale, which is logarithmic. @type {Interval} */
    this.scale = [shortest / margin, longest * margin];

    this.shade = this.#shades();
    this.layout = layOut(shape);
    this.cell = this.#cells();
    this.selected = new Uint8Array(this.count).fill(1);
    this.selectedCount = this.count;
  }

  /** @param {number} shade */
  durationAt(shade) {
    return this.scale[0] * (this.scale[1] / this.scale[0]) ** (shade / SHADES);
  }

  /** @param {number} row */
  idOf(row) {
    return this.id ? this.id[row] : row;
  }

  /** Its x, y and z, as far as the range has them. @param {number} row */
  placeOf(row) {
    const [id, [width, height, depth]] = [this.idOf(row), this.shape];
    const place = [id % width, Math.floor(id / width) % height, Math.floor(id / width / height)];
    return place.slice(0, depth > 1 ? 3 : height > 1 ? 2 : 1);
  }

  /** @param {Interval | null} band @param {Area | null} area */
  select(band, area) {
    const { shade, cell, selected } = this;
    const { columns, rows } = this.layout;
    const [low, high] = band ?? [0, SHADES];
    const [left, right, top, bottom] = area ?? [0, columns, 0, rows];
    let count = 0;
    for (let i = 0; i < this.count; i++) {
      const x = cell[i] % columns;
      const y = (cell[i] - x) / columns;
      const inside = x >= left && x <= right && y >= top && y <= bottom;
      count += selected[i] = inside && shade[i] >= low && shade[i] < high ? 1 : 0;
    }
    this.selectedCount = count;
  }

  #shades() {
    const shade = new Uint8Array(this.count);
    const [low, high] = this.scale;
    const perLog = SHADES / Math.log(high / low);
    for (let i = 0; i < this.count; i++)
      shade[i] = Math.max(Math.log(this.duration[i] / low) * perLog, 0);
    return shade;
  }

  #cells() {
    const cell = new Uint32Array(this.count);
    const [width, height, depth] = this.shape;
    const { columns, across } = this.layout;
    for (let i = 0; i < this.count; i++) {
      const id = this.idOf(i);
      const z = Math.floor(id / width / height);
      const x = (z % across) * (width + 1) + (id % width);
      const y = Math.floor(z / across) * (height + 1) + (Math.floor(id / width) % height);
      cell[i] = depth > 1 ? y * columns + x : id;
    }
    return cell;
  }
}

/**
 * The map's grid. A line is wrapped at a power of two, which lines up patterns that repeat at
 * one; the slices of a volume lie side by side, `across` to a row, with a gap between them.
 * @param {number[]} shape
 */
function layOut([width, height, depth]) {
  if (depth > 1) {
    const across = Math.min(Math.ceil(Math.sqrt((depth * (height + 1)) / (width + 1))), depth);
    const rows = Math.ceil(depth / across) * (height + 1) - 1;
    return { columns: across * (width + 1) - 1, rows, across, kind: "slices" };
  }
  if (height > 1) return { columns: width, rows: height, across: 1, kind: "plane" };
  const columns = Math.min(2 ** Math.ceil(Math.log2(width) / 2), width);
  return { columns, rows: Math.ceil(width / columns), across: 1, kind: "line" };
}

// The lanes as pixels. Where groups are smaller than a pixel, it takes their mean shade, and is
// as opaque as they are busy: so the picture is true at any number of groups.

import { greyPixel, pixel } from "./colors.js";

/** A few selected groups must show among a million. */
const LEAST_SELECTED_OPACITY = 0.75;

/** Where the groups of these units and times lie in a box of this size. */
export class LaneLayout {
  /** @param {Groups} groups @param {Interval} range @param {Interval} units @param {number} width @param {number} height */
  constructor(groups, range, units, width, height) {
    this.groups = groups;
    this.range = range;
    this.units = units;
    this.width = width;
    this.height = height;
    this.perNs = width / (range[1] - range[0]);
    const share = height / (units[1] - units[0]);
    this.lanePx = share < 1 ? share : Math.floor(share);
    this.levelPx = (this.lanePx - (this.lanePx >= 8 ? 2 : 0)) / groups.depth;
  }

  /** @param {number} unit */
  topOf(unit) {
    return (unit - this.units[0]) * this.lanePx;
  }

  /** @param {number} y */
  unitAt(y) {
    return this.units[0] + Math.floor(y / this.lanePx);
  }

  /** Left, top, width and height. @param {number} row */
  boxOf(row) {
    const { start, duration, unit, level } = this.groups;
    const top = this.topOf(unit[row]) + level[row] * this.levelPx;
    return [
      (start[row] - this.range[0]) * this.perNs,
      top,
      duration[row] * this.perNs,
      this.levelPx,
    ];
  }

  /** The group nearest to a point, of those in its lane and within a few px; or -1. @param {number} x @param {number} y */
  rowAt(x, y) {
    const { start, duration, unit, level, count } = this.groups;
    const [lane, at] = [this.unitAt(y), this.range[0] + x / this.perNs];
    const wanted = (y - this.topOf(lane)) / this.levelPx - 0.5;
    let [best, least] = [-1, 3];
    for (let i = 0; i < count; i++) {
      if (unit[i] !== lane) continue;
      const dx = Math.max(start[i] - at, at - start[i] - duration[i], 0) * this.perNs;
      const dy = Math.max(Math.abs(level[i] - wanted) - 0.5, 0) * this.levelPx;
      if (dx + dy < least) [best, least] = [i, dx + dy];
    }
    return best;
  }
}

/** @param {LaneLayout} layout in device pixels */
export function rasterize(layout) {
  const { groups, width, height, range, units, perNs, lanePx, levelPx } = layout;
  const { start, duration, unit, level, shade, selected } = groups;
  const [cover, shades, greyCover] = [0, 1, 2].map(() => new Float32Array(width * height));
  const tall = levelPx >= 4 ? levelPx - 1 : levelPx >= 2 ? levelPx * 0.7 : levelPx;
  for (let i = 0; i < groups.count; i++) {
    if (unit[i] < units[0] || unit[i] >= units[1]) continue;
    const from = (start[i] - range[0]) * perNs;
    const wide = Math.max(duration[i], 1) * perNs;
    const left = Math.max(from, 0);
    const right = Math.min(from + wide - (wide >= 4 && levelPx >= 2 ? 1 : 0), width);
    const top = (unit[i] - units[0]) * lanePx + level[i] * levelPx;
    const bottom = Math.min(top + tall, height);
    const target = selected[i] ? cover : greyCover;
    const own = selected[i] * shade[i];
    for (let y = top | 0; y < bottom && left < right; y++) {
      const rowShare = Math.min(y + 1, bottom) - Math.max(y, top);
      for (let x = left | 0; x < right; x++) {
        const share = rowShare * (Math.min(x + 1, right) - Math.max(x, left));
        target[y * width + x] += share;
        shades[y * width + x] += share * own;
      }
    }
  }
  const least = groups.selectedCount < groups.count ? LEAST_SELECTED_OPACITY : 0;
  const pixels = new Uint32Array(width * height);
  for (let p = 0; p < pixels.length; p++) {
    const opacity = Math.min(Math.max(Math.sqrt(cover[p]), least), 1);
    if (cover[p] > 0) pixels[p] = pixel(Math.round(shades[p] / cover[p]), opacity);
    else if (greyCover[p] > 0) pixels[p] = greyPixel(0.25 * Math.min(greyCover[p], 1));
  }
  return pixels;
}

/** The mean number of groups running in each of these columns. @param {Groups} groups @param {Interval} range @param {number} columns */
export function inFlight({ start, duration, count }, range, columns) {
  const perNs = columns / (range[1] - range[0]);
  const steps = new Float64Array(columns + 2);
  /** @param {number} ns @param {number} change */
  const step = (ns, change) => {
    const x = Math.min(Math.max((ns - range[0]) * perNs, 0), columns);
    const whole = x | 0;
    steps[whole] += change * (1 - (x - whole));
    steps[whole + 1] += change * (x - whole);
  };
  for (let i = 0; i < count; i++) {
    step(start[i], 1);
    step(start[i] + duration[i], -1);
  }
  let level = 0;
  return steps.slice(0, columns).map((change) => Math.max((level += change), 0));
}

// The spread of durations. Its bars are the key to the colours, and select groups by duration.

import { h } from "../dom.js";
import { Plot } from "../plot.js";
import { counted, duration, fixed, timeUnit } from "../formatting.js";
import { SHADES, cssColor } from "./colors.js";
import { onBox, pointIn } from "./pointing.js";

const BINS = 32;
const BIN_SHADES = SHADES / BINS;
const HEIGHT_PX = 104;
const AXIS_PX = 20;
/** One group among a million still gets a bar of this share of the height. */
const LEAST_BAR = 0.035;

/** @param {Launch} launch @returns {Panel} */
export function histogram({ context, groups, tip }) {
  const canvas = h("div.canvas", { style: { height: `${HEIGHT_PX}px` } });
  const label = "Histogram of durations, on a logarithmic scale";
  const surface = h("div.surface", { role: "img", "aria-label": label }, canvas);
  const el = h("div.histogram", {}, h("div.caption", {}, "Durations"), surface);

  // Its x is the shade, which is the logarithm of the duration.
  const plot = new Plot(context, { height: HEIGHT_PX, min_border_bottom: AXIS_PX });
  plot.model.x_range.setv({ start: 0, end: SHADES });
  plot.model.y_range.setv({ start: 0, end: 1.02 });
  const ticks = ticksOf(groups.scale);
  plot.axis("below", {
    ticker: new plot.Models.FixedTicker({ ticks: [...ticks.keys()] }),
    format: (shades) => shades.map((shade) => ticks.get(shade) ?? ""),
  });
  const fields = ["left", "right", "top"];
  const flat = { bottom: 0, line_color: null };
  const all = plot.glyph("Quad", fields, { ...flat, fill_color: "#878e98", fill_alpha: 0.25 });
  const selected = plot.glyph("Quad", [...fields, "fill_color"], flat);

  const totals = countBins(groups, false);
  const tallest = Math.max(...totals);
  /** @param {number[]} counts */
  const bars = (counts) => ({
    left: counts.map((_, bin) => bin * BIN_SHADES + 0.4),
    right: counts.map((_, bin) => (bin + 1) * BIN_SHADES - 0.4),
    top: counts.map((count) => count && Math.max(count / tallest, LEAST_BAR)),
    fill_color: counts.map((_, bin) => cssColor((bin + 0.5) * BIN_SHADES)),
  });
  all.data = bars(totals);

  /** @param {number} x */
  const binAt = (x) => Math.floor((x / surface.getBoundingClientRect().width) * BINS);
  surface.addEventListener("pointermove", (event) => {
    const bin = binAt(pointIn(surface, event)[0]);
    const band = describeBand(groups, [bin * BIN_SHADES, (bin + 1) * BIN_SHADES]);
    tip.show(event, `${counted(totals[bin], "group")} of ${band}`);
  });
  surface.addEventListener("pointerleave", tip.hide);
  onBox(surface, (box, event) => {
    const [x] = pointIn(surface, event);
    const [first, last] = (box ?? [x, x]).slice(0, 2).map(binAt);
    const band = [first * BIN_SHADES, (last + 1) * BIN_SHADES];
    const clears = !box && (!totals[first] || String(band) === String(context.state.band));
    context.set({ band: clears ? null : band });
  });

  const show = () => {
    context.watch(["band", "area"], () => (selected.data = bars(countBins(groups, true))));
    return plot.show(canvas);
  };
  return { el, show };
}

/** @param {Groups} groups @param {Interval} band */
export function describeBand(groups, band) {
  return band.map((shade) => duration(groups.durationAt(shade))).join(" to ");
}

/** @param {Groups} groups @param {boolean} onlySelected */
function countBins({ shade, selected, count }, onlySelected) {
  const counts = new Uint32Array(BINS);
  for (let i = 0; i < count; i++)
    counts[(shade[i] / BIN_SHADES) | 0] += onlySelected ? selected[i] : 1;
  return [...counts];
}

/** Round durations, by their place on the scale; none where an edge would cut it. @param {Interval} scale */
function ticksOf([low, high]) {
  const decades = Math.log10(high / low);
  const multiples = decades < 1.5 ? [1, 2, 5] : decades < 2.4 ? [1, 3] : [1];
  /** @type {Map<number, string>} */
  const ticks = new Map();
  for (let power = 1; power < high; power *= decades < 5.5 ? 10 : 100) {
    for (const ns of multiples.map((multiple) => multiple * power)) {
      const share = Math.log10(ns / low) / decades;
      const [unit, scale] = timeUnit(ns);
      if (share > 0.06 && share < 0.94)
        ticks.set(share * SHADES, `${fixed(ns / scale, 0)} ${unit}`);
    }
  }
  return ticks;
}

// A sweep as curves, over bands that name what bounds each stretch. A click opens a point.

import { fill, h } from "../dom.js";
import { tooltip } from "../parts.js";
import { Plot, watchWidth } from "../plot.js";
import { describeRow, toggleRow } from "../group/page.js";
import { figuresOf } from "./columns.js";

export const CURVES_PX = { least: 150, most: 210 };
const MARGIN = { left: 56, right: 110, top: 2, bottom: 38 };
const X_RANGE = { start: -0.03, end: 1.03 };
const Y_RANGE = { start: 0, end: 1.1 }; // the bands' names go above the curves
const DASHES = [[], [7, 4], [2, 3], [9, 3, 2, 3], [14, 4], [4, 7]];
const CHARACTER_PX = 6.8;
const LINE_PERCENT = (100 * 14) / (CURVES_PX.least - MARGIN.top - MARGIN.bottom);
const MARKED_POINTS = 60; // more would hide the curve

/** @param {HTMLElement} el @param {Context} context @param {ComparisonSummary} summary @param {Curves} chart */
export async function curves(el, context, summary, chart) {
  const canvas = h("div.canvas");
  const inset = [MARGIN.top, MARGIN.right, MARGIN.bottom, MARGIN.left].map((px) => `${px}px`);
  const surface = h(
    "div.surface",
    { style: { inset: inset.join(" ") }, role: "img", "aria-label": `Curves along ${chart.along}` },
    chart.bands.map(band),
    endLabels(chart),
    summary.rows.map(({ error }, row) => error != null && failedMark(chart.x[row])),
  );
  const stage = h("div.curves", {}, canvas, surface);
  fill(el, stage);

  const borders = Object.entries(MARGIN).map(([side, px]) => [`min_border_${side}`, px]);
  const plot = new Plot(context, { sizing_mode: "stretch_both", ...Object.fromEntries(borders) });
  plot.model.x_range.setv(X_RANGE);
  plot.model.y_range.setv(Y_RANGE);
  addAxis(plot, "left", chart.yTicks);
  const below = addAxis(plot, "below", chart.xTicks, { grid: false });
  surface.append(h("span.along", {}, chart.along));
  watchWidth(surface, context.signal, () => {
    below.ticker.ticks = spaced(chart.xTicks, surface.clientWidth);
  });
  addCurves(plot, context, chart);
  addGestures(context, summary, chart, surface, stage);
  await plot.show(canvas);
}

/** @param {Plot} plot @param {"left" | "below"} side @param {Tick[]} ticks @param {object} [options] */
function addAxis(plot, side, ticks, options) {
  const labels = new Map(ticks);
  return plot.axis(side, {
    ticker: new plot.Models.FixedTicker({ ticks: [...labels.keys()] }),
    format: (shown) => shown.map((at) => labels.get(at) ?? ""),
    ...options,
  });
}

/** The ticks whose labels do not run into each other. @param {Tick[]} ticks @param {number} width px */
function spaced(ticks, width) {
  const half = (/** @type {Tick} */ [, label]) => (label.length * CHARACTER_PX) / 2 + 5;
  const apart = (/** @type {Tick[]} */ kept) =>
    kept.every((t, i) => !i || (t[0] - kept[i - 1][0]) * width >= half(t) + half(kept[i - 1]));
  for (let stride = 1; ; stride++) {
    const kept = ticks.filter((_, i) => i % stride === 0);
    if (apart(kept)) return kept.map(([at]) => at);
  }
}

/** @param {Plot} plot @param {Context} context @param {Curves} chart */
function addCurves(plot, { theme, signal }, { curves, x, y, samples }) {
  const lines = [...curves].reverse().map((curve) => {
    const style = { line_width: curve.color ? 2 : 1.75, line_dash: DASHES[curve.dash] };
    return { curve, source: plot.glyph("MultiLine", ["xs", "ys", "line_color"], style) };
  });
  const fields = ["x", "y", "fill_color"];
  const runs = plot.glyph("Scatter", fields, { size: 4, fill_alpha: 0.4, line_color: null });
  const size = x.length > MARKED_POINTS ? 0 : 6;
  const medians = plot.glyph("Scatter", fields, { size, line_color: null });
  /** @param {(number | null)[][]} points */
  const dots = (points) => ({
    x: points.map((point) => point[0]),
    y: points.map((point) => point[1] ?? NaN),
    fill_color: points.map(() => theme.text),
  });
  theme.watch(() => {
    for (const { curve, source } of lines) {
      const [xs, ys] = [curve.rows.map((row) => x[row]), curve.y.map((at) => at ?? NaN)];
      source.data = { xs: [xs], ys: [ys], line_color: [curve.color ?? theme.text] };
    }
    runs.data = dots(samples.flatMap((own, row) => own.map((at) => [x[row], at])));
    medians.data = dots(y.map((at, row) => [x[row], at]));
  }, signal);
}

/** @param {number} at */
function leftOf(at) {
  return (100 * (at - X_RANGE.start)) / (X_RANGE.end - X_RANGE.start);
}

/** @param {number} at */
function topOf(at) {
  return 100 * (1 - at / Y_RANGE.end);
}

/** @param {Curves["bands"][0]} band */
function band({ name, color, left, right }) {
  const [from, to] = [left === 0 ? 0 : leftOf(left), right === 1 ? 100 : leftOf(right)];
  const style = { left: `${from}%`, width: `${to - from}%`, background: `${color}1c` };
  return h("span.band", { style: { ...style, borderColor: color } }, name);
}

/** @param {number} at */
function failedMark(at) {
  return h("span.failed", { style: { left: `${leftOf(at)}%` } }, "✕");
}

/** Each curve's name beside its end, moved apart where they meet. @param {Curves} chart */
function endLabels({ curves }) {
  const ends = curves
    .map((curve) => ({ curve, top: topOf(Math.max(curve.y.findLast((y) => y != null) ?? 0, 0)) }))
    .sort((a, b) => a.top - b.top);
  ends.forEach((end, i) => (end.top = Math.max(end.top, i ? ends[i - 1].top + LINE_PERCENT : 0)));
  ends.forEach(
    (end, i) => (end.top = Math.min(end.top, 100 - (ends.length - 1 - i) * LINE_PERCENT)),
  );
  return ends.map(({ curve: { name, color }, top }) => {
    const style = { top: `${top}%`, color: color ?? "", maxWidth: `${MARGIN.right - 4}px` };
    return h("span.end", { style, title: name }, name);
  });
}

/**
 * @param {Context} context @param {ComparisonSummary} summary @param {Curves} chart
 * @param {HTMLElement} surface @param {HTMLElement} within
 */
function addGestures(context, summary, { x, y }, surface, within) {
  const tip = tooltip(within);
  /** @param {string} kind */
  const ring = (kind) => {
    const el = surface.appendChild(h(`span.ring.${kind}`, { hidden: "" }));
    return (/** @type {number | null | undefined} */ row) => {
      const at = row == null ? null : y[row];
      el.hidden = at == null;
      if (row == null || at == null) return;
      Object.assign(el.style, { left: `${leftOf(x[row])}%`, top: `${topOf(at)}%` });
    };
  };
  const [hovered, opened] = [ring("hovered"), ring("open")];
  /** Height only decides between points at the same place. @param {MouseEvent} event */
  const nearest = (event) => {
    const { left, top, width, height } = surface.getBoundingClientRect();
    /** @param {number} row */
    const distance = (row) =>
      Math.abs((leftOf(x[row]) / 100) * width - (event.clientX - left)) +
      Math.abs((topOf(y[row] ?? 0) / 100) * height - (event.clientY - top)) / 1000;
    return x.reduce((best, _, row) => (distance(row) < distance(best) ? row : best), 0);
  };
  surface.addEventListener("pointermove", (event) => {
    const row = nearest(event);
    hovered(row);
    tip.show(event, describeRow(context.assets, summary.rows[row], figuresOf(summary, row)));
  });
  surface.addEventListener("pointerleave", () => {
    hovered(null);
    tip.hide();
  });
  surface.addEventListener("click", (event) => toggleRow(context, summary, nearest(event)));
  context.watch(["open"], () => opened(context.state.open));
}

// Every run as a dot on a scale of wall time. A click opens that run.

import { button, h, press } from "../dom.js";
import { spreader } from "../parts.js";
import { duration } from "../formatting.js";
import { NOTHING } from "./selection.js";

const DOT_SHARE = 0.05; // of the scale's width

/** Ids and instants belong to one run, so only the phase carries over. @param {Context} context @param {TraceSummary} summary @param {number} run */
export function openRun(context, { median }, run) {
  const { phase } = context.state;
  context.set({ ...NOTHING, phase, zoom: null, run: run === median ? null : run });
}

/** @param {Context} context @param {TraceSummary} summary */
export function runDots(context, summary) {
  const { runs, median } = summary;
  const walls = runs.map(({ wall }) => Math.max(wall ?? 0, 1));
  const [low, high] = [Math.min(...walls), Math.max(...walls)];
  // A warm-up can take a hundred times as long, and would push the other runs into one spot.
  const places = walls.map((ns) => (high > low ? Math.log(ns / low) / Math.log(high / low) : 0.5));
  const spread = spreader(DOT_SHARE, 9);

  const dots = runs.map(({ wall, warmup, error }, run) => {
    const kind = error ? "failed" : warmup ? "warm-up" : run === median ? "median" : "measured";
    const label = `Run ${run}: ${duration(wall)}, ${kind}`;
    return button(null, () => openRun(context, summary, run), {
      class: `dot ${kind}`,
      title: label,
      "aria-label": label,
      style: spread(places[run]),
    });
  });
  context.watch(["run"], () => {
    dots.forEach((dot, run) => press(dot, run === (context.state.run ?? median)));
  });
  const key = runs.some(({ warmup }) => warmup) ? "● run  ○ warm-up" : "● run";
  const scale = [duration(low), key, duration(high)].map((text) => h("span", {}, text));
  return h(
    "div.runs",
    { role: "group", "aria-label": "Runs, by wall time" },
    h("div.dots", {}, dots),
    h("div.scale", {}, scale),
  );
}

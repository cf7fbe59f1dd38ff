// Every run as a dot, on one scale for all rows. A click opens that run.

import { h, press } from "../dom.js";
import { spreader } from "../parts.js";
import { openRun, runOpenIn } from "../group/page.js";
import { largest } from "../group/rows.js";
import { rove } from "../group/roving_tabindex.js";
import { duration, fixed } from "../formatting.js";

const DOT_SHARE = 0.035; // of the strip's width
const MEASURED_SHARE = 0.86; // the rest is for warm-ups that are off the scale
const FAR_APART = 8; // medians further apart would push each row's runs into one spot

/** @param {Context} context @param {ComparisonSummary} summary @returns {RowsColumn} */
export function runsColumn(context, { rows }) {
  const medians = extent(rows.map(({ ns }) => ns));
  const relative = rows.length > 2 && medians[1] > FAR_APART * medians[0];
  /** @param {number | null} ns @param {ComparedRow} row */
  const valueOf = (ns, row) => ns && (relative ? ns / (row.ns || ns) : ns);
  const [low, high] = extent(
    rows.flatMap((row) => row.runs.map(({ ns, warmup }) => (warmup ? null : valueOf(ns, row)))),
  );
  const range = Math.log(high / low) || 1;
  /** @param {number} value */
  const place = (value) => {
    const at = 0.5 + Math.log(value / Math.sqrt(low * high)) / range;
    return at > 1.05 ? 1 : Math.max(at, 0) * MEASURED_SHARE;
  };

  /** The dots on show, by row. @type {Map<number, () => void>} */
  const marks = new Map();
  context.watch(["child"], () => marks.forEach((mark) => mark()));
  /** @param {number} row */
  const cell = (row) => {
    const places = rows[row].runs.map(({ ns }) => (ns == null ? null : valueOf(ns, rows[row])));
    const { el, mark } = strip(
      context,
      rows[row],
      row,
      places.map((v) => (v ? place(v) : v)),
    );
    marks.set(row, mark);
    mark();
    return rows[row].runs.length > 0 && el;
  };
  const warmups = rows.some(({ runs }) => runs.some(({ warmup }) => warmup));
  const [from, to] = [low, high].map(relative ? deviation : duration);
  const title = `runs: ${from === to ? from : `${from} to ${to}`}`;
  const run = relative ? "● run, against its row's median" : "● run";
  return { name: "runs", title, legend: `${run}${warmups ? "\u2003○ warm-up" : ""}`, cell };
}

/** @param {number} ratio */
function deviation(ratio) {
  return `${ratio < 1 ? "−" : "+"}${fixed(100 * Math.abs(ratio - 1), 0)}%`;
}

/** @param {Context} context @param {ComparedRow} figures @param {number} row @param {(number | null)[]} places */
function strip(context, { label, runs }, row, places) {
  const spread = spreader(DOT_SHARE, 5);
  const dots = runs.map(({ ns, warmup, opens }, run) => {
    const at = places[run];
    if (at === null) return null;
    const remark = warmup ? `, warm-up${at === 1 ? ", off the scale" : ""}` : "";
    const title = `${label}, run ${run}: ${duration(ns)}${remark}`;
    return h(`button.dot.${warmup ? "warm-up" : "measured"}`, {
      type: "button",
      title,
      "aria-label": title,
      "data-key": `run ${row} ${run}`,
      style: spread(at),
      onclick: () => openRun(context, row, opens ? null : run),
    });
  });
  const el = h("div.strip", {}, dots);
  const inOrder = dots.filter((dot) => dot !== null);
  rove(el, inOrder, 0);
  // The row around the dots would take these as meant for itself.
  el.addEventListener("click", (event) => event.target !== el && event.stopPropagation());
  el.addEventListener("keydown", (event) => {
    if (event.key === "Enter" || event.key === " ") event.stopPropagation();
  });
  const mark = () => {
    const open = runOpenIn(context.state, row);
    dots.forEach((dot, run) => dot && press(dot, open === null ? runs[run].opens : open === run));
  };
  return { el, mark };
}

/** Of the positive values. @param {(number | null)[]} values @returns {Interval} */
function extent(values) {
  const known = values.flatMap((value) => (value ? [value] : []));
  return known.length ? [-largest(known.map((value) => -value)), largest(known)] : [1, 1];
}

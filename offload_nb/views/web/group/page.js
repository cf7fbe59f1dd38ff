// What surrounds the rows of a comparison or a merged trace: the verdict, the notes and the opened trace.

import { button, fill, h, prose } from "../dom.js";
import { onKeys } from "../input.js";
import { fitScreen, header, sum, swatch } from "../parts.js";
import { counted, duration, fixed, percent } from "../formatting.js";

const SHOWN_LINES = 2;
const DESCRIBED_PHASES = 4;

/**
 * Put a page's own sections between the verdict and the notes.
 * @param {HTMLElement} el @param {GroupSummary} summary @param {Context} context @param {Child} sections
 * @returns {(fit: (spare: () => number) => void) => void} `fitScreen`, for this page
 */
export function groupPage(el, summary, context, sections) {
  const top = header(summary.verdict, summary.headline);
  const overview = h("div.group", {}, top, sections, notes(summary.notes));
  const whole = h("div", {}, overview, opened(summary, context));
  onKeys(whole, {
    Escape() {
      const last = overview.querySelector("tr[aria-current=true], .cells .open");
      // The focus must leave the trace before that closes, or the next key would be lost.
      if (!overview.matches(":focus-within") && last instanceof HTMLElement) last.focus();
      context.set({ open: null, phase: null });
    },
  });
  fill(el, whole);
  // What the user has opened is no part of the first screen.
  const closed = () => context.state.open == null && !overview.querySelector("details[open]");
  return (fit) => fitScreen(overview, context.signal, (spare) => closed() && fit(spare));
}

/** Open a row, or close it if it is open. @param {Context} context @param {GroupSummary} summary @param {number} row */
export function toggleRow(context, { rows }, row) {
  if (rows[row].error == null) context.set({ open: context.state.open === row ? null : row });
}

/** @param {Context} context @param {number} row @param {number | null} run null for the median one */
export function openRun(context, row, run) {
  // The trace reads its state as it mounts, so it must close first.
  context.set({ open: null });
  context.set({ open: row, child: { key: String(row), state: { run } } });
}

/** The run that is open in a row: null for the median one, and undefined for none. @param {State} state @param {number} row */
export function runOpenIn({ open, child }, row) {
  if (open !== row) return undefined;
  return child?.key === String(row) ? (child.state.run ?? null) : null;
}

/** @param {Child} title @param {Child} hint @param {...Child} controls */
export function titleBar(title, hint, ...controls) {
  return h("div.bar", {}, h("h3", {}, title), h("span.muted.spacer.hint", {}, hint), controls);
}

/** A tooltip's content. @param {Assets} assets @param {GroupRow} row @param {Child} [figures] */
export function describeRow({ phases }, { label, error, split }, figures) {
  const name = h("div", {}, h("b", {}, label));
  if (error != null) return [name, failure(error)];
  const largest = phases
    .map((phase, i) => ({ ...phase, ns: split[i] ?? 0 }))
    .filter(({ ns }) => ns > 0)
    .sort((a, b) => b.ns - a.ns)
    .slice(0, DESCRIBED_PHASES);
  const lines = largest.map(({ name, color, ns }) =>
    h("div.muted", {}, swatch(color), `${name} ${duration(ns)} (${percent(ns / sum(split))})`),
  );
  return [name, h("div", {}, figures), lines];
}

/** @param {string} error @param {string} [who] */
export function failure(error, who) {
  return h("div.failure", { title: error }, who, h("b", {}, "failed: "), error);
}

/** A failure's frames, a click away. @param {string | null} traceback */
export function frames(traceback) {
  if (!traceback) return null;
  const el = h(
    "details.traceback",
    {},
    h("summary.link", {}, "traceback"),
    h("pre", {}, traceback),
  );
  // The row around it would take these as meant for itself.
  el.addEventListener("click", (event) => event.stopPropagation());
  el.addEventListener("keydown", (event) => event.key !== "Escape" && event.stopPropagation());
  return el;
}

/** Each distinct error once, for rows that are not all on show. @param {GroupRow[]} rows */
export function failures(rows) {
  /** @type {Map<string, string[]>} */
  const groups = new Map();
  for (const { label, error } of rows) {
    if (error != null) (groups.get(error) ?? groups.set(error, []).get(error))?.push(label);
  }
  const lines = [...groups].map(([error, labels]) => {
    const others = labels.length > 1 ? ` and ${fixed(labels.length - 1, 0)} more` : "";
    return failure(error, `${labels[0]}${others} `);
  });
  return h("div.failures", {}, firstFew(lines, "more error"));
}

/** The others are a click away. @param {HTMLElement[]} lines @param {string} noun */
function firstFew(lines, noun) {
  const rest = lines.slice(SHOWN_LINES);
  const more = h("summary.link", {}, counted(rest.length, noun));
  return [lines.slice(0, SHOWN_LINES), rest.length > 0 && h("details", {}, more, rest)];
}

/** @param {string[]} sentences */
function notes(sentences) {
  const lines = sentences.map((note) => h("div", {}, "Note: ", prose(note)));
  return h("div.notes", {}, firstFew(lines, "more note"));
}

/** @param {GroupSummary} summary @param {Context} context */
function opened({ rows, exported }, context) {
  const el = h("section.opened-trace", { tabindex: -1 });
  const next = context.slot();
  let mounted = false;
  context.watch(["open"], async () => {
    const [own, row] = [next(), context.state.open];
    fill(el).hidden = row == null;
    if (row == null) return;
    const close = button("✕ close", () => context.set({ open: null }), { class: "link" });
    const body = h("div");
    fill(el, h("div.bar", {}, h("h3.spacer", {}, rows[row].label), close), body);
    const clicked = mounted;
    if (context.live || exported.includes(row)) await own.open(String(row), body);
    else fill(body, h("p.muted", {}, "This file had no room for this trace; a notebook opens it."));
    if (clicked && !own.signal.aborted) el.firstElementChild?.scrollIntoView({ block: "nearest" });
  });
  mounted = true;
  return el;
}

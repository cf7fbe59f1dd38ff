// The view of one trace: the first screen, and the panels below it.

import { fill, h, markStale } from "../dom.js";
import { onKeys } from "../input.js";
import { fitScreen, header, tabs } from "../parts.js";
import { Zoom } from "../zoom.js";
import { advice } from "./findings.js";
import { breakdown } from "./breakdown.js";
import { card } from "./detail.js";
import { NOTHING } from "./selection.js";
import { answers } from "./offline.js";
import { runDots } from "./runs.js";
import { questions } from "./questions.js";
import { timeline } from "./timeline.js";

export const offline = answers;

/** @param {HTMLElement} el @param {TraceSummary} summary @param {Context} context */
export async function mount(el, summary, context) {
  const dots = summary.runs.length > 1 ? runDots(context, summary) : null;
  const next = context.slot();
  /** @type {Promise<void> | undefined} */
  let shown;
  const showRun = async () => {
    const { run } = context.state;
    const own = next(run == null ? undefined : `run:${run}`);
    markStale(el, run != null);
    const its = run == null ? summary : (await own.ask("opening")).summary;
    const frame = context.live ? its.frame : await own.ask("frame");
    if (own.signal.aborted) return;
    markStale(el, false);
    const runs = dots && { dots, context, summary };
    await mountRun(el, describe(own, its, frame), headline(summary, its, run), runs);
  };
  context.watch(["run"], () => (shown = showRun()));
  await shown;
  if (!summary.draft) return;
  context.guard(async () => {
    Object.assign(summary, (await context.ask("opening")).summary);
    if (context.state.run == null) await showRun();
  });
}

/** @param {TraceSummary} whole @param {TraceSummary} shown @param {number | null} run */
function headline(whole, shown, run) {
  const said = shown.remarks.filter(({ topic }) => topic === "spread" || topic === "rates");
  const which = run == null ? "" : `Run ${run}${whole.runs[run].warmup ? ", a warm-up" : ""}.`;
  const parts = [shown.headline, which, ...said.map(({ text }) => text)];
  return `${whole.label ? `${whole.label}: ` : ""}${parts.filter(Boolean).join(" ")}`;
}

/** @param {Context} context @param {TraceSummary} summary @param {Frame} frame @returns {Trace} */
function describe(context, summary, frame) {
  /** @type {Set<(detail: Detail | null) => unknown>} */
  const listeners = new Set();
  /** @type {Detail | null} */
  let detail = null;
  /** @type {Promise<Listing> | undefined} */
  let listing;
  /** @param {Detail | null} answer */
  const announce = (answer) => {
    detail = answer;
    listeners.forEach((listener) => context.guard(() => listener(detail)));
  };
  const ask = context.latest("detail", announce);
  context.watch(["pick"], () => {
    if (!context.state.pick) announce(null);
    return ask(context.state.pick ?? null);
  });
  return {
    context,
    summary,
    frame,
    zoom: new Zoom(context, [0, summary.end]),
    source: () => (listing ??= context.ask("source")),
    onDetail(listener) {
      listeners.add(listener);
      this.context.signal.addEventListener("abort", () => listeners.delete(listener));
      context.guard(() => listener(detail));
    },
  };
}

/**
 * @param {HTMLElement} el @param {Trace} trace @param {string} about
 * @param {{dots: HTMLElement, context: Context, summary: TraceSummary} | null} runs
 */
async function mountRun(el, trace, about, runs) {
  const { context, summary } = trace;
  const lanes = summary.lanes.length ? timeline(trace) : null;
  const hints = advice(trace);
  const { bar, body } = tabs(context, questions(trace, runs));
  const top = header(summary.verdict, about, runs?.dots);
  const picked = h("div");
  const screen = h("div", {}, top, breakdown(trace), lanes?.el, picked, hints.el, bar);
  const root = h("div.trace", {}, screen, body);
  const longest = Math.max(0, ...summary.lanes.map(({ label }) => label.length));
  root.style.setProperty("--gutter", `clamp(84px, ${7.5 * longest + 10}px, 22cqw)`);
  const focused = runs?.dots.querySelector(":focus");
  fill(el, root);
  if (focused instanceof HTMLElement) focused.focus({ preventScroll: true });
  const selects = () => Object.keys(NOTHING).some((key) => context.state[key] != null);
  onKeys(root, { Escape: () => selects() && context.set(NOTHING) });

  card(picked, trace);

  fitScreen(screen, context.signal, (spare) => {
    const room = () => spare() + picked.offsetHeight + (lanes?.height() ?? 0);
    hints.shorten(() => room() >= (lanes?.wantedHeight ?? 0));
    lanes?.fit(room());
  });
  await lanes?.show();
}

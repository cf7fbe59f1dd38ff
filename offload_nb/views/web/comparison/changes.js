// What changed against the baseline, by phase and by kernel: for the open row, or else the best.

import { asPercent, h, refill } from "../dom.js";
import { cutNames, swatch } from "../parts.js";
import { titleBar } from "../group/page.js";
import { largest } from "../group/rows.js";
import { table } from "../table.js";
import { ABSENT, counted, duration } from "../formatting.js";

const MAX_PHASES = 6;
const NO_ROOM = "This file had no room for the changes of this row; a notebook shows them.";

/** @param {Context} context @param {ComparisonSummary} summary */
export function changes(context, summary) {
  const first = summary.changes;
  if (!first) return null;
  const el = h("section.changes");
  /** @param {Changes | null} answer null where a file lacks it */
  const draw = (answer) =>
    refill(
      el,
      answer ? content(context, summary, answer) : [titleBar("What changed", null), NO_ROOM],
    );
  const ask = context.latest("changes", draw, el);
  context.watch(["open"], () => {
    const open = context.state.open === summary.baseline ? null : context.state.open;
    const row = open ?? first.row;
    // The points of a sweep differ by design, so there it waits until one is opened.
    el.hidden = summary.parameters.length > 0 && open == null;
    if (row === first.row) draw(first);
    return ask(row === first.row ? null : { row });
  });
  return el;
}

/** @param {Context} context @param {ComparisonSummary} summary @param {Changes} answer */
function content({ assets }, { rows, baseline }, { row, phases, kernels, moreKernels }) {
  const most = largest([...phases, ...kernels].map(({ change }) => Math.abs(change ?? 0)));
  /** @param {string} name */
  const colorOf = (name) => assets.phases.find((phase) => phase.name === name)?.color ?? "";
  /** @param {string} title @param {Change[]} list @param {(name: string) => string} color @param {string | false} more */
  const side = (title, list, color, more) => {
    const cut = cutNames(list.map(({ name }) => name));
    const cells = list.map((one) => ({
      cells: cellsOf(one, cut(one.name), color(one.name), most),
    }));
    return h(
      "div",
      {},
      table(assets, headings(title), cells),
      more && h("div.muted.more", {}, more),
    );
  };
  const sides = [
    side("phase", folded(phases), colorOf, false),
    kernels.length > 0 &&
      side(
        "kernel (busy time)",
        kernels,
        () => assets.families.kernel,
        moreKernels > 0 && `and ${counted(moreKernels, "kernel")} that changed less`,
      ),
  ];
  const which = h("span.which", {}, `from ${rows[baseline].label} to ${rows[row].label}`);
  return [titleBar(["What changed ", which], null), h("div.sides", {}, sides)];
}

/** The smallest changes as one line. @param {Change[]} phases */
function folded(phases) {
  if (phases.length <= MAX_PHASES + 1) return phases;
  const rest = phases.slice(MAX_PHASES).filter(({ change }) => change != null);
  const unknown = phases.slice(MAX_PHASES).filter(({ change }) => change == null);
  /** @param {"before" | "after" | "change"} key */
  const total = (key) => rest.reduce((ns, phase) => ns + (phase[key] ?? 0), 0);
  const [before, after, change] = [total("before"), total("after"), total("change")];
  const line = rest.length > 1 ? [{ name: `${rest.length} more`, before, after, change }] : rest;
  return [...phases.slice(0, MAX_PHASES), ...line, ...unknown];
}

/** @param {string} title @returns {TableColumn[]} */
function headings(title) {
  return [title, "before", "after", "", "change"].map((name, i) => ({
    name,
    title: name,
    kind: i ? "number" : "text",
  }));
}

/** @param {Change} change @param {Child} label @param {string} color @param {number} most */
function cellsOf({ name, before, after, change }, label, color, most) {
  const share = Math.abs(change ?? 0) / (most || 1) / 2;
  const left = asPercent((change ?? 0) < 0 ? 0.5 - share : 0.5);
  const style = { left, width: asPercent(share), background: color || "var(--muted)" };
  const time = (/** @type {number | null} */ ns) => (ns === 0 ? "0" : duration(ns));
  const signed = change ? `${change > 0 ? "+" : "−"}${duration(Math.abs(change))}` : "0";
  return [
    h("span.name", { title: name }, swatch(color), label),
    h("span.muted", {}, time(before)),
    h("span.muted", {}, time(after)),
    h("div.swing", {}, Boolean(change) && h("span", { style })),
    change == null ? ABSENT : signed,
  ];
}

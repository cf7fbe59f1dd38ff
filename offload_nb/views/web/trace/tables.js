// One of the trace's tables, filtered by what is selected. A click on a row selects it in turn.

import { h, refill } from "../dom.js";
import { pager } from "../parts.js";
import { same } from "../store.js";
import { table } from "../table.js";
import { counted, fixed } from "../formatting.js";
import { FILTERS, MISSING, setSelection, filtersOf, isPicked, pick } from "./selection.js";
import { openRun } from "./runs.js";

const PAGE_ROWS = 12;

/** @param {HTMLElement} el @param {Trace} trace @param {string} name */
export function linkedTable(el, trace, name) {
  const { context } = trace;
  /** @type {TablePage | undefined} */
  let page;
  /** @type {Sort | null} */
  let sort = null;

  const draw = () => {
    if (!page) return;
    const { columns, rows, selects, longest } = page;
    const shown = table(context.assets, columns, rows, {
      sort: sort ?? (longest ? [longest, true] : null),
      onSort: (order) => load(0, (sort = order)),
      onRow: selects.length ? (i) => select(trace, selects, rows[i]) : undefined,
      marked: (i) => isSelected(trace, selects, rows[i].facts),
    });
    refill(el, rows.length > 0 && shown, footer(context, page, load));
  };
  /** @param {TablePage} answer */
  const use = (answer) => {
    page = answer;
    draw();
  };
  const ask = context.latest("table", use, el);
  /** @param {number} first */
  const load = (first, order = sort) =>
    ask({ name, state: filtersOf(context.state), sort: order, first, count: PAGE_ROWS });

  let before = context.state;
  context.watch([...FILTERS, "pick", "run"], () => {
    const changed = FILTERS.filter((key) => !same(before[key], context.state[key]));
    before = context.state;
    // What a table itself selects marks a row, and leaves the page where it is.
    return page && changed.every((key) => page?.selects.includes(key)) ? draw() : load(0);
  });
}

/** @param {Context} context @param {TablePage} page @param {(first: number) => void} load */
function footer({ state }, { first, total, length, rows, sums, partial, note }, load) {
  const range =
    total > rows.length ? `${fixed(first + 1, 0)}–${fixed(first + rows.length, 0)} of ` : "";
  const sentences = [
    total ? `${range}${counted(total, "row")}` : "No row matches the selection",
    total < length && `${fixed(length, 0)} in all`,
    partial && "this file holds only the longest of each phase",
    sums && total && state.window && "times are those of the whole run",
    note,
  ];
  const caption = h("span.muted.spacer.caption", {}, sentences.filter(Boolean).join("; "));
  return h(
    "div.bar.footer",
    {},
    caption,
    total > rows.length && pager(first, PAGE_ROWS, total, load),
  );
}

/** @param {Trace} trace @param {string[]} selects @param {Facts} facts */
function isSelected({ context: { state }, summary }, selects, facts) {
  if (selects.includes("pick")) return isPicked(state, facts);
  if (selects.includes("run")) return facts.run === (state.run ?? summary.median);
  if (selects.includes("window")) return same(state.window, [facts.start, facts.end]);
  return selects.length > 0 && selects.every((id) => facts[id] === (state[id] ?? NaN));
}

/** @param {Trace} trace @param {string[]} selects @param {TablePage["rows"][0]} row */
function select(trace, selects, { facts, cells }) {
  const { context, summary } = trace;
  if (selects.includes("run")) return openRun(context, summary, facts.run);
  if (selects.includes("opens"))
    return facts.opens !== MISSING && setSelection(context, { site: facts.opens, tab: "source" });
  if (isSelected(trace, selects, facts)) {
    return setSelection(context, Object.fromEntries(selects.map((key) => [key, null])));
  }
  if (selects.includes("pick")) return pick(trace, facts.call, facts.command, facts.wait);
  if (selects.includes("window")) {
    return facts.start < facts.end && setSelection(context, { window: [facts.start, facts.end] });
  }
  if (selects.includes("site"))
    return facts.site !== MISSING && setSelection(context, { site: facts.site });
  const kernelLabel = cells.slice(0, "shape" in facts ? 2 : 1).join(" ");
  setSelection(context, { kernel: facts.kernel, shape: facts.shape ?? null, kernelLabel });
}

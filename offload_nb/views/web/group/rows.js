// The traces side by side: a stacked breakdown each, among the page's own columns.

import { button, h, press, refill } from "../dom.js";
import { cutNames, pager, splitBar, sum, swatch, toggle } from "../parts.js";
import { table } from "../table.js";
import { duration, fixed, percent } from "../formatting.js";
import { failure, failures, frames, titleBar, toggleRow } from "./page.js";

const LEAST_SHARE = 0.005; // of some row, for a phase to be in the legend
const LEAST_ROWS = 4;
const WIDE_RANGE = 30; // beyond this factor, the short bars would be too short to read

/**
 * @param {Context} context @param {GroupSummary} summary @param {RowsColumn[]} columns
 * @param {{pageRows: number, sort?: Sort | null, hint: string, lead?: number,
 *   listsFailures?: boolean}} options `lead` is a row whose page shows first
 */
export function groupRows(context, summary, columns, options) {
  const { pageRows, sort = null, hint, lead, listsFailures = true } = options;
  const { rows } = summary;
  const totals = rows.map(({ split }) => sum(split)).filter((ns) => ns > 0);
  const wide =
    rows.length > 2 && largest(totals) * largest(totals.map((ns) => 1 / ns)) > WIDE_RANGE;
  /** @type {[string, string][]} */
  const scales = [
    ["time", "All bars on one scale"],
    ["share", "Each bar at full width"],
  ];
  if (wide) scales.reverse();

  let size = pageRows;
  const body = h("div");
  const keys = columns.map(({ legend }) => legend && h("span.muted", {}, legend));
  const order = () => sorted(rows.length, columns, context.state.sort ?? sort);
  const draw = () => {
    const { state } = context;
    const ordered = order();
    const place = state.first ?? (state.sort ? 0 : Math.max(ordered.indexOf(lead ?? -1), 0));
    const first = Math.floor(place / size) * size;
    const shown = ordered.slice(first, first + size);
    const bars = barColumn(context, summary, (state.bars ?? scales[0][0]) === "share", shown);
    const all = [...columns.filter((c) => c.leads), bars, ...columns.filter((c) => !c.leads)];
    const cells = shown.map((row) => ({ cells: all.map(({ cell }) => cell(row)) }));
    const headings = all.map(({ name, title, leads, key }) => {
      const kind = /** @type {TableColumn["kind"]} */ (leads ? "text" : "number");
      return { name, title, kind, sortable: key && rows.length > 2 };
    });
    const el = table(context.assets, headings, cells, {
      sort: state.sort ?? sort,
      onSort: (by) => context.set({ sort: by, first: null }),
      onRow: (i) => toggleRow(context, summary, shown[i]),
      marked: (i) => shown[i] === state.open,
    });
    widenFailures(el);
    const turn = rows.length > size && pages(context, first, size, rows.length);
    const foot = h("div.bar.foot", {}, legend(context, rows), keys, turn);
    const elsewhere = rows.filter((_, row) => !shown.includes(row));
    refill(body, el, foot, turn && listsFailures && failures(elsewhere));
  };
  context.watch(["sort", "first", "bars", "phase", "open"], draw);
  const title = `Where the ${summary.busy ? "busy" : "wall"} time went`;
  const bar = titleBar(title, hint, toggle(context, "bars", scales));
  /** Show as many rows at a time as fit. @param {() => boolean} fits */
  const shorten = (fits) => {
    size = Math.min(pageRows, rows.length);
    for (draw(); size > LEAST_ROWS && !fits(); draw()) size--;
  };
  return { el: h("section.group-rows", {}, bar, body), shorten };
}

/** An error takes the place of a row's figures. @param {HTMLElement} el */
function widenFailures(el) {
  for (const cell of el.querySelectorAll("td:has(.failure)")) {
    let span = 1;
    for (; cell.nextElementSibling; span++) cell.nextElementSibling.remove();
    cell.setAttribute("colspan", String(span));
  }
}

/** A column of the rows' labels. @param {GroupSummary} summary @param {(row: number) => Child} tag @returns {RowsColumn} */
export function labelColumn({ rows }, tag) {
  const cut = cutNames(rows.map(({ label }) => label));
  /** @param {number} row */
  const cell = (row) => [
    h("span.name", { title: rows[row].label }, cut(rows[row].label)),
    tag(row),
  ];
  return { name: "label", title: "", leads: true, cell };
}

/** `Math.max` takes only so many arguments. @param {number[]} values */
export function largest(values) {
  return values.reduce((most, value) => Math.max(most, value), -Infinity);
}

/** Rows without a value come last either way. @param {number} count @param {RowsColumn[]} columns @param {Sort | null} sort */
function sorted(count, columns, sort) {
  const rows = Array.from({ length: count }, (_, row) => row);
  const key = columns.find(({ name }) => name === sort?.[0])?.key;
  if (!key) return rows;
  const values = rows.map((row) => (sort?.[1] ? -1 : 1) * (key(row) ?? NaN));
  return rows.sort((a, b) => +isNaN(values[a]) - +isNaN(values[b]) || values[a] - values[b]);
}

/**
 * With a phase selected, that phase alone: its bars then start at the same place.
 * @param {Context} context @param {GroupSummary} summary @param {boolean} shares @param {number[]} shown
 * @returns {RowsColumn}
 */
function barColumn({ assets, state }, { rows }, shares, shown) {
  const phase = assets.phases.findIndex(({ name }) => name === state.phase);
  /** @param {number} row */
  const partsOf = (row) => rows[row].split.map((ns, i) => (phase < 0 || i === phase ? ns : null));
  const longest = largest(shown.map((row) => sum(partsOf(row))));
  /** @param {number} row */
  const cell = (row) => {
    const { error, traceback, split } = rows[row];
    if (error != null) return h("div.stack", {}, failure(error), frames(traceback));
    const ns = split[phase];
    const figure = shares ? percent(ns == null ? null : ns / (sum(split) || 1)) : duration(ns);
    const bar = splitBar(assets, partsOf(row), shares ? sum(split) : longest);
    return h("div.stack", {}, bar, phase >= 0 && h("span.figure", {}, figure));
  };
  return { name: "bars", title: "", leads: true, cell };
}

/** The positions of the phases that matter in some row. @param {Assets} assets @param {GroupRow[]} rows */
export function presentPhases({ phases }, rows) {
  const least = rows.map(({ split }) => LEAST_SHARE * sum(split));
  return [...phases.keys()].filter((i) => rows.some(({ split }, r) => (split[i] ?? 0) > least[r]));
}

/** @param {Context} context @param {GroupRow[]} rows */
function legend(context, rows) {
  const buttons = presentPhases(context.assets, rows).map((i) => {
    const { name, color } = context.assets.phases[i];
    const chosen = context.state.phase === name;
    const el = button([swatch(color), name], () => context.set({ phase: chosen ? null : name }), {
      "data-key": `phase ${name}`,
      title: chosen ? "Show all phases" : `Show ${name} alone`,
    });
    press(el, chosen);
    return el;
  });
  return h("span.legend.spacer", { role: "group", "aria-label": "Phases" }, buttons);
}

/** @param {Context} context @param {number} first @param {number} size @param {number} count */
function pages(context, first, size, count) {
  const range = `${fixed(first + 1, 0)}–${fixed(Math.min(first + size, count), 0)}`;
  return [
    h("span.muted", {}, `${range} of ${fixed(count, 0)}`),
    pager(first, size, count, (to) => context.set({ first: to })),
  ];
}

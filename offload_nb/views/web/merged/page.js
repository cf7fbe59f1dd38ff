// The view of merged processes: a breakdown each, or a heat map of many, and aligned timelines.

import { h } from "../dom.js";
import { tabs } from "../parts.js";
import { failures, groupPage } from "../group/page.js";
import { labelColumn, groupRows } from "../group/rows.js";
import { duration } from "../formatting.js";
import { phaseMap } from "./phase_map.js";
import { timelines } from "./timelines.js";

export const offline = {
  /** @param {Frame} prepared */
  frame: (prepared) => prepared,
};

/** @param {HTMLElement} el @param {MergedSummary} summary @param {Context} context */
export async function mount(el, summary, context) {
  const whole = context.live ? summary.frame : await context.ask("frame");
  const lanes = summary.lanes.length ? timelines(context, summary, whole) : null;
  /** @param {Context} own */
  const table = (own) =>
    groupRows(own, summary, columnsOf(summary), {
      pageRows: summary.many ? 10 : summary.rows.length,
      sort: summary.many ? ["time", true] : null,
      hint: "click a process to open it",
      lead: summary.straggler?.row,
      listsFailures: !summary.many,
    });
  /** @type {Panels} */
  const panels = { processes: (to, own) => to.append(table(own).el) };
  const more = summary.many && tabs(context, [{ label: "All processes", panels }]);
  const few = summary.many ? null : table(context);
  const top = few?.el ?? [phaseMap(context, summary), failures(summary.rows)];
  const sections = h("div.merged", {}, top, lanes?.el, more && [more.bar, more.body]);
  const fit = groupPage(el, summary, context, sections);
  if (few) fit((spare) => few.shorten(() => spare() >= 0));
  await lanes?.show();
}

/** @param {MergedSummary} summary @returns {RowsColumn[]} */
function columnsOf(summary) {
  const { rows, straggler, busy } = summary;
  /** @param {number} row */
  const tag = (row) => row === straggler?.row && h("span.tag.bad", {}, "straggler");
  /** @param {"ns" | "start"} field @returns {Pick<RowsColumn, "cell" | "key">} */
  const times = (field) => ({
    cell: (row) => (rows[row][field] === 0 ? "0" : duration(rows[row][field])),
    key: (row) => rows[row][field],
  });
  /** @param {number} row */
  const why = (row) =>
    row === straggler?.row && h("b.late", {}, `${straggler.phase} +${duration(straggler.ns)}`);
  return [
    { ...labelColumn(summary, tag), title: "process", key: (row) => row },
    ...(straggler ? [{ name: "why", title: "", cell: why }] : []),
    { name: "time", title: busy ? "busy time" : "wall time", ...times("ns") },
    { name: "start", title: "starts at", ...times("start") },
  ];
}

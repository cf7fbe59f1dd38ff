// The view of a comparison: a sweep's chart, the rows side by side, and what changed.

import { fill, h } from "../dom.js";
import { clamp } from "../input.js";
import { toggle } from "../parts.js";
import { describeRow, groupPage, titleBar, toggleRow } from "../group/page.js";
import { heatKey, heatMap } from "../group/heat_map.js";
import { groupRows } from "../group/rows.js";
import { roofline } from "../roofline/chart.js";
import { changes } from "./changes.js";
import { columnsOf, figuresOf, rankedBy } from "./columns.js";
import { CURVES_PX, curves } from "./curves.js";

export const offline = {
  /** @param {Record<string, Changes>} prepared @param {{row: number}} question */
  changes: (prepared, { row }) => prepared[row] ?? null,
};

/** @param {HTMLElement} el @param {ComparisonSummary} summary @param {Context} context */
export async function mount(el, summary, context) {
  const { parameters, rows } = summary;
  const charted = summary.curves || summary.heatMap;
  const pageRows = charted ? (rows.length <= 10 ? 10 : 8) : rows.length <= 16 ? 16 : 14;
  const ranked = parameters.length > 1 || (rows.length > pageRows && !summary.curves);
  const table = groupRows(context, summary, columnsOf(context, summary), {
    pageRows,
    sort: ranked ? rankedBy(summary).sort : null,
    hint: `click a row${rows.some(({ runs }) => runs.length > 1) ? " or a dot" : ""} to open it`,
  });
  const chart = (charted || summary.roofline) && h("section.chart");
  // Without a sweep, the rows and their changes fill the first screen.
  const folded = chart && !charted && h("details", {}, h("summary.link", {}, "roofline"), chart);
  const sections = h("div.comparison", {}, folded || chart, table.el, changes(context, summary));
  /** @param {number} px */
  const sizeCurves = (px) => sections.style.setProperty("--curves", `${px}px`);
  sizeCurves(CURVES_PX.most);
  const fit = groupPage(el, summary, context, sections);
  const painted = chart && drawChart(chart, summary, context);
  fit((spare) => {
    sizeCurves(CURVES_PX.least);
    table.shorten(() => spare() >= 0);
    sizeCurves(clamp(CURVES_PX.least + spare(), CURVES_PX.least, CURVES_PX.most));
  });
  await painted;
}

/** @param {HTMLElement} el @param {ComparisonSummary} summary @param {Context} context */
async function drawChart(el, summary, context) {
  const charts = {
    "heat map": summary.heatMap,
    curves: summary.curves,
    roofline: summary.roofline,
  };
  const kinds = Object.entries(charts).flatMap(([kind, chart]) => (chart ? [kind] : []));
  const options = kinds.map((kind) => /** @type {[string]} */ ([kind]));
  const choice = kinds.length > 1 && toggle(context, "chart", options);
  const along = summary.parameters.map(({ name }) => name).join(" and ");
  const [title, key, body] = [h("span"), h("span"), h("div")];
  fill(el, titleBar(title, null, key, choice), body);
  const next = context.slot();
  /** @type {Promise<void> | undefined} */
  let painted;
  context.watch(["chart"], () => {
    const own = next();
    const kind = context.state.chart ?? kinds[0];
    fill(title, kind === "roofline" ? "Roofline" : `${rankedBy(summary).title} by ${along}`);
    if (summary.roofline && kind === "roofline") {
      fill(key, h("span.muted", {}, "over kernel time · log scales"));
      roofline(body, summary.roofline, {
        context: own,
        best: summary.best,
        label: (row) => summary.rows[row].label,
        open: (row) => toggleRow(own, summary, row),
      });
    } else if (summary.heatMap && kind === "heat map") {
      fill(key, heatKey(...summary.heatMap.ends));
      fill(body, sweepMap(own, summary, summary.heatMap));
    } else if (summary.curves) {
      fill(key, h("span.muted", {}, curvesHint(summary.curves)));
      painted = curves(body, own, summary, summary.curves);
    }
    return painted;
  });
  await painted;
}

/** @param {Curves} chart */
function curvesHint({ curves, log }) {
  const overhead = curves.some(({ name, color }) => color && name === "overhead");
  const hints = [overhead && "overhead is host, dispatch, memory and setup", log && "log scale"];
  return hints.filter(Boolean).join(" · ");
}

/** @param {Context} context @param {ComparisonSummary} summary @param {SweepMap} map */
function sweepMap(context, summary, { across, down, cells, heat }) {
  const { rows, best } = summary;
  /** @param {number | null} row */
  const cell = (row) => {
    if (row === null) return null;
    const text = rankedBy(summary).text(row);
    const tag = row === best ? `, ${summary.bestTag}` : "";
    const label = `${rows[row].label}: ${rows[row].error ?? text}${tag}`;
    return { row, heat: heat[row], text, label, marked: row === best };
  };
  return heatMap(context, summary, {
    down: down.labels,
    across: across.labels,
    corner: down.name,
    name: across.name,
    cells: cells.map((line) => line.map(cell)),
    describe: ({ row }) => describeRow(context.assets, rows[row], figuresOf(summary, row)),
  });
}

// The columns of a comparison's rows, and how a speed-up is put in words.

import { h } from "../dom.js";
import { cutNames } from "../parts.js";
import { labelColumn } from "../group/rows.js";
import { ABSENT, abridged, duration, number } from "../formatting.js";
import { runsColumn } from "./runs.js";

/** @param {Context} context @param {ComparisonSummary} summary @returns {RowsColumn[]} */
export function columnsOf(context, summary) {
  const { rows, best, parameters } = summary;
  /** @param {number} row */
  const tag = (row) => row === best && rows.length > 1 && h("span.tag.strong", {}, summary.bestTag);
  const names = parameters.length ? parameterColumns(summary) : [labelColumn(summary, tag)];
  if (parameters.length) names.push({ name: "best", title: "", leads: true, cell: tag });
  return [
    ...names,
    {
      name: "metric",
      title: summary.metric,
      cell: (row) => h("span.metric", {}, duration(rows[row].ns)),
      key: (row) => rows[row].ns,
    },
    {
      name: "speedup",
      title: "against baseline",
      legend: parameters.length > 1 && `baseline: ${abridged(rows[summary.baseline].label, 40)}`,
      cell: (row) => speedup(rows[row], row === summary.baseline),
      key: (row) => rows[row].speedup,
    },
    ...summary.rates.map((title, i) => ({
      name: `rate ${i}`,
      title,
      cell: (/** @type {number} */ row) => number(rows[row].rates[i]),
      key: (/** @type {number} */ row) => rows[row].rates[i],
    })),
    ...(rows.some(({ runs }) => runs.length > 1) ? [runsColumn(context, summary)] : []),
  ];
}

/** A row's figures in one line. @param {ComparisonSummary} summary @param {number} row */
export function figuresOf(summary, row) {
  const { rows, best, bestTag, baseline } = summary;
  const against =
    row === baseline ? "the baseline" : [speedup(rows[row], false), " than the baseline"];
  const compared = rows[row].speedup != null && [" · ", against];
  const { title, text } = rankedBy(summary);
  return [`${title} ${text(row)}`, row === best && ` · ${bestTag}`, compared];
}

/** The time or the rate that ranks the rows. @param {ComparisonSummary} summary */
export function rankedBy({ rows, metric, rates, rankedRate }) {
  /** @param {number} row */
  const text = (row) =>
    rankedRate == null ? duration(rows[row].ns) : number(rows[row].rates[rankedRate]);
  /** @type {Sort} */
  const sort = rankedRate == null ? ["metric", false] : [`rate ${rankedRate}`, true];
  return { title: rankedRate == null ? metric : rates[rankedRate], text, sort };
}

/** @param {ComparisonSummary} summary @returns {RowsColumn[]} */
function parameterColumns({ parameters }) {
  return parameters.map(({ name, labels, places }) => {
    const cut = cutNames(labels);
    return {
      name: `parameter ${name}`,
      title: name,
      leads: true,
      cell: (row) => h("span.name", { title: labels[places[row]] }, cut(labels[places[row]])),
      key: (row) => places[row],
    };
  });
}

/** @param {ComparedRow} figures @param {boolean} isBaseline */
function speedup({ speedup, significant }, isBaseline) {
  if (isBaseline) return h("span.muted", {}, "baseline");
  if (!speedup) return ABSENT;
  const way = speedup >= 1 ? "faster" : "slower";
  const factor = Math.max(speedup, 1 / speedup);
  const said = `${factor < 1.005 ? "under 1%" : `${number(factor)}×`} ${way}`;
  if (significant) return h(`span.${way}`, { title: "A significant difference" }, said);
  if (significant === null) return h("span", { title: "Too few runs to tell from noise" }, said);
  return h("span.muted", { title: "Within the noise" }, `≈ ${said}`);
}

// The buttons under the view: a question each, with its short answer and the panels that say more.

import { h } from "../dom.js";
import { abridged, counted, duration, percent, roughly } from "../formatting.js";
import { roofline } from "../roofline/chart.js";
import { advicePanel, allAdvice } from "./findings.js";
import { source } from "./source.js";
import { linkedTable } from "./tables.js";
import { whatIf } from "./what_if.js";

const LINE_TABLES = ["lines", "functions"];
const KERNEL_TABLES = ["kernels", "launches"];
const MAX_LINE_LENGTH = 18;
const MAX_NAME_LENGTH = 40;

/**
 * @param {Trace} trace
 * @param {{context: Context, summary: TraceSummary} | null} ofRuns the page that knows all runs, if there are several
 * @returns {TabGroup[]}
 */
export function questions(trace, ofRuns) {
  const { summary } = trace;
  const { findings, notes, remarks, sites, roofline: chart } = summary;
  /** @param {unknown} present @param {string} name @param {(el: HTMLElement, trace: Trace) => unknown} draw @returns {Panels} */
  const panel = (present, name, draw) =>
    present ? { [name]: (el, context) => draw(el, { ...trace, context }) } : {};
  /** @param {(name: string) => boolean} wanted @returns {Panels} */
  const tables = (wanted) =>
    Object.assign(
      {},
      ...summary.tables.map((name) =>
        panel(wanted(name), name, (el, own) => linkedTable(el, own, name)),
      ),
    );
  const runs = panel(ofRuns, "runs", (el, own) => {
    const context = ofRuns?.context.until(own.context.signal);
    return linkedTable(el, { ...own, ...(ofRuns && { context, summary: ofRuns.summary }) }, "runs");
  });
  const { line, kernel } = summary.costliest;
  const said = findings.length + notes.length + remarks.length;
  return [
    {
      label: "Which line?",
      answer: line && [
        short(sites[line.site]),
        ` · ${(line.sampled ? roughly : percent)(line.share)}`,
      ],
      panels: {
        ...panel(sites.length, "source", source),
        ...tables((name) => LINE_TABLES.includes(name)),
      },
    },
    {
      label: "Which kernel?",
      answer: kernel && [
        h("span.name", {}, abridged(kernel.name, MAX_NAME_LENGTH)),
        ` · ${duration(kernel.ns)}${kernel.hidden ? " busy" : ""}`,
      ],
      panels: {
        ...(chart && { roofline: (el) => roofline(el, chart) }),
        ...tables((name) => KERNEL_TABLES.includes(name)),
      },
    },
    {
      label: findings.length ? "What to fix?" : "Notes",
      answer: findings.length > 0 && counted(findings.length, "finding"),
      panels: panel(said, advicePanel(summary), allAdvice),
    },
    { label: "What if?", panels: panel(summary.predicts, "what if", whatIf) },
    {
      label: "More tables",
      panels: { ...tables((name) => ![...LINE_TABLES, ...KERNEL_TABLES].includes(name)), ...runs },
    },
  ];
}

/** A line, with no more than the end of its file's name. @param {string} site */
function short(site) {
  const name = site.slice(site.lastIndexOf("/") + 1);
  return name.length > MAX_LINE_LENGTH ? `…${name.slice(1 - MAX_LINE_LENGTH)}` : name;
}

// Many processes as a heat map: a column for each, and a line for each phase.

import { fill, h } from "../dom.js";
import { swatch, toggle } from "../parts.js";
import { describeRow, titleBar } from "../group/page.js";
import { heatKey, heatMap } from "../group/heat_map.js";
import { largest, presentPhases } from "../group/rows.js";
import { duration } from "../formatting.js";

/** @type {[string, string][]} */
const MEASURES = [
  ["excess", "What each phase takes beyond its median over the processes"],
  ["time", "What each phase takes"],
];

/** @param {Context} context @param {MergedSummary} summary */
export function phaseMap(context, summary) {
  const phases = presentPhases(context.assets, summary.rows);
  if (!phases.length) return null;
  // Without a straggler the excess is noise, and the strongest colour would make much of it.
  const measures = summary.straggler ? MEASURES : MEASURES.toReversed();
  const [title, key, body] = [h("span"), h("span"), h("div")];
  const next = context.slot();
  context.watch(["measure"], () => {
    const excess = (context.state.measure ?? measures[0][0]) === "excess";
    const { el, most } = draw(next(), summary, phases, excess);
    const time = summary.busy ? "Busy time" : "Wall time";
    fill(title, excess ? `${time} beyond each phase's median` : `${time} by process and phase`);
    fill(key, heatKey("0", `${excess ? "+" : ""}${duration(most)}`));
    fill(body, el);
  });
  const bar = titleBar(title, "click to open a process", key, toggle(context, "measure", measures));
  return h("section", {}, bar, body);
}

/** @param {Context} context @param {MergedSummary} summary @param {number[]} phases @param {boolean} excess */
function draw(context, summary, phases, excess) {
  const { rows, usual, straggler } = summary;
  const { assets } = context;
  const times = phases.map((phase) =>
    rows.map(({ split }) => {
      const ns = split[phase];
      return ns == null || !excess ? ns : Math.max(ns - (usual[phase] ?? 0), 0);
    }),
  );
  const most = largest(times.flat().map((ns) => ns ?? 0));
  const cells = phases.map((phase, line) =>
    times[line].map((ns, row) => {
      const { name } = assets.phases[phase];
      const text = excess && ns != null ? (ns ? `+${duration(ns)}` : "") : duration(ns);
      const said = rows[row].error ?? `${name} ${duration(rows[row].split[phase])}`;
      const marked = row === straggler?.row && name === straggler.phase;
      const label = `${rows[row].label}: ${said}${marked ? ", straggler" : ""}`;
      return { row, heat: ns && ns / most, text, label, marked };
    }),
  );
  /** @param {HeatCell} cell @param {number} line */
  const describe = ({ row }, line) => {
    const phase = phases[line];
    const own = `${assets.phases[phase].name} ${duration(rows[row].split[phase])}`;
    return describeRow(assets, rows[row], `${own}; the median is ${duration(usual[phase])}`);
  };
  const down = phases.map((phase) => [
    assets.phases[phase].name,
    swatch(assets.phases[phase].color),
  ]);
  const across = rows.map(({ label }) => label);
  const el = heatMap(context, summary, { down, across, corner: "", name: "", cells, describe });
  return { el, most };
}

// The user's code, with a bar of the time charged to each line.

import { actionable, fill, h, markStale } from "../dom.js";
import { splitBar, sum } from "../parts.js";
import { duration } from "../formatting.js";
import { MISSING, setSelection, selectedPhase } from "./selection.js";

/** @param {HTMLElement} el @param {Trace} trace */
export async function source(el, trace) {
  const { context } = trace;
  markStale(el, true);
  const { files, elsewhere, sampled } = await trace.source();
  markStale(el, false);
  if (context.signal.aborted) return;
  const timed = [...files.flatMap(({ lines }) => lines), ...elsewhere];
  const longest = timed.reduce((most, { split }) => Math.max(most, sum(split ?? [])), 1);

  /** @type {{el: HTMLElement, time: HTMLElement, split: number[] | null, site: number | null}[]} */
  const rows = [];
  /** @param {string} number @param {HTMLElement} text @param {number[] | null} split @param {number | null} site @param {number | null} [inclusive] */
  const row = (number, text, split, site, inclusive) => {
    const time = h("span.cost");
    const total = h("span.total", {}, inclusive ? duration(inclusive) : "");
    const el = h(
      "div.line",
      { "data-site": site },
      time,
      total,
      h("span.number", {}, number),
      text,
    );
    rows.push({ el, time, split, site });
    if (site === null) return el;
    return actionable(el, () =>
      setSelection(context, { site: context.state.site === site ? null : site }),
    );
  };
  const sections = files.map(({ name, lines }) => [
    h("div.file", {}, name),
    lines.map(({ number, text, split, site, inclusive }, i) => [
      i > 0 && number > lines[i - 1].number + 1 && row("⋮", h("code"), null, null),
      row(String(number), h("code", {}, text), split, site, inclusive),
    ]),
  ]);
  const rest = elsewhere.map(({ text, split }) => row("", h("span.muted", {}, text), split, null));
  const callsOn = files.some(({ lines }) =>
    lines.some(({ split, inclusive }) => (inclusive ?? 0) > 1.001 * sum(split ?? [])),
  );
  const titles = [
    h("span", {}, callsOn ? "own time" : "time"),
    h("span.total", { title: "With all that the line calls" }, "inclusive"),
    h("span"),
    h("span", {}, sampled && "host time is estimated from samples"),
  ];
  const list = h(
    callsOn ? "div.listing.inclusive" : "div.listing",
    {},
    h("div.line.titles", {}, titles),
    sections,
    rest.length > 0 && [h("div.file", {}, "On no one line"), rest],
  );
  fill(el, list);

  context.watch(["phase"], () => {
    const phase = selectedPhase(context);
    list.classList.toggle("inclusive", callsOn && phase === MISSING);
    for (const { time, split } of rows) {
      const shown = (split ?? []).map((ns, i) => (phase === MISSING || phase === i ? ns : 0));
      const total = sum(shown);
      fill(time, total > 0 && [splitBar(context.assets, shown, longest), duration(total)]);
    }
  });

  /** @type {number | undefined} */
  let picked;
  const mark = () => {
    const site = picked ?? context.state.site ?? MISSING;
    for (const row of rows) row.el.ariaCurrent = String(row.site === site);
    const shown = site === MISSING && !list.scrollTop ? trace.summary.costliest.line?.site : site;
    const line = rows.find((row) => row.site === shown)?.el;
    if (!line) return;
    const offset = line.offsetTop - list.scrollTop;
    // Scrolling into view would move the whole notebook.
    if (offset < 40 || offset > list.clientHeight - 20)
      list.scrollTop += offset - list.clientHeight / 2;
  };
  context.watch(["site"], mark);
  trace.onDetail((detail) => {
    picked = (detail?.command ?? detail?.call)?.site;
    mark();
  });
}

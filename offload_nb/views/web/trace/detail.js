// The picked span in words: what it is, its life, its line, and the wait that it held up.

import { button, fill, h, markStale } from "../dom.js";
import { swatch } from "../parts.js";
import { abridged, counted, duration, rate, size } from "../formatting.js";
import { MISSING, pick } from "./selection.js";

/** @param {HTMLElement} el @param {Trace} trace */
export function card(el, trace) {
  const { context } = trace;
  const next = context.slot();
  context.watch(["pick"], () => markStale(el, Boolean(context.state.pick)));
  trace.onDetail(async (detail) => {
    markStale(el, false);
    const own = next();
    const span = detail?.command ?? detail?.call;
    if (!detail || !span) return fill(el, invitation(trace));
    const { command } = detail;
    const code = h("code");
    const groups = h("div.groups");
    const where = span.site !== MISSING && [
      h("span.muted", {}, trace.summary.sites[span.site]),
      code,
    ];
    const content = [
      title(trace, detail, span),
      where && h("div.where", {}, where),
      command?.fullName &&
        h("details", {}, h("summary.link", {}, "Full name"), h("code", {}, command.fullName)),
      command && life(context.assets, command),
      command ? relations(trace, detail) : [enqueued(trace, detail), awaited(trace, detail)],
    ];
    fill(el, h("section.card", { "aria-live": "polite" }, content), groups);
    if (where) {
      const lines = (await trace.source()).files.flatMap((file) => file.lines);
      code.textContent = lines.find(({ site }) => site === span.site)?.text.trim() ?? "";
    }
    if (command?.traced) await own.open(`groups:${command.row}`, groups);
  });
}

/**
 * Work-groups open on request: fetching millions unasked would disturb the next cell's timing.
 * @param {Trace} trace
 */
function invitation(trace) {
  const { count, longest } = trace.summary.traced;
  if (longest === null) return null;
  const label = count === 1 ? "Show them" : "Show those of the longest";
  const open = button(label, () => pick(trace, MISSING, longest), { class: "link" });
  const text = `Work-groups were recorded for ${counted(count, "launch", "launches")}. `;
  return h("div.invitation", {}, text, open, count > 1 && ", or click any of them above.");
}

/** @param {Trace} trace @param {Detail} detail @param {Placed} span */
function title({ context, zoom }, { call, command }, span) {
  const ns = span.start === MISSING ? null : span.end - span.start;
  const figures = [
    ns === null ? "not timed" : `${duration(ns)} ${command ? "on the device" : "on the host"}`,
    span.bytes > 0 && size(span.bytes),
    command && span.bytes > 0 && ns && rate(span.bytes, ns),
    command?.sizes,
    span.status,
  ];
  const shown = ns === null ? call : span;
  return h(
    "div.title",
    {},
    h("b", {}, swatch(context.assets.phases[span.phase].color), span.name),
    h("span.spacer", {}, figures.filter(Boolean).join(" · ")),
    shown && button("zoom to it", () => zoom.frame(shown.start, shown.end), { class: "link" }),
    button("✕", () => context.set({ pick: null }), { "aria-label": "Close" }),
  );
}

/** Queued, submitted and running, as one bar. @param {Assets} assets @param {NonNullable<Detail["command"]>} command */
function life(assets, { queued, submit, start, end, phase }) {
  if (start === MISSING || queued === MISSING) return null;
  const sent = submit === MISSING ? start : submit;
  const stages = [
    { name: "queued", ns: sent - queued, color: "var(--line)" },
    { name: "submitted", ns: submit === MISSING ? null : start - sent, color: "var(--muted)" },
    { name: "running", ns: end - start, color: assets.phases[phase].color },
  ];
  const parts = stages.map(({ ns, color }) =>
    ns ? h("span", { style: { flexGrow: ns, background: color } }) : null,
  );
  const labels = stages.map(({ name, ns, color }) =>
    h("span", {}, swatch(color), `${name} ${duration(ns)}`),
  );
  return h("div.life", {}, h("span.split", {}, parts), labels);
}

/** What a wait is charged to. @param {Trace} trace @param {Detail} detail */
function awaited(trace, { awaited = [] }) {
  const parts = awaited.map((work, i) => [i > 0 && ", ", linkTo(trace, work, work.charged)]);
  return parts.length > 0 && h("div.muted", {}, "Charged to ", parts, ".");
}

/** @param {Trace} trace @param {Detail} detail */
function enqueued(trace, { enqueued }) {
  if (!enqueued) return null;
  const parts = enqueued.longest.map((work, i) => [
    i > 0 && ", ",
    linkTo(trace, work, work.start === MISSING ? null : work.end - work.start),
  ]);
  return h(
    "div.muted",
    {},
    `Enqueued ${counted(enqueued.count, "command")}; the longest: `,
    parts,
    ".",
  );
}

/** @param {Trace} trace @param {{name: string, call: number, row: number}} command @param {number | null} ns */
function linkTo(trace, { name, call, row }, ns) {
  const label = `${abridged(name, 60)} (${duration(ns)})`;
  if (row === MISSING && call === MISSING) return label;
  return button(label, () => pick(trace, call, row), { class: "link" });
}

/** @param {Trace} trace @param {Detail} detail */
function relations(trace, { call, command, wait }) {
  /** @param {Placed} span */
  const named = ({ name, start, end }) => `${name} (${duration(end - start)})`;
  const charged = command?.charged ? `; ${duration(command.charged)} of that is charged to it` : "";
  const sentences = [];
  if (call) sentences.push(`Enqueued by ${named(call)}`);
  if (wait && wait.row === call?.row) sentences.push(`, which waited for it${charged}.`);
  else if (wait) {
    const where = wait.site === MISSING ? "" : ` at ${trace.summary.sites[wait.site]}`;
    const jump = button(named(wait), () => pick(trace, wait.row, MISSING, wait.inferred), {
      class: "link",
    });
    sentences.push(call ? ". Held up " : "Held up ", jump, `${where}${charged}.`);
  } else if (call) sentences.push(".");
  if (command?.elsewhere)
    sentences.push(` Other waits spent ${duration(command.elsewhere)} on it.`);
  return h("div.muted", {}, sentences);
}

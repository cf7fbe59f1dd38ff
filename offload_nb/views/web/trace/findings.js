// Findings and notes: the first few on the first screen, and all of them in a panel.

import { button, fill, h, press, prose } from "../dom.js";
import { duration } from "../formatting.js";
import { MISSING, setSelection, pick } from "./selection.js";

const TOP_FINDINGS = 3;
const TOP_NOTES = 2;

/** @param {Trace} trace */
export function advice(trace) {
  const { context, summary } = trace;
  const findings = summary.findings.slice(0, TOP_FINDINGS).map((f) => finding(trace, f, false));
  const notes = summary.notes.slice(0, TOP_NOTES).map((text) => remark("note", text));
  const openAll = () => context.set({ tab: advicePanel(summary) });
  const more = button("", openAll, { class: "more link" });
  const pending = summary.draft && remark("findings", "Still being worked out…");
  const el = h("section.advice", {}, pending, findings, notes, more);

  for (const note of notes) note.addEventListener("click", () => el.matches(".tight") && openAll());
  el.hidden = !pending && !findings.length && !notes.length;

  /** Give up all but one item of each kind, and then the note's end. @param {() => boolean} fits */
  const shorten = (fits) => {
    const spares = [...findings.slice(1), ...notes.slice(1)];
    el.classList.remove("tight");
    for (let kept = spares.length; kept >= 0; kept--) {
      spares.forEach((item, i) => (item.hidden = i >= kept));
      const shown = findings.length + notes.length - spares.length + kept;
      const left = summary.findings.length + summary.notes.length - shown;
      more.textContent = `${left} more`;
      more.hidden = left === 0;
      if (fits()) return;
    }
    el.classList.add("tight");
  };
  return { el, shorten };
}

/** The name of the panel that has it all. @param {TraceSummary} summary */
export function advicePanel({ findings }) {
  return findings.length ? "findings" : "notes";
}

/** @param {HTMLElement} el @param {Trace} trace */
export function allAdvice(el, trace) {
  const { findings, notes, remarks } = trace.summary;
  const items = [
    findings.map((each) => finding(trace, each, true)),
    notes.map((text) => remark("note", text)),
    remarks.map(({ topic, text }) => remark(topic.replace("-", " "), text)),
  ];
  fill(el, h("div.advice", {}, items));
}

/** @param {string} tag @param {string} text */
function remark(tag, text) {
  return h("div.item.note", {}, h("span.tag", {}, tag), h("span", {}, prose(text)));
}

/** Its fix shows once it is selected, unless `open`. @param {Trace} trace @param {Finding} finding @param {boolean} open */
function finding(trace, { rule, evidence, fix, ns, warning, site, call, command }, open) {
  const { context, summary } = trace;
  const remedy = h("span.fix", {}, prose(fix));
  const invitation = h("span.link", {}, "Show the fix");
  const where = site === MISSING ? rule : `${summary.sites[site]} · ${rule}`;
  const gain = warning ? duration(ns) : `save ≈${duration(ns)}`;
  const about = warning ? "The time involved" : "An estimate of the saving";
  const isSelected = () =>
    site === MISSING ? context.state.finding === rule : context.state.site === site;

  const select = () => {
    if (isSelected()) return setSelection(context, { finding: null, site: null });
    if (site !== MISSING)
      return setSelection(context, { site, tab: context.state.tab ?? "source" });
    context.set({ finding: rule });
    if (call !== MISSING || command !== MISSING) pick(trace, call, command);
  };
  const content = [
    h(warning ? "span.tag.warning" : "span.tag.saving", { title: about }, gain),
    h("span", {}, prose(evidence), " ", h("span.muted.rule", {}, where), " ", invitation, remedy),
  ];
  const el = button(content, select, { class: "item finding", "data-rule": rule });
  context.watch(["site", "finding"], () => {
    press(el, isSelected());
    remedy.hidden = !open && !isSelected();
    invitation.hidden = !remedy.hidden;
  });
  return el;
}

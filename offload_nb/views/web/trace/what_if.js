// Sliders for kernel, transfer and host time, and the wall time that they predict.

import { asPercent, button, fill, h } from "../dom.js";
import { swatch, withoutProfiler } from "../parts.js";
import { duration, number } from "../formatting.js";

const FAMILIES = ["kernel", "transfer", "host"];

/** @param {HTMLElement} el @param {Trace} trace */
export async function whatIf(el, { context, summary }) {
  const step = context.live ? 0.05 : await context.ask("what_if_step");
  if (!step) return void fill(el, "This file had no room for predictions; a notebook makes them.");
  const result = h("div.prediction", { "aria-live": "polite" });
  const { total, wall } = summary.breakdown;
  const measured = withoutProfiler(context.assets, total ?? 0, wall ?? []);
  const factors = () => context.state.factors ?? {};

  const sliders = FAMILIES.map((family) => {
    const input = /** @type {HTMLInputElement} */ (
      h("input", { type: "range", min: 0, max: 2, step, "aria-label": `${family} time` })
    );
    const color = context.assets.families[family];
    const value = h("span.muted");
    input.addEventListener("input", () => {
      context.set({ factors: { ...factors(), [family]: input.valueAsNumber } });
    });
    context.watch(["factors"], () => {
      input.valueAsNumber = factors()[family] ?? 1;
      value.textContent = describeFactor(input.valueAsNumber);
    });
    return h("label", {}, h("span", {}, swatch(color), family), input, value);
  });

  /** @param {Prediction} answer */
  const show = ({ ns: predicted, speedup }) => {
    if (predicted === null)
      return fill(result, "Too little of this run was seen or timed to predict that.");
    const bar = (/** @type {string} */ name, /** @type {number} */ ns) => {
      const style = { width: asPercent(ns / Math.max(predicted, measured, 1)) };
      const track = h("span", {}, h(`span.fill.${name}`, { style }));
      return h("div.row", {}, h("span.muted", {}, name), track, h("span", {}, duration(ns)));
    };
    const reset = button("reset", () => context.set({ factors: null }), { class: "link" });
    reset.hidden = !context.state.factors;
    const verdict = context.state.factors ? describeSpeedup(speedup) : "Move a slider";
    const heading = h("div", {}, h("b", {}, verdict), " ", reset);
    fill(result, heading, bar("measured", measured), bar("predicted", predicted));
  };
  const ask = context.latest("what_if", show, result);
  context.watch(["factors"], () => {
    if (!context.state.factors) show({ ns: measured, speedup: 1 });
    return ask(context.state.factors ? { factors: factors() } : null);
  });
  fill(el, h("div.what-if", {}, h("div", {}, sliders), result));
}

/** @param {number} factor */
function describeFactor(factor) {
  if (factor === 0) return "takes no time";
  return factor === 1 ? "as measured" : `${Math.round(100 * factor)}% of its time`;
}

/** @param {number | null} speedup null if nothing would be left */
function describeSpeedup(speedup) {
  if (speedup === null) return "An estimated wall time of zero";
  if (Math.abs(speedup - 1) < 0.005) return "No change, by estimate";
  return `An estimated ${number(Math.max(speedup, 1 / speedup))}× ${speedup > 1 ? "faster" : "slower"}`;
}

// Above the timeline: what is selected, each with a way to undo it, and the zoom buttons.

import { button, h, refill } from "../dom.js";
import { abridged, instant } from "../formatting.js";
import { FILTERS, setSelection } from "./selection.js";

const HINT = "drag to select · Ctrl+wheel to zoom · Shift+drag to pan · click for details";

/** @param {Trace} trace */
export function toolbar(trace) {
  const { context, zoom } = trace;
  const selected = h("span.selected");
  const fit = button("fit", () => zoom.frame(.../** @type {Interval} */ (context.state.window)), {
    title: "Zoom to the selected window",
  });

  context.watch(FILTERS, () => {
    const chips = describeSelection(trace).map(([label, keys]) =>
      button(
        [h("span", {}, abridged(label, 60)), " ✕"],
        () => setSelection(context, Object.fromEntries(keys.map((key) => [key, null]))),
        { title: `Deselect ${label}`, "data-key": keys[0] },
      ),
    );
    refill(selected, chips.length ? chips : h("span.muted.hint", {}, HINT));
    fit.hidden = !context.state.window;
  });
  const buttons = h("span.toggle", {}, fit, zoom.buttons());
  return h("div.bar", {}, h("h3", {}, "Timeline"), selected, buttons);
}

/** A label for each thing selected, and the keys that hold it. @param {Trace} trace */
function describeSelection({ context, summary }) {
  const { phase, window, site, kernel, kernelLabel } = context.state;
  /** @type {[string, string[]][]} */
  const parts = [];
  if (phase) parts.push([phase, ["phase"]]);
  if (window) {
    const precision = (window[1] - window[0]) / 100;
    parts.push([
      `${instant(window[0], precision)} to ${instant(window[1], precision)}`,
      ["window"],
    ]);
  }
  if (site != null) parts.push([summary.sites[site], ["site"]]);
  if (kernel != null) parts.push([kernelLabel, ["kernel", "shape"]]);
  return parts;
}

// The time axis, over the number of groups in flight, with the tail and a perfect balance marked.

import { asPercent, fill, h } from "../dom.js";
import { clamp, fractionAt } from "../input.js";
import { Plot, watchWidth } from "../plot.js";
import { duration, fixed } from "../formatting.js";
import { eachFrame } from "./pointing.js";
import { inFlight } from "./raster.js";

const AXIS_PX = 20;
const HEIGHT_PX = 66;
/** Less than this share of the launch is not worth a mark. */
const NOTABLE = 0.04;

/** @param {Launch} launch @param {Zoom} zoom @returns {Panel} */
export function flight({ context, summary, groups, tip }, zoom) {
  const canvas = h("div.canvas", { style: { height: `${HEIGHT_PX}px` } });
  const marks = h("div.marks", { style: { top: `${AXIS_PX}px` } });
  const surface = h("div.surface", {}, canvas, marks);
  const [origin, most] = [h("div.origin"), h("div")];
  const names = h("div.caption", {}, origin, h("div", {}, "in flight"), most);
  const el = h(
    "div.row.flight",
    {},
    names,
    surface,
    h("div.over-busy", {}, summary.busy && "busy"),
  );

  const plot = new Plot(context, { height: HEIGHT_PX, min_border_top: AXIS_PX });
  const axis = plot.axis("above", { format: (ticks) => zoom.labels(ticks, surface.clientWidth) });
  const look = { y1: 0, fill_color: context.assets.families.kernel, fill_alpha: 0.55 };
  const area = plot.glyph("VArea", ["x", "y2"], look);
  let levels = new Float64Array(1);

  const draw = eachFrame(context, surface, () => {
    const width = Math.max(surface.clientWidth, 2);
    levels = inFlight(groups, zoom.range, width);
    const peak = Math.max(Math.ceil(Math.max(...levels) - 1e-6), 1);
    axis.ticker.desired_num_ticks = clamp(Math.round(width / 110), 2, 8);
    plot.model.x_range.setv({ start: zoom.range[0], end: zoom.range[1] });
    plot.model.y_range.setv({ start: 0, end: peak * 1.05 });
    area.data = { x: levels.map((_, i) => zoom.at(i / (width - 1))), y2: levels };
    fill(origin, zoom.originLabel || "from its start");
    fill(most, `up to ${fixed(peak, 0)}`);
    fill(marks, marksOf(summary, groups.span, zoom));
  });
  surface.addEventListener("pointermove", (event) => {
    const level = levels[Math.round(fractionAt(surface, event) * (levels.length - 1))];
    tip.show(event, `${fixed(level, level < 10 ? 1 : 0)} in flight`);
  });
  surface.addEventListener("pointerleave", tip.hide);

  const show = async () => {
    watchWidth(surface, context.signal, draw);
    context.watch(["zoom"], draw);
    await draw();
    await plot.show(canvas);
  };
  return { el, show };
}

/** @param {GroupsSummary} summary @param {number} span @param {Zoom} zoom */
function marksOf({ tail, balanced }, span, zoom) {
  if (tail == null || balanced == null) return [];
  const from = { left: asPercent(clamp(zoom.fractionOf(span - tail), 0, 1)) };
  const until = { width: asPercent(zoom.fractionOf(balanced)) };
  const inView = balanced > zoom.range[0] && balanced < zoom.range[1];
  return [
    tail > NOTABLE * span &&
      span - tail < zoom.range[1] &&
      h("div.tail", { style: from }, `tail ${duration(tail)}`),
    balanced < (1 - NOTABLE) * span &&
      inView &&
      h("div.balanced", { style: until }, `balanced: about ${duration(balanced)}`),
  ];
}

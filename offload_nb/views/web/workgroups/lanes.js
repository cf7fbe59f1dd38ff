// A lane per compute unit, beside each unit's busy share. The store's `zoom` and `units` are
// the part in view.

import { asPercent, fill, h } from "../dom.js";
import { clamp } from "../input.js";
import { watchWidth } from "../plot.js";
import { percent } from "../formatting.js";
import { putPixels } from "./colors.js";
import { addPointing, eachFrame, outline } from "./pointing.js";
import { LaneLayout, rasterize } from "./raster.js";

const HEIGHT_PX = { least: 200, most: 280 };
const LEVEL_PX = 20;
const LABEL_PX = 22;

/** @param {Launch} launch @param {Zoom} zoom @returns {Panel} */
export function lanes(launch, zoom) {
  const { context, summary, groups } = launch;
  const wanted = clamp(summary.units * groups.depth * LEVEL_PX, HEIGHT_PX.least, HEIGHT_PX.most);
  const height = summary.units * Math.floor(wanted / summary.units) || wanted;
  const [canvas, mark] = [h("canvas"), h("div.mark")];
  const label =
    "Work-groups by compute unit. Drag to zoom. Plus and minus zoom, the arrows pan, 0 resets.";
  const props = { tabindex: 0, role: "application", "aria-label": label };
  const surface = h("div.surface", props, canvas, mark);
  const [names, busy] = [h("div.names"), h("div.busy")];
  const el = h("div.row.lanes", { style: { height: `${height}px` } }, names, surface, busy);

  /** @param {number} [ratio] of the pixels wanted to CSS's */
  const layout = (ratio = 1) => {
    const units = context.state.units ?? [0, summary.units];
    const width = Math.max(Math.round(surface.clientWidth * ratio), 1);
    return new LaneLayout(groups, zoom.range, units, width, height * ratio);
  };
  const placeMark = () => {
    const { pick } = context.state;
    outline(mark, pick == null ? null : layout().boxOf(pick));
  };
  const draw = eachFrame(context, surface, () => {
    const sharp = layout(devicePixelRatio >= 1.5 ? 2 : 1);
    putPixels(canvas, rasterize(sharp), sharp.width);
    annotate(names, busy, sharp, height / sharp.height, summary.busy);
    placeMark();
  });

  zoom.steerWith(surface);
  addPointing(launch, surface, {
    rowAt: (x, y) => layout().rowAt(x, y),
    select([left, right, top, bottom]) {
      const { width } = layout();
      const last = (context.state.units?.[1] ?? summary.units) - 1;
      const [from, to] = [top, bottom].map((y) => Math.min(layout().unitAt(y), last));
      zoom.show(zoom.at(left / width), zoom.at(right / width));
      // A level drag means only the times.
      if (bottom - top > 8) context.set({ units: [from, to + 1] });
    },
  });
  const showAllUnits = () => context.set({ units: null });
  surface.addEventListener("dblclick", showAllUnits);
  surface.addEventListener("keyup", (event) => event.key === "0" && showAllUnits());

  const show = () => {
    watchWidth(surface, context.signal, draw);
    context.watch(["zoom", "units", "band", "area"], draw);
    context.watch(["pick"], placeMark);
    return draw();
  };
  return { el, show };
}

/**
 * Name as many lanes as there is room for, and draw a bar of each one's busy share.
 * @param {HTMLElement} names @param {HTMLElement} busy @param {LaneLayout} layout
 * @param {number} scale from its pixels to CSS's @param {number[] | null} shares
 */
function annotate(names, busy, layout, scale, shares) {
  const [first, stop] = layout.units;
  const px = layout.lanePx * scale;
  const every = 2 ** Math.ceil(Math.log2(Math.max(LABEL_PX / px, 1)));
  const units = Array.from({ length: stop - first }, (_, i) => first + i);
  /** @param {number} unit */
  const place = (unit) => ({ top: `${layout.topOf(unit) * scale}px`, height: `${px}px` });
  const named = units.filter((unit) => unit % every === 0);
  fill(
    names,
    named.map((unit) => h("div", { style: place(unit) }, `unit ${unit}`)),
  );
  /** @param {number} share @param {number} unit */
  const bar = (share, unit) =>
    h(
      px >= 8 ? "div.roomy" : "div",
      { style: place(unit), title: `Unit ${unit} was busy for ${percent(share)} of the launch` },
      h("span.share", { style: { width: asPercent(share) } }),
      px >= 14 && h("span.figure", {}, percent(share)),
    );
  fill(busy, shares && units.map((unit) => bar(shares[unit], unit)));
}

// The whole run as a thin strip, with a handle for the part that the timeline shows.

import { asPercent, h } from "../dom.js";
import { fractionAt, onPointer } from "../input.js";
import { Plot, watchWidth } from "../plot.js";
import { BOX_FIELDS, Painter } from "./paint.js";

const HEIGHT_PX = 10;

/** @param {Trace} trace */
export function overview({ context, summary, zoom, frame }) {
  const canvas = h("div.canvas", { style: { height: `${HEIGHT_PX}px` } });
  const handle = h("div.handle");
  const stage = h(
    "div.stage",
    { title: "Drag to zoom to a stretch, or to move it" },
    canvas,
    handle,
  );

  context.watch(["zoom"], () => {
    handle.hidden = !context.state.zoom;
    handle.style.left = asPercent(zoom.range[0] / summary.end);
    handle.style.width = asPercent(zoom.span / summary.end);
  });
  const at = (/** @type {MouseEvent} */ event) => fractionAt(stage, event) * summary.end;
  onPointer(stage, {
    click: (event) => zoom.show(at(event) - zoom.span / 2, at(event) + zoom.span / 2),
    drag(down) {
      const [from, [start, end]] = [at(down), zoom.range];
      if (down.target === handle) return (e) => zoom.show(start + at(e) - from, end + at(e) - from);
      return (event) => zoom.show(Math.min(from, at(event)), Math.max(from, at(event)));
    },
  });

  const show = () => {
    const plot = new Plot(context, { height: HEIGHT_PX });
    plot.model.x_range.setv({ start: 0, end: summary.end });
    plot.model.y_range.setv({ start: HEIGHT_PX, end: 0 });
    const boxes = plot.glyph("Quad", BOX_FIELDS, { line_color: null });
    // The ledger or, for a log, all that the devices did.
    const kinds = summary.lanes.map(({ kind }) => kind);
    const kind = ["ledger", "queue"].find((name) => kinds.includes(name)) ?? kinds[0];
    const draw = () => {
      const painter = new Painter(context, zoom.extent, stage.clientWidth || 1);
      const band = { top: 0, height: HEIGHT_PX, levelHeight: HEIGHT_PX };
      frame.lanes.forEach((pieces, i) => {
        const flat = { ...pieces, level: new Int8Array(pieces.level.length) };
        if (kinds[i] === kind) painter.lane(flat, kind, band, false);
      });
      boxes.data = painter.boxes;
    };
    watchWidth(stage, context.signal, draw);
    context.watch(["phase"], draw);
    return plot.show(canvas);
  };
  return { el: h("div.overview", {}, h("div.gutter", {}, "overview"), stage), show };
}

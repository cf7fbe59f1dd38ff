// The picked command on the timeline, joined to the call that enqueued it and the wait it held up.

import { emptyColumns, watchWidth } from "../plot.js";
import { levelBounds } from "./paint.js";

const OUTLINE_FIELDS = ["left", "right", "top", "bottom", "line_color"];
const LINE_FIELDS = ["x0", "y0", "x1", "y1", "line_color"];

/** @param {import("../plot.js").Plot} plot @param {Trace} trace @param {Band[]} bands @param {HTMLElement} surface */
export function addJoins(plot, trace, bands, surface) {
  const { context, zoom } = trace;
  const outlines = plot.glyph("Quad", OUTLINE_FIELDS, { fill_color: null, line_width: 1.5 });
  const lines = plot.glyph("Segment", LINE_FIELDS, { line_width: 1.25 });
  /** @type {Detail | null} */
  let picked = null;
  let drawn = false;

  const draw = () => {
    if (!picked && !drawn) return;
    drawn = picked !== null;
    const [boxes, segments] = [emptyColumns(OUTLINE_FIELDS), emptyColumns(LINE_FIELDS)];
    const line_color = context.theme.text;
    const margin = zoom.span / (surface.clientWidth || 1);
    // A picked wait is joined to the work that it spent longest on.
    const followed = picked?.awaited?.find(({ lane }) => lane !== null);
    const spans = followed
      ? [null, followed, picked?.call]
      : [picked?.call, picked?.command, picked?.wait];
    const [call, command, wait] = spans.map((span) => {
      if (!span || span.lane === null) return null;
      const [top, bottom] = levelBounds(bands[span.lane], span.level);
      // A canvas loses precision on coordinates far outside it.
      const left = Math.max(span.start - margin, zoom.at(-1));
      const right = Math.min(span.end + margin, zoom.at(2));
      if (left < right) push(boxes, { left, right, top, bottom, line_color });
      return { ...span, top, bottom };
    });
    if (command && call) {
      const from = Math.min(call.end, Math.max(call.start, command.start));
      const x0 = call.end > command.end ? call.start : from;
      const [y0, y1] = facing(call, command);
      push(segments, { x0, y0, x1: command.start, y1, line_color });
    }
    if (command && wait) {
      const [y0, y1] = facing(command, wait);
      push(segments, { x0: command.end, y0, x1: wait.end, y1, line_color });
    }
    outlines.data = boxes;
    lines.data = segments;
  };

  let first = true;
  trace.onDetail((detail) => {
    picked = detail;
    const span = detail?.command?.lane != null ? detail.command : detail?.call;
    // A span picked in a table may be out of view. After a reload, the saved zoom stands.
    if (span && !first && (span.end < zoom.range[0] || span.start > zoom.range[1])) {
      zoom.pan(zoom.fractionOf((span.start + span.end) / 2) - 0.5);
    }
    first &&= !detail && Boolean(context.state.pick);
    draw();
  });
  context.watch(["zoom"], draw);
  context.theme.watch(draw, context.signal);
  watchWidth(surface, context.signal, draw, { orHeight: true });
}

/** The edges of two boxes that face each other. @param {{top: number, bottom: number}} a @param {{top: number, bottom: number}} b */
function facing(a, b) {
  return a.top < b.top ? [a.bottom, b.top] : [a.top, b.bottom];
}

/** @param {Record<string, any[]>} columns @param {Record<string, unknown>} row */
function push(columns, row) {
  for (const [name, value] of Object.entries(row)) columns[name].push(value);
}

// The processes' ledgers as lanes on one time axis. A click opens a process.

import { button, fill, h, press } from "../dom.js";
import { clamp, fractionAt, onPointer } from "../input.js";
import { cutNames, swatch, tooltip } from "../parts.js";
import { Plot, watchWidth } from "../plot.js";
import { titleBar, toggleRow } from "../group/page.js";
import { COLUMN_PX, addLayers, covers } from "../trace/paint.js";
import { counted, duration, instant } from "../formatting.js";
import { Zoom } from "../zoom.js";

const AXIS_PX = 20;
const GAP_PX = 3;
const LANE_PX = { least: 14, most: 24 };
const ROOM_PX = 170;

/** @param {Context} context @param {MergedSummary} summary @param {Frame} whole the finest frame of all the time */
export function timelines(context, summary, whole) {
  const { lanes, rows } = summary;
  const zoom = new Zoom(context, [0, summary.end]);
  const pitch = clamp(Math.floor(ROOM_PX / lanes.length), LANE_PX.least, LANE_PX.most) + GAP_PX;
  const height = AXIS_PX + pitch * lanes.length;
  const origin = h("div.origin", { style: { height: `${AXIS_PX}px` } });
  const canvas = h("div.canvas", { style: { height: `${height}px` } });
  const surface = h("div.surface", {
    tabindex: 0,
    role: "application",
    style: { top: `${AXIS_PX}px` },
    "aria-label": "Timelines. Plus and minus zoom, the arrows pan, and 0 resets.",
  });
  const names = h("div.gutter", {}, origin, laneNames(context, summary, pitch));
  const some = lanes.length < rows.length ? ` of ${lanes.length} out of ${rows.length}` : "";
  const title = [`Timelines${some} `, h("span.muted.clock", {}, summary.clock)];
  const steering = { title: "Ctrl+wheel zooms, and a drag pans" };
  const bar = titleBar(title, null, h("span.toggle", steering, zoom.buttons()));
  const stage = h("div.stage", {}, canvas, surface);
  const el = h("section.aligned", {}, bar, h("div.lanes", {}, names, stage));

  const show = () => {
    const plot = new Plot(context, { height, min_border_top: AXIS_PX });
    plot.model.y_range.setv({ start: height - AXIS_PX, end: 0 });
    const frame = addSpans(plot, context, { zoom, whole, pitch, surface });
    addGestures(context, summary, { zoom, frame, pitch, surface, within: el });
    context.watch(["zoom"], () => fill(origin, zoom.originLabel));
    return plot.show(canvas);
  };
  return { el, show };
}

/** @param {Context} context @param {MergedSummary} summary @param {number} pitch */
function laneNames(context, summary, pitch) {
  const { lanes, rows, straggler } = summary;
  const cut = cutNames(rows.map(({ label }) => label));
  const names = lanes.map(({ row, role }) => {
    const name = h(row === straggler?.row ? "b.name.late" : "span.name", {}, cut(rows[row].label));
    const style = { height: `${pitch - GAP_PX}px`, marginBottom: `${GAP_PX}px` };
    const open = () => toggleRow(context, summary, row);
    return button([name, role && h("span.muted", {}, role)], open, {
      style,
      title: rows[row].label,
    });
  });
  context.watch(["open"], () => {
    names.forEach((el, i) => press(el, lanes[i].row === context.state.open));
  });
  return names;
}

/**
 * @param {Plot} plot @param {Context} context
 * @param {{zoom: Zoom, whole: Frame, pitch: number, surface: HTMLElement}} lanes
 * @returns {() => Frame} the frame that is drawn
 */
function addSpans(plot, context, { zoom, whole, pitch, surface }) {
  const paint = addLayers(plot, context, zoom);
  let fine = whole;
  const frame = () => (covers(fine, zoom.range) ? fine : whole);
  const height = pitch - GAP_PX;
  const draw = () =>
    paint(surface.clientWidth || 1, (painter) =>
      frame().lanes.forEach((pieces, i) => {
        painter.lane(pieces, "ledger", { top: i * pitch, height, levelHeight: height }, false);
      }),
    );
  const ask = context.latest("frame", (answer) => {
    fine = answer;
    draw();
  });
  context.watch(["zoom"], () => {
    if (!context.state.zoom) fine = whole;
    const enough = !context.live || !context.state.zoom || frame().lanes.every((l) => l.exact);
    const columns = Math.ceil(surface.clientWidth / COLUMN_PX);
    return ask(enough ? null : { window: zoom.range, columns });
  });
  watchWidth(surface, context.signal, draw);
  context.watch(["zoom", "phase"], draw);
  return frame;
}

/**
 * @param {Context} context @param {MergedSummary} summary
 * @param {{zoom: Zoom, frame: () => Frame, pitch: number, surface: HTMLElement, within: HTMLElement}} lanes
 */
function addGestures(context, summary, { zoom, frame, pitch, surface, within }) {
  const { lanes, rows } = summary;
  const tip = tooltip(within);
  /** @param {MouseEvent} event */
  const laneAt = (event) => {
    const y = event.clientY - surface.getBoundingClientRect().top;
    return clamp(Math.floor(y / pitch), 0, lanes.length - 1);
  };
  zoom.steerWith(surface);
  surface.addEventListener("pointermove", (event) => {
    if (event.buttons) return tip.hide();
    const [lane, ns] = [laneAt(event), zoom.at(fractionAt(surface, event))];
    const when = h("span.muted", {}, ` at ${instant(ns, zoom.span / surface.clientWidth)}`);
    const name = h("div", {}, h("b", {}, rows[lanes[lane].row].label), when);
    tip.show(event, name, describe(context.assets, frame().lanes[lane], ns));
  });
  for (const name of ["pointerleave", "wheel"]) surface.addEventListener(name, tip.hide);
  onPointer(surface, {
    click: (event) => toggleRow(context, summary, lanes[laneAt(event)].row),
    drag: (down) => zoom.panFrom(surface, down),
  });
}

/** The pieces at an instant. @param {Assets} assets @param {Pieces} pieces @param {number} ns */
function describe({ phases }, { start, end, busy, count, phase }, ns) {
  return Array.from(start, (from, i) => {
    if (ns < from || ns >= end[i]) return null;
    const { name, color } = phases[phase[i]];
    const spans = count[i] > 1 && h("span.muted", {}, ` in ${counted(count[i], "span")}`);
    return h("div", {}, swatch(color), `${name} ${duration(busy[i])}`, spans);
  });
}

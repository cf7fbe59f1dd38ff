// The timeline: its lanes on a Bokeh plot, and the frames that feed them.

import { button, fill, h } from "../dom.js";
import { clamp } from "../input.js";
import { cutNames } from "../parts.js";
import { Plot, watchWidth } from "../plot.js";
import { counted } from "../formatting.js";
import { IDS, filtersOf } from "./selection.js";
import { addGestures } from "./gestures.js";
import { addJoins } from "./joins.js";
import { overview } from "./overview.js";
import { COLUMN_PX, addLayers, covers } from "./paint.js";
import { toolbar } from "./toolbar.js";

const AXIS_PX = 22;
const GAP_PX = 4;
const LANE_PX = { least: 16, most: 26 };
const LEAST_LEVEL_PX = 7;
const FUNCTION_PX = 15; // a flame chart without its names would say nothing
const MORE_PX = 20;
const COARSE_DELAY_MS = 50;

/** @param {Trace} trace */
export function timeline(trace) {
  const { lanes } = trace.summary;
  const strip = overview(trace);
  const origin = h("div.origin", { style: { height: `${AXIS_PX}px` } });
  const names = h("div.gutter", {}, origin);
  const canvas = h("div.canvas", { style: { height: `${AXIS_PX}px` } });
  const surface = h("div.surface", {
    tabindex: 0,
    role: "application",
    style: { top: `${AXIS_PX}px` },
    "aria-label":
      "Timeline. Plus and minus zoom, the arrows pan, 0 resets, N and P step through the " +
      "commands, W selects the visible window, and Escape clears.",
  });
  const stage = h("div.stage", {}, canvas, surface);
  const lanesEl = h("div.lanes", {}, names, stage);
  const more = button("", () => fit((room = Infinity)), { class: "more-lanes link", hidden: "" });
  const body = h("div", {}, lanesEl, more);
  const el = h("section.timeline", {}, toolbar(trace), strip.el, body);
  const plot = new Plot(trace.context, { min_border_top: AXIS_PX });
  /** Those who draw on them hold this list, so it changes in place. @type {Band[]} */
  const bands = [];
  let room = 0;

  /** Lay the lanes out in this many px, unless the user asked for all. @param {number} px */
  const fit = (px) => {
    if (room < Infinity) Object.assign(bands, arrange(lanes, (room = px)));
    const height = AXIS_PX + heightOf(bands);
    canvas.style.height = `${height}px`;
    plot.model.height = height;
    plot.model.y_range.setv({ start: heightOf(bands), end: 0 });
    const labels = lanes.map((lane, i) => laneName(lane, bands[i]));
    fill(names, origin, labels);

    const kept = unfolded(bands, room);
    more.textContent = `Show ${counted(bands.length - kept, "more lane")}`;
    more.hidden = kept === bands.length;
    lanesEl.style.maxHeight = more.hidden ? "" : `${AXIS_PX + bands[kept].top}px`;
    lanesEl.style.overflow = more.hidden ? "" : "clip";
  };
  const show = async () => {
    const frame = addSpans(plot, trace, bands, surface, origin);
    addJoins(plot, trace, bands, surface);
    addGestures(trace, { surface, within: el, bands, frame });
    trace.onDetail((detail) => {
      const lane = (detail?.command ?? detail?.call)?.lane;
      if (lane != null && lane >= unfolded(bands, room)) more.click();
    });
    await Promise.all([plot.show(canvas), strip.show()]);
  };
  const wantedHeight = Math.min(heightOf(bandsOf(lanes, 18)), 190);
  return { el, fit, show, wantedHeight, height: () => body.offsetHeight - AXIS_PX };
}

/** @param {Lane} lane @param {Band} band */
function laneName({ kind, label, about }, { height }) {
  const style = { height: `${height}px`, marginBottom: `${GAP_PX}px` };
  const sampled = kind === "functions" && h("small", {}, height < 28 ? "≈" : "≈ sampled");
  return h("div.lane-name", { title: about, style }, cutNames([label])(label), sampled);
}

/** The tallest lanes that fit the room, or else low ones, of which some are folded away. @param {TraceSummary["lanes"]} lanes @param {number} room */
function arrange(lanes, room) {
  // The other lanes share their height with that of device memory.
  const others = lanes.filter(({ peak }) => !peak);
  const most = Math.max(
    heightOf(bandsOf(others, LANE_PX.most)),
    heightOf(bandsOf(lanes, LANE_PX.least)),
  );
  for (let px = LANE_PX.most; px >= LEAST_LEVEL_PX; px--) {
    const bands = bandsOf(lanes, px);
    if (heightOf(bands) <= Math.min(room, most)) return bands;
  }
  return bandsOf(lanes, LANE_PX.least);
}

/** @param {TraceSummary["lanes"]} lanes @param {number} px the height of a level */
function bandsOf(lanes, px) {
  let top = 0;
  return lanes.map(({ kind, depth }) => {
    const wanted =
      kind === "functions" ? FUNCTION_PX : kind === "regions" || depth > 1 ? Math.min(px, 18) : px;
    const levelHeight = Math.max(wanted, Math.ceil(LANE_PX.least / depth));
    const band = { top, height: levelHeight * depth, levelHeight };
    top += band.height + GAP_PX;
    return band;
  });
}

/** @param {Band[]} bands */
function heightOf(bands) {
  return bands.reduce((total, { height }) => total + height + GAP_PX, 0);
}

/** How many lanes show; the others are behind a button. @param {Band[]} bands @param {number} room */
function unfolded(bands, room) {
  if (heightOf(bands) <= room) return bands.length;
  const fitting = bands.filter(({ top, height }) => top + height + GAP_PX <= room - MORE_PX);
  return clamp(fitting.length, Math.min(3, bands.length), bands.length);
}

/**
 * Draw the spans, and keep them in step with the store. While a finer frame is on its way, the
 * one at hand is stretched over the new range.
 * @param {Plot} plot @param {Trace} trace @param {Band[]} bands
 * @param {HTMLElement} surface @param {HTMLElement} origin
 * @returns {() => Frame} the frame that is drawn
 */
function addSpans(plot, trace, bands, surface, origin) {
  const { context, summary, zoom } = trace;
  const { theme } = context;
  let width = 1;
  const paint = addLayers(plot, context, zoom);

  let fine = trace.frame;
  const frame = () => (covers(fine, zoom.range) ? fine : trace.frame);
  let draws = 0;
  let interim = 0;
  context.signal.addEventListener("abort", () => clearTimeout(interim));
  /** @param {boolean} settled whether nothing finer is to come */
  const draw = async (settled) => {
    clearTimeout(interim);
    interim = 0;
    paint(width, (painter) =>
      summary.lanes.forEach(({ kind, peak }, i) => {
        if (peak) painter.memory(frame().lanes[i], peak, bands[i]);
        else painter.lane(frame().lanes[i], kind, bands[i]);
      }),
    );
    fill(origin, zoom.originLabel);
    const mine = ++draws;
    surface.ariaBusy = "true";
    await plot.painted();
    if (settled && mine === draws) surface.ariaBusy = "false";
  };

  const ask = context.latest("frame", (answer) => {
    fine = answer;
    context.guard(() => draw(true));
  });
  const update = () => {
    const request = finerFrame(trace, frame(), width);
    if (!request || !draws) return Promise.all([ask(request), draw(!request)]);
    // A quick answer makes the coarse picture needless.
    interim ||= setTimeout(() => context.guard(() => draw(false)), COARSE_DELAY_MS);
    surface.ariaBusy = "true";
    draws++;
    return ask(request);
  };
  const resized = () => {
    width = surface.clientWidth || 1;
    if (draws) context.guard(update);
  };
  watchWidth(surface, context.signal, resized, { orHeight: true });
  context.watch(["zoom", "phase", ...IDS], update);
  let dark = theme.dark;
  theme.watch(() => {
    if (dark !== theme.dark) context.guard(update);
    dark = theme.dark;
  }, context.signal);
  return frame;
}

/** What to ask Python for, unless this frame will do. @param {Trace} trace @param {Frame} drawn @param {number} width */
function finerFrame({ context, zoom, frame: whole }, drawn, width) {
  const { state } = context;
  if (!context.live || drawn.lanes.every(({ exact }) => exact)) return null;
  const plain = !state.zoom && IDS.every((id) => state[id] == null);
  if (plain && drawn === whole && whole.columns * COLUMN_PX * 1.25 >= width) return null;
  // A margin on each side lets a pan begin before the next frame has come.
  const start = Math.max(Math.floor(zoom.at(-0.25)), zoom.extent[0]);
  const end = Math.min(Math.ceil(zoom.at(1.25)), zoom.extent[1]);
  const columns = Math.ceil((((end - start) / zoom.span) * width) / COLUMN_PX);
  return { window: [start, end], columns, state: filtersOf(state) };
}

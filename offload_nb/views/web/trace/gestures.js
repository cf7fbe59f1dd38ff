// Hovering, clicking, brushing and the keyboard, over the lanes.

import { asPercent, h } from "../dom.js";
import { clamp, fractionAt, onKeys, onPointer } from "../input.js";
import { swatch, tooltip } from "../parts.js";
import { abridged, counted, duration, rate, size } from "../formatting.js";
import { MISSING, setSelection, pick } from "./selection.js";
import { stepper } from "./stepping.js";

const REACH_PX = 3;
/** Of the lanes whose spans have no phase. @type {Record<string, string>} */
const LANE_CONTENTS = { regions: "region", functions: "sampled code" };

/**
 * @param {Trace} trace
 * @param {{surface: HTMLElement, within: HTMLElement, bands: Band[], frame: () => Frame}} lanes
 */
export function addGestures(trace, { surface, within, bands, frame }) {
  const { context, zoom } = trace;
  const tip = tooltip(within);
  const at = (/** @type {MouseEvent} */ event) => zoom.at(fractionAt(surface, event));
  /** @param {MouseEvent} event */
  const under = (event) => {
    const y = event.clientY - surface.getBoundingClientRect().top;
    return find(frame(), bands, at(event), y, (REACH_PX * zoom.span) / surface.clientWidth);
  };

  zoom.steerWith(surface);
  surface.addEventListener("pointermove", (event) => {
    const hit = event.buttons ? null : under(event);
    surface.classList.toggle("over-span", hit !== null);
    if (hit) tip.show(event, describe(trace, hit));
    else tip.hide();
  });
  for (const name of ["pointerleave", "wheel"]) surface.addEventListener(name, tip.hide);
  onPointer(surface, {
    click: (event) =>
      activate(trace, under(event), (thread) => lineAt(trace, frame(), thread, at(event))),
    drag(down) {
      if (down.shiftKey || down.button === 1) return zoom.panFrom(surface, down);
      const from = at(down);
      return (event) => brush(context, from, at(event));
    },
  });
  const step = stepper(trace, within);
  onKeys(surface, {
    n: () => step(1),
    p: () => step(-1),
    w: () => brush(context, ...zoom.range),
  });
  surface.append(brushed(trace));
}

/** @param {Context} context @param {number} from @param {number} to */
function brush(context, from, to) {
  const [start, end] = [Math.round(Math.min(from, to)), Math.round(Math.max(from, to))];
  if (start < end) setSelection(context, { window: [start, end] });
}

/** The selected window, as a box that veils what is outside it. @param {Trace} trace */
function brushed({ context, zoom }) {
  const el = h("div.brush");
  context.watch(["window", "zoom"], () => {
    const { window } = context.state;
    el.hidden = !window;
    if (!window) return;
    const edge = (/** @type {number} */ ns) => clamp(zoom.fractionOf(ns), -0.01, 1.01);
    el.style.left = asPercent(edge(window[0]));
    el.style.width = asPercent(edge(window[1]) - edge(window[0]));
  });
  return el;
}

/**
 * The piece at an instant and height. A short one within reach wins over the long one around it.
 * @param {Frame} frame @param {Band[]} bands @param {number} ns @param {number} y @param {number} reach ns
 * @returns {Hit | null}
 */
function find(frame, bands, ns, y, reach) {
  const lane = bands.findIndex(({ top, height }) => top <= y && y < top + height);
  if (lane < 0) return null;
  const depth = Math.floor((y - bands[lane].top) / bands[lane].levelHeight);
  const pieces = frame.lanes[lane];
  const { start, end, level, busy, count } = pieces;
  let [best, lowest] = [MISSING, Infinity];
  for (let i = 0; i < start.length; i++) {
    const distance = Math.max(start[i] - ns, ns - end[i], 0);
    if (level[i] !== depth || distance > reach) continue;
    const short = count[i] > 1 || busy[i] < 2 * reach;
    // Of the short ones in one pixel, the one that fills most of it.
    const weight = Math.min(busy[i] / reach, 1) / 3;
    const score = distance / reach + (short ? -weight : 1);
    if (score < lowest) [best, lowest] = [i, score];
  }
  return best === MISSING ? null : { lane, pieces, i: best };
}

/** @param {Trace} trace @param {Hit} hit */
function describe({ context, summary }, { lane, pieces, i }) {
  const { kind } = summary.lanes[lane];
  const phase = context.assets.phases[pieces.phase[i]];
  const [ns, bytes, count] = [pieces.busy[i], pieces.bytes[i], pieces.count[i]];
  const name = pieces.names[pieces.name[i]];
  const site = pieces.site[i] !== MISSING && summary.sites[pieces.site[i]];
  if (kind === "memory") {
    const since =
      count > 1
        ? `over ${counted(count, "change")}`
        : `since ${[name || "a process exited", site].filter(Boolean).join(" at ")}`;
    return [
      h("div", {}, h("b", {}, `${count > 1 ? "up to " : ""}${size(bytes)}`), " of device memory"),
      h("div", {}, since),
      h("div.muted", {}, "Buffers from before the recording are not counted"),
    ];
  }
  const sampled = kind === "functions";
  const mark = kind !== "regions" && !sampled && swatch(phase.color);
  const waiting = kind === "thread" && phase.name === "sync";
  const inferred = waiting && pieces.wait[i] !== MISSING;
  const what = LANE_CONTENTS[kind] ?? (inferred ? "inferred" : waiting ? "waiting" : phase.name);
  const time = sampled ? `about ${duration(ns)}` : duration(ns);
  if (count > 1) {
    return [
      h("div", {}, mark, h("b", {}, `${counted(count, "span")} of ${what}`)),
      h("div", {}, `${time} in all`),
      h("div.muted", {}, context.live ? "Click to zoom in" : "A notebook shows them singly"),
    ];
  }
  const [title, aside] = kind === "ledger" ? [what, name] : [name, what];
  // A call may return long before its data has moved, so only the device's time gives a rate.
  const moved = bytes > 0 && [size(bytes), kind === "queue" && ns > 0 && rate(bytes, ns)];
  const sizes = pieces.sizes[pieces.shape[i]];
  return [
    h(
      "div",
      {},
      mark,
      h("b", {}, abridged(title, 160)),
      " ",
      h("span.muted", {}, abridged(aside, 160)),
    ),
    h("div", {}, [time, moved].flat().filter(Boolean).join(" · ")),
    sizes && h("div", {}, sizes),
    site && h("div.muted", {}, site),
  ];
}

/** @param {Trace} trace @param {Hit | null} hit @param {(thread: number) => number} lineOf */
function activate(trace, hit, lineOf) {
  const { context, summary, zoom } = trace;
  if (!hit) return setSelection(context, { window: null });
  const { lane, pieces, i } = hit;
  const { kind } = summary.lanes[lane];
  const [start, end] = [pieces.start[i], pieces.end[i]];
  const [call, command, wait] = [pieces.call[i], pieces.command[i], pieces.wait[i]];
  if (pieces.count[i] > 1) return zoom.show(start - zoom.span / 40, end + zoom.span / 40);
  if (kind === "regions") return brush(context, start, end);
  if (Math.max(call, command, wait) !== MISSING) return pick(trace, call, command, wait);

  if (kind === "memory") return brush(context, start, end);

  const site = kind === "functions" ? pieces.site[i] : lineOf(pieces.thread[i]);
  if (site === MISSING) {
    // No sample says which line it was, so the table lists those that it lies between.
    return setSelection(context, { window: [start, end], site: null, tab: "lines" });
  }
  const again = context.state.site === site && context.state.tab === "source";
  setSelection(context, { site: again ? null : site, tab: "source" });
}

/** The innermost line that the samples put a thread on at an instant. @param {Trace} trace @param {Frame} frame @param {number} thread @param {number} ns */
function lineAt({ summary }, frame, thread, ns) {
  const lane = summary.lanes.findIndex((own) => own.kind === "functions" && own.thread === thread);
  if (lane < 0) return MISSING;
  const { start, end, level, site } = frame.lanes[lane];
  let [found, deepest] = [MISSING, -1];
  for (let i = 0; i < start.length; i++) {
    const over = start[i] <= ns && ns < end[i] && site[i] !== MISSING;
    if (over && level[i] > deepest) [found, deepest] = [site[i], level[i]];
  }
  return found;
}

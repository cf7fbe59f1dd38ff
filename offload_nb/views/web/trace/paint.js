// From the pieces of a frame to the columns of Bokeh's glyphs. x is in ns, and y in px.

import { clamp } from "../input.js";
import { emptyColumns } from "../plot.js";
import { inkOn } from "../theme.js";
import { abridged, duration, size } from "../formatting.js";
import { IDS, MISSING, selectedPhase } from "./selection.js";

export const BOX_FIELDS = ["left", "right", "top", "bottom", "fill_color", "fill_alpha"];
const LABEL_FIELDS = ["x", "y", "text", "text_color"];
export const COLUMN_PX = 2;

const EDGE_PX = 1; // Bokeh never quite clears the first column of its canvas
const MIN_BOX_PX = 2;
const OWN_BOX_PX = 4; // in a crowded lane, narrower spans share columns
const MIN_PART_PX = 2;
const CHARACTER_PX = 6.6;
const MIN_ABRIDGED = 12; // characters; fewer would not be recognised
const DIMMED = 0.18;
const WAITING = 0.5;
const REGION = { color: "#8b94a0", alpha: 0.3 };
// Sampled spans are pale, and in a hue that no family has.
const FUNCTION = { color: "#8f76e0", alpha: 0.36 };
const LIBRARY = { color: "#8b94a0", alpha: 0.22 };
const DIMMED_FUNCTION = 0.08;
const MEMORY_ALPHA = 0.3;

export class Painter {
  boxes = emptyColumns(BOX_FIELDS);
  labels = emptyColumns(LABEL_FIELDS);
  #context;
  #start;
  #width;
  #nsPerPx;

  /** @param {Context} context @param {Interval} range @param {number} width px */
  constructor(context, [start, end], width) {
    this.#context = context;
    this.#start = start;
    this.#width = width;
    this.#nsPerPx = (end - start) / width;
  }

  /** @param {Pieces} pieces @param {string} kind @param {Band} band @param {boolean} [byIds] false to dim by phase alone */
  lane(pieces, kind, band, byIds = true) {
    const { start, end, count, level, phase } = pieces;
    const visible = [];
    const [from, to] = [this.#start, this.#start + this.#width * this.#nsPerPx];
    for (let i = 0; i < start.length; i++) if (end[i] >= from && start[i] <= to) visible.push(i);
    const crowded = visible.length > this.#width || visible.some((i) => count[i] > 1);
    const isLit = kind === "regions" ? () => true : this.#litTest(pieces, byIds);
    const phases = this.#context.assets.phases.length;
    const columns = Math.ceil(this.#width / COLUMN_PX);

    /** For each level, the share of each column that each look fills. @type {Float32Array[][]} */
    const shares = [];
    const own = [];
    for (const i of visible) {
      const wide = end[i] - start[i] >= OWN_BOX_PX * this.#nsPerPx;
      if (count[i] === 1 && (wide || !crowded)) own.push(i);
      else {
        const look =
          (kind === "functions" ? pieces.library[i] : phase[i]) + (isLit(i) ? 0 : phases);
        this.#spread(pieces, i, ((shares[level[i]] ??= [])[look] ??= new Float32Array(columns)));
      }
    }
    // Short and selected spans come last, so that nothing covers them.
    own.sort((a, b) => +isLit(a) - +isLit(b) || end[b] - start[b] - (end[a] - start[a]));
    for (const i of own) this.#span(pieces, i, kind, levelBounds(band, level[i]), isLit(i));
    shares.forEach((looks, depth) => this.#stack(looks, kind, levelBounds(band, depth), columns));
  }

  /** The most device memory in use within each pixel. @param {Pieces} pieces @param {number} peak @param {Band} band */
  memory({ start, end, bytes }, peak, { top, height }) {
    const { assets, theme } = this.#context;
    const heights = new Uint8Array(this.#width);
    for (let i = 0; i < start.length; i++) {
      const left = Math.min(Math.floor(this.#x(start[i])), this.#width);
      const right = Math.min(Math.max(Math.round(this.#x(end[i])), left + 1), this.#width);
      const px = Math.ceil((height * bytes[i]) / peak);
      for (let x = Math.max(left, 0); x < right; x++) heights[x] = Math.max(heights[x], px);
    }
    const bottom = top + height;
    for (let since = EDGE_PX, x = since + 1; x <= this.#width; x++) {
      if (heights[x] === heights[since]) continue;
      const level = bottom - heights[since];
      if (level < bottom) this.#box(since, x, level, bottom, assets.families.memory, MEMORY_ALPHA);
      since = x;
    }
    this.#label(0, top + height / 2, `peak ${size(peak)}`, theme.text);
  }

  /** @param {Pieces} pieces @param {boolean} byIds @returns {(i: number) => boolean} */
  #litTest(pieces, byIds) {
    const { state } = this.#context;
    const phase = selectedPhase(this.#context);
    const ids = IDS.filter((id) => byIds && state[id] != null);
    return (i) =>
      (phase === MISSING || pieces.phase[i] === phase) &&
      ids.every((id) => pieces[id][i] === state[id]);
  }

  /** @param {number} ns */
  #x(ns) {
    return (ns - this.#start) / this.#nsPerPx;
  }

  /** @param {Pieces} pieces @param {number} i @param {Float32Array} share */
  #spread({ start, end, busy }, i, share) {
    const left = this.#x(start[i]) / COLUMN_PX;
    const right = Math.max(this.#x(end[i]) / COLUMN_PX, left + 1e-6);
    const density = Math.max(busy[i], 1) / Math.max(end[i] - start[i], 1);
    for (let c = Math.max(Math.floor(left), 0); c < Math.min(right, share.length); c++) {
      share[c] += density * (Math.min(right, c + 1) - Math.max(left, c));
    }
  }

  /** @param {Pieces} pieces @param {number} i @param {string} kind @param {Interval} bounds @param {boolean} lit */
  #span(pieces, i, kind, [top, bottom], lit) {
    const { assets, theme } = this.#context;
    const phase = assets.phases[pieces.phase[i]];
    let left = Math.max(this.#x(pieces.start[i]), EDGE_PX);
    let right = Math.min(this.#x(pieces.end[i]), this.#width);
    if (right - left < MIN_BOX_PX) {
      left = Math.min(left, this.#width - MIN_BOX_PX);
      right = left + MIN_BOX_PX;
    } else if (kind !== "ledger" && right - left > OWN_BOX_PX) right -= 1;
    const { color, alpha } = lookOf(kind, phase, lit, pieces.library?.[i] > 0);
    this.#box(left, right, top, bottom, color, alpha);

    const name = kind === "ledger" ? phase.name : pieces.names[pieces.name[i]];
    const room = Math.floor((right - left - 8) / CHARACTER_PX);
    if (room < 3 || bottom - top < 12) return;
    const brief = name.replace(/^cl(Enqueue)?(?=[A-Z])/, "");
    const choices = [
      `${brief}  ${kind === "functions" ? "≈" : ""}${duration(pieces.busy[i])}`,
      brief,
    ];
    const text =
      choices.find(({ length }) => length <= room) ??
      (room >= (kind === "functions" ? MIN_ABRIDGED / 2 : MIN_ABRIDGED) && abridged(brief, room));
    if (!text) return;
    const ink = alpha === 1 ? inkOn(color) : lit ? theme.text : theme.muted;
    this.#label(left, (top + bottom) / 2, text, ink);
  }

  /** @param {number} left @param {number} y @param {string} text @param {string} color */
  #label(left, y, text, color) {
    this.labels.x.push(this.#start + (left + 5) * this.#nsPerPx);
    this.labels.y.push(y);
    this.labels.text.push(text.replace(/[\n\r]/g, " "));
    this.labels.text_color.push(color);
  }

  /**
   * Columns of stacked shares: the height of a colour is how much of the time it fills.
   * @param {Float32Array[]} looks @param {string} kind @param {Interval} bounds @param {number} columns
   */
  #stack(looks, kind, [top, bottom], columns) {
    const { phases } = this.#context.assets;
    const height = bottom - top;
    const px = (/** @type {number} */ share) => share && Math.max(share * height, MIN_PART_PX);
    const total = new Float32Array(columns);
    looks.forEach((share) => share.forEach((value, c) => (total[c] += px(value))));
    const filled = new Float32Array(columns);
    looks.forEach((share, look) => {
      const own = look % phases.length; // a phase or, among functions, whether it is a library's
      const { color, alpha } = lookOf(kind, phases[own], look < phases.length, own > 0);
      let [since, low, high] = [0, 0, 0];
      for (let c = 0; c <= columns; c++) {
        const from = c < columns ? Math.round(filled[c]) : 0;
        if (c < columns) filled[c] += px(share[c]) * Math.min(1, height / (total[c] || 1));
        const to = c < columns ? Math.round(filled[c]) : 0;
        if (from === low && to === high) continue; // equal neighbours make one box
        if (high > low) {
          const left = Math.max(since * COLUMN_PX, EDGE_PX);
          this.#box(left, c * COLUMN_PX, bottom - high, bottom - low, color, alpha);
        }
        [since, low, high] = [c, from, to];
      }
    });
  }

  /** @param {number} left @param {number} right @param {number} top @param {number} bottom @param {string} color @param {number} alpha */
  #box(left, right, top, bottom, color, alpha) {
    const { boxes } = this;
    boxes.left.push(this.#start + crisp(left) * this.#nsPerPx);
    boxes.right.push(this.#start + crisp(right) * this.#nsPerPx);
    boxes.top.push(crisp(top));
    boxes.bottom.push(crisp(bottom));
    boxes.fill_color.push(color);
    boxes.fill_alpha.push(alpha);
  }
}

/**
 * Add a time axis, and the layers for a painter's boxes and labels.
 * @param {import("../plot.js").Plot} plot @param {Context} context @param {Zoom} zoom
 * @returns {(width: number, paint: (painter: Painter) => void) => void} draws the visible range
 */
export function addLayers(plot, context, zoom) {
  let px = 1;
  const axis = plot.axis("above", { format: (ticks) => zoom.labels(ticks, px) });
  const boxes = plot.glyph("Quad", BOX_FIELDS, { line_color: null });
  const font = { text_font: { value: context.theme.font }, text_font_size: "11px" };
  const labels = plot.glyph("Text", LABEL_FIELDS, { ...font, text_baseline: "middle" });
  return (width, paint) => {
    px = width;
    const painter = new Painter(context, zoom.range, width);
    paint(painter);
    axis.ticker.desired_num_ticks = clamp(Math.round(width / 130), 2, 8);
    plot.model.x_range.setv({ start: zoom.range[0], end: zoom.range[1] });
    boxes.data = painter.boxes;
    labels.data = painter.labels;
  };
}

/** Whether a frame holds all of a range. @param {Frame} frame @param {Interval} range */
export function covers({ window }, [start, end]) {
  return window[0] <= start && end <= window[1];
}

/** The top and bottom of one level of a lane. @param {Band} band @param {number} level @returns {Interval} */
export function levelBounds({ top, height, levelHeight }, level) {
  const gap = levelHeight < height ? 1 : 0;
  return [top + level * levelHeight, top + (level + 1) * levelHeight - gap];
}

/** @param {string} kind of the lane @param {Assets["phases"][0]} phase @param {boolean} lit */
function lookOf(kind, { name, color }, lit, library = false) {
  if (kind === "functions")
    return { ...(library ? LIBRARY : FUNCTION), ...(!lit && { alpha: DIMMED_FUNCTION }) };
  if (kind === "regions") return REGION;
  // A thread that waits is idle, and most of that time is charged to other phases.
  const waiting = kind === "thread" && name === "sync";
  return { color, alpha: lit ? (waiting ? WAITING : 1) : DIMMED };
}

/** On a pixel's edge, so that neighbours leave no seam. Bokeh shifts by half. @param {number} px */
function crisp(px) {
  return Math.round(px) - 0.5;
}

// Zooming and panning along a time axis. The visible range is the store's `zoom`; null is all.

import { button } from "./dom.js";
import { clamp, fractionAt, onKeys } from "./input.js";
import { fixed, instant, timeUnit } from "./formatting.js";

const MIN_SPAN_NS = 20;

export class Zoom {
  #context;

  /** @param {Context} context @param {Interval} extent */
  constructor(context, extent) {
    this.#context = context;
    this.extent = extent;
  }

  /** @returns {Interval} */
  get range() {
    return this.#context.state.zoom ?? this.extent;
  }

  get span() {
    return this.range[1] - this.range[0];
  }

  /** @param {number} start @param {number} end */
  show(start, end) {
    const [first, last] = this.extent;
    const span = Math.round(Math.max(end - start, MIN_SPAN_NS));
    const from = Math.round(clamp((start + end - span) / 2, first, last - span));
    this.#context.set({ zoom: span >= last - first ? null : [from, from + span] });
  }

  /** Show a stretch with some room around it. @param {number} start @param {number} end */
  frame(start, end) {
    const room = (end - start) / 20;
    this.show(start - room, end + room);
  }

  reset() {
    this.#context.set({ zoom: null });
  }

  /** @param {number} factor of the span @param {number} [anchor] the fraction of the width that stays put */
  scale(factor, anchor = 0.5) {
    const span = Math.max(this.span * factor, MIN_SPAN_NS);
    const start = this.at(anchor) - anchor * span;
    this.show(start, start + span);
  }

  /** @param {number} fraction of the span */
  pan(fraction) {
    this.show(this.at(fraction), this.at(1 + fraction));
  }

  /** What to do at each move of a drag that pans. @param {HTMLElement} el @param {PointerEvent} down */
  panFrom(el, down) {
    const [start, end] = this.range;
    return (/** @type {PointerEvent} */ event) => {
      const moved = ((event.clientX - down.clientX) / el.clientWidth) * (end - start);
      this.show(start - moved, end - moved);
    };
  }

  /** The instant at a fraction of the width. @param {number} fraction */
  at(fraction) {
    return this.range[0] + fraction * this.span;
  }

  /** @param {number} ns */
  fractionOf(ns) {
    return (ns - this.range[0]) / this.span;
  }

  /** Zoom out, zoom in and reset. */
  buttons() {
    const out = button("−", () => this.scale(2), { "aria-label": "Zoom out" });
    const into = button("+", () => this.scale(0.5), { "aria-label": "Zoom in" });
    const reset = button("reset", () => this.reset(), { title: "Show the whole run" });
    this.#context.watch(["zoom"], () => {
      for (const el of [out, reset]) el.ariaDisabled = String(!this.#context.state.zoom);
    });
    return [out, into, reset];
  }

  /** Ctrl+wheel and pinching zoom, and a sideways wheel pans. A plain wheel is the page's. @param {HTMLElement} el */
  steerWith(el) {
    /** @param {WheelEvent} event */
    const onWheel = (event) => {
      const unit = event.deltaMode === WheelEvent.DOM_DELTA_PIXEL ? 1 : 30;
      const sideways = event.shiftKey || Math.abs(event.deltaX) > Math.abs(event.deltaY);
      if (event.ctrlKey || event.metaKey) {
        this.scale(Math.exp(clamp(event.deltaY * unit, -70, 70) / 100), fractionAt(el, event));
      } else if (sideways && this.#context.state.zoom) {
        this.pan(((event.deltaX || event.deltaY) * unit) / el.clientWidth);
      } else return;
      event.preventDefault();
    };
    el.addEventListener("wheel", onWheel, { passive: false });
    // The clicks of a double-click select something, which it takes back.
    let before = this.#context.state;
    el.addEventListener(
      "mousedown",
      ({ detail }) => detail === 1 && (before = this.#context.state),
    );
    el.addEventListener("dblclick", () => {
      const unset = Object.fromEntries(Object.keys(this.#context.state).map((key) => [key, null]));
      this.#context.set({ ...unset, ...before, zoom: null });
    });
    onKeys(el, {
      "+": () => this.scale(0.5),
      "=": () => this.scale(0.5),
      "-": () => this.scale(2),
      ArrowLeft: () => this.pan(-0.2),
      ArrowRight: () => this.pan(0.2),
      0: () => this.reset(),
    });
  }

  /** The instant that tick labels count from: zero, until they would need too many digits. */
  get origin() {
    const grain = 10 ** Math.ceil(Math.log10(this.span));
    return this.range[0] < 100 * grain ? 0 : Math.floor(this.range[0] / grain) * grain;
  }

  get originLabel() {
    return this.origin ? instant(this.origin, 10 ** Math.ceil(Math.log10(this.span))) : "";
  }

  /** Labels in a unit that fits the zoom; none where an edge would cut it. @param {number[]} ticks @param {number} width px */
  labels(ticks, width) {
    const { origin } = this;
    const [unit, scale] = timeUnit(this.range[1] - origin);
    const step = ticks.length > 1 ? ticks[1] - ticks[0] : this.span;
    const decimals = Math.max(0, Math.ceil(Math.log10(scale / step) - 1e-9));
    return ticks.map((tick) => {
      const label = `${origin ? "+" : ""}${fixed((tick - origin) / scale, decimals)} ${unit}`;
      const x = this.fractionOf(tick) * width;
      return Math.min(x, width - x) < 3.4 * label.length ? "" : label;
    });
  }
}

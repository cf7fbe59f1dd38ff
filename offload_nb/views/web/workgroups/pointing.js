// Hovering, picking and boxing: the same on the lanes, the map and the histogram.

import { h } from "../dom.js";
import { clamp, onPointer } from "../input.js";

/**
 * Call back with a dragged box, in px of the element, or with null for a click.
 * @param {HTMLElement} el @param {(box: Area | null, event: PointerEvent) => void} done
 */
export function onBox(el, done) {
  const brush = h("div.brush", { hidden: "" });
  el.append(brush);
  onPointer(el, {
    click: (event) => done(null, event),
    drag(down) {
      /** @param {PointerEvent} event @returns {Area} */
      const boxTo = (event) => {
        const [[x0, y0], [x1, y1]] = [pointIn(el, down), pointIn(el, event)];
        return [Math.min(x0, x1), Math.max(x0, x1), Math.min(y0, y1), Math.max(y0, y1)];
      };
      el.addEventListener("pointerup", (event) => done(boxTo(event), event), { once: true });
      el.addEventListener("lostpointercapture", () => outline(brush, null), { once: true });
      return (event) => {
        const [left, right, top, bottom] = boxTo(event);
        outline(brush, [left, top, right - left, bottom - top]);
      };
    },
  });
}

/**
 * @param {Launch} launch @param {HTMLElement} el
 * @param {{rowAt: (x: number, y: number) => number, select: (box: Area) => void}} handlers
 */
export function addPointing({ context, hover }, el, { rowAt, select }) {
  /** @param {MouseEvent} event */
  const rowUnder = (event) => rowAt(...pointIn(el, event));
  el.addEventListener("pointermove", (event) => hover(event, event.buttons ? -1 : rowUnder(event)));
  el.addEventListener("pointerleave", (event) => hover(event, -1));
  onBox(el, (box, event) => {
    if (box) return select(box);
    const row = rowUnder(event);
    context.set({ pick: row < 0 || row === context.state.pick ? null : row });
  });
}

/** @param {HTMLElement} el @param {MouseEvent} event @returns {[number, number]} */
export function pointIn(el, event) {
  const { left, top, width, height } = el.getBoundingClientRect();
  return [
    clamp(event.clientX - left, 0, width - 0.01),
    clamp(event.clientY - top, 0, height - 0.01),
  ];
}

/** Lay an element over a box, or hide it. @param {HTMLElement} el @param {number[] | null} box left, top, width and height */
export function outline(el, box) {
  el.hidden = !box;
  const [left, top, width, height] = (box ?? []).map((px) => `${px}px`);
  Object.assign(el.style, { left, top, width, height });
}

/**
 * Draw at most once a frame, however often asked. The element is busy until it is drawn.
 * @param {Context} context @param {HTMLElement} el @param {() => void} draw
 * @returns {() => Promise<void>}
 */
export function eachFrame(context, el, draw) {
  /** @type {Promise<void> | null} */
  let pending = null;
  return () => {
    el.ariaBusy = "true";
    return (pending ??= new Promise(requestAnimationFrame).then(() => {
      pending = null;
      el.ariaBusy = "false";
      return context.guard(draw);
    }));
  };
}

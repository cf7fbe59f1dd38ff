// The range, with each group in its place and coloured by its duration.

import { h } from "../dom.js";
import { clamp } from "../input.js";
import { watchWidth } from "../plot.js";
import { fixed } from "../formatting.js";
import { greyPixel, pixel, putPixels } from "./colors.js";
import { addPointing, eachFrame, outline } from "./pointing.js";

const MOST_HEIGHT_PX = 210;
const MOST_ASPECT = 4;

/** @param {Launch} launch @returns {Panel} */
export function map(launch) {
  const { context, summary, groups } = launch;
  const { columns, rows, kind } = groups.layout;
  const natural = kind === "plane" && summary.aspect ? summary.aspect : columns / rows;
  const aspect = clamp(natural, 1 / MOST_ASPECT, MOST_ASPECT);
  const [canvas, mark] = [h("canvas"), h("div.mark")];
  const style = { aspectRatio: aspect, maxWidth: `${MOST_HEIGHT_PX * aspect}px` };
  const label = "Map of the range, coloured by duration";
  const surface = h("div.surface", { style, role: "img", "aria-label": label }, canvas, mark);
  const el = h("div.map", {}, h("div.caption", {}, caption(groups)), surface);

  /** @param {number} x @param {number} y */
  const cellAt = (x, y) => {
    const { width, height } = surface.getBoundingClientRect();
    return [Math.floor((x / width) * columns), Math.floor((y / height) * rows)];
  };
  const placeMark = () => {
    const cell = groups.cell[context.state.pick ?? -1];
    const [wide, tall] = [surface.clientWidth / columns, surface.clientHeight / rows];
    const box = [(cell % columns) * wide, Math.floor(cell / columns) * tall, wide, tall];
    outline(mark, cell === undefined ? null : box);
  };
  const draw = eachFrame(context, surface, () => {
    const width = clamp(Math.round(surface.clientWidth * devicePixelRatio), 1, columns);
    const height = clamp(Math.round(surface.clientHeight * devicePixelRatio), 1, rows);
    putPixels(canvas, paint(groups, width, height), width);
    placeMark();
  });
  addPointing(launch, surface, {
    rowAt(x, y) {
      const [column, row] = cellAt(x, y);
      return groups.cell.indexOf(row * columns + column);
    },
    select([left, right, top, bottom]) {
      const [from, to] = [cellAt(left, top), cellAt(right, bottom)];
      context.set({ area: [from[0], to[0], from[1], to[1]] });
    },
  });

  const show = () => {
    watchWidth(surface, context.signal, draw);
    context.watch(["band", "area"], draw);
    context.watch(["pick"], placeMark);
    return draw();
  };
  return { el, show };
}

/** @param {Groups} groups */
function caption({ shape, layout }) {
  const [x, y, z] = shape.map((count) => fixed(count, 0));
  if (layout.kind === "line") return `The range, ${fixed(layout.columns, 0)} groups to a row`;
  return `The range, ${x}×${y} groups${layout.kind === "slices" ? ` in ${z} slices` : ""}`;
}

/** A pixel that holds several groups shows the slowest. @param {Groups} groups @param {number} width @param {number} height */
function paint({ cell, shade, selected, count, layout }, width, height) {
  const { columns, rows } = layout;
  const [EMPTY, GREY, FIRST_SHADE] = [0, 1, 2];
  const codes = new Uint32Array(width * height);
  for (let i = 0; i < count; i++) {
    const column = cell[i] % columns;
    const y = ((((cell[i] - column) / columns) * height) / rows) | 0;
    const p = y * width + (((column * width) / columns) | 0);
    codes[p] = Math.max(codes[p], selected[i] ? FIRST_SHADE + shade[i] : GREY);
  }
  return codes.map((code) =>
    code >= FIRST_SHADE ? pixel(code - FIRST_SHADE, 1) : greyPixel(code === EMPTY ? 0 : 0.25),
  );
}

// The roofline: each run's rate of arithmetic against its intensity, under its device's ceilings.

import { asPercent, button, fill, h, press } from "../dom.js";
import { tooltip } from "../parts.js";

const SVG = "http://www.w3.org/2000/svg";
const LABEL_SHARE = 0.13; // of the least height, that a line of text takes

/**
 * @param {HTMLElement} el @param {Roofline} chart
 * @param {RooflineRows} [rows] of a comparison; without them, the one point has its text beside it
 */
export function roofline(el, { xTicks, yTicks, roofs, points }, rows) {
  const lines = document.createElementNS(SVG, "svg");
  lines.setAttribute("viewBox", "0 0 1 1");
  lines.setAttribute("preserveAspectRatio", "none");
  lines.append(
    ...xTicks.map(([x]) => line("grid", [x, 0, x, 1])),
    ...yTicks.map(([y]) => line("grid", [0, y, 1, y])),
    ...roofs.map(({ start, ridge, double }) =>
      line(double ? "roof double" : "roof", [0, start, ...ridge, 1, ridge[1]]),
    ),
  );
  const frame = h(
    "div.frame",
    { role: "group", "aria-label": "Roofline" },
    xTicks.map(([x, label]) => at("span.x-tick", x, 0, label)),
    yTicks.map(([y, label]) => at("span.y-tick", 0, y, label)),
    at("span.x-title", 0.5, 0, "FLOP for each byte"),
    at("span.y-title", 0, 1, "GFLOP/s"),
    roofLabels(roofs),
  );
  frame.prepend(lines);
  const stage = h("div.roofline", {}, frame);
  const tip = tooltip(stage);
  for (const { row, x, y, text } of points) {
    const name = rows?.label(row);
    const dot = rows ? button(null, () => rows.open(row)) : h("span", { role: "img" });
    dot.className = row === rows?.best ? "point best" : "point";
    dot.ariaLabel = name ? `${name}: ${text}` : text;
    Object.assign(dot.style, place(x, y));
    dot.addEventListener("pointermove", (event) => {
      tip.show(event, name && h("div", {}, h("b", {}, name)), text);
    });
    dot.addEventListener("pointerleave", tip.hide);
    rows?.context.watch(["open"], () => press(dot, rows.context.state.open === row));
    frame.append(dot);
    if (row === rows?.best) frame.append(at("span.name", x, y, name));
  }
  fill(el, !rows && h("p.roofline-text", {}, `${points[0].text}.`), stage);
}

/** Those of the flat parts stand above them, or below where two would meet. @param {Roofline["roofs"]} roofs */
function roofLabels(roofs) {
  let ceiling = Infinity;
  const highestFirst = [...roofs].sort((a, b) => b.ridge[1] - a.ridge[1]);
  return highestFirst.map(({ start, ridge: [x, y], double, flat, slope }) => {
    const above = y + LABEL_SHARE <= ceiling;
    const bottom = above ? y : Math.min(y, ceiling) - LABEL_SHARE;
    ceiling = bottom;
    const halfway = at("span.slope", 0.6 * x, start + 0.6 * (y - start), slope);
    return [at("span.flat", 1, bottom, flat), !double && halfway];
  });
}

/** @param {string} kind @param {number[]} coordinates x and y by turns */
function line(kind, coordinates) {
  const el = document.createElementNS(SVG, "polyline");
  el.setAttribute("class", kind);
  el.setAttribute("points", coordinates.map((value, i) => (i % 2 ? 1 - value : value)).join(" "));
  return el;
}

/** @param {string} spec @param {number} x @param {number} y @param {Child} text */
function at(spec, x, y, text) {
  return h(spec, { style: place(x, y) }, text);
}

/** @param {number} x @param {number} y */
function place(x, y) {
  return { left: asPercent(x), top: asPercent(1 - y) };
}

// A heat map whose cells open a row. Its one hue belongs to no family, and stronger means longer.

import { h } from "../dom.js";
import { clamp } from "../input.js";
import { cutNames, tooltip } from "../parts.js";
import { watchWidth } from "../plot.js";
import { toggleRow } from "./page.js";
import { largest } from "./rows.js";
import { rove } from "./roving_tabindex.js";

const CHARACTER_PX = 6.8;
const MAX_LABEL_LENGTH = 14;
const TEXT_PX = { width: 52, height: 16 };
const LINE_PX = { least: 5, most: 26 };
const ROOM_PX = 250;

/**
 * @param {Context} context @param {GroupSummary} summary
 * @param {{down: Child[], across: string[], corner: string, name: string,
 *   cells: (HeatCell | null)[][], describe: (cell: HeatCell, line: number) => Child}} map
 */
export function heatMap(context, summary, { down, across, corner, name, cells, describe }) {
  const line = clamp(Math.floor(ROOM_PX / down.length), LINE_PX.least, LINE_PX.most);
  const flat = cells.flat();
  const buttons = flat.map((cell) => cell && cellButton(cell, summary.rows[cell.row]));
  const style = {
    gridTemplateColumns: `repeat(${across.length}, minmax(0, 1fr))`,
    gridAutoRows: `${line}px`,
  };
  const props = { style, role: "group", "aria-label": "Heat map. The arrows move, Enter opens." };
  const grid = h("div.cells", props);
  buttons.forEach((one) => grid.append(one ?? h("span")));
  const stride = Math.ceil(14 / line);
  const cut = cutNames(down.filter((label) => typeof label === "string"));
  const names = down.map((label, i) =>
    h(
      "div",
      {},
      i % stride === 0 && (typeof label === "string" ? cut(label) : h("span", {}, label)),
    ),
  );
  const ticks = h("div.ticks");
  const el = h(
    "div.heat",
    {},
    h("div.axis-name", {}, corner),
    h("div.axis-name.across", {}, name),
    h("div"),
    ticks,
    h("div.names", { style: { gridAutoRows: `${line}px` } }, names),
    grid,
  );

  const tip = tooltip(el);
  const position = new Map(buttons.map((one, i) => [/** @type {EventTarget | null} */ (one), i]));
  grid.addEventListener("click", ({ target }) => {
    const cell = flat[position.get(target) ?? -1];
    if (cell) toggleRow(context, summary, cell.row);
  });
  grid.addEventListener("pointermove", (event) => {
    const i = position.get(event.target) ?? -1;
    const cell = flat[i];
    if (cell) tip.show(event, describe(cell, Math.floor(i / across.length)));
    else tip.hide();
  });
  grid.addEventListener("pointerleave", tip.hide);
  const marked = flat.findIndex((cell) => cell?.marked);
  rove(grid, buttons, Math.max(marked, 0), across.length);
  context.watch(["open"], () => {
    flat.forEach((cell, i) =>
      buttons[i]?.classList.toggle("open", cell?.row === context.state.open),
    );
  });
  watchWidth(grid, context.signal, () => {
    const column = grid.clientWidth / across.length;
    grid.classList.toggle("roomy", column >= TEXT_PX.width && line >= TEXT_PX.height);
    grid.classList.toggle("dense", column < 8 || line < 8);
    if (column) ticks.replaceChildren(...tickLabels(across, column, marked % across.length));
  });
  return el;
}

/** The colours from one end to the other. @param {string} low @param {string} high */
export function heatKey(low, high) {
  return h("span.heat-key.muted", {}, low, h("span.ramp"), high);
}

/** @param {HeatCell} cell @param {GroupRow} row */
function cellButton({ heat, text, label, marked }, { error }) {
  const el = h("button", { type: "button", "aria-label": label }, error == null ? text : "failed");
  el.classList.add(
    error != null ? "failed" : heat == null ? "blank" : heat > 0.55 ? "hot" : "mild",
  );
  el.classList.toggle("marked", marked === true);
  el.style.setProperty("--heat", `${(100 * (heat ?? 0)).toFixed(1)}%`);
  return el;
}

/**
 * As many as fit side by side, and always that of the marked column.
 * @param {string[]} labels @param {number} column px @param {number} marked
 */
function tickLabels(labels, column, marked) {
  const cut = cutNames(labels);
  const longest = largest(labels.map(({ length }) => length));
  // Where the columns are narrow, long names show only the part in which they differ.
  const keys = labels.map((label) => `…${cut(label).querySelector(".key")?.textContent}`);
  const narrow = longest > MAX_LABEL_LENGTH && column < MAX_LABEL_LENGTH * CHARACTER_PX;
  const brief = narrow && new Set(keys).size === keys.length;
  const length = brief
    ? largest(keys.map((key) => key.length))
    : Math.min(longest, MAX_LABEL_LENGTH);
  const room = Math.max((length * CHARACTER_PX + 16) / column, 1); // in columns
  const stride = 2 ** Math.max(Math.ceil(Math.log2(room)), 0);
  // A label at the right edge moves inwards, where there is no gutter to hang over.
  const middleOf = (/** @type {number} */ i) => Math.min(i + 0.5, labels.length - room / 2);
  return labels.flatMap((label, i) => {
    const clear = marked < 0 || Math.abs(middleOf(i) - middleOf(marked)) >= room;
    const regular = i % stride === 0 && middleOf(i) === i + 0.5 && clear;
    if (!regular && i !== marked) return [];
    const style = { left: `${middleOf(i) * column}px`, maxWidth: `${room * column - 6}px` };
    return [
      h(
        i === marked ? "span.marked" : "span",
        { style, title: label },
        brief ? keys[i] : cut(label),
      ),
    ];
  });
}

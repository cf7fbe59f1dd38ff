// A table of cells that are already text, except those of a `split` column.

import { actionable, button, h } from "./dom.js";
import { splitBar, sum, swatch } from "./parts.js";
import { abridged } from "./formatting.js";

const MAX_CELL_LENGTH = 120;

/**
 * @param {Assets} assets @param {TableColumn[]} columns @param {{cells: any[]}[]} rows
 * @param {{sort?: Sort | null, onSort?: (sort: Sort) => void, onRow?: (row: number) => void,
 *   marked?: (row: number) => boolean}} [options]
 */
export function table(assets, columns, rows, { sort, onSort, onRow, marked } = {}) {
  const split = columns.findIndex(({ kind }) => kind === "split");
  const longest = split < 0 ? 0 : Math.max(...rows.map(({ cells }) => sum(cells[split] ?? [])));

  /** @param {TableColumn} column */
  const heading = ({ name, title, kind, sortable }) => {
    const descending = sort?.[0] === name ? sort[1] : null;
    const order = descending === null ? null : descending ? "descending" : "ascending";
    const flip = () => onSort?.([name, descending === null ? kind === "number" : !descending]);
    const label = sortable && onSort ? button(title, flip, { "data-key": name }) : title;
    return h(`th.${kind}`, { scope: "col", "aria-sort": order }, label);
  };

  /** @param {any} value @param {number} i */
  const cell = (value, i) => {
    const { kind } = columns[i];
    if (kind === "split") return h("td.split-cell", {}, splitBar(assets, value ?? [], longest));
    const phase = kind === "phase" && assets.phases.find(({ name }) => name === value);
    const long = typeof value === "string" && value.length > MAX_CELL_LENGTH;
    if (long) return h(`td.${kind}`, { title: value }, abridged(value, MAX_CELL_LENGTH));
    return h(`td.${kind}`, {}, phase && swatch(phase.color), value);
  };

  const body = rows.map(({ cells }, i) => {
    const row = h("tr", { "data-key": i, "aria-current": marked?.(i) || null }, cells.map(cell));
    return onRow ? actionable(row, () => onRow(i)) : row;
  });
  const head = h("thead", {}, h("tr", {}, columns.map(heading)));
  return h("div.scroll", {}, h("table", {}, head, h("tbody", {}, body)));
}

// The answers of an exported file, from what `TracePage.prepare` put in it.

import { sum } from "../parts.js";
import { IDS, MISSING, matches } from "./selection.js";

/**
 * @typedef {Pick<Pieces, "start" | "end" | "busy" | "phase" | "exact">} Times
 * @typedef {{owner: Int32Array, row: Int32Array}} Links
 * @typedef {TablePage & {orders: Record<string, Int32Array[]>, links?: Links,
 *   members?: Record<string, ArrayLike<number>>}} WholeTable
 * @typedef {{frame: Frame, busy: Times | null, tables: Record<string, WholeTable>, source: Listing,
 *   phases: string[], commands: Record<string, Detail>, calls: Record<string, Detail>,
 *   waits: Record<string, Detail>,
 *   predictions: {step: number | null, grid: Record<string, Prediction>}}} Prepared
 */

export const answers = {
  /** @param {Prepared} prepared */
  frame: (prepared) => prepared.frame,

  /** @param {Prepared} prepared */
  source: (prepared) => prepared.source,

  /** @param {Prepared} prepared @param {{name: string, state: State, sort: Sort | null, first: number, count: number}} question */
  table({ tables, phases }, { name, state, sort, first, count }) {
    const page = tables[name];
    const filters = { ...state, ...Object.fromEntries(page.selects.map((key) => [key, null])) };
    const phase = phases.indexOf(state.phase);
    const summed = rowsOfMembers(page, filters);
    const order = sort ? [...page.orders[sort[0]][+sort[1]]] : [...page.rows.keys()];
    const rows = order
      .filter((i) => matches(page.rows[i].facts, filters, phase) && (summed?.has(i) ?? true))
      .map((i) => page.rows[i]);
    const partial = page.total < page.length;
    return { ...page, rows: rows.slice(first, first + count), first, total: rows.length, partial };
  },

  /** As `within` in breakdown.py. @param {Prepared} prepared @param {{window: Interval, metric: string}} question @param {TraceSummary} summary */
  breakdown({ frame, busy }, { window: [from, to], metric }, { lanes, breakdown: whole }) {
    if (lanes[0].kind === "ledger" && metric === "wall") {
      const wall = timeWithin(frame.lanes[0], from, to, whole.wall ?? []).map((ns) => ns ?? 0);
      return { total: sum(wall), wall, busy: null, estimated: !frame.lanes[0].exact };
    }
    const times = timeWithin(busy, from, to, whole.busy ?? []);
    return { total: to - from, wall: null, busy: times, estimated: busy?.exact === false };
  },

  /** @param {Prepared} prepared */
  what_if_step: ({ predictions }) => predictions.step,

  /** @param {Prepared} prepared @param {{factors: Record<string, number>}} question */
  what_if({ predictions: { step, grid } }, { factors: { kernel = 1, transfer = 1, host = 1 } }) {
    return grid[[kernel, transfer, host].map((factor) => factor / (step ?? 1)).join()];
  },

  /** @param {Prepared} prepared @param {{call: number, command: number, wait: number}} question @param {TraceSummary} summary */
  detail({ commands, calls, waits, frame }, { call, command, wait }, summary) {
    if (command === MISSING && call === MISSING) {
      return waits[wait] ?? { call: drawn(frame, summary, "wait", wait) };
    }
    if (command !== MISSING) {
      return commands[command] ?? { command: drawn(frame, summary, "command", command) };
    }
    return calls[call] ?? { call: drawn(frame, summary, "call", call) };
  },
};

/** Of a table of sums, the rows with a selected member; null for all. @param {WholeTable} table @param {State} filters */
function rowsOfMembers({ members, links }, filters) {
  if (!members || !links || ["window", ...IDS].every((key) => filters[key] == null)) return null;
  const owners = new Set();
  for (let i = 0; i < members.owner.length; i++) {
    const facts = Object.fromEntries(Object.entries(members).map(([key, all]) => [key, all[i]]));
    if (matches(facts, filters, MISSING)) owners.add(facts.owner);
  }
  return new Set(links.row.filter((_, i) => owners.has(links.owner[i])));
}

/**
 * Each phase's time in a window.
 * @param {Times | null} pieces @param {number} from @param {number} to
 * @param {(number | null)[]} whole that of the run: what it lacks was not measured
 */
function timeWithin(pieces, from, to, whole) {
  const times = whole.map(() => 0);
  const { start = [], end = [], busy = [], phase = [] } = pieces ?? {};
  for (let i = 0; i < start.length; i++) {
    const inside = Math.min(end[i], to) - Math.max(start[i], from);
    if (inside > 0) times[phase[i]] += (busy[i] * inside) / (end[i] - start[i]);
  }
  return times.map((ns, i) => (whole[i] === null ? null : ns));
}

/** What the timeline knows of a span whose detail the file had no room for. @param {Frame} frame @param {TraceSummary} summary @param {"call" | "command" | "wait"} id @param {number} row */
function drawn(frame, summary, id, row) {
  for (const [lane, pieces] of frame.lanes.entries()) {
    const own = summary.lanes[lane].kind === (id === "command" ? "queue" : "thread");
    const i = own ? Array.prototype.indexOf.call(pieces[id], row) : MISSING;
    if (i === MISSING) continue;
    const columns = /** @type {const} */ (["start", "end", "phase", "site", "bytes", "level"]);
    const values = Object.fromEntries(columns.map((name) => [name, pieces[name][i]]));
    const [name, sizes] = [pieces.names[pieces.name[i]], pieces.sizes[pieces.shape[i]]];
    return { ...values, row, lane, name, sizes, queued: MISSING };
  }
  return null;
}

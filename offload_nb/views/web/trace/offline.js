// The answers of an exported file, from what `TracePage.prepare` put in it.

import { MISSING, matches } from "./selection.js";

/**
 * @typedef {{frame: Frame, tables: Record<string, TablePage>, source: Listing, phases: string[],
 *   commands: Record<string, Detail>, calls: Record<string, Detail>}} Prepared
 */

export const answers = {
  /** @param {Prepared} prepared */
  frame: (prepared) => prepared.frame,

  /** @param {Prepared} prepared */
  source: (prepared) => prepared.source,

  /** @param {Prepared} prepared @param {{name: string, state: State, first: number, count: number}} question */
  table({ tables, phases }, { name, state, first, count }) {
    const page = tables[name];
    const filters = { ...state, ...Object.fromEntries(page.selects.map((key) => [key, null])) };
    const phase = phases.indexOf(state.phase);
    const rows = page.rows.filter(({ facts }) => matches(facts, filters, phase));
    const partial = page.total < page.length;
    return { ...page, rows: rows.slice(first, first + count), first, total: rows.length, partial };
  },

  /** The ledger of a window or, for a log, its busy time. @param {Prepared} prepared @param {{window: Interval}} question @param {TraceSummary} summary */
  breakdown({ frame, phases }, { window: [from, to] }, summary) {
    const kinds = summary.lanes.map(({ kind }) => kind);
    const ledger = kinds[0] === "ledger";
    const [ofLedger, ofQueues, ofThreads] = ["ledger", "queue", "thread"].map((kind) =>
      timeWithin(
        frame.lanes.filter((_, i) => kinds[i] === kind),
        from,
        to,
      ),
    );
    const wall = ledger ? phases.map((_, i) => ofLedger[i] ?? 0) : null;
    const busy = ledger ? null : phases.map((_, i) => ofQueues[i] ?? ofThreads[i] ?? null);
    return {
      total: to - from,
      wall,
      busy,
      estimated: (ledger ? [frame.lanes[0]] : frame.lanes).some(({ exact }) => !exact),
    };
  },

  /** @param {Prepared} prepared @param {{call: number, command: number}} question @param {TraceSummary} summary */
  detail({ commands, calls, frame }, { call, command }, summary) {
    if (command !== MISSING) {
      return commands[command] ?? { command: drawn(frame, summary, "command", command) };
    }
    return calls[call] ?? { call: drawn(frame, summary, "call", call) };
  },
};

/** For each phase that these lanes have, its time in a window. @param {Pieces[]} lanes @param {number} from @param {number} to */
function timeWithin(lanes, from, to) {
  /** @type {(number | undefined)[]} */
  const times = [];
  for (const { start, end, busy, phase } of lanes) {
    for (let i = 0; i < start.length; i++) {
      const inside = Math.max(Math.min(end[i], to) - Math.max(start[i], from), 0);
      const ns = inside && (busy[i] * inside) / (end[i] - start[i]);
      times[phase[i]] = (times[phase[i]] ?? 0) + ns;
    }
  }
  return times;
}

/** What the timeline knows of a span whose detail the file had no room for. @param {Frame} frame @param {TraceSummary} summary @param {"call" | "command"} id @param {number} row */
function drawn(frame, summary, id, row) {
  for (const [lane, pieces] of frame.lanes.entries()) {
    const own = summary.lanes[lane].kind === (id === "call" ? "thread" : "queue");
    const i = own ? Array.prototype.indexOf.call(pieces[id], row) : MISSING;
    if (i === MISSING) continue;
    const columns = /** @type {const} */ (["start", "end", "phase", "site", "bytes", "level"]);
    const values = Object.fromEntries(columns.map((name) => [name, pieces[name][i]]));
    const [name, sizes] = [pieces.names[pieces.name[i]], pieces.sizes[pieces.shape[i]]];
    return { ...values, row, lane, name, sizes, queued: MISSING };
  }
  return null;
}

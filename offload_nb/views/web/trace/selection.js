// What the user has singled out, as selection.py reads it. `pick` is one clicked span.

export const MISSING = -1;
export const IDS = /** @type {const} */ (["site", "kernel", "shape"]);
export const FILTERS = ["phase", "window", ...IDS];
export const NOTHING = Object.fromEntries([...FILTERS, "pick"].map((key) => [key, null]));

/** @param {State} state */
export function filtersOf(state) {
  return Object.fromEntries(FILTERS.map((key) => [key, state[key] ?? null]));
}

/** Narrow the selection, which lets go of the picked span. @param {Context} context @param {State} changes */
export function setSelection(context, changes) {
  context.set({ pick: null, ...changes });
}

/**
 * Pick a span, and open the source if nothing else is open.
 * @param {Trace} trace @param {number} call @param {number} command @param {number} [wait] an inferred one
 */
export function pick({ context, summary }, call, command, wait = MISSING) {
  const tab = context.state.tab ?? (summary.sites.length ? "source" : null);
  context.set({ pick: { call, command, wait }, tab });
}

/** @param {State} state @param {Facts} span */
export function isPicked({ pick }, span) {
  const id = pick && ["command", "call", "wait"].find((name) => pick[name] !== MISSING);
  return Boolean(id) && pick[id] === span[id];
}

/** The selected phase's position, or MISSING. @param {Context} context */
export function selectedPhase({ assets, state }) {
  return assets.phases.findIndex(({ name }) => name === state.phase);
}

/** Whether a row is selected. A fact that it lacks rules nothing out. @param {Facts} facts @param {State} state @param {number} phase */
export function matches(facts, state, phase) {
  const { window } = state;
  if (phase !== MISSING && "phases" in facts && !(facts.phases & (1 << phase))) return false;
  if (window && "start" in facts && (facts.end <= window[0] || facts.start >= window[1])) {
    return false;
  }
  return IDS.every((id) => state[id] == null || !(id in facts) || facts[id] === state[id]);
}

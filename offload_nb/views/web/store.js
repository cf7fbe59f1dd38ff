// What the user has selected, as JSON. The parts of a view never call each other: one sets a key
// here, and the others watch it.

export class Store {
  /** @type {Set<(changed: string[]) => void>} */
  #listeners = new Set();

  /** @param {State} state */
  constructor(state) {
    this.state = state;
  }

  /** @param {State} changes */
  set(changes) {
    const changed = Object.keys(changes).filter((key) => !same(changes[key], this.state[key]));
    if (!changed.length) return;
    this.state = { ...this.state, ...changes };
    for (const listener of [...this.#listeners]) {
      if (this.#listeners.has(listener)) listener(changed);
    }
  }

  /** @param {(changed: string[]) => void} listener @param {AbortSignal} signal */
  subscribe(listener, signal) {
    if (signal.aborted) return;
    this.#listeners.add(listener);
    signal.addEventListener("abort", () => this.#listeners.delete(listener));
  }

  /** A store of its own for a child page, kept under one key of this. @param {string} key @param {AbortSignal} signal */
  nested(key, signal) {
    const kept = this.state.child;
    const store = new Store(kept?.key === key ? kept.state : {});
    store.subscribe(() => this.set({ child: { key, state: store.state } }), signal);
    return store;
  }
}

/** @param {unknown} a @param {unknown} b */
export function same(a, b) {
  return JSON.stringify(a ?? null) === JSON.stringify(b ?? null);
}

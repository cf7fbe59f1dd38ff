// What a page is given: its store, a way to ask Python, the theme, and a signal for its end.

import { markStale } from "./dom.js";

export class Context {
  #shared;
  #path;

  /** @param {Shared} shared @param {string[]} path @param {Store} store @param {AbortSignal} signal */
  constructor(shared, path, store, signal) {
    this.#shared = shared;
    this.#path = path;
    this.store = store;
    this.signal = signal;
    this.assets = shared.assets;
    this.theme = shared.theme;
    /** False in an exported file. */
    this.live = shared.live;
    /** Shows an error in the view. */
    this.fail = shared.fail;
  }

  get state() {
    return this.store.state;
  }

  /** @param {State} changes */
  set(changes) {
    this.store.set(changes);
  }

  /** Call now, and whenever one of the keys changes. @param {string[]} keys @param {() => unknown} react */
  watch(keys, react) {
    this.store.subscribe((changed) => {
      if (changed.some((key) => keys.includes(key))) this.guard(react);
    }, this.signal);
    this.guard(react);
  }

  /** Run something whose failure should show in the view. @param {() => unknown} action */
  async guard(action) {
    try {
      await action();
    } catch (error) {
      if (!this.signal.aborted) this.fail(error);
    }
  }

  /** Call a method of the Python page. @param {string} question @param {object} [args] */
  ask(question, args = {}) {
    return this.#shared.ask(this.#path, question, args);
  }

  /**
   * For a question that changes faster than it is answered: one is in flight at a time, and only
   * the answer to the newest is used. Asking with null withdraws it.
   * @param {string} question @param {(answer: any) => void} use
   * @param {HTMLElement} [el] what shows the answer, and is stale until that comes
   * @returns {(args: object | null) => Promise<void>}
   */
  latest(question, use, el) {
    /** @type {object | null} */
    let newest = null;
    let busy = false;
    return async (args) => {
      newest = args;
      markStale(el, args !== null);
      if (busy) return;
      busy = true;
      await this.guard(async () => {
        while (newest) {
          const asked = newest;
          const answer = await this.ask(question, asked);
          if (asked !== newest) continue;
          newest = null;
          if (this.signal.aborted) return;
          markStale(el, false);
          use(answer);
        }
      });
      busy = false;
    };
  }

  /**
   * Something that is replaced over time. Each call of the result ends the context that the
   * previous call gave, and gives a new one: for this page, or for its child of that key.
   * @returns {(key?: string) => Context}
   */
  slot() {
    let life = new AbortController();
    this.signal.addEventListener("abort", () => life.abort());
    return (key) => {
      life.abort();
      life = new AbortController();
      if (this.signal.aborted) life.abort();
      const path = key === undefined ? this.#path : [...this.#path, key];
      return new Context(this.#shared, path, this.store, life.signal);
    };
  }

  /** This page's context, for something that ends sooner. @param {AbortSignal} signal */
  until(signal) {
    return new Context(this.#shared, this.#path, this.store, signal);
  }

  /** Draw a child page, with a store of its own, until this context ends. @param {string} key @param {HTMLElement} el */
  async open(key, el) {
    const store = this.store.nested(key, this.signal);
    const child = new Context(this.#shared, [...this.#path, key], store, this.signal);
    markStale(el, true);
    const opening = await child.ask("opening");
    markStale(el, false);
    await child.mount(el, opening);
  }

  /** @param {HTMLElement} el @param {Opening} opening */
  async mount(el, { module, summary }) {
    const page = await this.assets.load(module);
    if (this.signal.aborted) return;
    el.replaceChildren();
    await page.mount(el, summary, this);
  }
}

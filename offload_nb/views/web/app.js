// Starts a view in an element, wherever its answers come from.

import { Context } from "./context.js";
import { button, h } from "./dom.js";
import { Theme } from "./theme.js";

/**
 * @param {{el: HTMLElement, assets: Assets, ask: Ask, store: Store, signal: AbortSignal, live: boolean,
 *   fallback: HTMLElement | null, opening: Opening}} options
 */
export function start({ el, assets, ask, store, signal, live, fallback, opening }) {
  const body = h("div");
  const errors = h("div");
  const status = h("div.status", { role: "status" });
  const root = h("div.view", {}, errors, body, status);
  // A shadow root keeps the notebook's styles out, and ours in.
  const shadow = el.shadowRoot ?? el.attachShadow({ mode: "open" });
  shadow.replaceChildren(h("style", {}, assets.css), root);
  root.classList.toggle("unpainted", fallback !== null);

  /** @param {unknown} error */
  const fail = (error) => {
    const message = error instanceof Error ? error.message : String(error);
    const dismiss = button("✕", () => errors.replaceChildren(), { "aria-label": "Dismiss" });
    errors.replaceChildren(h("div.error", { role: "alert" }, h("span", {}, message), dismiss));
    root.classList.remove("unpainted");
  };
  const theme = new Theme(root, signal);
  const shared = { assets, live, theme, fail, ask: withPatience(ask, status) };
  const context = new Context(shared, [], store, signal);

  signal.addEventListener("abort", () => {
    shadow.replaceChildren();
    delete el.dataset.painted;
    if (fallback) fallback.hidden = false;
  });
  const painted = context.mount(body, opening).then(() => {
    if (signal.aborted) return;
    root.classList.remove("unpainted");
    if (fallback) fallback.hidden = true;
    el.dataset.painted = String(Date.now());
  }, fail);
  /** What was worked out stays, and what would need Python stays greyed. */
  const disconnect = () => {
    root.classList.add("disconnected");
    errors.replaceChildren(h("div.notice", { role: "status" }, DISCONNECTED));
  };
  return { context, painted, disconnect };
}

const DISCONNECTED =
  "The kernel that made this view has stopped, so nothing new can be worked out. " +
  "Run the cell again.";
const PATIENCE_MS = 1500;

/** Say so when an answer is late. @param {Ask} ask @param {HTMLElement} status @returns {Ask} */
function withPatience(ask, status) {
  let pending = 0;
  return async (path, question, args) => {
    pending++;
    const timer = setTimeout(() => (status.textContent = "Waiting for the kernel…"), PATIENCE_MS);
    try {
      return await ask(path, question, args);
    } finally {
      clearTimeout(timer);
      if (--pending === 0) status.textContent = "";
    }
  };
}

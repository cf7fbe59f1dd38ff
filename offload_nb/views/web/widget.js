// A view inside a notebook: its store is the widget's traits, and Python answers its questions.

import { start } from "./app.js";
import { Store } from "./store.js";
import { unpack } from "./wire.js";

const SAVE_DELAY_MS = 120;

/**
 * @param {{el: HTMLElement, assets: Assets, model: Model, send: (request: object) => Promise<Reply>,
 *   opening?: Reply, signal: AbortSignal}} widget
 */
export async function attach({ el, assets, model, send, opening, signal }) {
  const kernel = new AbortController();
  watchKernel(model, signal, () => kernel.abort());
  /** @type {Ask} */
  const ask = async (path, question, args) => {
    if (kernel.signal.aborted) return new Promise(() => {});
    return read(await send({ path, question, arguments: args }));
  };
  const first = opening ? read(opening) : await ask([], "opening", {});
  if (signal.aborted) return;

  // Keys pressed in the view are not the notebook's shortcuts.
  el.dataset.lmSuppressShortcuts = "true";
  const store = mirror(model, AbortSignal.any([signal, kernel.signal]));
  const fallback = findFallback(el);
  const view = start({ el, assets, ask, store, signal, live: true, fallback, opening: first });
  if (kernel.signal.aborted) view.disconnect();
  kernel.signal.addEventListener("abort", view.disconnect);
  listen(model, "msg:custom", signal, (message) => {
    if (message.id === "observer") view.context.fail(message.error);
  });
  await view.painted;
}

/** Call once the widget's Python side is gone. @param {Model} model @param {AbortSignal} signal @param {() => void} gone */
function watchKernel(model, signal, gone) {
  listen(model, "comm_live_update", signal, gone);
  // ipywidgets reports only a restart that the user asked for, and not a crash or a shutdown.
  const kernel = model.widget_manager?.kernel;
  const check = () => /restarting|terminating|dead/.test(kernel?.status ?? "") && gone();
  kernel?.statusChanged.connect(check);
  kernel?.disposed.connect(gone);
  signal.addEventListener("abort", () => {
    kernel?.statusChanged.disconnect(check);
    kernel?.disposed.disconnect(gone);
  });
}

/** @param {Reply} reply */
function read({ value, buffers, error }) {
  if (error) throw new Error(error);
  return unpack(value, buffers);
}

/** A store that follows the traits, and that they follow. @param {Model} model @param {AbortSignal} signal */
function mirror(model, signal) {
  /** @type {string[]} */
  const traits = model.get("_public");
  const store = new Store({
    ...model.get("_state"),
    ...Object.fromEntries(traits.map((name) => [name, model.get(name)])),
  });
  let timer = 0;
  let saving = false;
  const save = () => {
    const rest = { ...store.state };
    saving = true;
    for (const name of traits) {
      model.set(name, rest[name] ?? null);
      delete rest[name];
    }
    model.set("_state", rest);
    saving = false;
    model.save_changes();
  };
  // Zooming changes the store many times a second, and Python needs only the last.
  store.subscribe((changed) => {
    clearTimeout(timer);
    timer = setTimeout(save, changed.every((key) => key === "zoom") ? SAVE_DELAY_MS : 0);
  }, signal);
  signal.addEventListener("abort", () => clearTimeout(timer));

  for (const name of ["_state", ...traits]) {
    listen(model, `change:${name}`, signal, () => {
      if (!saving) store.set(name === "_state" ? model.get(name) : { [name]: model.get(name) });
    });
  }
  return store;
}

/** @param {Model} model @param {string} event @param {AbortSignal} signal @param {(message: any) => void} handler */
function listen(model, event, signal, handler) {
  model.on(event, handler);
  signal.addEventListener("abort", () => model.off(event, handler));
}

/** The static output just before this widget's, if it has one. @param {HTMLElement} el */
function findFallback(el) {
  /** @type {Element | null} */
  let node = el;
  while (node && !node.previousElementSibling?.querySelector(".onb-static[data-fallback]")) {
    // Past the widget's own output lie other cells, whose fallbacks are not ours.
    const outermost = node.matches(".jp-OutputArea-child, .output_area");
    node = outermost ? null : node.parentElement;
  }
  const before = node?.previousElementSibling;
  if (!before || before.querySelector(".onb-host")) return null;
  return /** @type {HTMLElement | null} */ (before.querySelector(".onb-static[data-fallback]"));
}

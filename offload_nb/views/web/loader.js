// The only module that is saved with each widget, so it stays small. It receives the others, with
// BokehJS, once for each browser page, and hands over to widget.js.

/** @type {any} */
const page = globalThis;
/** @type {Map<string, Assets>} */
const installed = (page[Symbol.for("offload_nb.assets")] ??= new Map());

const RELATIVE_IMPORT = /^(import\s[^;]*?from\s)"(\.[^"]+)";/gm;

/** @param {string} digest @param {Bundle} bundle */
export function install(digest, bundle) {
  if (!installed.has(digest)) installed.set(digest, createAssets(bundle));
  return installed.get(digest);
}

/** @param {Bundle} bundle @returns {Assets} */
function createAssets({ bokeh, modules, css, phases, families }) {
  // A private root leaves the user's own `window.Bokeh` alone. Bokeh's listener on
  // `visualViewport` would keep every plot alive, so it gets none.
  const root = { Bokeh: undefined };
  new Function("visualViewport", bokeh).call(root, null);

  /** @type {Map<string, string>} */
  const urls = new Map();
  /** A blob has no folder, so each import is rewritten. @param {string} name @returns {string} */
  const link = (name) => {
    if (!(name in modules)) throw new Error(`There is no module ${name}`);
    if (!urls.has(name)) {
      const source = modules[name].replace(RELATIVE_IMPORT, (_, head, path) => {
        return `${head}"${link(new URL(path, `file:///${name}`).pathname.slice(1))}";`;
      });
      const parts = [source, `\n//# sourceURL=offload_nb/${name}`];
      urls.set(name, URL.createObjectURL(new Blob(parts, { type: "text/javascript" })));
    }
    return String(urls.get(name));
  };
  return { Bokeh: root.Bokeh, css, phases, families, load: (name) => import(link(name)) };
}

/**
 * anywidget gives this module two seconds to load, and if a busy page takes longer, drops the
 * widget's messages for good. It has loaded by now, so they can go past that check.
 * @param {Model} model
 */
async function reopenComm(model) {
  const whole = await model.widget_manager?.get_model?.(model.get("_comm_id"));
  const plain = whole && Object.getPrototypeOf(Object.getPrototypeOf(whole))?._handle_comm_msg;
  if (plain) whole.comm?.on_msg(plain.bind(whole));
}

/** See open_widgets.py. @param {Model} model */
function reportRestored(model) {
  const manager = model.widget_manager;
  const report = () => {
    manager?.restored?.disconnect(report); // it fires again after a restart, when we cannot send
    model.send({ id: "restored" });
  };
  if (manager?.restoredStatus === false) manager.restored.connect(report);
  else report();
}

export default () => {
  /** @type {Map<string, (reply: Reply) => void>} */
  const waiting = new Map();
  /** @type {Reply | undefined} */
  let opening;

  /** @param {Model} model @param {object} request @returns {Promise<Reply>} */
  const send = (model, request) =>
    new Promise((resolve) => {
      const id = Math.random().toString(36).slice(2);
      waiting.set(id, resolve);
      model.send({ id, ...request });
    });

  /** @param {Model} model @param {HTMLElement} el @param {AbortSignal} signal */
  const start = async (model, el, signal) => {
    el.toggleAttribute("data-opened", Boolean(opening)); // or else the static output says why not
    if (!opening) await reopenComm(model).catch(() => {}); // other front ends have other models
    const digest = model.get("_digest");
    if (!installed.has(digest)) install(digest, (await send(model, { question: "bundle" })).value);
    const assets = /** @type {Assets} */ (installed.get(digest));
    const { attach } = await assets.load("widget.js");
    const ask = (/** @type {object} */ request) => send(model, request);
    if (!signal.aborted) await attach({ el, assets, model, send: ask, opening, signal });
  };

  return {
    /** @param {{model: Model}} widget */
    initialize({ model }) {
      model.on("msg:custom", (message, buffers) => {
        if (message.id === "bundle") install(model.get("_digest"), message.value);
        if (message.id === "opening") opening = { ...message, buffers };
        if (message.id === "restored") reportRestored(model);
        waiting.get(message.id)?.({ ...message, buffers });
        waiting.delete(message.id);
      });
    },
    /** @param {{model: Model, el: HTMLElement}} widget */
    render({ model, el }) {
      el.classList.add("onb-host");
      const life = new AbortController();
      // Bokeh cannot draw in an element that is detached, as it is during Run All.
      const observer = new ResizeObserver(() => {
        if (!el.clientWidth) return;
        observer.disconnect();
        start(model, el, life.signal).catch((error) => {
          (el.shadowRoot ?? el).append(`The interactive view could not start: ${error}`);
        });
      });
      observer.observe(el);
      return () => {
        observer.disconnect();
        life.abort();
      };
    },
  };
};

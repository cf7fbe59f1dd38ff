// A view in an exported file: each page answers its own questions from what Python prepared.

import { start } from "./app.js";
import { Store } from "./store.js";
import { unpack } from "./wire.js";

/** @param {HTMLElement} el @param {HTMLElement} fallback @param {Assets} assets @param {{tree: unknown, buffers: string[]}} payload */
export function open(el, fallback, assets, payload) {
  const tree = unpack(payload.tree, payload.buffers.map(decode));

  /** @type {Ask} */
  const ask = async (path, question, args) => {
    const node = path.reduce((parent, key) => parent?.children[key], tree);
    if (!node) throw new Error("This part was too large for the file. Open it in a notebook.");
    if (question === "opening") return node.opening;
    const { offline } = await assets.load(node.opening.module);
    return offline[question](node.prepared, args, node.opening.summary);
  };

  const { signal } = new AbortController();
  const store = new Store({});
  return start({ el, assets, ask, store, signal, live: false, fallback, opening: tree.opening });
}

/** @param {string} base64 */
function decode(base64) {
  const text = atob(base64);
  const bytes = new Uint8Array(text.length);
  for (let i = 0; i < text.length; i++) bytes[i] = text.charCodeAt(i);
  return bytes;
}

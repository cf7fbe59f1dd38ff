// The colours of the page around the view, for what is drawn on a canvas and so has no CSS.

export class Theme {
  /** @type {Set<() => void>} */
  #listeners = new Set();
  #root;
  dark = false;
  font = "sans-serif";

  /** @param {HTMLElement} root @param {AbortSignal} signal */
  constructor(root, signal) {
    this.#root = root;
    this.#read();
    const update = () => {
      if (root.isConnected && this.#read()) this.#listeners.forEach((listener) => listener());
    };
    matchMedia("(prefers-color-scheme: dark)").addEventListener("change", update, { signal });
    // Front ends name their theme on the body, and its style sheet may load after that.
    const renamed = new MutationObserver(update);
    renamed.observe(document.body, { attributes: true });
    document.addEventListener("load", update, { capture: true, signal });
    // A cell that is scrolled far away may be detached at the time.
    const returned = new IntersectionObserver(update);
    returned.observe(root);
    signal.addEventListener("abort", () => [renamed, returned].forEach((o) => o.disconnect()));
  }

  get text() {
    return this.dark ? "#e4e6e9" : "#1d2126";
  }

  get muted() {
    return this.dark ? "#a0a7b0" : "#626a73";
  }

  get grid() {
    return this.dark ? "#33373c" : "#e6e8eb";
  }

  /** Call now, and whenever the theme changes. @param {() => void} listener @param {AbortSignal} signal */
  watch(listener, signal) {
    this.#listeners.add(listener);
    signal.addEventListener("abort", () => this.#listeners.delete(listener));
    listener();
  }

  /** @returns {boolean} whether it changed */
  #read() {
    const style = getComputedStyle(this.#root);
    const [red, green, blue] = (style.color.match(/[\d.]+/g) ?? []).map(Number);
    const before = this.dark;
    this.dark = isLight(red, green, blue);
    this.font = style.fontFamily;
    this.#root.classList.toggle("dark", this.dark);
    return this.dark !== before;
  }
}

/** Black or white, whichever reads better on this colour. @param {string} hex like #1f7fc0 */
export function inkOn(hex) {
  const [red, green, blue] = [1, 3, 5].map((i) => parseInt(hex.slice(i, i + 2), 16));
  return isLight(red, green, blue) ? "#14171a" : "#ffffff";
}

/** @param {number} red @param {number} green @param {number} blue */
function isLight(red, green, blue) {
  return 0.299 * red + 0.587 * green + 0.114 * blue > 135;
}

// Many buttons as one stop of the Tab key, with the arrows moving among them.

import { onKeys } from "../input.js";

/**
 * @param {HTMLElement} el @param {(HTMLElement | null)[]} buttons line by line
 * @param {number} first the one that Tab reaches at first @param {number} [columns]
 */
export function rove(el, buttons, first, columns = buttons.length) {
  let current = first;
  buttons.forEach((one, i) => one && (one.tabIndex = i === first ? 0 : -1));
  el.addEventListener("focusin", (event) => {
    const i = buttons.indexOf(/** @type {HTMLElement} */ (event.target));
    if (i < 0) return;
    buttons[current]?.setAttribute("tabindex", "-1");
    buttons[(current = i)]?.setAttribute("tabindex", "0");
  });
  /** @param {number} step */
  const move = (step) => () => buttons[current + step]?.focus();
  onKeys(el, {
    ArrowLeft: move(-1),
    ArrowRight: move(1),
    ArrowUp: move(-columns),
    ArrowDown: move(columns),
  });
}

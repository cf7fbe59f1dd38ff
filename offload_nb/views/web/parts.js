// Small pieces that every page uses.

import { asPercent, button, fill, h, press } from "./dom.js";
import { duration } from "./formatting.js";

/** @param {string} verdict @param {string} detail @param {...Child} beside */
export function header(verdict, detail, ...beside) {
  return h("header", {}, h("div.verdict", {}, verdict), h("div.headline", {}, detail), beside);
}

/** @param {string} color */
export function swatch(color) {
  return h("span.swatch", { style: { background: color } });
}

/**
 * A bar of the time in each phase.
 * @param {Assets} assets @param {(number | null)[]} split ns, a value per phase
 * @param {number} full the time that fills the bar
 */
export function splitBar(assets, split, full) {
  // Slivers would stripe the bar with colours that take no time; the largest part always shows.
  const least = Math.min(full / 200, Math.max(...split.map(Number)));
  const parts = assets.phases.map(({ name, color }, i) => {
    const ns = split[i];
    if (!ns || ns < least) return null;
    const style = { width: asPercent(ns / full), background: color };
    return h("span", { style, title: `${name} ${duration(ns)}` });
  });
  const label = parts.flatMap((part) => part?.title ?? []).join(", ");
  return h("span.split", { role: "img", "aria-label": label }, parts);
}

/** @param {(number | null)[]} values */
export function sum(values) {
  return values.reduce((/** @type {number} */ total, value) => total + (value ?? 0), 0);
}

/**
 * Buttons of which one is pressed, kept under a key of the store; the first by default.
 * @param {Context} context @param {string} key @param {[value: string, title?: string][]} options
 */
export function toggle(context, key, options) {
  const buttons = options.map(([value, title]) =>
    button(value, () => context.set({ [key]: value }), { title }),
  );
  context.watch([key], () => {
    const selected = context.state[key] ?? options[0][0];
    buttons.forEach((el, i) => press(el, options[i][0] === selected));
  });
  return h("span.toggle", { role: "group", "aria-label": key }, buttons);
}

/**
 * Buttons for the previous and the next rows.
 * @param {number} first @param {number} size @param {number} total @param {(first: number) => void} turnTo
 */
export function pager(first, size, total, turnTo) {
  /** @param {string} sign @param {string} key @param {number} to */
  const turn = (sign, key, to) => {
    const possible = to >= 0 && to < total;
    const props = { "aria-label": key, "data-key": key, "aria-disabled": !possible };
    return button(sign, () => possible && turnTo(to), props);
  };
  const back = turn("‹", "Previous rows", first - size);
  return h("span.toggle", {}, back, turn("›", "Next rows", first + size));
}

/** A box that follows the pointer inside `parent`, which must be positioned. @param {HTMLElement} parent */
export function tooltip(parent) {
  const el = h("div.tooltip", { role: "tooltip", hidden: "" });
  parent.append(el);
  return {
    /** @param {MouseEvent} event @param {...Child} content */
    show(event, ...content) {
      fill(el, ...content).hidden = false;
      const box = parent.getBoundingClientRect();
      const [x, y] = [event.clientX - box.left, event.clientY - box.top];
      const left = x + 14 + el.offsetWidth < box.width ? x + 14 : x - 14 - el.offsetWidth;
      // Above the pointer, because a notebook clips what hangs below an output.
      Object.assign(el.style, {
        left: `${Math.max(left, 0)}px`,
        top: `${y - el.offsetHeight - 8}px`,
      });
    },
    hide() {
      el.hidden = true;
    },
  };
}

/**
 * Panels on demand: none is open at first. The open one's name is the store's `tab`.
 * @param {Context} context
 * @param {Record<string, (el: HTMLElement, context: Context) => unknown>} panels
 */
export function tabs(context, panels) {
  const body = h("div.panel");
  const buttons = Object.keys(panels).map((name) =>
    button(name, () => context.set({ tab: context.state.tab === name ? null : name })),
  );
  const next = context.slot();
  context.watch(["tab"], () => {
    const { tab } = context.state;
    buttons.forEach((el) => el.setAttribute("aria-expanded", String(el.textContent === tab)));
    const own = next();
    body.replaceChildren();
    body.hidden = !Object.hasOwn(panels, tab);
    return body.hidden ? null : panels[tab](body, own);
  });
  return { bar: h("nav.tabs", { "aria-label": "Details" }, buttons), body };
}

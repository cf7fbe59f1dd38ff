// Small pieces that every page uses.

import { asPercent, button, fill, h, press, prose } from "./dom.js";
import { duration } from "./formatting.js";
import { watchWidth } from "./plot.js";

const FIRST_SCREEN_PX = 590;

/**
 * Keep a first screen within its height, at any width.
 * @param {HTMLElement} el @param {AbortSignal} signal
 * @param {(spare: () => number) => void} fit is given the px that are left, or lacking
 */
export function fitScreen(el, signal, fit) {
  const now = () => signal.aborted || fit(() => FIRST_SCREEN_PX - el.offsetHeight);
  let first = true;
  // A change of size inside an observer of sizes is an error to the notebook's own observers.
  watchWidth(el, signal, () => (first ? now() : requestAnimationFrame(now)));
  first = false;
}

/** @param {string} verdict @param {string} detail @param {...Child} beside */
export function header(verdict, detail, ...beside) {
  const [lead, ...rest] = verdict.split(/(?<=\.)(?= [A-Z])/);
  return h(
    "header",
    {},
    h("div.verdict", {}, h("strong", {}, prose(lead)), prose(rest.join(""))),
    h("div.headline", {}, detail),
    beside,
  );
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

/**
 * What percentages are taken of: the time less the profiler's own, as in the verdict.
 * @param {Assets} assets @param {number} total @param {(number | null)[]} split
 */
export function withoutProfiler({ phases }, total, split) {
  return total - (split[phases.findIndex(({ name }) => name === "profiler")] ?? 0);
}

/**
 * Dots that would cover each other move up or down. Call the result with each one's place.
 * @param {number} size of a dot, in the unit of the places @param {number} px how far they move
 */
export function spreader(size, px) {
  /** @type {Map<number, number>} */
  const crowd = new Map();
  return (/** @type {number} */ at) => {
    const spot = Math.round(at / size);
    const before = crowd.get(spot) ?? 0;
    crowd.set(spot, before + 1);
    return { left: asPercent(at), marginTop: `${px * [0, -1, 1][before % 3]}px` };
  };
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
    button(value, () => context.set({ [key]: value }), { title, "data-key": value }),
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
 * Panels on demand, in groups: none is open at first. The open one's name is the store's `tab`.
 * @param {Context} context @param {TabGroup[]} groups
 */
export function tabs(context, groups) {
  const body = h("div.panel");
  const offered = groups.filter(({ panels }) => Object.keys(panels).length);
  const open = () => offered.find(({ panels }) => Object.hasOwn(panels, context.state.tab));
  const buttons = offered.map((group) => {
    const names = Object.keys(group.panels);
    const label = [group.label, group.answer && h("span.answer", {}, group.answer)];
    const flip = () => context.set({ tab: open() === group ? null : names[0] });
    return button(label, flip, { title: names.join(", ") });
  });
  const next = context.slot();
  context.watch(["tab"], () => {
    const [group, own, el] = [open(), next(), h("div")];
    buttons.forEach((one, i) => (one.ariaExpanded = String(offered[i] === group)));
    const names = Object.keys(group?.panels ?? {});
    const options = names.map((name) => /** @type {[string]} */ ([name]));
    const focused = body.matches(":focus-within");
    fill(body, names.length > 1 && toggle(own, "tab", options), el).hidden = !group;
    // The keys would otherwise be lost with the panel that had them.
    const pressed = focused && body.querySelector("[aria-pressed=true]");
    if (pressed instanceof HTMLElement) pressed.focus({ preventScroll: true });
    return group?.panels[context.state.tab](el, own);
  });
  const bar = h("nav.tabs", { "aria-label": "Details" }, buttons);
  bar.hidden = !buttons.length;
  return { bar, body };
}

const KEY_LENGTH = 7;

/**
 * For names that may not fit: each is cut at its start and in the end that all share, so that
 * `gpu-node-017.example.org` and `gpu-node-018.example.org` still differ.
 * @param {string[]} names @returns {(name: string) => HTMLElement}
 */
export function cutNames(names) {
  const [first = "", ...others] = new Set(names);
  let shared = 0;
  const agrees = (/** @type {string} */ name) => name.at(-1 - shared) === first.at(-1 - shared);
  while (others.length && others.every(agrees)) shared++;
  return (name) => {
    const letters = [...name.slice(0, name.length - shared)];
    const [head, key] = [letters.slice(0, -KEY_LENGTH), letters.slice(-KEY_LENGTH)];
    const tail = h("span.tail", {}, name.slice(name.length - shared));
    return h("span.cut", {}, h("span", {}, head.join("")), h("span.key", {}, key.join("")), tail);
  };
}

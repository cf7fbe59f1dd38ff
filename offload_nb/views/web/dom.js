// Elements are only ever made here, from text nodes: users' text cannot become markup.

/**
 * @param {string} spec a tag and its classes, like "div.row.wide"
 * @param {Record<string, any>} [props] attributes; `style` is an object, and `onclick` a listener
 * @param {...Child} children
 * @returns {HTMLElement}
 */
export function h(spec, props = {}, ...children) {
  const [tag, ...classes] = spec.split(".");
  const el = document.createElement(tag);
  el.classList.add(...classes);
  for (const [name, value] of Object.entries(props)) {
    if (name === "style") Object.assign(el.style, value);
    else if (name.startsWith("on")) el.addEventListener(name.slice(2), value);
    else if (value != null) el.setAttribute(name, String(value));
  }
  return fill(el, ...children);
}

/** Replace the content of an element. @param {HTMLElement} el @param {...Child} children */
export function fill(el, ...children) {
  /** @param {Child} child @returns {(Node | string)[]} */
  const flatten = (child) => (Array.isArray(child) ? child.flatMap(flatten) : child ? [child] : []);
  el.replaceChildren(...flatten(children));
  return el;
}

/** @param {Child} label @param {() => void} onclick @param {Record<string, any>} [props] */
export function button(label, onclick, props = {}) {
  return h("button", { type: "button", onclick, ...props }, label);
}

/** @param {Element} el @param {boolean} pressed */
export function press(el, pressed) {
  el.setAttribute("aria-pressed", String(pressed));
}

/** Grey out figures that belong to an earlier selection, and say why. @param {Element | undefined} el @param {boolean} stale */
export function markStale(el, stale) {
  el?.toggleAttribute("data-stale", stale);
}

/** A sentence, in which text between backticks is code. @param {string} text @returns {Child} */
export function prose(text) {
  return text.split(/`([^`]+)`/).map((part, i) => (i % 2 ? h("code", {}, part) : part));
}

/** Make something that cannot be a button work like one. @param {HTMLElement} el @param {() => void} action */
export function actionable(el, action) {
  el.tabIndex = 0;
  el.addEventListener("click", action);
  el.addEventListener("keydown", (event) => {
    if (event.key !== "Enter" && event.key !== " ") return;
    event.preventDefault();
    action();
  });
  return el;
}

/** Replace the content, and keep the focus on the control of the same `data-key`. @param {HTMLElement} el @param {...Child} children */
export function refill(el, ...children) {
  const key = el.querySelector(":focus")?.getAttribute("data-key");
  fill(el, ...children);
  const again = key && el.querySelector(`[data-key="${CSS.escape(key)}"]`);
  if (again instanceof HTMLElement) again.focus({ preventScroll: true });
  return el;
}

/** @param {number} fraction */
export function asPercent(fraction) {
  return `${(100 * fraction).toFixed(3)}%`;
}

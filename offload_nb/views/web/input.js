// The pointer and the keyboard, as every view reads them.

const DRAG_PX = 4;

/** @param {number} value @param {number} low @param {number} high */
export function clamp(value, low, high) {
  return Math.max(low, Math.min(value, high));
}

/** How far along the element the pointer is. @param {HTMLElement} el @param {MouseEvent} event */
export function fractionAt(el, event) {
  const { left, width } = el.getBoundingClientRect();
  return clamp((event.clientX - left) / width, 0, 1);
}

/** @param {HTMLElement} el @param {Record<string, () => unknown>} actions by key; one that returns false passes its key on */
export function onKeys(el, actions) {
  el.addEventListener("keydown", (event) => {
    if (event.ctrlKey || event.metaKey || event.altKey || !(event.key in actions)) return;
    if (actions[event.key]() === false) return;
    event.preventDefault();
    event.stopPropagation();
  });
}

/**
 * Tell clicks from drags. `drag` is called as one begins, with the event that pressed, and
 * returns what to do at each move.
 * @param {HTMLElement} el
 * @param {{click: (event: PointerEvent) => void,
 *   drag: (down: PointerEvent) => (event: PointerEvent) => void}} handlers
 */
export function onPointer(el, { click, drag }) {
  // The notebook would take the focus, or extend its selection of cells on Shift.
  el.addEventListener("mousedown", (event) => event.preventDefault());
  el.addEventListener("pointerdown", (down) => {
    if (down.button > 1) return;
    const pressed = new AbortController();
    const options = { signal: pressed.signal };
    /** @type {((event: PointerEvent) => void) | undefined} */
    let move;
    /** @param {PointerEvent} event */
    const follow = (event) => {
      if (Math.abs(event.clientX - down.clientX) >= DRAG_PX) move ??= drag(down);
      move?.(event);
    };
    el.setPointerCapture(down.pointerId);
    el.focus({ preventScroll: true });
    el.addEventListener("pointermove", follow, options);
    el.addEventListener("pointerup", (event) => move || click(event), options);
    el.addEventListener("lostpointercapture", () => pressed.abort(), options);
  });
}

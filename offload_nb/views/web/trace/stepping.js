// Stepping through the commands by key, in order of their start.

import { h } from "../dom.js";
import { MISSING, pick } from "./selection.js";

/** @typedef {{call: number, command: number}} Step */

/** @param {Trace} trace @param {HTMLElement} within @returns {(direction: 1 | -1) => void} */
export function stepper(trace, within) {
  const { context, summary, zoom } = trace;
  const said = h("div.said", { role: "status" });
  within.append(said);
  context.watch(["pick", "zoom"], () => said.replaceChildren());
  const queues = trace.frame.lanes.filter((_, lane) => summary.lanes[lane].kind === "queue");
  const exact = queues.every((pieces) => pieces.exact);

  /** @param {1 | -1} direction */
  const step = async (direction) => {
    if (!exact && !context.live) {
      return said.replaceChildren("This file holds too many commands to step through them.");
    }
    const command = context.state.pick?.command ?? MISSING;
    const from = { command, instant: zoom.range[direction > 0 ? 0 : 1], direction };
    /** @type {Step | null} */
    const next = exact ? neighbor(queues, from) : await context.ask("neighbor", from);
    if (next) pick(trace, next.call, next.command);
    else said.replaceChildren(`There is no ${direction > 0 ? "later" : "earlier"} command.`);
  };
  // Each step starts from the one before, however fast the key repeats.
  let last = Promise.resolve();
  return (direction) => (last = last.then(() => context.guard(() => step(direction))));
}

/**
 * As `Timeline.neighbor`, for a frame that has every command.
 * @param {Pieces[]} queues @param {{command: number, instant: number, direction: number}} from
 * @returns {Step | undefined}
 */
function neighbor(queues, { command, instant, direction }) {
  const spans = queues
    .flatMap((own) =>
      Array.from(own.start, (ns, i) => ({ ns, call: own.call[i], command: own.command[i] })),
    )
    .sort((a, b) => direction * (a.ns - b.ns || a.command - b.command));
  const current = spans.findIndex((span) => span.command === command);
  return current < 0 ? spans.find(({ ns }) => direction * (ns - instant) >= 0) : spans[current + 1];
}

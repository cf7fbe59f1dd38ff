// The phases as bars, largest first, for the whole run or the brushed window.

import { asPercent, button, h, refill } from "../dom.js";
import { sum, swatch, toggle, withoutProfiler } from "../parts.js";
import { counted, duration, percent, roughly, size } from "../formatting.js";
import { setSelection } from "./selection.js";

const MAX_BARS = 5;
const MIN_BAR_SHARE = 0.01;
const MIN_STATE_SHARE = 0.05;
const MAX_STATES_LENGTH = 28;

/** @type {Record<string, string>} */
const MEANINGS = {
  init: "Creating contexts and queues",
  compile: "Building programs and creating kernels",
  allocate: "Creating buffers",
  release: "Freeing buffers",
  upload: "Moving data from the host to the device",
  download: "Moving data from the device to the host",
  copy: "Copying, filling and mapping on the device",
  arguments: "Setting kernel arguments",
  launch: "The calls that enqueue kernels",
  latency: "Waiting for work that has yet to start",
  sync: "Waiting after the work has ended",
  kernel: "Kernels running on the device",
  host: "Everything outside the runtime's calls",
  other: "Waiting for earlier or untimed work, and what fits no other phase",
  profiler: "The profiler's own work, which the percentages leave out",
};

/** What a family's count counts. @type {Record<string, [string, string]>} */
const UNITS = {
  kernel: ["launch", "launches"],
  transfer: ["transfer", "transfers"],
  other: ["call", "calls"],
};

/** The tables that list a phase's spans, best first. @type {Record<string, string[]>} */
const TABLES = {
  kernel: ["commands", "kernels"],
  upload: ["transfers"],
  download: ["transfers"],
  copy: ["transfers"],
  latency: ["waits"],
  sync: ["waits", "calls"],
  other: ["waits", "calls"],
  host: ["lines"],
};

/** @param {Trace} trace */
export function breakdown(trace) {
  const { context, summary } = trace;
  const whole = summary.breakdown;
  const title = h("h3");
  const scope = h("span.muted");
  const list = h("div.phases");
  const metrics = toggle(context, "metric", [
    ["wall", "Each instant counts once, so the phases add up to the wall time"],
    ["busy", "Plain sums of durations, which may overlap"],
  ]);
  metrics.hidden = !whole.wall || !whole.busy?.some((ns) => ns !== null) || summary.hostOnly;
  const metric = () => (whole.wall && context.state.metric !== "busy" ? "wall" : "busy");

  let shown = whole;
  const draw = () => {
    const own = shown[metric()] ? metric() : shown.wall ? "wall" : "busy";
    title.textContent = own === "wall" ? "Where the wall time went" : "Busy time";
    const part = `in the selected ${duration(shown.total)}${shown.estimated ? ", estimated" : ""}`;
    scope.textContent = shown !== whole ? part : own === "busy" ? "phases may overlap" : "";
    refill(list, rows(trace, shown, own));
  };
  /** @param {Breakdown} answer */
  const use = (answer) => {
    shown = answer;
    draw();
  };
  const ask = context.latest("breakdown", use, list);
  context.watch(["window", "metric"], () => {
    const window = summary.lanes.length ? context.state.window : null;
    if (!window) use(whole);
    return ask(window ? { window, metric: metric() } : null);
  });
  context.watch(["phase"], draw);
  const bar = h("div.bar", {}, title, scope, h("span.spacer"), metrics);
  return h("section.breakdown", {}, bar, list);
}

/**
 * A bar for each large phase, and a line for the rest. Their number is that of the whole run,
 * so that the timeline does not move under the brush.
 * @param {Trace} trace @param {Breakdown} shown @param {"wall" | "busy"} metric
 */
function rows(trace, shown, metric) {
  const { context, summary } = trace;
  const whole = summary.breakdown;
  const overall = whole[metric] ?? [];
  /** @param {number} i */
  const isStated = (i) => whole.count?.[i] || whole.bytes?.[i];
  const phases = context.assets.phases
    .map((phase, i) => ({ ...phase, i, ns: shown[metric]?.[i] ?? null }))
    .filter(({ name, i, ns }) => ns || overall[i] || (isStated(i) && !isOurs({ name })))
    .sort((a, b) => +isOurs(a) - +isOurs(b) || (b.ns ?? -1) - (a.ns ?? -1));
  if (!phases.length) return h("div.muted", {}, "No time is stated for any phase.");
  const users = overall.filter((_, i) => !isOurs(context.assets.phases[i]));
  const floor = MIN_BAR_SHARE * sum(users);
  const bars = Math.min(users.filter((ns) => ns && ns >= floor).length, MAX_BARS);
  const base =
    metric === "wall" && withoutProfiler(context.assets, shown.total ?? 0, shown.wall ?? []);

  /** @param {typeof phases[0]} phase @param {...Child} content */
  const control = ({ name }, ...content) =>
    button(content, () => select(trace, name), {
      title: MEANINGS[name],
      "data-key": name,
      "aria-pressed": context.state.phase === name,
    });

  /** @param {typeof phases[0]} phase */
  const bar = (phase) => {
    const { name, color, i, ns } = phase;
    const style = { width: asPercent((ns ?? 0) / (phases[0].ns || 1)), background: color };
    const share = base && ns !== null ? percent(ns / base) : "";
    const [count, bytes] = [shown.count?.[i], shown.bytes?.[i]];
    const amounts = [
      count && counted(count, ...(UNITS[phase.family] ?? UNITS.other)),
      bytes && size(bytes),
      name === "host" && hostStates(shown.host),
    ].filter(Boolean);
    return control(
      phase,
      h("span.name", {}, name),
      h("span.track", {}, ns ? h("span.fill", { style }) : null),
      h("span.time", {}, duration(ns)),
      h("span.share", {}, share),
      h("span.amounts", {}, amounts.join(" · ")),
    );
  };
  /** A log may state a transfer's size and not its time. @param {typeof phases[0]} phase */
  const amount = ({ i, ns }) => {
    const [bytes, busy] = [shown.bytes?.[i], shown.busy?.[i]];
    if (ns === 0 && busy) return `${duration(busy)}, hidden`; // nobody had to wait for it
    return ns === null && bytes ? size(bytes) : duration(ns);
  };
  /** @param {typeof phases[0]} phase */
  const chip = (phase) =>
    control(
      phase,
      swatch(phase.color),
      `${phase.name} `,
      h("span.time", {}, amount(phase), isOurs(phase) && base !== false && ", not counted"),
    );

  return [
    h("div.large", {}, phases.slice(0, bars).map(bar)),
    bars < phases.length && h("div.small", {}, phases.slice(bars).map(chip)),
  ];
}

/** @param {{name: string}} phase */
function isOurs({ name }) {
  return name === "profiler";
}

/** What the thread did in its host time: the largest parts that fit. @param {Breakdown["host"]} states */
function hostStates(states) {
  const said = Object.entries(states ?? {})
    .filter(([, share]) => share >= MIN_STATE_SHARE)
    .sort(([, a], [, b]) => b - a)
    .map(([state, share], i) => `${(i ? percent : roughly)(share)} ${state}`);
  const all = said.join(" · ");
  return all.length > MAX_STATES_LENGTH ? said[0] : all;
}

/** Select a phase, and open a table that lists it. @param {Trace} trace @param {string} phase */
function select({ context, summary }, phase) {
  if (context.state.phase === phase) return setSelection(context, { phase: null });
  const { tab, tabOfPhase } = context.state;
  const fitting = (TABLES[phase] ?? ["calls"]).find((name) => summary.tables.includes(name));
  // A panel that the user opened stays; one that the last phase opened follows this one.
  if (!fitting || (tab && tab !== tabOfPhase)) return setSelection(context, { phase });
  setSelection(context, { phase, tab: fitting, tabOfPhase: fitting });
}

// The work-groups of one launch: lanes, a histogram and a map, which share one selection.

import { button, h, refill } from "../dom.js";
import { onKeys } from "../input.js";
import { swatch, tooltip } from "../parts.js";
import { counted, duration, fixed } from "../formatting.js";
import { Zoom } from "../zoom.js";
import { cssColor } from "./colors.js";
import { flight } from "./flight.js";
import { Groups } from "./groups.js";
import { describeBand, histogram } from "./histogram.js";
import { lanes } from "./lanes.js";
import { map } from "./map.js";

const NOTHING_SELECTED = { band: null, area: null, pick: null };
const HINT = "Drag on the lanes to zoom, and on the histogram or the map to choose groups";

export const offline = {
  /** @param {{groups: GroupColumns | null}} prepared */
  groups: (prepared) => prepared.groups,
};

/** @param {HTMLElement} el @param {GroupsSummary} summary @param {Context} context */
export async function mount(el, summary, context) {
  const selected = h("span.chips");
  const clock = summary.resolution ? ` The clock ticks every ${duration(summary.resolution)}.` : "";
  const root = h(
    "section.workgroups",
    {},
    h("div.bar", {}, h("h3", {}, "Work-groups"), selected),
    h("div.sentence", {}, summary.sentence, h("span.muted", {}, clock)),
  );
  el.append(root);
  const columns = await context.ask("groups");
  if (context.signal.aborted) return;
  if (!columns) {
    const why = "They are too many to draw in this file. Open the saved trace in a notebook.";
    return root.append(h("div.muted", {}, why));
  }

  const groups = new Groups(columns);
  const tip = tooltip(root);
  /** @type {Launch} */
  const launch = {
    context,
    summary,
    groups,
    tip,
    hover: (event, row) => (row < 0 ? tip.hide() : tip.show(event, describe(groups, row))),
  };
  const zoom = new Zoom(context, [0, groups.span]);
  // First, since the panels' watchers read the selection.
  context.watch(["band", "area"], () => groups.select(context.state.band, context.state.area));
  context.watch(["band", "area", "pick", "zoom", "units"], () => refill(selected, chips(launch)));
  onKeys(root, { Escape: () => context.set(NOTHING_SELECTED) });

  const inTime = [flight(launch, zoom), lanes(launch, zoom)];
  const aside = [histogram(launch), map(launch)];
  const [left, right] = [inTime, aside].map((panels) => panels.map((panel) => panel.el));
  root.append(h("div.plots", {}, h("div.in-time", {}, left), h("div.aside", {}, right)));
  await Promise.all([...inTime, ...aside].map((panel) => panel.show()));
  root.classList.add("drawn");
}

/** What is selected and zoomed, each as a button that undoes it. @param {Launch} launch @returns {Child} */
function chips({ context, groups }) {
  const { band, area, pick, zoom, units } = context.state;
  /** @param {Child} label @param {State} undo */
  const chip = (label, undo) =>
    button([label, " ×"], () => context.set(undo), { "data-key": Object.keys(undo)[0] });
  const shown = [
    (zoom || units) && chip("zoomed", { zoom: null, units: null }),
    band && chip(describeBand(groups, band), { band: null }),
    area && chip("part of the map", { area: null }),
    (band || area) &&
      h("span.count", {}, `${fixed(groups.selectedCount, 0)} of ${counted(groups.count, "group")}`),
    pick != null && chip(describe(groups, pick), { pick: null }),
  ];
  return shown.some(Boolean) ? shown : h("span.muted", {}, HINT);
}

/** @param {Groups} groups @param {number} row @returns {Child} */
function describe(groups, row) {
  const place = groups.placeOf(row);
  const name = `group ${groups.idOf(row)}${place.length > 1 ? ` (${place.join(", ")})` : ""}`;
  const where = `on unit ${groups.unit[row]}, from ${duration(groups.start[row])}`;
  return [
    swatch(cssColor(groups.shade[row])),
    `${name}: ${duration(groups.duration[row])} ${where}`,
  ];
}

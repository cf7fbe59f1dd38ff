// What views/workgroups.py sends, and what the parts of the page share.

type Groups = import("./groups.js").Groups;
type Numbers = Uint8Array | Uint16Array | Uint32Array | Float64Array;

interface GroupsSummary {
  sentence: string;
  resolution: number | null;
  /** The range's width over its height, in work-items. */
  aspect: number | null;
  units: number;
  /** These three are null for a launch that the cap cut short. */
  busy: number[] | null;
  tail: number | null;
  balanced: number | null;
}

interface GroupColumns {
  start: Numbers;
  duration: Numbers;
  unit: Numbers;
  level: Numbers;
  /** Null where the ids are 0, 1, 2... */
  id: Numbers | null;
  shape: [x: number, y: number, z: number];
}

/** The first and last column, and the first and last row, of a part of the map. */
type Area = [left: number, right: number, top: number, bottom: number];

interface Launch {
  context: Context;
  summary: GroupsSummary;
  groups: Groups;
  /** Describe a group beside the pointer; -1 hides the description. */
  hover(event: MouseEvent, row: number): void;
  tip: ReturnType<typeof import("../parts.js").tooltip>;
}

interface Panel {
  el: HTMLElement;
  show(): Promise<unknown> | void;
}

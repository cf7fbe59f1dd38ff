// The answers of views/trace/page.py. Times are ns; an id or an instant of -1 is missing.

interface TraceSummary {
  label: string | null;
  headline: string;
  verdict: string;
  notes: string[];
  remarks: { topic: string; text: string }[];
  findings: Finding[];
  runs: { wall: number | null; warmup: boolean; error: string | null }[];
  median: number;
  /** Without findings, remarks and the costliest line, which are still being worked out. */
  draft: boolean;
  breakdown: Breakdown;
  end: number;
  lanes: Lane[];
  frame: Frame;
  sites: string[];
  tables: string[];
  costliest: {
    line: { site: number; share: number; sampled: boolean } | null;
    kernel: { name: string; ns: number; hidden: boolean } | null;
  };
  roofline: Roofline | null;
  hostOnly: boolean;
  predicts: boolean;
  /** The launches whose work-groups were recorded. */
  traced: { count: number; longest: number | null };
}

interface Lane {
  kind: string;
  label: string;
  about: string;
  depth: number;
  thread: number;
  /** Bytes, in the lane of device memory. */
  peak: number | null;
}

interface Finding {
  rule: string;
  evidence: string;
  fix: string;
  ns: number;
  warning: boolean;
  site: number;
  call: number;
  command: number;
}

/** Each list has an entry per phase. */
interface Breakdown {
  total: number | null;
  wall: (number | null)[] | null;
  busy: (number | null)[] | null;
  count?: (number | null)[];
  bytes?: (number | null)[];
  /** The shares of the host time in which the thread ran, was blocked or waited for a core. */
  host?: Record<string, number> | null;
  estimated?: boolean;
}

interface Prediction {
  ns: number | null;
  speedup: number | null;
}

interface Frame {
  window: Interval;
  columns: number;
  lanes: Pieces[];
}

type PieceColumn =
  "start" | "end" | "busy" | "count" | "level" | "phase" | "bytes" | "name" | "thread" | "library";
type PieceId = "site" | "kernel" | "shape" | "call" | "command" | "wait";

interface Pieces extends Record<PieceColumn | PieceId, ArrayLike<number>> {
  exact: boolean;
  names: string[];
  sizes: Record<string, string>;
}

/** Where a lane is drawn, in px from the top of the lanes. */
interface Band {
  top: number;
  height: number;
  levelHeight: number;
}

interface Hit {
  lane: number;
  pieces: Pieces;
  i: number;
}

interface Placed {
  row: number;
  /** Its row among the waits, if it is an inferred one. */
  inferred?: number;
  name: string;
  phase: number;
  start: number;
  end: number;
  site: number;
  bytes: number;
  status: string | null;
  lane: number | null;
  level: number;
}

interface Detail {
  call: Placed | null;
  wait: Placed | null;
  /** Of a wait, what most of it is charged to. A call has no row, and host code no call. */
  awaited?: (Placed & { call: number; charged: number })[];
  /** Of a call that made several commands. */
  enqueued?: { count: number; longest: (Placed & { call: number })[] } | null;
  command:
    | (Placed & {
        fullName: string | null;
        queued: number;
        submit: number;
        /** The waiting that is charged to it: in `wait`, and in all others. */
        charged: number;
        elsewhere: number;
        sizes: string | null;
        traced: boolean;
      })
    | null;
}

type Facts = Record<string, number>;

interface TablePage {
  columns: TableColumn[];
  rows: { cells: any[]; facts: Facts }[];
  first: number;
  total: number;
  length: number;
  longest: string | null;
  selects: string[];
  sums: boolean;
  note: string | null;
  partial?: boolean;
}

interface Listing {
  files: { name: string; lines: SourceLine[] }[];
  elsewhere: { text: string; split: number[] }[];
  sampled: boolean;
}

interface SourceLine {
  number: number;
  text: string;
  site: number | null;
  split: number[] | null;
  inclusive: number | null;
}

/** What the parts of one run's view have in common. */
interface Trace {
  context: Context;
  summary: TraceSummary;
  zoom: Zoom;
  /** The finest frame of the whole run. */
  frame: Frame;
  source(): Promise<Listing>;
  /** Call whenever the picked span's detail changes. */
  onDetail(listener: (detail: Detail | null) => unknown): void;
}

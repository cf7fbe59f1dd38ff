// The answers of views/comparison/page.py. Times are ns.

interface ComparedRow extends GroupRow {
  /** The median of the metric. */
  ns: number | null;
  speedup: number | null;
  significant: boolean | null;
  rates: (number | null)[];
  /** `opens` marks the run that the trace shows at first. */
  runs: { ns: number | null; warmup: boolean; opens: boolean }[];
}

interface ComparisonSummary extends GroupSummary {
  rows: ComparedRow[];
  metric: string;
  /** The position among `rates` of the one that ranks the rows, if no time does. */
  rankedRate: number | null;
  baseline: number;
  best: number | null;
  bestTag: string;
  rates: string[];
  /** Those that vary; `places` has the position among `labels` of each row's value. */
  parameters: { name: string; labels: string[]; places: number[] }[];
  curves: Curves | null;
  heatMap: SweepMap | null;
  roofline: Roofline | null;
  changes: Changes | null;
}

type Tick = [at: number, label: string];

/** Positions run from 0 to 1. */
interface Curves {
  x: number[];
  y: (number | null)[];
  samples: (number | null)[][];
  curves: {
    name: string;
    rows: number[];
    y: (number | null)[];
    color: string | null;
    dash: number;
  }[];
  bands: { name: string; color: string; left: number; right: number }[];
  along: string;
  log: boolean;
  xTicks: Tick[];
  yTicks: Tick[];
}

interface SweepMap {
  across: { name: string; labels: string[] };
  down: { name: string; labels: string[] };
  cells: (number | null)[][];
  heat: (number | null)[];
  ends: [string, string];
}

interface Change {
  name: string;
  before: number | null;
  after: number | null;
  change: number | null;
}

interface Changes {
  row: number;
  phases: Change[];
  kernels: Change[];
  moreKernels: number;
}

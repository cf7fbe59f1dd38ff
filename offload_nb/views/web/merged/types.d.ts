// The answers of views/merged/page.py. Times are ns.

interface ProcessRow extends GroupRow {
  ns: number | null;
  start: number | null;
}

interface MergedSummary extends GroupSummary {
  rows: ProcessRow[];
  many: boolean;
  /** `ns` is what its phase takes beyond the median of the others. */
  straggler: { row: number; phase: string; ns: number } | null;
  /** The median of each phase. */
  usual: (number | null)[];
  clock: string;
  end: number;
  lanes: { row: number; role: string }[];
  /** Its pieces have times, phases and levels, but no names or ids. */
  frame: Frame;
}

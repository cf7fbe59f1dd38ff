// The answers of views/group/page.py. Times are ns.

interface GroupRow {
  label: string;
  error: string | null;
  traceback: string | null;
  /** An entry per phase. */
  split: (number | null)[];
}

interface GroupSummary {
  verdict: string;
  headline: string;
  notes: string[];
  /** Whether the phases are busy times. */
  busy: boolean;
  rows: GroupRow[];
  /** The rows that an exported file can open. */
  exported: number[];
}

interface RowsColumn {
  name: string;
  title: string;
  /** To the left of the bars, and aligned as text. */
  leads?: boolean;
  /** What its marks mean. */
  legend?: string | false;
  cell(row: number): Child;
  /** What the column sorts by. */
  key?(row: number): number | null;
}

interface HeatCell {
  /** The row that a click opens. */
  row: number;
  /** From 0 to 1. */
  heat: number | null;
  text: string;
  /** For screen readers. */
  label: string;
  marked?: boolean;
}

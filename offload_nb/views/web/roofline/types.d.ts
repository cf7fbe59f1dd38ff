// The chart of views/roofline.py. Positions run from 0 to 1.

interface Roofline {
  xTicks: Tick[];
  yTicks: Tick[];
  /** Each rises from `start` at the left edge to its `ridge`; `flat` and `slope` are its labels. */
  roofs: { start: number; ridge: [number, number]; double: boolean; flat: string; slope: string }[];
  points: { row: number; x: number; y: number; text: string }[];
}

interface RooflineRows {
  context: Context;
  best: number | null;
  label(row: number): string;
  open(row: number): void;
}

// The types that the modules share, for `tsc`. The browser never sees this file.

type Context = import("./context.js").Context;
type Store = import("./store.js").Store;
type Zoom = import("./zoom.js").Zoom;

type State = Record<string, any>;
type Interval = [start: number, end: number];
type Sort = [column: string, descending: boolean];
type Child = Node | string | null | undefined | false | Child[];
type Ask = (path: string[], question: string, args: object) => Promise<any>;

interface Look {
  css: string;
  /** In the order of `Phase`. */
  phases: { name: string; family: string; color: string }[];
  families: Record<string, string>;
}

interface Bundle extends Look {
  bokeh: string;
  modules: Record<string, string>;
}

interface Assets extends Look {
  Bokeh: any;
  load(module: string): Promise<any>;
}

interface Shared {
  assets: Assets;
  live: boolean;
  theme: import("./theme.js").Theme;
  ask: Ask;
  fail(error: unknown): void;
}

interface Opening {
  module: string;
  summary: any;
}

interface Reply {
  value?: any;
  error?: string;
  buffers: ArrayBufferView[];
}

/** The part of anywidget's model that we use. */
interface Model {
  get(name: string): any;
  set(name: string, value: unknown): void;
  save_changes(): void;
  widget_manager?: {
    get_model?(id: string): Promise<any>;
    kernel?: any;
    restored?: any;
    restoredStatus?: boolean;
  };
  send(message: object): void;
  on(event: string, handler: (message: any, buffers: ArrayBufferView[]) => void): void;
  off(event: string, handler: (message: any) => void): void;
}

type Panels = Record<string, (el: HTMLElement, context: Context) => unknown>;

/** A button under a view, and the panels behind it. */
interface TabGroup {
  label: string;
  /** The short answer, where the label is a question. */
  answer?: Child;
  panels: Panels;
}

interface TableColumn {
  name: string;
  title: string;
  kind: "text" | "number" | "phase" | "source" | "split";
  sortable?: boolean;
}

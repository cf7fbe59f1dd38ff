// A Bokeh plot that follows the theme and ends with its context. Bokeh's own tools and tooltips
// are not used: they keep state that a reload loses, and tooltips are made of HTML.

export class Plot {
  #context;
  /** @type {any} */
  #view;
  /** @type {(() => void)[]} */
  #awaitingPaint = [];

  /** @param {Context} context @param {Record<string, any>} options properties of Bokeh's `Plot` */
  constructor(context, options) {
    this.#context = context;
    /** Bokeh's model classes. */
    this.Models = context.assets.Bokeh.Models;
    this.model = new this.Models.Plot({
      sizing_mode: "stretch_width",
      x_range: new this.Models.Range1d(),
      y_range: new this.Models.Range1d(),
      toolbar_location: null,
      context_menu: null,
      title: null,
      min_border: 0,
      background_fill_color: null,
      border_fill_color: null,
      outline_line_color: null,
      ...options,
    });
  }

  /**
   * Add a layer, and return its data source.
   * @param {string} type a glyph, like "Quad"
   * @param {string[]} fields the properties that come from the columns of the same names
   * @param {Record<string, any>} [constants] the others
   */
  glyph(type, fields, constants = {}) {
    const { ColumnDataSource, GlyphRenderer } = this.Models;
    const source = new ColumnDataSource({ data: emptyColumns(fields) });
    const bound = Object.fromEntries(fields.map((field) => [field, { field }]));
    const glyph = new this.Models[type]({ ...bound, ...constants });
    // Naming each variant spares Bokeh from cloning the glyph for it.
    const variants = { selection_glyph: null, nonselection_glyph: null, muted_glyph: null };
    this.model.add_renderers(new GlyphRenderer({ data_source: source, glyph, ...variants }));
    return source;
  }

  /**
   * Add an axis with grid lines.
   * @param {"above" | "below" | "left" | "right"} side
   * @param {{format?: (ticks: number[]) => string[], grid?: boolean} & Record<string, any>} [options]
   *   the rest are properties of Bokeh's `Axis`
   */
  axis(side, { format, grid = true, ...options } = {}) {
    const { BasicTickFormatter, Grid, LinearAxis } = this.Models;
    const axis = new LinearAxis({
      axis_line_color: null,
      minor_tick_line_color: null,
      major_tick_in: 0,
      major_tick_out: 3,
      major_label_standoff: 2,
      major_label_text_font_size: "11px",
      axis_label_text_font_size: "11px",
      axis_label_text_font_style: "normal",
      ...options,
    });
    if (format) axis.formatter = Object.assign(new BasicTickFormatter(), { doFormat: format });
    const dimension = side === "above" || side === "below" ? 0 : 1;
    const lines = new Grid({ dimension, ticker: axis.ticker, visible: grid });
    this.model.add_layout(axis, side);
    this.model.add_layout(lines);
    const { theme, signal } = this.#context;
    theme.watch(() => {
      lines.grid_line_color = theme.grid;
      axis.setv({
        major_tick_line_color: theme.muted,
        major_label_text_color: theme.muted,
        major_label_text_font: theme.font,
        axis_label_text_color: theme.muted,
        axis_label_text_font: theme.font,
      });
    }, signal);
    return axis;
  }

  /** Draw it in an element that is in the document. @param {HTMLElement} el */
  async show(el) {
    const { assets, signal } = this.#context;
    const { Bokeh } = assets;
    if (signal.aborted) return;
    el.inert = true; // Bokeh's canvas would be a stop of the Tab key, with no keys of its own
    const doc = new (Bokeh.require("document").Document)();
    if (doc.config) doc.config.notifications = null;
    doc.add_root(this.model);
    const views = await Bokeh.embed.add_document_standalone(doc, el);
    const dispose = () => {
      views.clear();
      doc.clear();
      Bokeh.documents.splice(Bokeh.documents.indexOf(doc), 1);
    };
    if (signal.aborted) return dispose();
    signal.addEventListener("abort", dispose);
    this.#view = views.get_one(this.model);
    this.#view.repainted.connect(() => this.#awaitingPaint.splice(0).forEach((done) => done()));
    await this.painted();
  }

  /** Resolves once the changes made so far are on the canvas. */
  painted() {
    // Not the view's `ready`: Bokeh's throttle drops promises, after which that never resolves.
    this.#view?.request_paint();
    return new Promise((resolve) => this.#awaitingPaint.push(() => resolve(undefined)));
  }
}

/** @param {string[]} fields @returns {Record<string, any[]>} */
export function emptyColumns(fields) {
  return Object.fromEntries(fields.map((field) => [field, []]));
}

/**
 * Call now, and whenever the element's width changes.
 * @param {HTMLElement} el @param {AbortSignal} signal @param {() => void} react
 * @param {{orHeight?: boolean}} [options]
 */
export function watchWidth(el, signal, react, { orHeight } = {}) {
  const measure = () => [el.clientWidth, orHeight && el.clientHeight].join();
  let size = measure();
  const observer = new ResizeObserver(() => {
    if (!el.clientWidth || measure() === size) return;
    size = measure();
    react();
  });
  observer.observe(el);
  signal.addEventListener("abort", () => observer.disconnect());
  react();
}

// One figure's element: its title, legend, download menu and plot.

/** @import { AssetLoader } from "../assets.js" */
/** @import { Channel } from "../channel.js" */
import { find } from "../dom.js";
import { readTheme } from "../theme.js";
import { VegaChart } from "./chart.js";
import { renderLegendHtml } from "./legend.js";
import { CanvasPlot } from "./plot.js";

const DIMMED_OPACITY = 0.15;
const TEMPLATE = `
  <figcaption><h2></h2><details class="menu"><summary aria-label="Download this figure">
    <svg viewBox="0 0 16 16" aria-hidden="true"><path d="M8 2v8M4.5 7L8 10.5 11.5 7M3 13.5h10"/></svg></summary>
    <div><button value="svg">SVG</button><button value="png">PNG</button>
    <button value="html">Interactive HTML</button><button value="csv">CSV</button>
    <label><input type="checkbox" checked> With the title</label></div></details></figcaption>
  <div class="legend"></div><div class="plot" role="img"></div>`;

export class FigureCard {
  element = Object.assign(document.createElement("figure"), { innerHTML: TEMPLATE });
  #plot = find(this.element, ".plot");
  #resizeObserver = new ResizeObserver(() => {
    this.measure();
    this.draw();
  });
  /** @type {PlotRenderer | undefined} */
  #renderer;
  /** @type {FigureData | undefined} */
  #data;
  /** @type {{ size: Size, theme: Theme } | undefined} */
  #metrics;
  /** @type {unknown[]} What the plot on screen was drawn from. */
  #drawnInputs = [];
  /** @type {string[] | null} The names of the marks that are not dimmed; null for all. */
  #highlighted = null;
  #drawing = Promise.resolve();
  #channel;
  #assets;

  /** @param {string} name @param {Channel} channel @param {AssetLoader} assets */
  constructor(name, channel, assets) {
    this.#channel = channel;
    this.#assets = assets;
    this.element.dataset.figure = name;
    for (const button of this.element.querySelectorAll("button")) {
      button.onclick = () => this.#requestDownload(name, button.value);
    }
    find(this.element, "label").onclick = (click) => click.stopPropagation(); // the menu stays open
    this.#resizeObserver.observe(this.#plot);
  }

  /** @param {FigureData} data */
  setData(data) {
    const previous = this.#data?.spec;
    const { spec, axes } = data;
    if (spec.title !== previous?.title) find(this.element, "h2").innerHTML = spec.title;
    if (spec.description !== previous?.description) this.#plot.ariaLabel = spec.description;
    if (JSON.stringify(spec.legend) !== JSON.stringify(previous?.legend)) {
      find(this.element, ".legend").innerHTML = renderLegendHtml(spec.legend);
    }
    if (axes !== this.#data?.axes) {
      this.#plot.style.setProperty("--phone-aspect", String(axes.phoneAspect));
    }
    const input = spec.editor?.mode ?? (spec.handles.length ? "handles" : "none");
    if (this.#plot.dataset.input !== input) this.#plot.dataset.input = input;
    this.#data = data;
  }

  /** @param {string[] | null} markNames */
  highlight(markNames) {
    this.#highlighted = markNames;
    this.draw();
  }

  measure() {
    const size = { width: this.#plot.clientWidth, height: this.#plot.clientHeight };
    this.#metrics = { size, theme: readTheme(this.#plot) };
  }

  draw() {
    const [data, metrics] = [this.#data, this.#metrics];
    if (!data || !metrics?.size.width || !metrics.size.height) return this.#drawing;
    const Renderer = data.spec.editor?.mode === "brush" ? VegaChart : CanvasPlot;
    this.#renderer ??= new Renderer(this.#plot, this.#channel, this.#assets, () => this.#data);
    const inputs = [data.marks.length, metrics, data.axes, this.#highlighted, ...data.marks];
    if (inputs.some((input, index) => input !== this.#drawnInputs[index])) {
      this.#drawnInputs = inputs;
      const marks = data.marks.map((mark) =>
        (this.#highlighted?.includes(mark.name) ?? true)
          ? mark
          : { ...mark, opacity: mark.opacity.map((opacity) => DIMMED_OPACITY * opacity) },
      );
      this.#drawing = this.#renderer.draw({ ...data, marks }, metrics.size, metrics.theme);
      this.element.dataset.drawn = String(Number(this.element.dataset.drawn ?? 0) + 1);
    }
    return this.#drawing;
  }

  destroy() {
    this.#resizeObserver.disconnect();
    this.#renderer?.destroy();
  }

  /** @param {string} figure @param {string} format */
  #requestDownload(figure, format) {
    const { foreground, background } = readTheme(this.#plot);
    const hasTitle = find(this.element, "input").matches(":checked");
    this.#channel.send({ type: "download", figure, format, hasTitle, foreground, background });
  }
}

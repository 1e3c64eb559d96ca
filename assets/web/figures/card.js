// One figure's element: its title, legend, download menu and plot.

/** @import { AssetLoader } from "../assets.js" */
/** @import { Channel } from "../channel.js" */
import { downloadFile, find } from "../dom.js";
import { readTheme } from "../theme.js";
import { VegaChart } from "./chart.js";
import { renderLegendHtml } from "./legend.js";
import { CanvasPlot } from "./plot.js";
import { renderSlide } from "./slide.js";

const TEMPLATE = `
  <figcaption><h2></h2><details class="menu"><summary aria-label="Download this figure">
    <svg viewBox="0 0 16 16" aria-hidden="true"><path d="M8 2v8M4.5 7L8 10.5 11.5 7M3 13.5h10"/></svg></summary>
    <div><button>SVG</button><button>PNG</button><button>CSV</button></div></details></figcaption>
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
  /** @type {string[]} */
  #subtitle = [];
  /** @type {unknown[]} What the plot on screen was drawn from. */
  #drawnInputs = [];
  #drawing = Promise.resolve();
  #channel;
  #assets;

  /** @param {string} name @param {Channel} channel @param {AssetLoader} assets */
  constructor(name, channel, assets) {
    this.#channel = channel;
    this.#assets = assets;
    this.element.dataset.figure = name;
    for (const button of this.element.querySelectorAll("button")) {
      button.onclick = () => this.#download(name, button.textContent.toLowerCase());
    }
    this.#resizeObserver.observe(this.#plot);
  }

  /** @param {FigureData} data @param {string[]} subtitle For downloads, as text runs. */
  setData(data, subtitle) {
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
    this.#subtitle = subtitle;
  }

  measure() {
    const size = { width: this.#plot.clientWidth, height: this.#plot.clientHeight };
    this.#metrics = { size, theme: readTheme(this.#plot) };
  }

  draw() {
    const [data, metrics] = [this.#data, this.#metrics];
    if (!data || !metrics?.size.width || !metrics.size.height) return this.#drawing;
    const { editor } = data.spec;
    const Renderer = editor?.mode === "brush" ? VegaChart : CanvasPlot;
    this.#renderer ??= new Renderer(this.#plot, this.#channel, this.#assets, () => this.#data);
    const inputs = [
      data.marks.length,
      metrics,
      data.axes,
      editor && data.values[editor.name],
      ...data.marks,
    ];
    if (inputs.some((input, index) => input !== this.#drawnInputs[index])) {
      this.#drawnInputs = inputs;
      this.#drawing = this.#renderer.draw(data, metrics.size, metrics.theme);
      this.element.dataset.drawn = String(Number(this.element.dataset.drawn ?? 0) + 1);
    }
    return this.#drawing;
  }

  destroy() {
    this.#resizeObserver.disconnect();
    this.#renderer?.destroy();
  }

  /** @param {string} name @param {string} format */
  async #download(name, format) {
    if (format === "csv") return this.#channel.send({ type: "download", figure: name });
    if (!this.#renderer || !this.#data) return;
    const heading = { title: readTextRuns(find(this.element, "h2")), subtitle: this.#subtitle };
    const theme = readTheme(this.#plot);
    const slide = await renderSlide(this.#renderer, this.#data, heading, theme, format);
    downloadFile(`${name}.${format}`, slide);
  }
}

/** Returns an element's text as runs that are alternately normal and subscript. @param {Element} element */
function readTextRuns(element) {
  const copy = /** @type {Element} */ (element.cloneNode(true));
  for (const sub of copy.querySelectorAll("sub")) sub.replaceWith(`\0${sub.textContent}\0`);
  return copy.textContent.split("\0");
}

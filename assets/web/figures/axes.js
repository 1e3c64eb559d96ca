// A figure's axes, ticks and grid, drawn by Plotly.

/** @import { AssetLoader } from "../assets.js" */

export const PLOTLY = "vendor/plotly.min.js";
const MAX_COPIES = 64;
const TRANSPARENT = "rgba(0, 0, 0, 0)";
const LABEL_GAP = 0.2; // between neighbouring x tick labels, as a fraction of a label's height
const GLYPH_HEIGHT = 0.7; // of a label's bounding box

/** @param {AxesSpec} axes @param {Box} area @param {Size} size @param {Theme} theme */
export function buildPlotlyLayout(axes, area, size, theme) {
  return {
    ...size,
    xaxis: structuredClone(axes.x.layout),
    yaxis: structuredClone(axes.y.layout),
    margin: {
      l: area.x,
      t: area.y,
      r: Math.max(size.width - area.x - area.width, 0),
      b: Math.max(size.height - area.y - area.height, 0),
      autoexpand: false,
    },
    font: { family: theme.fontFamily, size: theme.fontSize, color: theme.foreground },
    paper_bgcolor: TRANSPARENT,
    plot_bgcolor: TRANSPARENT,
  };
}

/**
 * The axes on screen. Plotly takes over a frame's time to draw them, and a drag visits the same
 * few zoom levels again and again, so each drawing is kept as a static copy.
 */
export class AxesLayer {
  element = document.createElement("div");
  #plotlyElement = document.createElement("div");
  /** @type {Map<string, Node>} By layout, oldest first. */
  #copies = new Map();
  #layoutKey = "";
  #drawing = Promise.resolve();
  #assets;

  /** @param {AssetLoader} assets */
  constructor(assets) {
    this.#assets = assets;
  }

  /** @param {object | undefined} layout Undefined for a diagram, which has no axes. */
  show(layout) {
    const key = JSON.stringify(layout) ?? "";
    if (key === this.#layoutKey) return this.#drawing;
    this.#layoutKey = key;
    const copy = this.#copies.get(key);
    if (layout && !copy) this.#drawing = this.#draw(layout, key);
    else this.element.replaceChildren(copy ?? "");
    return this.#drawing;
  }

  destroy() {
    this.#layoutKey = "";
    if (this.#copies.size) Plotly.purge(this.#plotlyElement);
  }

  /** @param {object} layout @param {string} key */
  async #draw(layout, key) {
    await this.#assets.loadScript(PLOTLY);
    if (key !== this.#layoutKey) return; // superseded while Plotly loaded
    this.element.replaceChildren(this.#plotlyElement);
    await Plotly.react(this.#plotlyElement, [], layout, { staticPlot: true });
    for (const axis of /** @type {const} */ (["x", "y"])) {
      hideOverlappingTicks(this.#plotlyElement, axis);
      fitAxisTitle(this.#plotlyElement, axis);
    }
    this.#copies.set(key, this.#plotlyElement.cloneNode(true));
    const [oldestKey] = this.#copies.keys();
    if (this.#copies.size > MAX_COPIES) this.#copies.delete(oldestKey);
  }
}

/** Keeps every nth tick label, for the least n without overlap. @param {Element} plot @param {"x" | "y"} axis */
function hideOverlappingTicks(plot, axis) {
  const labels = [...plot.querySelectorAll(`.${axis}tick text`)];
  const boxes = labels.map((label) => label.getBoundingClientRect());
  /** @type {(a: DOMRect, b?: DOMRect) => boolean} */
  const overlaps = (a, b) => {
    if (!a.width || !b?.width) return false;
    if (axis === "y") return Math.abs(a.y - b.y) < GLYPH_HEIGHT * a.height;
    return Math.max(b.left - a.right, a.left - b.right) < LABEL_GAP * a.height;
  };
  const zeroIndex = labels.findIndex((label) => label.textContent === "0");
  let stride = 1;
  const isKept = (/** @type {number} */ index) => (index - Math.max(zeroIndex, 0)) % stride === 0;
  while (boxes.some((box, index) => isKept(index) && overlaps(box, boxes[index + stride])))
    stride++;
  labels.forEach((label, index) => {
    label.setAttribute("visibility", isKept(index) ? "visible" : "hidden");
  });
}

/** Reduces the font size of a title that exceeds the plot. @param {Element} plot @param {"x" | "y"} axis */
function fitAxisTitle(plot, axis) {
  const title = plot.querySelector(`.${axis}title`);
  if (!(title instanceof SVGTextElement && title.ownerSVGElement)) return;
  const [box, bounds] = [title, title.ownerSVGElement].map((item) => item.getBoundingClientRect());
  const size = axis === "x" ? "width" : "height";
  const center = box[axis] + box[size] / 2 - bounds[axis];
  const scale = (2 * Math.min(center, bounds[size] - center) - 4) / box[size];
  if (scale > 0 && scale < 1) {
    title.style.fontSize = `${scale * Number.parseFloat(title.style.fontSize)}px`;
  }
}

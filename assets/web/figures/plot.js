// A plot: Plotly draws the axes, and a canvas over them draws the marks. A drag mostly changes
// only the marks, which the canvas repaints in about a millisecond.

/** @import { AssetLoader } from "../assets.js" */
/** @import { Channel } from "../channel.js" */
import { listenToGestures } from "../input/gesture.js";
import { AxesLayer, buildPlotlyLayout } from "./axes.js";
import { beginEdit } from "./editing.js";
import { computePlotArea } from "./geometry.js";
import { paintMarks } from "./painter.js";
import { CanvasSurface } from "./surface.js";
import { listenToHover } from "./tooltip.js";

const INK_WIDTH = 14; // in pixels; less than that of the strokes in a frame

/** @implements {PlotRenderer} */
export class CanvasPlot {
  #canvas = document.createElement("canvas");
  /** @type {Box} */
  #area = { x: 0, y: 0, width: 1, height: 1 };
  #axes;
  #element;

  /**
   * @param {HTMLElement} element @param {Channel} channel @param {AssetLoader} assets
   * @param {() => FigureData | undefined} getData
   */
  constructor(element, channel, assets, getData) {
    this.#axes = new AxesLayer(assets);
    this.#element = element;
    element.append(this.#axes.element, this.#canvas);
    listenToGestures(element, (down) => {
      const data = getData();
      const gesture = data && beginEdit(down, element, this.#area, data, channel);
      return gesture && data.spec.editor?.mode === "strokes"
        ? this.#addInk(gesture, down)
        : gesture;
    });
    listenToHover(element, () => this.#area, getData);
  }

  /** @param {FigureData} data @param {Size} size @param {Theme} theme */
  draw({ spec, axes, marks }, size, theme) {
    const { classList } = this.#element; // for the style sheets
    classList.toggle("fixed-aspect", Boolean(axes.aspect));
    classList.toggle("x-only", !spec.editor && spec.handles.every(({ axis }) => axis === "x"));
    this.#area = computePlotArea(axes, size, theme.fontSize);
    paintMarks(new CanvasSurface(this.#canvas, size, theme), marks, this.#area, theme);
    this.#canvas.dataset.area = JSON.stringify(this.#area);
    const layout = hasAxes(axes) ? buildPlotlyLayout(axes, this.#area, size, theme) : undefined;
    return this.#axes.show(layout);
  }

  /**
   * Paints a stroke at once, since Python may still be starting. Its next frame replaces that.
   * @param {Gesture} gesture @param {PointerEvent} down @returns {Gesture}
   */
  #addInk(gesture, down) {
    const { left, top } = this.#canvas.getBoundingClientRect();
    const context = /** @type {CanvasRenderingContext2D} */ (this.#canvas.getContext("2d"));
    const strokeStyle = getComputedStyle(this.#canvas).color;
    let last = down;
    const move = (/** @type {PointerEvent} */ event) => {
      context.save();
      Object.assign(context, {
        strokeStyle,
        lineWidth: INK_WIDTH,
        lineCap: "round",
        globalAlpha: 1,
      });
      context.beginPath();
      for (const { clientX, clientY } of [last, event])
        context.lineTo(clientX - left, clientY - top);
      context.stroke();
      context.restore();
      last = event;
      gesture.move(event);
    };
    return { ...gesture, move };
  }

  destroy() {
    this.#axes.destroy();
  }
}

/** @param {AxesSpec} axes */
function hasAxes(axes) {
  return axes.x.layout.visible || axes.y.layout.visible;
}

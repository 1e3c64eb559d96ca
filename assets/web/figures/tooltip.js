// Shows the values under the mouse: of the nearest point of a mark, or else of a heatmap's cell.

import { MAX_LEVEL } from "./bitmaps.js";
import { createProjection, toDataUnits } from "./geometry.js";

const REACH_PIXELS = 12;

/** @param {HTMLElement} plot @param {() => Box} getArea @param {() => FigureData | undefined} getData */
export function listenToHover(plot, getArea, getData) {
  const tooltip = Object.assign(document.createElement("div"), {
    className: "tooltip",
    hidden: true,
  });
  plot.append(tooltip);
  plot.addEventListener("pointermove", (event) => {
    const data = getData();
    const isHovering = event.pointerType === "mouse" && !event.buttons;
    const pixel = { x: event.offsetX, y: event.offsetY };
    const text =
      data && isHovering && data.axes.x.layout.visible && describe(pixel, getArea(), data);
    tooltip.hidden = !text;
    if (!text) return;
    const fraction = pixel.x / plot.clientWidth;
    tooltip.textContent = text;
    tooltip.style.translate = `calc(${pixel.x}px - ${100 * fraction}%) ${pixel.y - 36}px`;
  });
  plot.addEventListener("pointerleave", () => {
    tooltip.hidden = true;
  });
}

/** @param {Point} pixel @param {Box} area @param {FigureData} data */
function describe(pixel, area, { axes, marks }) {
  const formatPosition = (/** @type {Point} */ point) => {
    const { x, y } = toDataUnits(point, area, axes);
    return `${formatCoordinate(x, axes.x)}, ${formatCoordinate(y, axes.y)}`;
  };
  let [reach, text] = [REACH_PIXELS, ""];
  for (const mark of marks) {
    const { getX, getY } = createProjection(mark, area);
    if (mark.kind === "heatmap") {
      const [rowCount, columnCount] = mark.shape;
      const column = Math.floor((columnCount * (pixel.x - getX(0))) / (getX(1) - getX(0)));
      const row = Math.floor((rowCount * (pixel.y - getY(0))) / (getY(1) - getY(0)));
      const level = column >= 0 && column < columnCount && mark.levels[row * columnCount + column];
      if (level === false || !(level <= MAX_LEVEL)) continue;
      const [low, high] = mark.limits;
      const value = (low + ((high - low) * level) / MAX_LEVEL).toPrecision(3);
      const bound = { 0: "≤ ", [MAX_LEVEL]: "≥ " }[level] ?? "";
      return `${mark.name} at ${formatPosition(pixel)}: ${bound}${Number(value)}`;
    }
    if (!["line", "points", "bars"].includes(mark.kind)) continue;
    for (let index = 0; index < mark.rowCount * mark.columnCount; index++) {
      const isBar = mark.kind === "bars";
      if (isBar && index % 2 === 0) continue; // a bar is read at the middle of its top
      const point = {
        x: isBar ? (getX(index - 1) + getX(index)) / 2 : getX(index),
        y: getY(index),
      };
      const distance = Math.hypot(point.x - pixel.x, point.y - pixel.y);
      if (distance < reach) [reach, text] = [distance, `${mark.name}: ${formatPosition(point)}`];
    }
  }
  return text;
}

/** Keeps the digits that the axis resolves. @param {number} value @param {AxisSpec} axis */
function formatCoordinate(value, { domain: [low, high], layout }) {
  if (layout.type === "date")
    return new Date(1000 * value).toISOString().slice(0, 16).replace("T", " ");
  const resolution = layout.type === "log" ? value : Math.abs(high - low);
  const digits = 4 + Math.floor(Math.log10(Math.abs(value) / resolution));
  return digits < 1 ? "0" : String(Number(value.toPrecision(Math.min(digits, 15))));
}

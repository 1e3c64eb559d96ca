// Where the plot area lies, and how its pixels map to the data's units.

/** @param {AxesSpec} axes @param {Size} size @param {number} fontSize @returns {Box} */
export function computePlotArea({ margin, aspect }, size, fontSize) {
  const freeWidth = Math.max(size.width - fontSize * (margin.left + margin.right), 10);
  const freeHeight = Math.max(size.height - fontSize * (margin.top + margin.bottom), 10);
  const width = aspect ? Math.min(freeWidth, freeHeight * aspect) : freeWidth;
  const height = aspect ? width / aspect : freeHeight;
  return {
    x: Math.round(fontSize * margin.left + (freeWidth - width) / 2),
    y: Math.round(fontSize * margin.top),
    width: Math.round(width),
    height: Math.round(height),
  };
}

/** Returns the pixel coordinates of a mark's element. @param {Mark} mark @param {Box} area */
export function createProjection({ x, y }, area) {
  return {
    getX: (/** @type {number} */ index) => area.x + area.width * x[index % x.length],
    getY: (/** @type {number} */ index) => area.y + area.height * (1 - y[index % y.length]),
  };
}

/** @param {Point} pixel @param {Box} area @param {AxesSpec} axes @returns {Point} */
export function toDataUnits(pixel, area, axes) {
  return {
    x: interpolate(axes.x, (pixel.x - area.x) / area.width),
    y: interpolate(axes.y, 1 - (pixel.y - area.y) / area.height),
  };
}

/** @param {AxisSpec} axis @param {number} fraction */
function interpolate({ domain: [low, high], layout }, fraction) {
  return layout.type === "log" ? low * (high / low) ** fraction : low + fraction * (high - low);
}

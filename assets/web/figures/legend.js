// A figure's legend: HTML on screen, and the same swatches in a download.

import { SvgSurface } from "./surfaces.js";
import { drawSymbol, getDashPattern, resolveColor } from "./symbols.js";

/** @type {Theme} The swatches on screen follow the text's colour. */
const INHERITED_THEME = {
  foreground: "currentColor",
  background: "none",
  fontFamily: "",
  fontSize: 0,
};

/** @param {LegendEntry[]} entries */
export function renderLegendHtml(entries) {
  const items = entries.map((entry) => {
    const surface = new SvgSurface();
    drawSwatch(surface, entry, { x: 0, y: 0, width: 20, height: 12 }, INHERITED_THEME);
    const item = document.createElement("span");
    item.innerHTML = `<svg viewBox="0 0 20 12" aria-hidden="true">${surface.markup}</svg>`;
    for (const [index, run] of entry.runs.entries()) {
      item.appendChild(document.createElement(index % 2 ? "sub" : "span")).textContent = run;
    }
    return item.outerHTML;
  });
  return items.join("");
}

/** @param {Surface} surface @param {LegendEntry} entry @param {Box} box @param {Theme} theme */
export function drawSwatch(surface, entry, { x, y, width, height }, theme) {
  const [color, middle] = [resolveColor(entry.color, theme), y + height / 2];
  const { opacity } = entry;
  if (entry.kind === "points") {
    const center = { x: x + width / 2, y: middle };
    drawSymbol(surface, entry.symbol ?? "circle", center, 0.75 * height, { color, opacity });
  } else if (entry.kind === "line") {
    const trace = (/** @type {PathBuilder} */ path) => {
      path.moveTo(x, middle);
      path.lineTo(x + width, middle);
    };
    const dash = getDashPattern(entry.dash, height / 10);
    surface.drawPath(trace, { stroke: color, width: height / 5, dash, opacity });
  } else surface.drawPath((path) => path.rect(x, y, width, height), { fill: color, opacity });
}

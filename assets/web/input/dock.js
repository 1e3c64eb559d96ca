// The settings panel of a small screen: its overflow hint, and scrolling to the figure it changes.

import { find } from "../dom.js";
import { REDUCED_MOTION } from "./playback.js";

const CONTROL_CONTAINERS = "aside, [data-region=buttons]";
const PAGE_FRACTION = 0.7; // of the panel's height, which one click on the hint scrolls

/** Shows the hint while the panel has content below its edge. @param {HTMLElement} panel */
export function observeOverflow(panel) {
  const hint = find(panel, ".overflow-hint");
  hint.onclick = () => scrollPane(panel, panel.scrollTop + PAGE_FRACTION * panel.clientHeight);
  const observer = new IntersectionObserver(
    (entries) => hint.classList.toggle("active", !entries.at(-1)?.isIntersecting),
    { root: panel, rootMargin: "12px" },
  );
  observer.observe(find(panel, ".overflow-sentinel"));
}

/**
 * After input to a control, scrolls the nearest repainted figure into view, unless one is in view.
 * @param {HTMLElement} root
 */
export function revealChangedFigures(root) {
  const main = find(root, "main");
  const listFigures = () => [...main.querySelectorAll("figure")];
  /** @type {{ view?: string, drawCounts: Map<Element, unknown>, scrollTop?: number } | undefined} */
  let interaction;

  const recordInteraction = (/** @type {Event} */ { target }) => {
    const isControl = /** @type {Element} */ (target).closest(CONTROL_CONTAINERS);
    const drawCounts = new Map(listFigures().map((figure) => [figure, figure.dataset.drawn]));
    const isActive = isControl && root.matches(".compact");
    interaction = isActive ? { view: root.dataset.view, drawCounts } : undefined;
  };
  for (const type of ["pointerdown", "keydown", "wheel", "click", "change"]) {
    root.addEventListener(type, recordInteraction, { passive: true });
  }

  root.addEventListener("nngp:frame", () => {
    if (!interaction || interaction.view !== root.dataset.view) return;
    const { drawCounts } = interaction;
    const [distance] = listFigures()
      .filter((figure) => figure.dataset.drawn !== drawCounts.get(figure))
      .map((figure) => computeScrollDistance(figure, main))
      .sort((a, b) => Math.abs(a) - Math.abs(b));
    const top = Math.round(main.scrollTop + distance);
    // A repeated call with the same `top` would restart the animation in each frame of a drag.
    if (!distance || top === interaction.scrollTop) return;
    interaction.scrollTop = top;
    scrollPane(main, top);
  });
}

/** @param {Element} pane @param {number} top */
function scrollPane(pane, top) {
  pane.scrollTo({ top, behavior: REDUCED_MOTION.matches ? "auto" : "smooth" });
}

/** Returns the signed pixels to scroll until `element` is whole. @param {Element} element @param {Element} container */
function computeScrollDistance(element, container) {
  const [box, viewport] = [element, container].map((item) => item.getBoundingClientRect());
  return Math.trunc(Math.min(box.top - viewport.top, Math.max(box.bottom - viewport.bottom, 0)));
}

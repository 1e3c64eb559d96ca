// Arranges the frame's figures in columns, and keeps each one's element from frame to frame.

/** @import { AssetLoader } from "../assets.js" */
/** @import { Channel } from "../channel.js" */
/** @import { Frame } from "../frame.js" */
import { find } from "../dom.js";
import { FigureCard } from "./card.js";

const SIDEBAR_FIGURE = "activation";

export class FigureBoard {
  /** @type {Map<string, FigureCard>} */
  #cards = new Map();
  #arrangement = "";
  #root;
  #createCard;

  /** @param {HTMLElement} root @param {Channel} channel @param {AssetLoader} assets */
  constructor(root, channel, assets) {
    this.#root = root;
    this.#createCard = (/** @type {string} */ name) => new FigureCard(name, channel, assets);
    const equations = find(root, "[data-region=equation]");
    for (const type of ["pointerover", "focusin"])
      equations.addEventListener(type, ({ target }) => this.#highlight(target));
    for (const type of ["pointerleave", "focusout"])
      equations.addEventListener(type, () => this.#highlight(equations.querySelector(":focus")));
  }

  /** @param {Frame} frame */
  async show(frame) {
    /** @type {Layout} */
    const { view, columns, isPresenting } = frame.parts.get("layout");
    const hasSidebarFigure = frame.parts.has(`figure/${SIDEBAR_FIGURE}`);
    const arrangement = JSON.stringify([view, columns, hasSidebarFigure, isPresenting]);
    if (arrangement !== this.#arrangement) this.#arrange(columns, hasSidebarFigure);
    for (const [name, card] of this.#cards) card.setData(frame.getFigure(name));
    // Measuring forces a layout, so a drag leaves that to each card's ResizeObserver.
    if (arrangement !== this.#arrangement) for (const card of this.#cards.values()) card.measure();
    this.#arrangement = arrangement;
    await Promise.all([...this.#cards.values()].map((card) => card.draw()));
  }

  /** Draws everything again, after a change of colours or fonts. */
  refresh() {
    for (const card of this.#cards.values()) {
      card.measure();
      card.draw();
    }
  }

  /** Highlights the marks of the term that holds `target`. @param {EventTarget | null} target */
  #highlight(target) {
    const term = target instanceof Element ? target.closest("[data-marks]") : null;
    const names = JSON.parse(term?.getAttribute("data-marks") ?? "null");
    for (const [name, card] of this.#cards) if (name !== SIDEBAR_FIGURE) card.highlight(names);
  }

  /** @param {Layout["columns"]} columns @param {boolean} hasSidebarFigure */
  #arrange(columns, hasSidebarFigure) {
    const previous = this.#cards;
    this.#cards = new Map();
    const takeElement = (/** @type {string} */ name) => {
      const card = previous.get(name) ?? this.#createCard(name);
      this.#cards.set(name, card);
      return card.element;
    };
    const row = find(this.#root, ".figures");
    for (const column of row.querySelectorAll(".column")) column.remove();
    for (const { width, figures } of columns) {
      const column = Object.assign(document.createElement("div"), { className: "column" });
      column.style.flexGrow = String(width);
      for (const { name, height } of figures) {
        column.appendChild(takeElement(name)).style.flexGrow = String(height);
      }
      find(row, "[data-region=panel]").before(column);
    }
    const sidebarFigures = hasSidebarFigure ? [takeElement(SIDEBAR_FIGURE)] : [];
    find(this.#root, ".activation").replaceChildren(...sidebarFigures);
    for (const [name, card] of previous) if (!this.#cards.has(name)) card.destroy();
  }
}

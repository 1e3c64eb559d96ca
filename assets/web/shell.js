// The page's skeleton. Python fills each element that has `data-region`.

import { find, morphChildren, parseHtml } from "./dom.js";
import { observeOverflow, revealChangedFigures } from "./input/dock.js";

// On such a screen, and while presenting, the tab's controls are docked with the network's.
const COMPACT_SCREEN = matchMedia("(max-width: 900px), (max-height: 500px)");

const SKELETON = `
<header>
  <span class="brand">
    <svg viewBox="0 0 32 32" aria-hidden="true"><rect width="32" height="32" rx="7"/>
      <path d="M4 24C11 24 11 8 16 8S21 24 28 24"/></svg><span>NNGP Explorer</span>
  </span>
  <div data-region="course"></div>
  <nav data-region="pages" aria-label="Pages"></nav>
  <div data-region="lessons"></div>
  <button data-command="present" data-region="present"></button>
  <button data-command="share">Share</button>
  <button data-command="theme" aria-label="Switch between light and dark"><i></i></button>
</header>
<section data-region="steps" aria-label="Steps"></section>
<main tabindex="-1">
  <div class="stage">
    <div class="heading"><h1 data-region="title"></h1></div>
    <div data-region="tabs"></div>
    <div data-region="lesson" aria-live="polite"></div>
    <p data-region="answer"></p>
    <div data-region="equation"></div>
    <div class="toolbar">
      <div data-region="controls"></div><div data-region="buttons"></div>
      <dl data-region="readouts"></dl>
    </div>
    <div data-region="warnings"></div>
    <p data-region="recorded"></p>
    <div class="figures"><div data-region="panel"></div></div>
    <p data-region="pin"></p>
    <div data-region="ending"></div>
  </div>
  <div data-region="caption"></div>
  <div data-region="links"></div>
  <div data-region="footer"></div>
  <div class="reference">
    <details class="disclosure"><summary>The maths</summary>
      <div class="document" data-region="mathematics"></div></details>
    <details class="disclosure code"><summary>Show the code</summary><div>
      <pre tabindex="0"><code data-region="code"></code></pre>
      <button data-command="copy">Copy</button>
      <button data-event='{"type":"download"}'>Download as a notebook</button></div></details>
  </div>
</main>
<aside aria-label="Settings">
  <h2>The network</h2>
  <div data-region="network"></div>
  <div class="activation"></div>
  <details class="disclosure"><summary>More tools</summary><div data-region="tools"></div></details>
  <div class="overflow-sentinel"></div>
  <div class="overflow-hint" aria-hidden="true">Scroll for more</div>
</aside>
<div class="status">
  <p data-region="announcement" aria-live="polite" aria-atomic="true"></p>
  <div data-region="progress"></div>
  <div role="status"><div data-region="notices"></div><p class="alert" data-region="preview"></p>
    <div data-region="status"></div>
    <p class="alert" data-region="alert"></p></div>
</div>
<dialog aria-label="Share this view">
  <div class="dialog-heading"><h2>Share this view</h2>
    <button data-command="close">Close</button></div>
  <div data-region="dialog"></div>
</dialog>`;

export class Shell {
  root = Object.assign(document.createElement("div"), { className: "nngp", innerHTML: SKELETON });
  /** @type {Map<string, string>} */
  #shownHtml = new Map();
  #location;

  /** @param {HostLocation} location */
  constructor(location) {
    this.#location = location;
    this.root.addEventListener("click", () => this.showAlert(""));
    COMPACT_SCREEN.addEventListener("change", () => this.#placeControls());
    observeOverflow(find(this.root, "aside"));
    revealChangedFigures(this.root);
  }

  /** @param {string} name @param {string} html */
  showRegion(name, html) {
    if (this.#shownHtml.get(name) === html) return;
    this.#shownHtml.set(name, html);
    // For the style sheets: `:has()` on the root would restyle the page in every frame of a drag.
    this.root.classList.toggle(`has-${name}`, html !== "");
    const content = parseHtml(html);
    for (const link of content.querySelectorAll("a")) {
      if (link.dataset.link !== undefined) link.href = this.#location.toUrl(link.dataset.link);
    }
    morphChildren(find(this.root, `[data-region=${name}]`), content);
  }

  /** Shows a message of the browser's own, as plain text. @param {string} text */
  showStatus(text) {
    find(this.root, "[data-region=status]").textContent = text;
  }

  /** Shows plain text until the next click. @param {string} text */
  showAlert(text) {
    find(this.root, "[data-region=alert]").textContent = text;
  }

  /** @param {string} html */
  showDialog(html) {
    find(this.root, "[data-region=dialog]").innerHTML = html;
    const dialog = /** @type {HTMLDialogElement} */ (find(this.root, "dialog"));
    if (!dialog.open) dialog.showModal();
  }

  /** @param {Layout} layout */
  showLayout(layout) {
    const { root } = this;
    if (root.dataset.view !== layout.view || root.dataset.lessonStep !== layout.step) {
      Object.assign(root.dataset, { view: layout.view, lessonStep: layout.step });
      document.title = layout.title;
      for (const pane of ["main", "aside"]) find(root, pane).scrollTo(0, 0);
      const tab = root.querySelector("[role=tab][aria-selected=true]");
      if (tab instanceof HTMLElement) tab.parentElement?.scrollTo({ left: tab.offsetLeft - 60 });
    }
    root.classList.toggle("presenting", layout.isPresenting);
    root.classList.toggle("focused", root.matches(".has-lesson:not(.has-mathematics)"));
    root.classList.toggle("embedded", layout.isEmbedded);
    this.showRegion("present", layout.isPresenting ? "Stop <span>presenting</span>" : "Present");
    find(root, "[data-region=panel]").style.flexGrow = String(layout.panelWidth);
    this.#placeControls();
  }

  #placeControls() {
    const { root } = this;
    const isEmbedded = root.matches(".embedded");
    const isCompact = COMPACT_SCREEN.matches || isEmbedded;
    const isDocked = isCompact || root.matches(".presenting:is(.has-controls, .has-network)");
    root.classList.toggle("compact", isCompact);
    root.classList.toggle("docked", isDocked);

    const [toolbar, aside] = [find(root, ".toolbar"), find(root, "aside")];
    const controls = find(root, "[data-region=controls]");
    const parent = isDocked ? aside : toolbar;
    if (controls.parentElement !== parent) parent.prepend(controls);
    // Docked buttons are outside the scrolling panel, so that Pause is always in view.
    const buttons = find(root, "[data-region=buttons]");
    const sibling = isDocked && !isEmbedded ? aside : find(root, "[data-region=readouts]");
    if (buttons.parentElement !== sibling.parentElement) sibling.before(buttons);
  }
}

// → and ←, or a clicker's Page Down and Page Up, step through a lesson, or else through the tabs.

/** @type {Record<string, "next" | "back" | undefined>} */
const DIRECTIONS = { ArrowLeft: "back", PageUp: "back", ArrowRight: "next", PageDown: "next" };
const TEXT_FIELDS = "textarea, [type=text], [type=url]";
const ARROW_KEY_WIDGETS = "input, select, textarea, pre, .table";

/** @param {HTMLElement} root */
export function listenToKeys(root) {
  let isPointerFocus = false; // whether a pointer, and not Tab, last moved the focus
  root.addEventListener("pointerdown", () => {
    isPointerFocus = true;
  });
  document.addEventListener("keydown", (event) => {
    const target = /** @type {HTMLElement} */ (event.target);
    if (event.key === "Escape") closeMenu(root);
    if (event.key === "Tab") isPointerFocus = false;
    // While presenting, a clicked control releases the keys; a text box does so after Enter.
    const releasesKeys = isPointerFocus && root.matches(".presenting");
    if (releasesKeys && event.key === "Enter" && target.matches("input[data-name]")) target.blur();
    const direction = DIRECTIONS[event.key];
    const hasModifier = event.altKey || event.ctrlKey || event.metaKey || event.shiftKey;
    if (!direction || hasModifier || root.querySelector("dialog[open]")) return;
    const isArrow = event.key.startsWith("Arrow");
    if (releasesKeys && target.matches(ARROW_KEY_WIDGETS) && !target.matches(TEXT_FIELDS)) {
      event.preventDefault();
      target.blur(); // Firefox changes a focused select despite `preventDefault`
    } else if (target.matches(isArrow ? ARROW_KEY_WIDGETS : "textarea")) return;

    const isOnTab = isArrow && target.role === "tab";
    const button =
      root.querySelector(`[data-region=steps] [data-key=${direction}]`) ??
      findAdjacentTab(root, direction, isOnTab);
    if (!(button instanceof HTMLElement)) return;
    event.preventDefault();
    if (button.role === "tab" && isOnTab) button.focus();
    button.click();
  });
}

/** @param {HTMLElement} root @param {string} direction @param {boolean} isOnTab */
function findAdjacentTab(root, direction, isOnTab) {
  const selected = root.querySelector("[role=tab][aria-selected=true]");
  const isStory = selected?.matches("[data-step]:not([data-step=''])");
  if (!(isOnTab || isStory || root.matches(".presenting"))) return null;
  const current = isOnTab ? document.activeElement : selected;
  return direction === "next" ? current?.nextElementSibling : current?.previousElementSibling;
}

/** @param {HTMLElement} root */
function closeMenu(root) {
  const menu = root.querySelector(".menu[open]");
  menu?.removeAttribute("open");
  menu?.querySelector("summary")?.focus();
}

// → and ←, or a clicker's Page Down and Page Up, step through a lesson, or else through the tabs.

/** @type {Record<string, "next" | "back" | undefined>} */
const DIRECTIONS = { ArrowLeft: "back", PageUp: "back", ArrowRight: "next", PageDown: "next" };

/** @param {HTMLElement} root */
export function listenToKeys(root) {
  document.addEventListener("keydown", (event) => {
    if (event.key === "Escape") closeMenu(root);
    const direction = DIRECTIONS[event.key];
    const hasModifier = event.altKey || event.ctrlKey || event.metaKey || event.shiftKey;
    if (!direction || hasModifier || root.querySelector("dialog[open]")) return;
    const target = /** @type {Element} */ (event.target);
    const isArrow = event.key.startsWith("Arrow");
    if (target.matches(isArrow ? "input, select, textarea, pre, .table" : "textarea")) return;

    const isOnTab = isArrow && target.role === "tab";
    const button =
      root.querySelector(`[data-region=lesson] [data-key=${direction}]`) ??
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

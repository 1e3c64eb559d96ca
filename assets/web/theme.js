// Light or dark: the system's choice, until the user makes their own.

const STORAGE_KEY = "nngp-color-scheme";
const SYSTEM_IS_DARK = matchMedia("(prefers-color-scheme: dark)");

export class ColorScheme {
  #root;
  #onChange;

  /** @param {HTMLElement} root @param {() => void} onChange */
  constructor(root, onChange) {
    this.#root = root;
    this.#onChange = onChange;
    root.style.colorScheme = getStorage()?.getItem(STORAGE_KEY) ?? "";
    SYSTEM_IS_DARK.addEventListener("change", onChange);
  }

  toggle() {
    const { style } = this.#root;
    const isDark = style.colorScheme ? style.colorScheme === "dark" : SYSTEM_IS_DARK.matches;
    style.colorScheme = isDark ? "light" : "dark";
    getStorage()?.setItem(STORAGE_KEY, style.colorScheme);
    this.#onChange();
  }
}

/** @param {HTMLElement} plot @returns {Theme} */
export function readTheme(plot) {
  const { color, backgroundColor, fontFamily, fontSize } = getComputedStyle(plot);
  return {
    foreground: color,
    background: backgroundColor,
    fontFamily,
    fontSize: Number.parseFloat(fontSize),
  };
}

/** A browser may deny storage to an embedded page. */
function getStorage() {
  try {
    return localStorage;
  } catch {
    return undefined;
  }
}

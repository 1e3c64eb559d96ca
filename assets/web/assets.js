// Loads the style sheets and the vendored libraries, from wherever the host keeps them.

const STYLE_SHEETS = [
  "base",
  "controls",
  "layout",
  "figures",
  "modes",
  "lessons",
  "course",
  "math",
];

export class AssetLoader {
  /** @type {Map<string, Promise<unknown>>} */
  #scripts = new Map();
  #host;
  #showAlert;

  /** @param {Host} host @param {(message: string) => void} showAlert */
  constructor(host, showAlert) {
    this.#host = host;
    this.#showAlert = showAlert;
  }

  async loadStyles() {
    const names = STYLE_SHEETS.map((name) => `styles/${name}.css`);
    const urls = await Promise.all(names.map((name) => this.#host.resolveAsset(name)));
    const loads = urls.map((href, index) =>
      appendToHead("link", { rel: "stylesheet", href }).catch(() => this.#report(names[index])),
    );
    await Promise.all(loads);
  }

  /** Runs the script `name` once. @param {string} name */
  loadScript(name) {
    if (!this.#scripts.has(name)) {
      const url = Promise.resolve(this.#host.resolveAsset(name));
      const loaded = url.then((src) => appendToHead("script", { src }));
      this.#scripts.set(name, loaded);
      loaded.catch(() => {
        this.#scripts.delete(name);
        this.#report(name);
      });
    }
    return this.#scripts.get(name);
  }

  /** @param {string} name */
  async loadText(name) {
    const response = await fetch(await this.#host.resolveAsset(name));
    if (!response.ok) throw new Error(`${name} answered with status ${response.status}`);
    return response.text();
  }

  /** @param {string} name */
  #report(name) {
    this.#showAlert(`${name} could not be downloaded. Check the connection, and reload.`);
  }
}

/** @param {string} tag @param {object} properties */
function appendToHead(tag, properties) {
  return new Promise((onload, onerror) => {
    document.head.append(
      Object.assign(document.createElement(tag), properties, { onload, onerror }),
    );
  });
}

// Loads the style sheets and the vendored libraries, from wherever the host keeps them.

const STYLE_SHEETS = ["base", "controls", "layout", "figures", "modes", "lessons", "math"];

export class AssetLoader {
  /** @type {Map<string, Promise<unknown>>} */
  #scripts = new Map();
  #host;

  /** @param {Host} host */
  constructor(host) {
    this.#host = host;
  }

  async loadStyles() {
    const names = STYLE_SHEETS.map((name) => this.#host.resolveAsset(`styles/${name}.css`));
    const urls = await Promise.all(names);
    await Promise.all(urls.map((href) => appendToHead("link", { rel: "stylesheet", href })));
  }

  /** Runs the script `name` once. @param {string} name */
  loadScript(name) {
    if (!this.#scripts.has(name)) {
      const url = Promise.resolve(this.#host.resolveAsset(name));
      const loaded = url.then((src) => appendToHead("script", { src }));
      this.#scripts.set(name, loaded);
      loaded.catch(() => this.#scripts.delete(name));
    }
    return this.#scripts.get(name);
  }

  /** @param {string} name */
  async loadJson(name) {
    return (await fetch(await this.#host.resolveAsset(name))).json();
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

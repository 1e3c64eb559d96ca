// The widget's module. It runs the dashboard in an iframe, whose files come over the comm, so that
// no other server is needed and none is saved in the notebook. It can import nothing itself.

const CHUNK_LENGTH = 1_000_000; // characters; Jupyter's WebSocket refuses messages over 10 MiB
const MODULE_PREFIX = "nngp:/";
const RELATIVE_IMPORT = /(?<=^import\b[^"]*")\.[^"]+/gm;
const RELATIVE_CSS_URL = /(?<=url\(")\.[^"]+/g;
const NO_KERNEL = "The page needs a running Python kernel. Run the cell again.";
const DOCUMENT = `<!doctype html><html lang="en"><base target="_blank">
  <p style="font-family: sans-serif; color: gray">Waiting for Python. If no cell is running and
  nothing appears, run this cell again.`;
/** @type {Record<string, string>} */
const MEDIA_TYPES = { js: "text/javascript", css: "text/css" };

/** The link from one document in the iframe to its session. @implements {NotebookConnection} */
class Connection {
  #viewId = crypto.getRandomValues(new Uint32Array(2)).join("-");
  #requestCount = 0;
  /** @type {Map<string | undefined, (message: CommMessage, buffers: ArrayBuffer[]) => void>} */
  #replyListeners = new Map();
  /** @type {Map<string, ArrayBuffer>} */
  #files = new Map();
  /** @type {string[]} */
  #urls = [];
  #model;
  onRefresh = () => {};

  /** @param {WidgetModel} model */
  constructor(model) {
    this.#model = model;
    model.on("msg:custom", this.#receive);
  }

  close() {
    this.#model.off("msg:custom", this.#receive);
    for (const url of this.#urls) URL.revokeObjectURL(url);
    try {
      this.#send({ type: "close" });
    } catch {
      // The kernel has stopped, and the session with it.
    }
  }

  /** @param {SessionEvent} event */
  async sendEvent(event) {
    const text = JSON.stringify(event);
    for (let start = 0; start < text.length; start += CHUNK_LENGTH) {
      this.#send({ type: "chunk", text: text.slice(start, start + CHUNK_LENGTH) });
    }
    return (await this.#request({ type: "event" })).buffers[0];
  }

  /** Returns an import map of the dashboard's modules. */
  async loadModules() {
    await this.#loadFiles();
    const names = [...this.#files.keys()].filter((name) => name.endsWith(".js"));
    const entries = names.map((name) => {
      const source = this.#readText(name).replace(RELATIVE_IMPORT, (path) => {
        return MODULE_PREFIX + resolvePath(path, name);
      });
      return [MODULE_PREFIX + name, this.#createUrl(name, source)];
    });
    return { imports: Object.fromEntries(entries) };
  }

  /** @param {string} name @returns {Promise<string>} */
  async resolveAsset(name) {
    if (!this.#files.has(name)) await this.#loadFiles([name]);
    if (!name.endsWith(".css")) return this.#createUrl(name, this.#files.get(name) ?? "");
    let source = this.#readText(name);
    for (const path of new Set(source.match(RELATIVE_CSS_URL))) {
      source = source.replaceAll(path, await this.resolveAsset(resolvePath(path, name)));
    }
    return this.#createUrl(name, source);
  }

  /** @param {string[]} [names] */
  async #loadFiles(names) {
    const { message, buffers } = await this.#request({ type: "files", names });
    for (const [index, name] of (message.names ?? []).entries()) {
      this.#files.set(name, buffers[index]);
    }
  }

  /** @param {string} name */
  #readText(name) {
    return new TextDecoder().decode(this.#files.get(name));
  }

  /** @param {string} name @param {BlobPart} content */
  #createUrl(name, content) {
    const type = MEDIA_TYPES[name.slice(name.lastIndexOf(".") + 1)];
    const url = URL.createObjectURL(new Blob([content], { type }));
    this.#urls.push(url);
    return url;
  }

  /** Returns the request's ID. @param {CommRequest} request */
  #send(request) {
    const id = `${this.#viewId}/${this.#requestCount++}`;
    this.#model.send({ ...request, id, viewId: this.#viewId });
    return id;
  }

  /**
   * @param {CommRequest} request
   * @returns {Promise<{message: CommMessage, buffers: ArrayBuffer[]}>}
   */
  #request(request) {
    return new Promise((resolve, reject) => {
      this.#replyListeners.set(this.#send(request), (message, buffers) =>
        message.error ? reject(new Error(message.error)) : resolve({ message, buffers }),
      );
    });
  }

  /** Every view of the widget gets every message. @type {Parameters<WidgetModel["on"]>[1]} */
  #receive = (message, views) => {
    if (message.refresh?.includes(this.#viewId)) this.onRefresh();
    this.#replyListeners.get(message.id)?.(message, views.map(copyBytes));
    this.#replyListeners.delete(message.id);
  };
}

/** @param {DataView<ArrayBuffer>} view */
function copyBytes({ buffer, byteOffset, byteLength }) {
  return buffer.slice(byteOffset, byteOffset + byteLength);
}

/** Returns the name of the file at `path`. @param {string} path @param {string} baseName */
function resolvePath(path, baseName) {
  return new URL(path, `file:///${baseName}`).pathname.slice(1);
}

/** @param {HTMLIFrameElement} iframe @param {WidgetModel} model */
async function startDashboard(iframe, model) {
  const { contentWindow, contentDocument } = iframe;
  if (!contentWindow || !contentDocument) return;
  const connection = new Connection(model);
  contentWindow.addEventListener("pagehide", () => connection.close());
  Object.assign(iframe, { connection });
  const scripts = [
    { type: "importmap", text: JSON.stringify(await connection.loadModules()) },
    { type: "module", text: `import "${MODULE_PREFIX}hosts/notebook-frame.js";` },
  ];
  for (const script of scripts) {
    contentDocument.head.append(Object.assign(contentDocument.createElement("script"), script));
  }
}

/** @param {{model: WidgetModel, el: HTMLElement}} context */
function render({ model, el }) {
  const iframe = document.createElement("iframe");
  Object.assign(iframe, { title: "NNGP Explorer", srcdoc: DOCUMENT });
  iframe.style.cssText =
    "box-sizing: border-box; width: 100%; height: 100%; border: 1px solid #8884";
  // An iframe loads again whenever the notebook moves its cell.
  iframe.addEventListener("load", () => startDashboard(iframe, model));
  model.on("comm_live_update", () => el.replaceChildren(NO_KERNEL));
  el.append(iframe);
  return () => iframe.remove();
}

export default { render };

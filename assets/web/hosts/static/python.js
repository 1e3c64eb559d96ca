// Starts Pyodide in a worker, with the bundle of pages/hosts/export/runtime.py on its path.

const BUNDLE_DIRECTORY = "/bundle";

/** @typedef {(name: string, byteCount: number) => void} DownloadListener */

/** @param {RuntimeUrls} urls @param {DownloadListener} onDownload @returns {Promise<Pyodide>} */
export async function loadPython(urls, onDownload = () => {}) {
  wrapFetch(onDownload);
  const [bundle, pyodide] = await Promise.all([
    fetch(`${urls.python}bundle.zip`).then((response) => response.arrayBuffer()),
    startInterpreter(urls),
  ]);
  pyodide.unpackArchive(bundle, "zip", { extractDir: BUNDLE_DIRECTORY });
  pyodide.pyimport("sys").path.insert(0, BUNDLE_DIRECTORY);
  /** @param {keyof RuntimeUrls} directory @param {string} name */
  const fetchFile = (directory, name) => fetchSynchronously(urls[directory] + name);
  pyodide.pyimport("pages.hosts.browser.downloads").install_downloads(fetchFile);
  return pyodide;
}

/** Copies Python's `bytes` into JavaScript. @param {PythonBytes} bytes */
export function convertBytes(bytes) {
  return bytes.toJs().buffer;
}

/** @param {RuntimeUrls} urls @returns {Promise<Pyodide>} */
async function startInterpreter(urls) {
  wrapWasmInstantiation();
  const [{ loadPyodide }, { default: createPyodideModule }] = await Promise.all(
    ["pyodide.js", "pyodide.asm.js"].map((name) =>
      import(urls.pyodide + name).catch(() => reportFailedDownload(name)),
    ),
  );
  return loadPyodide({
    createPyodideModule,
    indexURL: urls.pyodide,
    stdLibURL: `${urls.python}python_stdlib.zip`,
  });
}

/** Pyodide's start-up would hang if this failed, or if the host did not know the type of .wasm. */
function wrapWasmInstantiation() {
  const { instantiateStreaming } = WebAssembly;
  const headers = { "Content-Type": "application/wasm" };
  WebAssembly.instantiateStreaming = (source, imports) => {
    const response = Promise.resolve(source).then(({ body }) => new Response(body, { headers }));
    const instantiated = instantiateStreaming(response, imports);
    instantiated.catch(reportError);
    return instantiated;
  };
}

/** Reports every download's progress or failure, Pyodide's own included. @param {DownloadListener} onDownload */
function wrapFetch(onDownload) {
  const { fetch } = self;
  self.fetch = async (url, options) => {
    const name = String(url).split("/").at(-1) ?? "";
    const counter = new TransformStream({
      transform(chunk, controller) {
        onDownload(name, chunk.byteLength);
        controller.enqueue(chunk);
      },
    });
    const response = await fetch(url, options).catch(() => undefined);
    const counted = response?.ok && new Response(response.body?.pipeThrough(counter));
    const body = counted && (await counted.arrayBuffer().catch(() => undefined));
    return body ? new Response(body) : reportFailedDownload(name);
  };
}

/** Pyodide catches some exceptions, but not a reported error. @param {string} name @returns {never} */
function reportFailedDownload(name) {
  const error = new Error(`${name} could not be downloaded`);
  reportError(error);
  throw error;
}

/** Python cannot await a download, but a worker may block. @param {string} url */
function fetchSynchronously(url) {
  const request = new XMLHttpRequest();
  request.open("GET", url, false);
  request.responseType = "arraybuffer";
  try {
    request.send();
  } catch {
    return undefined;
  }
  return request.status === 200 ? new Uint8Array(request.response) : undefined;
}

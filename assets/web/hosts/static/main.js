// The static site's entry point. The session runs under Pyodide, in session-worker.js.

import { Dashboard } from "../../dashboard.js";
import { BrowserLocation } from "../location.js";
import { addOfflineButton } from "./offline.js";
import { loadPreview } from "./previews.js";

const FIRST_FRAME_TIMEOUT_MILLISECONDS = 2500;
const RETRY_MILLISECONDS = 5000;
const LOCAL_ONLY = "Only this computer can open it. Publish the site to share it.";

/** @type {SiteData} Written into each page by pages/hosts/export/__init__.py. */
const site = JSON.parse(document.getElementById("site-data")?.textContent ?? "");
const BASE_URL = new URL(site.root, location.href);

/** @type {Worker | undefined} */
let worker;
let hasSession = false;
/** Python's download waits for the first figure, which would otherwise share the connection. */
const firstFrame = new Promise((resolve) => {
  addEventListener("nngp:frame", resolve, { once: true });
  setTimeout(resolve, FIRST_FRAME_TIMEOUT_MILLISECONDS);
});

function startWorker() {
  const started = new Worker(new URL("session-worker.js", import.meta.url), { type: "module" });
  const entries = Object.entries(site.directories);
  const urls = Object.fromEntries(
    entries.map(([name, path]) => [name, new URL(path, BASE_URL).href]),
  );
  started.postMessage({ urls, downloads: site.downloads });
  return started;
}

/** @param {SessionEvent} event @returns {Promise<ArrayBuffer>} */
async function request(event) {
  await firstFrame;
  worker ??= startWorker();
  const current = worker;
  return new Promise((resolve, reject) => {
    // The error event has no message if the worker's own scripts failed to load.
    current.onerror = ({ message = "session-worker.js could not be downloaded" }) => {
      current.onerror = current.onmessage = null;
      current.terminate();
      worker = undefined;
      if (hasSession) return reject(new Error("The session's worker failed"));
      const reason = message.replace(/^.*?Error: /, "");
      dashboard.shell.showStatus(`Python could not start: ${reason}. Trying again…`);
      setTimeout(() => resolve(request(event)), RETRY_MILLISECONDS);
    };
    current.onmessage = ({ data }) => {
      if (typeof data === "string") return dashboard.shell.showStatus(data);
      resolve(data);
      hasSession = true;
    };
    current.postMessage(event);
  });
}

/** @returns {Promise<Sharing>} */
async function describeSharing() {
  const isLocal = /^(127\.|0\.0\.0\.0$|\[::1?\]$)|(^|\.)localhost$/.test(BASE_URL.hostname);
  return { addresses: [BASE_URL.href], warning: isLocal ? LOCAL_ONLY : "" };
}

const dashboard = new Dashboard({
  request,
  describeSharing,
  loadPreview: (link) =>
    loadPreview(link, site.previewKeys, new URL(site.directories.previews, BASE_URL)),
  location: new BrowserLocation(BASE_URL, "/"),
  resolveAsset: (name) => new URL(`../../${name}`, import.meta.url).href,
});
dashboard.shell.showStatus("Starting Python…");
addOfflineButton(dashboard.shell, new URL("service-worker.js", BASE_URL), site.megabytes);
await dashboard.mount(document.body);

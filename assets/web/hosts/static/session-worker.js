// Runs the session. The first message has the settings, and each later one is a SessionEvent,
// answered by a frame. A string is a status for the visitor.

import { JobClient } from "./job-client.js";
import { convertBytes, loadPython } from "./python.js";

const JOB_WORKER_COUNT = 3; // each is loaded only when needed
const START_SECONDS = 3; // from the end of the download

/**
 * Returns a listener that reports the percentage downloaded and the time left.
 * @param {SiteData["downloads"]} downloads @returns {(name: string, byteCount: number) => void}
 */
function createProgressReporter(downloads) {
  const startTime = performance.now();
  const total = Object.values(downloads).reduce((sum, file) => sum + file.transferSize, 0);
  let [fraction, reportedPercent] = [0, 0];
  return (name, byteCount) => {
    const file = downloads[name];
    if (!file) return;
    fraction += (byteCount / file.size) * (file.transferSize / total);
    const percent = Math.round(100 * fraction);
    if (percent === reportedPercent) return;
    reportedPercent = percent;
    const seconds = ((performance.now() - startTime) / 1000) * (1 / fraction - 1) + START_SECONDS;
    postMessage(`Starting Python: ${percent}% downloaded, about ${Math.round(seconds)} s left`);
  };
}

/** @param {{ urls: RuntimeUrls, downloads: SiteData["downloads"] }} settings */
async function startSession({ urls, downloads }) {
  const pyodide = await loadPython(urls, createProgressReporter(downloads));
  postMessage("Starting Python: loading the pages…");
  /** @type {JobClient[]} */
  const jobClients = Array.from(
    { length: JOB_WORKER_COUNT },
    (_, index) =>
      new JobClient(urls, {
        onMessage: (message) => host.handle_job_message(index, message),
        onExit: () => host.handle_job_exit(index),
      }),
  );
  const host = pyodide.pyimport("pages.hosts.browser.session_host").SessionHost(jobClients);
  postMessage("");

  return (/** @type {SessionEvent} */ event) => {
    const bytes = host.handle_event(JSON.stringify(event));
    const frame = convertBytes(bytes);
    bytes.destroy();
    postMessage(frame, { transfer: [frame] });
    // Any change to a recorded view starts a job, which must not wait for a worker.
    if (host.has_recorded_view() && !jobClients.some((client) => client.is_loaded()))
      jobClients[0].load();
  };
}

self.onmessage = ({ data: settings }) => {
  const eventHandler = startSession(settings);
  // An error that is reported, unlike a rejected promise, reaches the page's `onerror`.
  self.onmessage = ({ data: event }) =>
    eventHandler.then((handle) => handle(event)).catch(reportError);
};

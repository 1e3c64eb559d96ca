// Runs the session. The first message has the settings, and each later one is a SessionEvent,
// answered by a frame. A string is a status for the visitor.

import { JobClient } from "./job-client.js";
import { convertBytes, loadPython } from "./python.js";

const JOB_WORKER_COUNT = 3; // each is loaded only when needed
const IDLE_MILLISECONDS = 1500;

/** @param {{ urls: RuntimeUrls, preloadsJobWorker: boolean }} settings */
async function startSession({ urls, preloadsJobWorker }) {
  const reportStep = (/** @type {string} */ step) => postMessage(`Starting Python: ${step}…`);
  const pyodide = await loadPython(urls, reportStep);
  reportStep("loading the pages");
  /** @type {JobClient[]} */
  const jobClients = Array.from(
    { length: JOB_WORKER_COUNT },
    (_, index) =>
      new JobClient(urls, {
        onMessage: (message) => host.handle_job_message(index, message),
        onExit: () => host.handle_job_exit(index),
      }),
  );
  const preloadJobWorker = () =>
    jobClients.some((client) => client.is_loaded()) || jobClients[0].load();
  const host = pyodide.pyimport("pages.hosts.browser.session_host").SessionHost(jobClients);
  postMessage("");
  let idleTimer = 0;

  return (/** @type {SessionEvent} */ event) => {
    const bytes = host.handle_event(JSON.stringify(event));
    const frame = convertBytes(bytes);
    bytes.destroy();
    postMessage(frame, { transfer: [frame] });
    clearTimeout(idleTimer);
    if (preloadsJobWorker) idleTimer = setTimeout(preloadJobWorker, IDLE_MILLISECONDS);
  };
}

self.onmessage = ({ data: settings }) => {
  const eventHandler = startSession(settings);
  // An error that is reported, unlike a rejected promise, reaches the page's `onerror`.
  self.onmessage = ({ data: event }) =>
    eventHandler.then((handle) => handle(event)).catch(reportError);
};

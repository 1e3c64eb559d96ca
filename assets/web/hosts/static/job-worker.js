// Runs jobs, one at a time. The first message has the RuntimeUrls; each later one is a pickled
// JobRequest or "cancel".

import { convertBytes, loadPython } from "./python.js";

let isCancelled = false;

/** @param {Pyodide} pyodide @param {ArrayBuffer} request */
async function runJob(pyodide, request) {
  postMessage("started");
  const send = (/** @type {PythonBytes} */ bytes) => {
    const message = convertBytes(bytes);
    postMessage(message, { transfer: [message] });
  };
  const pickle = pyodide.toPy(new Uint8Array(request));
  const steps = pyodide.pyimport("pages.scheduler.worker").execute_request(pickle, send);
  do
    await new Promise((resolve) => setTimeout(resolve)); // lets "cancel" arrive
  while (!isCancelled && !steps.next().done);
  steps.close();
  steps.destroy();
  pickle.destroy();
  postMessage("exited");
}

self.onmessage = ({ data: urls }) => {
  const python = loadPython(urls);
  python.then((pyodide) => pyodide.pyimport("pages.views.catalog")).catch(reportError);
  self.onmessage = ({ data }) => {
    isCancelled = data === "cancel";
    if (!isCancelled) python.then((pyodide) => runJob(pyodide, data)).catch(reportError);
  };
};

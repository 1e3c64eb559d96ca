// Controls job-worker.js, as the JobWorker protocol of pages/scheduler/worker.py.

import { convertBytes } from "./python.js";

// Without SharedArrayBuffer, only termination interrupts Python. A restart takes seconds, so a
// cancelled job first gets this long to finish or to reach its next partial result.
const CANCEL_TIMEOUT_MILLISECONDS = 2000;

export class JobClient {
  /** @type {Worker | undefined} */
  #worker;
  #urls;
  #listener;
  #state = { isRunning: false, isCancelled: false, hasStarted: false };
  #cancelTimer = 0;

  /**
   * @param {RuntimeUrls} urls
   * @param {{ onMessage(message: Uint8Array): void, onExit(): void }} listener
   */
  constructor(urls, listener) {
    this.#urls = urls;
    this.#listener = listener;
  }

  is_loaded() {
    return this.#worker !== undefined;
  }

  /** Starts the worker, unless it is loaded. */
  load() {
    if (this.#worker) return this.#worker;
    const worker = new Worker(new URL("job-worker.js", import.meta.url), { type: "module" });
    worker.onmessage = ({ data }) => worker === this.#worker && this.#receive(data);
    worker.onerror = (event) => {
      event.preventDefault(); // or it would propagate, and end the session
      if (worker !== this.#worker) return; // termination itself can raise one last error
      console.error(event.message);
      this.terminate();
    };
    worker.postMessage(this.#urls);
    this.#worker = worker;
    return worker;
  }

  /** @param {PythonBytes} request */
  run(request) {
    this.#state = { isRunning: true, isCancelled: false, hasStarted: false };
    this.load().postMessage(convertBytes(request));
  }

  cancel() {
    this.#state.isCancelled = true;
    this.#worker?.postMessage("cancel");
    this.#startCancelTimer();
  }

  /** The timeout excludes the worker's start-up, which termination would only repeat. */
  #startCancelTimer() {
    if (this.#state.isCancelled && this.#state.hasStarted) {
      this.#cancelTimer = setTimeout(() => this.terminate(), CANCEL_TIMEOUT_MILLISECONDS);
    }
  }

  /** @param {JobWorkerMessage} message */
  #receive(message) {
    if (message instanceof ArrayBuffer) {
      this.#listener.onMessage(new Uint8Array(message));
    } else if (message === "started") {
      this.#state.hasStarted = true;
      this.#startCancelTimer();
    } else {
      this.#endJob();
    }
  }

  terminate() {
    this.#worker?.terminate();
    this.#worker = undefined;
    if (this.#state.isRunning) this.#endJob();
  }

  #endJob() {
    clearTimeout(this.#cancelTimer);
    this.#state.isRunning = false;
    this.#listener.onExit();
  }
}

// Sends events to the session, one at a time and in order. The steps of a drag that wait in the
// queue are merged, so there is never a backlog and the last value always arrives.

/** @import { UploadStore } from "./input/upload-store.js" */
import { loadResponses } from "./input/responses.js";

const RECONNECT_MILLISECONDS = 1000;

/**
 * @typedef {object} ChannelListener
 * @property {(message: ArrayBuffer, event: SessionEvent) => void} onMessage
 * @property {(event: SessionEvent) => void} onSend
 * @property {(isConnected: boolean) => void} onConnection
 */

export class Channel {
  /** @type {SessionEvent[]} The first is in flight. */
  #queue = [];
  #hasSession = false;
  #host;
  #listener;
  #uploads;
  isDragging = false;

  /** @param {Host} host @param {ChannelListener} listener @param {UploadStore} [uploads] */
  constructor(host, listener, uploads) {
    this.#host = host;
    this.#listener = listener;
    this.#uploads = uploads;
  }

  get isBusy() {
    return this.#queue.length > 0;
  }

  /** The changes that the user has made and Python has yet to confirm. @returns {Changes} */
  get unconfirmedChanges() {
    return Object.assign({}, ...this.#queue.map((event) => "changes" in event && event.changes));
  }

  /** @param {SessionEvent} event */
  isLatestOpen(event) {
    return this.#queue.every((queued) => queued === event || queued.type !== "open");
  }

  /** @param {Changes} changes */
  drag(changes) {
    this.send({ type: "change", changes, dragging: true });
  }

  /** Finishes a drag, or reports a single change. @param {Changes} changes */
  commit(changes = {}) {
    this.send({ type: "change", changes });
  }

  poll() {
    if (!this.isBusy) this.send({ type: "poll" });
  }

  /** @param {SessionEvent} event */
  send(event) {
    if (event.type !== "poll") this.isDragging = event.type === "change" && !!event.dragging;
    this.#listener.onSend(event);
    // While Python starts, a visitor may pass many steps, which it need not compute.
    const isSuperseded = () => ["navigate", "change"].includes(this.#queue.at(-1)?.type ?? "");
    if (!this.#hasSession && event.type === "navigate" && event.exact) {
      while (this.#queue.length > 1 && isSuperseded()) this.#queue.pop();
    }
    const last = this.#queue.length > 1 ? this.#queue.at(-1) : undefined;
    if (last?.type === "change" && last.dragging && event.type === "change" && !event.undoable) {
      this.#queue.splice(-1, 1, { ...event, changes: { ...last.changes, ...event.changes } });
    } else if (this.#queue.push(event) === 1) {
      this.#drain();
    }
  }

  async #drain() {
    while (this.isBusy) {
      const [event] = this.#queue;
      try {
        await this.#exchange(event);
      } catch {
        await this.#restoreSession();
        await this.#exchange(event).catch(console.error);
      }
      this.#queue.shift();
    }
  }

  /** @param {SessionEvent} event */
  async #exchange(event) {
    if (event.type === "action" && event.action === "clear_upload") await this.#uploads?.clear();
    const restoreEvent = !this.#hasSession && (await this.#uploads?.createRestoreEvent());
    if (restoreEvent) await this.#host.request(restoreEvent);
    const responses = event.type === "poll" || "dragging" in event ? {} : loadResponses();
    const message = await this.#host.request({ ...event, ...responses });
    this.#hasSession = true;
    // Only an upload that a session has accepted is kept, or a reload would repeat the failure.
    if (event.type === "upload") await this.#uploads?.save(event);
    this.#listener.onMessage(message, event);
  }

  async #restoreSession() {
    this.#hasSession = false;
    for (;;) {
      try {
        await this.#exchange({ type: "open", link: this.#host.location.getLink() });
        break;
      } catch {
        this.#listener.onConnection(false);
        await new Promise((resolve) => setTimeout(resolve, RECONNECT_MILLISECONDS));
      }
    }
    this.#listener.onConnection(true);
  }
}

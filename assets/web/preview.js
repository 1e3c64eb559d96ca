// Which pre-rendered frame is shown in place of the session's, on a host that has them.

export class PreviewState {
  /** @type {Preview | undefined} */
  current;
  /** @type {SessionEvent | undefined} The latest one that changed the view before Python started. */
  #earlyEvent;
  #link = "";
  #host;
  #onChange;

  /** @param {Host} host @param {() => void} onChange */
  constructor(host, onChange) {
    this.#host = host;
    this.#onChange = onChange;
  }

  /** Whether the session has caught up with the visitor's navigation. */
  get isLive() {
    return !this.#earlyEvent;
  }

  /** Follows an event that waits for Python to start. @param {SessionEvent} event */
  handleEarlyEvent(event) {
    if (!this.#host.loadPreview) return;
    const { present } = Object.fromEntries(new URLSearchParams(this.#link.split("?")[1]));
    const tab = event.type === "change" && event.changes.tab;
    const path = this.current?.reply.link.split("?")[0];
    let link = "link" in event ? event.link : tab && `${path}?tab=${tab}`;
    if (event.type === "navigate") link ||= "?lesson="; // Start's own link would open the course
    if (typeof link === "string") {
      this.#earlyEvent = event;
      const mode =
        present && event.type !== "open"
          ? `${link.includes("?") ? "&" : "?"}present=${present}`
          : "";
      // An "open" comes from the address bar. Any other link goes there, for a reload.
      if (event.type !== "open") this.#host.location.setLink(link + mode, true);
      this.#load(link + mode);
    } else if (this.current && "changes" in event && Object.keys(event.changes).length) {
      this.current.isExact = false;
      this.#onChange();
    }
  }

  /** Keeps or loads a preview while the session computes that very view. @param {Reply} reply @param {SessionEvent} event */
  handleReply(reply, event) {
    if (event === this.#earlyEvent) this.#earlyEvent = undefined;
    if (!this.isLive) return;
    const isWaiting = reply.isPending && !reply.hasUpload && !("dragging" in event);
    const link = isWaiting ? reply.link : "";
    if (this.current?.reply.link !== link) this.current = undefined;
    else this.current.isExact = true;
    if (isWaiting && link !== this.#link && !this.current) this.#load(link);
    this.#link = link;
  }

  /** @param {string} link */
  async #load(link) {
    this.#link = link;
    const preview = await this.#host.loadPreview?.(link);
    if (link !== this.#link || (this.isLive && (!link || preview?.reply.link !== link))) return;
    this.current = preview;
    this.#onChange();
  }
}

// Puts the dashboard together: input goes to the session, and its frames go to the screen.

import { AssetLoader } from "./assets.js";
import { Channel } from "./channel.js";
import { FigureBoard } from "./figures/board.js";
import { saveDownload } from "./figures/download.js";
import { Frame } from "./frame.js";
import { listenToClicks } from "./input/clicks.js";
import { listenToControls, showValues } from "./input/controls.js";
import { listenToKeys } from "./input/keyboard.js";
import { listenToResponses, saveResponses, showResponses } from "./input/responses.js";
import { listenToUploads } from "./input/upload.js";
import { UploadStore } from "./input/upload-store.js";
import { PreviewState } from "./preview.js";
import { Shell } from "./shell.js";
import { ColorScheme } from "./theme.js";

const POLL_MILLISECONDS = 80;
const DOWNLOAD_FAILED = "The figure could not be saved. Check the connection, and try again.";
const PREVIEW_NOTE = "<strong>Preview</strong> with the default settings. Yours will follow.";
const LESSON_REGION = /^region\/(lessons?|steps|ending|course)$/; // they depend on stored answers
const DISCONNECTED = "The connection to Python is lost. Trying again…";

export class Dashboard {
  #frame = new Frame();
  #previews;
  #host;
  #assets;
  #board;
  #uploads;
  /** @type {Reply | undefined} */
  #reply;
  #isDrawScheduled = false;
  #pollTimer = 0;

  /** @param {Host} host */
  constructor(host) {
    this.#host = host;
    this.#assets = new AssetLoader(host, (text) => this.shell.showAlert(text));
    this.shell = new Shell(host.location);
    this.#previews = new PreviewState(host, () => this.#scheduleDraw());
    if (!host.keepsUpload) this.#uploads = new UploadStore((text) => this.shell.showAlert(text));
    /** @type {import("./channel.js").ChannelListener} */
    const listener = {
      onMessage: (message, event) => this.#receive(message, event),
      onSend: (event) => {
        this.shell.root.setAttribute("aria-busy", "true");
        if (!this.#reply) this.#previews.handleEarlyEvent(event);
      },
      onConnection: (isConnected) => this.shell.showStatus(isConnected ? "" : DISCONNECTED),
    };
    this.channel = new Channel(host, listener, this.#uploads);
    this.#board = new FigureBoard(this.shell.root, this.channel, this.#assets);
    const colorScheme = new ColorScheme(this.shell.root, () => this.#board.refresh());
    listenToControls(this.shell.root, this.channel);
    listenToClicks(this.shell.root, this.channel, host, colorScheme);
    listenToUploads(this.shell, this.channel);
    listenToResponses(this.shell.root, this.channel);
    listenToKeys(this.shell.root);
  }

  /** Shows the dashboard in `parent`, and opens the host's link. @param {HTMLElement} parent */
  async mount(parent) {
    const open = () => this.channel.send({ type: "open", link: this.#host.location.getLink() });
    this.#host.location.subscribe(open);
    open();
    this.#assets.loadScript("vendor/plotly.min.js");
    await this.#assets.loadStyles();
    parent.append(this.shell.root);
    document.fonts.addEventListener("loadingdone", () => this.#board.refresh());
    this.#scheduleDraw();
  }

  /** @param {ArrayBuffer} message @param {SessionEvent} event */
  #receive(message, event) {
    const reply = this.#frame.update(message);
    saveResponses(reply.changedResponses);
    this.#uploads?.saveSettings(this.#frame.parts.get("privateSettings"));
    this.#previews.handleReply(reply, event);
    this.#reply = reply;
    // After Back or Forward, an earlier event's link belongs to another history entry.
    const isDragStep = "dragging" in event || (event.type === "poll" && this.channel.isDragging);
    if (!isDragStep && this.channel.isLatestOpen(event) && this.#previews.isLive) {
      const isUndoable = ["navigate", "action"].includes(event.type) || "undoable" in event;
      this.#host.location.setLink(reply.link, isUndoable);
    }
    if (reply.dialog) this.shell.showDialog(reply.dialog);
    if (reply.download) {
      saveDownload(reply.download, this.#assets).catch(() => this.shell.showAlert(DOWNLOAD_FAILED));
    }
    clearTimeout(this.#pollTimer);
    if (reply.isPending) this.#pollTimer = setTimeout(() => this.channel.poll(), POLL_MILLISECONDS);
    this.#scheduleDraw();
  }

  #scheduleDraw() {
    if (this.#isDrawScheduled) return;
    this.#isDrawScheduled = true;
    requestAnimationFrame(() => {
      this.#isDrawScheduled = false;
      const reply = this.#reply ?? this.#previews.current?.reply;
      if (reply && this.shell.root.isConnected) this.#draw(reply);
    });
  }

  /** @param {Reply} reply */
  async #draw(reply) {
    const { shell, channel } = this;
    const preview = this.#previews.current;
    const frame = preview?.frame ?? this.#frame;
    const { parts } = frame;
    const focused = shell.root.querySelector(":focus");
    for (const [key, html] of parts) {
      const isLive = this.#previews.isLive && LESSON_REGION.test(key);
      if (key.startsWith("region/"))
        shell.showRegion(key.slice("region/".length), isLive ? this.#frame.parts.get(key) : html);
    }
    shell.showRegion("progress", reply.progress);
    shell.showLayout(parts.get("layout"));
    shell.root.classList.toggle("stale", reply.isStale && !preview);
    shell.showRegion("preview", preview && !preview.isExact ? PREVIEW_NOTE : "");
    showValues(shell.root, parts.get("values"), channel.unconfirmedChanges);
    showResponses(shell.root);
    if (!(reply.isPending || channel.isDragging))
      shell.showRegion("announcement", parts.get("announcement"));
    if (focused && (!focused.isConnected || focused.matches(":disabled"))) restoreFocus(shell.root);
    await this.#board.show(frame);
    const isBusy = reply !== this.#reply || reply.isPending || channel.isBusy;
    shell.root.setAttribute("aria-busy", String(isBusy));
    shell.root.dispatchEvent(new CustomEvent("nngp:frame", { bubbles: true, detail: reply }));
  }
}

/** Replaces a focused element that is gone. @param {HTMLElement} root */
function restoreFocus(root) {
  const target = root.querySelector(".lesson h2") ?? root.querySelector("main");
  if (target instanceof HTMLElement) target.focus({ preventScroll: true });
}

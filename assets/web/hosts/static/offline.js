// The button that saves the site for offline use, by registering its service worker.

import { find, parseHtml } from "../../dom.js";

const TEMPLATE = `<button class="offline"><svg viewBox="0 0 16 16" aria-hidden="true">
  <path d="M8 2v8M4.5 7L8 10.5 11.5 7M3 13.5h10"/></svg><span></span></button>`;

/** @param {import("../../shell.js").Shell} shell @param {URL} scriptUrl @param {number} megabytes */
export async function addOfflineButton(shell, scriptUrl, megabytes) {
  // Browsers offer service workers only over HTTPS and on localhost.
  if (parent !== window || !navigator.serviceWorker) return;
  const { serviceWorker } = navigator;
  find(shell.root, "[data-command=share]").after(parseHtml(TEMPLATE));
  const button = /** @type {HTMLButtonElement} */ (find(shell.root, ".offline"));
  const showLabel = (/** @type {string} */ label, disabled = true) => {
    find(button, "span").textContent = label;
    button.disabled = disabled;
  };
  const offer = () => showLabel("Save offline", false);
  const reportFailure = () => {
    offer();
    shell.showAlert("The site could not be saved. Check the connection, and try again.");
  };
  button.title = `Keep the whole site (${megabytes} MB) in this browser, for use without a connection`;
  button.onclick = async () => {
    if (!confirm(`${button.title}?`)) return;
    showLabel("Saving…");
    const registration = await serviceWorker.register(scriptUrl).catch(reportFailure);
    const worker = registration?.installing;
    worker?.addEventListener("statechange", () => worker.state === "redundant" && reportFailure());
  };
  offer();
  await serviceWorker.ready;
  showLabel("Saved offline");
}

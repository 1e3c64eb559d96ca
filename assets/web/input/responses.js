// A student's responses in a lesson. The tab's storage keeps them across a reload.

/** @import { Channel } from "../channel.js" */

const STORAGE_KEY = "nngp-responses";

/** @param {HTMLElement} root @param {Channel} channel */
export function listenToResponses(root, channel) {
  root.addEventListener("submit", (event) => {
    const form = /** @type {HTMLFormElement} */ (event.target);
    if (!form.matches("[data-response]")) return;
    event.preventDefault();
    channel.send({ type: "respond", text: String(new FormData(form).get("response")) });
  });
  root.addEventListener("change", ({ target }) => {
    if (target instanceof HTMLTextAreaElement && target.matches("[data-response]"))
      channel.send({ type: "respond", text: target.value });
  });
}

export function loadResponses() {
  try {
    return sessionStorage.getItem(STORAGE_KEY) ?? undefined;
  } catch {
    return undefined; // the browser blocks storage
  }
}

/** @param {string} responses */
export function saveResponses(responses) {
  try {
    sessionStorage.setItem(STORAGE_KEY, responses);
  } catch {
    // The browser blocks storage. The session still has the responses.
  }
}

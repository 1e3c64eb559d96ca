// A student's responses in a lesson. The browser stores them, and the session gets a copy.

/** @import { Channel } from "../channel.js" */

// Each entry is one item of localStorage, so tabs and iframes never overwrite each other's.
const KEY_PREFIX = "nngp-response ";
const LEGACY_KEY = "nngp-responses"; // version 0.2.0 kept all entries in one item of sessionStorage
const PROBE_KEY = ""; // written at the start, to detect blocked storage before the first response

/** @type {Map<string, ResponseEntry | null>} The writes that the browser refused. */
const unsavedEntries = new Map();

/** @param {HTMLElement} root @param {Channel} channel */
export function listenToResponses(root, channel) {
  importLegacyResponses();
  saveResponses({ [PROBE_KEY]: [""] });
  if (!unsavedEntries.size) saveResponses({ [PROBE_KEY]: null });
  // An iframe without `allow-forms` fires no submit event. Enter clicks the form's button too.
  root.addEventListener("click", (event) => {
    const form = /** @type {Element} */ (event.target).closest(".lesson button")?.closest("form");
    if (!form) return;
    event.preventDefault();
    channel.send({ type: "respond", text: String(new FormData(form).get("response")) });
  });
  // The card and the menu change only when an entry is added or removed. `commit` renders them.
  root.addEventListener("input", ({ target }) => {
    const { value, dataset } = /** @type {HTMLInputElement} */ (target);
    if (!dataset.response) return;
    const isNew = !readResponse(dataset.response);
    saveResponses({ [dataset.response]: value ? [value] : null });
    if (isNew || !value) channel.commit();
  });
  addEventListener("storage", ({ key, oldValue, newValue }) => {
    if (!key?.startsWith(KEY_PREFIX) || key === KEY_PREFIX + PROBE_KEY) return;
    showResponses(root);
    if (!oldValue || !newValue) channel.commit();
  });
}

/** Fills each response box with its stored text. @param {HTMLElement} root */
export function showResponses(root) {
  for (const element of root.querySelectorAll("[data-response]")) {
    const input = /** @type {HTMLInputElement} */ (element);
    const text = readResponse(input.dataset.response ?? "");
    if (input.value !== text) input.value = text;
  }
}

/** @returns {StoredResponses} */
export function loadResponses() {
  const entries = listKeys().map((key) => [key, readEntry(key)]);
  return {
    responses: JSON.stringify(Object.fromEntries(entries.filter(([, entry]) => entry?.[0]))),
    isStorageBlocked: unsavedEntries.size > 0,
  };
}

/** Null removes an entry. @param {Record<string, ResponseEntry | null>} entries */
export function saveResponses(entries) {
  for (const [key, entry] of Object.entries(entries)) {
    try {
      if (entry) localStorage.setItem(KEY_PREFIX + key, JSON.stringify(entry));
      else localStorage.removeItem(KEY_PREFIX + key);
      unsavedEntries.delete(key);
    } catch {
      unsavedEntries.set(key, entry);
    }
  }
}

export function clearResponses() {
  for (const key of listKeys()) saveResponses({ [key]: null });
}

function importLegacyResponses() {
  try {
    const entries = Object.entries(JSON.parse(sessionStorage.getItem(LEGACY_KEY) ?? "{}"));
    saveResponses(Object.fromEntries(entries.filter(([key]) => !readEntry(key))));
    if (!unsavedEntries.size) sessionStorage.removeItem(LEGACY_KEY);
  } catch {
    // Storage is blocked, or the item is not JSON.
  }
}

/** @param {string} key */
export function readResponse(key) {
  return readEntry(key)?.[0] ?? "";
}

/** @param {string} key @returns {ResponseEntry | null | undefined} */
function readEntry(key) {
  if (unsavedEntries.has(key)) return unsavedEntries.get(key);
  try {
    return JSON.parse(localStorage.getItem(KEY_PREFIX + key) ?? "null");
  } catch {
    return null;
  }
}

function listKeys() {
  try {
    const names = Object.keys(localStorage).filter((name) => name.startsWith(KEY_PREFIX));
    return [...names.map((name) => name.slice(KEY_PREFIX.length)), ...unsavedEntries.keys()];
  } catch {
    return [...unsavedEntries.keys()];
  }
}

// Ctrl+Z, or ⌘Z, reverts the latest edit of a figure's points.

/** @import { Channel } from "../channel.js" */

const MAX_EDIT_COUNT = 100;

/** @type {{ plot: HTMLElement, channel: Channel, previous: Changes }[]} The latest is last. */
const edits = [];

/** @param {HTMLElement} plot @param {Channel} channel @param {Changes} previous The old values. */
export function recordEdit(plot, channel, previous) {
  if (edits.push({ plot, channel, previous }) > MAX_EDIT_COUNT) edits.shift();
  addEventListener("keydown", undoEdit); // a listener is registered only once
}

/** @param {KeyboardEvent} event */
function undoEdit(event) {
  const isUndo = (event.ctrlKey || event.metaKey) && !event.shiftKey && /^z$/i.test(event.key);
  const isInTextBox = /** @type {Element} */ (event.target).matches("[type=text], textarea");
  const index = edits.findLastIndex(
    ({ plot }) => plot.isConnected && plot.dataset.input !== "none",
  );
  if (!isUndo || isInTextBox || index < 0) return;
  event.preventDefault();
  const [{ channel, previous }] = edits.splice(index, 1);
  channel.commit(previous);
}

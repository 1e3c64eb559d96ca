// Native inputs: show Python's values in them, and report what the user does to them.

/** @import { Channel } from "../channel.js" */
import { listenToGestures } from "./gesture.js";

const THUMB_PIXELS = 20;

/** @type {WeakSet<Element>} Text boxes with an edit that is not yet committed. */
const editedInputs = new WeakSet();
/** @type {WeakMap<Element, string>} A text area keeps rejected text until its value changes. */
const shownTexts = new WeakMap();

/** @param {HTMLElement} root @param {Changes} values @param {Changes} unconfirmed */
export function showValues(root, values, unconfirmed) {
  const inputs = /** @type {NodeListOf<HTMLInputElement>} */ (root.querySelectorAll("[data-name]"));
  for (const input of inputs) {
    const name = input.dataset.name ?? "";
    const value = values[name];
    if (value === undefined || name in unconfirmed || editedInputs.has(input)) continue;
    if (input.type === "radio") input.checked = input.value === value;
    else if (input.type === "range") showSliderValue(input, value);
    else if (input.type === "textarea") {
      if (shownTexts.get(input) !== value) input.value = value;
      shownTexts.set(input, value);
    } else if (input.value !== value) {
      input.value = value;
      // Tab selects a box's text, so that typing replaces it. A new value would undo that.
      if (input.type === "text" && input === document.activeElement) input.select();
    }
  }
}

/** @param {HTMLElement} root @param {Channel} channel */
export function listenToControls(root, channel) {
  root.addEventListener("input", (event) => {
    const input = /** @type {HTMLInputElement} */ (event.target);
    const { name } = input.dataset;
    if (!name) return;
    if (input.type === "text" || input.type === "textarea") editedInputs.add(input);
    if (input.type !== "range") return;
    const value = readSliderValue(input);
    const textBox = input.closest(".slider")?.querySelector("input");
    if (textBox) textBox.value = value;
    input.ariaValueText = value;
    channel.drag({ [name]: value });
  });
  root.addEventListener("change", (event) => {
    const input = /** @type {HTMLInputElement} */ (event.target);
    const { name } = input.dataset;
    editedInputs.delete(input);
    if (name)
      channel.commit({ [name]: input.type === "range" ? readSliderValue(input) : input.value });
  });
  root.addEventListener("focusout", (event) => {
    editedInputs.delete(/** @type {Element} */ (event.target));
  });
  // A drag that ends where it began fires no change event.
  root.addEventListener("pointerup", ({ target }) => {
    if (!(target instanceof HTMLInputElement && target.type === "range")) return;
    setTimeout(() => channel.isDragging && channel.commit());
  });
  listenToGestures(root, (down) => beginTrackGesture(down, channel));
}

/** Moves `slider` as a user would. @param {HTMLInputElement} slider @param {number} fraction */
export function moveSlider(slider, fraction) {
  const previous = slider.value;
  slider.value = String(+slider.min + fraction * (+slider.max - +slider.min));
  if (slider.value !== previous) slider.dispatchEvent(new Event("input", { bubbles: true }));
}

/**
 * On a touch screen the track takes the pointer, since a native slider moves under a finger that
 * only meant to scroll.
 * @param {PointerEvent} down @param {Channel} channel @returns {Gesture | undefined}
 */
function beginTrackGesture(down, channel) {
  const track = /** @type {Element} */ (down.target);
  const slider = track.matches(".track") && track.querySelector("input");
  if (!slider) return;
  const { left, width } = slider.getBoundingClientRect();
  const move = (/** @type {PointerEvent} */ event) =>
    moveSlider(slider, (event.clientX - left - THUMB_PIXELS / 2) / (width - THUMB_PIXELS));
  return {
    move,
    end(hasMoved) {
      if (!hasMoved) move(down);
      channel.commit();
    },
  };
}

/** A logarithmic slider runs over the indices of its stops. @param {HTMLInputElement} slider */
function getStops(slider) {
  return /** @type {number[] | null} */ (JSON.parse(slider.dataset.stops ?? "null"));
}

/** @param {HTMLInputElement} slider */
function readSliderValue(slider) {
  return String(getStops(slider)?.[slider.valueAsNumber] ?? slider.value);
}

/** @param {HTMLInputElement} slider @param {string} value */
function showSliderValue(slider, value) {
  const distances = getStops(slider)?.map((stop) => Math.abs(stop - Number(value)));
  const position = distances ? String(distances.indexOf(Math.min(...distances))) : value;
  if (slider.value !== position) slider.value = position;
  if (slider.ariaValueText !== value) slider.ariaValueText = value;
}

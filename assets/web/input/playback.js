// A Play button: runs a slider through its range, as if the user dragged it.

/** @import { Channel } from "../channel.js" */
import { moveSlider } from "./controls.js";

export const REDUCED_MOTION = matchMedia("(prefers-reduced-motion: reduce)");
const REDUCED_MOTION_STEPS = 5; // still pictures, in place of an animation

export class Playback {
  #root;
  #channel;
  #animationId = 0;
  #isAdvancing = false;

  /** @param {HTMLElement} root @param {Channel} channel */
  constructor(root, channel) {
    this.#root = root;
    this.#channel = channel;
    // `isTrusted` cannot identify the user's input: a touch on the track sends synthetic events.
    const stopOnUserInput = (/** @type {Event} */ event) => {
      if (!this.#isAdvancing && event.target === this.#slider) this.stop();
    };
    root.addEventListener("input", stopOnUserInput, { capture: true });
    addEventListener("popstate", () => this.#cancel());
  }

  /** @type {HTMLInputElement | null} */
  #slider = null;

  /** @param {string} name The slider's setting. @param {number} seconds For its whole range. */
  toggle(name, seconds) {
    if (this.#slider) return this.stop();
    /** @type {HTMLInputElement | null} */
    const slider = this.#root.querySelector(`[type=range][data-name=${name}]`);
    if (!slider) return;
    const start = ((slider.valueAsNumber - +slider.min) / (+slider.max - +slider.min)) % 1 || 0;
    const startTime = performance.now();
    const advance = () => {
      const elapsed = (performance.now() - startTime) / (1000 * seconds);
      const stepped = Math.floor(elapsed * REDUCED_MOTION_STEPS) / REDUCED_MOTION_STEPS;
      const fraction = start + (REDUCED_MOTION.matches ? stepped : elapsed);
      this.#isAdvancing = true;
      moveSlider(slider, fraction);
      this.#isAdvancing = false;
      if (fraction >= 1 || !slider.isConnected) this.stop();
      else this.#animationId = requestAnimationFrame(advance);
    };
    this.#slider = slider;
    this.#root.classList.add("playing");
    advance();
  }

  stop() {
    if (this.#slider) this.#channel.commit();
    this.#cancel();
  }

  #cancel() {
    cancelAnimationFrame(this.#animationId);
    this.#slider = null;
    this.#root.classList.remove("playing");
  }
}

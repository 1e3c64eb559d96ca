// Tells a drag from a scroll. A mouse drags at once. A finger drags after it moves sideways or
// rests for a moment; if it first moves up or down, the page scrolls and nothing changes.

const MOVE_THRESHOLD_PIXELS = 6;
const HOLD_MILLISECONDS = 350;

/**
 * @param {HTMLElement} element Has `touch-action: pan-y`, or `none` if it never scrolls.
 * @param {(down: PointerEvent) => Gesture | undefined} begin Must not change any setting itself.
 */
export function listenToGestures(element, begin) {
  let blocksScrolling = false;
  const blockScrolling = (/** @type {Event} */ event) => {
    if (blocksScrolling && event.cancelable) event.preventDefault();
  };
  element.addEventListener("touchmove", blockScrolling, { passive: false });
  element.addEventListener("contextmenu", blockScrolling);

  element.addEventListener("pointerdown", (down) => {
    const gesture = down.isPrimary && down.button === 0 ? begin(down) : undefined;
    if (!gesture) return;
    const listeners = new AbortController();
    const options = { signal: listeners.signal };
    const holdTimer = setTimeout(() => {
      blocksScrolling = true;
    }, HOLD_MILLISECONDS);
    blocksScrolling =
      down.pointerType === "mouse" || getComputedStyle(element).touchAction === "none";
    let hasMoved = false;

    const move = (/** @type {PointerEvent} */ event) => {
      const dx = Math.abs(event.clientX - down.clientX);
      const dy = Math.abs(event.clientY - down.clientY);
      if (!hasMoved && Math.hypot(dx, dy) < MOVE_THRESHOLD_PIXELS) return;
      if (!blocksScrolling && dy >= dx) return stop();
      hasMoved = blocksScrolling = true;
      gesture.move(event);
    };
    const end = (/** @type {PointerEvent} */ event) => {
      stop();
      if (hasMoved || event.type === "pointerup") gesture.end(hasMoved);
    };
    const stop = () => {
      clearTimeout(holdTimer);
      listeners.abort();
      blocksScrolling = false;
    };
    addEventListener("pointermove", move, options);
    addEventListener("pointerup", end, options);
    addEventListener("pointercancel", end, options);
  });
}

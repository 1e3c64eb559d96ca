// Runs in the page before its own scripts, and records when inputs happen and frames are painted.

const record = { inputs: [], frames: [] };
globalThis.record = record;
let answeredSendTime = 0; // a reply answers every input made before its request was sent
let drawnCounts = "";

for (const [prototype, name] of [
  [WebSocket.prototype, "send"],
  [Worker.prototype, "postMessage"],
]) {
  const send = prototype[name];
  prototype[name] = function (...args) {
    const sendTime = performance.now();
    const markAnswered = () => {
      answeredSendTime = sendTime;
    };
    this.addEventListener("message", markAnswered, { once: true });
    return send.apply(this, args);
  };
}

addEventListener(
  "pointermove",
  (event) => event.buttons && record.inputs.push(event.timeStamp),
  true,
);
addEventListener("nngp:frame", ({ detail }) => {
  const figures = [...document.querySelectorAll("main [data-figure]")];
  const counts = figures.map((figure) => figure.dataset.drawn).join();
  if (counts === drawnCounts || detail.isStale) return;
  drawnCounts = counts;
  const sendTime = answeredSendTime;
  setTimeout(() => record.frames.push([sendTime, performance.now()])); // after the paint
});

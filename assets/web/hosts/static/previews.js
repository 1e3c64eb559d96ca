// The frames that pages/hosts/export/previews.py has rendered, by link.

import { Frame } from "../../frame.js";
import { readResponse } from "../../input/responses.js";

/**
 * Returns the frame that is closest to `link`, or nothing if it cannot be downloaded.
 * @param {string} link @param {string[]} keys @param {URL} directory
 * @returns {Promise<Preview | undefined>}
 */
export async function loadPreview(link, keys, directory) {
  const { path, query } = parseLink(link);
  const step = `${query.get("step") ?? 1} ${query.get("answer") ?? "hidden"} ${query.get("lesson")}`;
  const candidates = [step, step.replace(" shown ", " hidden "), `${path}/${query.get("tab")}`];
  const key = candidates.find((candidate) => keys.includes(candidate));
  const index = key ? keys.indexOf(key) : keys.findIndex((other) => other.startsWith(`${path}/`));
  const frame = new Frame();
  try {
    const { body } = await fetch(new URL(`${Math.max(index, 0)}.bin`, directory));
    // eslint-disable-next-line baseline/use-baseline -- it is in Safari 16.4 and Firefox 113
    const message = new Response(body?.pipeThrough(new DecompressionStream("gzip")));
    const reply = frame.update(await message.arrayBuffer());
    const shown = new URLSearchParams(reply.link.split("?")[1]);
    const modes = ["present", "embed", "figure"];
    const isExact = [...query].every(
      ([name, value]) => modes.includes(name) || (shown.get(name) ?? "") === value,
    );
    return applyModes(frame.parts.get("layout"), query) ? { frame, reply, isExact } : undefined;
  } catch {
    return undefined;
  }
}

/** As in Python, the bare link and the course's own resume the course. @param {string} link */
function parseLink(link) {
  const [address, search] = link.split("?");
  const path = address
    .replace(/index\.html$/, "")
    .replace(/\/$/, "")
    .toLowerCase();
  const query = new URLSearchParams(search);
  if (!path && [...query.keys()].every((name) => name === "present")) query.set("lesson", "course");
  if (query.get("lesson") === "course" && !query.has("step")) {
    for (const entry of new URLSearchParams(readResponse("course"))) query.set(...entry);
  }
  return { path, query };
}

/** Returns false if `layout` lacks the embedded figure. @param {Layout} layout @param {URLSearchParams} query */
function applyModes(layout, query) {
  const name = query.get("embed") === "true" && query.get("figure");
  layout.isPresenting = query.get("present") === "on";
  if (!name) return true;
  const hasFigure = layout.columns.some(({ figures }) => figures.some((f) => f.name === name));
  layout.isEmbedded = true;
  layout.columns = [{ width: 1, figures: [{ name, height: 1 }] }];
  return hasFigure;
}

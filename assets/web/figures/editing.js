// Turns a mouse, pen or finger on a plot into changes of settings.

/** @import { Channel } from "../channel.js" */
import { toDataUnits } from "./geometry.js";
import { recordEdit } from "./undo.js";

const GRAB_PIXELS = { mouse: 14, touch: 24 };
const BRUSH_DIGITS = 4; // significant, since the axes may have any scale
const PAINT_SPACING_PIXELS = 18;
const STROKE_SPACING = 3; // in the drawing's own units
const RANGE_TOLERANCE_PIXELS = 4; // by which a setting's range may displace a point

/**
 * @typedef {object} Edit
 * @property {(position: Point) => Changes} moveTo
 * @property {Changes} [onClick] What a click does, if not the same as moving there.
 * @typedef {object} EditContext
 * @property {Changes} values The settings when the gesture began.
 * @property {Point} start
 * @property {Interval[]} domains Of the x and y axes.
 * @property {(a: Point, b: Point) => number} measure The distance in pixels.
 * @property {number} grabRadius
 * @property {(message: string) => void} reject Says why the pointer's position is not used.
 */

/**
 * @param {PointerEvent} down @param {HTMLElement} plot @param {Box} area @param {FigureData} data
 * @param {Channel} channel @returns {Gesture | undefined}
 */
export function beginEdit(down, plot, area, { spec, axes, values }, channel) {
  if (!spec.editor && !spec.handles.length) return;
  const { left, top } = plot.getBoundingClientRect();
  const grabRadius = down.pointerType === "mouse" ? GRAB_PIXELS.mouse : GRAB_PIXELS.touch;
  const [x, y] = [down.clientX - left - area.x, down.clientY - top - area.y];
  const overshoot = Math.max(-x, x - area.width, -y, y - area.height);
  if (overshoot > grabRadius) return;

  const locate = (/** @type {PointerEvent} */ event) =>
    toDataUnits({ x: event.clientX - left, y: event.clientY - top }, area, axes);
  /** @type {EditContext["measure"]} */
  const measure = (a, b) =>
    Math.hypot(
      ((a.x - b.x) * area.width) / (axes.x.domain[1] - axes.x.domain[0]),
      ((a.y - b.y) * area.height) / (axes.y.domain[1] - axes.y.domain[0]),
    );
  const current = { ...values, ...channel.unconfirmedChanges };
  const start = locate(down);
  const domains = [axes.x.domain, axes.y.domain];
  const reject = (/** @type {string} */ message) => showRejection(plot, message);
  const edit = spec.editor
    ? editPoints(spec.editor, { values: current, start, domains, measure, grabRadius, reject })
    : moveHandles(spec.handles, current, start);
  /** @type {Changes} */
  let changes = {};
  return {
    move(event) {
      changes = edit.moveTo(locate(event));
      channel.drag(changes);
    },
    end(hasMoved) {
      if (!hasMoved) changes = edit.onClick ?? edit.moveTo(start);
      channel.commit(hasMoved ? {} : changes);
      const changedNames = Object.keys(changes).filter((name) => changes[name] !== current[name]);
      if (!spec.editor || !changedNames.length) return;
      recordEdit(plot, channel, Object.fromEntries(changedNames.map((n) => [n, current[n]])));
    },
  };
}

/** Shows `message` over `plot` until the next input. @param {HTMLElement} plot @param {string} message */
function showRejection(plot, message) {
  if (plot.querySelector(".alert")) return;
  const alert = Object.assign(document.createElement("p"), { className: "alert", role: "alert" });
  plot.appendChild(alert).textContent = message;
  for (const type of ["pointerdown", "keydown"]) {
    addEventListener(type, () => alert.remove(), { once: true, capture: true });
  }
}

/** @param {HandleSpec[]} handles @param {Changes} values @param {Point} start @returns {Edit} */
function moveHandles(handles, values, start) {
  /** @param {HandleSpec} handle @param {Point} position */
  const toValue = ({ name, axis, origin, scale, isRelative }, position) =>
    isRelative
      ? Number(values[name]) + (position[axis] - start[axis]) / scale
      : (position[axis] - origin) / scale;
  const getDistance = (/** @type {HandleSpec} */ handle) =>
    Math.abs(toValue(handle, start) - Number(values[handle.name]));
  const farthestFirst = handles.toSorted((a, b) => getDistance(b) - getDistance(a));
  const nearestByAxis = new Map(farthestFirst.map((handle) => [handle.axis, handle]));
  return {
    moveTo(position) {
      const entries = [...nearestByAxis.values()].map((handle) => {
        const stepped = Math.round(toValue(handle, position) / handle.step) * handle.step;
        return [handle.name, String(clamp(stepped, handle.range, handle.decimals))];
      });
      return Object.fromEntries(entries);
    },
  };
}

/** @param {EditorSpec} editor @param {EditContext} context @returns {Edit} */
function editPoints(editor, context) {
  if (editor.mode === "erase") return erasePoints(editor.names, context);
  if (editor.mode === "strokes" || editor.mode === "paint") return addTrail(editor, context);
  if (editor.mode !== "brush") return movePoint(editor, context);
  const toCorner = (/** @type {Point} */ { x, y }) =>
    [x, y].map((value) => Number(value.toPrecision(BRUSH_DIGITS)));
  return {
    moveTo: (to) => ({ [editor.names[0]]: formatRows([[context.start, to].flatMap(toCorner)]) }),
  };
}

/** @param {EditorSpec} editor @param {EditContext} context @returns {Edit} */
function addTrail({ names: [name], mode, ranges, maxPoints }, { values, start, measure, reject }) {
  const rows = parseRows(values[name]);
  const capacity = maxPoints - rows.flat().length / 2;
  const isPaint = mode === "paint";
  const limitMessage = isPaint
    ? `The limit is ${maxPoints} points of each colour. Erase some to paint more.`
    : "The drawing has reached its limit. Clear it to draw again.";
  const trail = [start];
  return {
    moveTo(position) {
      const last = trail[trail.length - 1];
      const isFarEnough = isPaint
        ? measure(position, last) >= PAINT_SPACING_PIXELS
        : Math.hypot(position.x - last.x, position.y - last.y) >= STROKE_SPACING;
      if (isFarEnough) trail.push(position);
      if (trail.length > capacity) reject(limitMessage);
      if (!capacity) return {};
      const added = trail.slice(0, capacity).map((point) => toRow(point, ranges, isPaint ? 2 : 0));
      return { [name]: formatRows([...rows, ...(isPaint ? added : [added.flat()])]) };
    },
  };
}

/** @param {string[]} names @param {EditContext} context @returns {Edit} */
function erasePoints(names, { values, start, measure, grabRadius }) {
  let remaining = names.map((name) => parseRows(values[name]));
  let last = start;
  return {
    moveTo(position) {
      // An ellipse around the last two positions, so that a fast pointer skips no point.
      const diameter = Math.hypot(measure(last, position), 2 * grabRadius);
      const isOutside = (/** @type {number[]} */ [x, y]) =>
        measure({ x, y }, last) + measure({ x, y }, position) > diameter;
      remaining = remaining.map((rows) => rows.filter(isOutside));
      last = position;
      return Object.fromEntries(names.map((name, index) => [name, formatRows(remaining[index])]));
    },
  };
}

/** Moves the nearest point, or adds one. @param {EditorSpec} editor @param {EditContext} context @returns {Edit} */
function movePoint({ names: [name], mode, ranges, maxPoints }, context) {
  const { values, start, domains, measure, grabRadius, reject } = context;
  const rows = parseRows(values[name]);
  const distances = rows.map(([x, y]) =>
    measure({ x, y: mode === "heights" ? start.y : y }, start),
  );
  const nearest = distances.indexOf(Math.min(...distances));
  if (mode === "heights") {
    const moveRow = (/** @type {Point} */ to) => [rows[nearest][0], toRow(to, ranges, 2)[1]];
    return { moveTo: (to) => ({ [name]: formatRows(rows.with(nearest, moveRow(to))) }) };
  }
  const isOnPoint = distances[nearest] < grabRadius;
  const index = isOnPoint ? nearest : rows.length;
  // Rounding must not move a point visibly, however far an axis is zoomed in.
  const span = Math.min(...domains.map(([low, high]) => high - low));
  const decimals = clamp(Math.ceil(3 - Math.log10(span)), [3, 100], 0);
  const [xRange, yRange] = ranges.map((range) => range.join(" to ").replaceAll("-", "−"));
  /** @type {Changes} */
  let changes = {};
  return {
    moveTo(to) {
      const [x, y] = toRow(to, domains, decimals);
      const row = toRow({ x, y }, ranges, decimals);
      if (index === maxPoints) reject(`The limit is ${maxPoints} points. Click one to remove it.`);
      else if (measure({ x, y }, { x: row[0], y: row[1] }) > RANGE_TOLERANCE_PIXELS) {
        reject(`A point must have x from ${xRange} and y from ${yRange}.`);
      } else changes = { [name]: formatRows(rows.toSpliced(index, 1, row)) };
      return changes;
    },
    onClick: isOnPoint ? { [name]: formatRows(rows.toSpliced(nearest, 1)) } : undefined,
  };
}

/** @param {string} text A setting's value: `1_2*3_4`. */
function parseRows(text) {
  return text ? text.split("*").map((row) => row.split("_").map(Number)) : [];
}

/** @param {number[][]} rows */
function formatRows(rows) {
  return rows.map((row) => row.join("_")).join("*");
}

/** @param {Point} point @param {Interval[]} ranges @param {number} decimals */
function toRow({ x, y }, ranges, decimals) {
  return [clamp(x, ranges[0], decimals), clamp(y, ranges[1], decimals)];
}

/** @param {number} value @param {Interval} range @param {number} decimals */
function clamp(value, [low, high], decimals) {
  return Number(Math.min(high, Math.max(low, value)).toFixed(decimals));
}

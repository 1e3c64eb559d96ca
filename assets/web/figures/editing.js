// Turns a mouse, pen or finger on a plot into changes of settings.

/** @import { Channel } from "../channel.js" */
import { toDataUnits } from "./geometry.js";

const GRAB_PIXELS = { mouse: 14, touch: 24 };
const BRUSH_DIGITS = 4; // significant, since the axes may have any scale
const PAINT_SPACING_PIXELS = 18;
const STROKE_SPACING = 3; // in the drawing's own units

/**
 * @typedef {object} Edit
 * @property {(position: Point) => Changes} moveTo
 * @property {Changes} [onClick] What a click does, if not the same as moving there.
 * @typedef {(a: Point, b: Point) => number} PixelDistance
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
  /** @type {PixelDistance} */
  const measure = (a, b) =>
    Math.hypot(
      ((a.x - b.x) * area.width) / (axes.x.domain[1] - axes.x.domain[0]),
      ((a.y - b.y) * area.height) / (axes.y.domain[1] - axes.y.domain[0]),
    );
  const current = { ...values, ...channel.unconfirmedChanges };
  const start = locate(down);
  const edit = spec.editor
    ? editPoints(spec.editor, current[spec.editor.name], start, measure, grabRadius)
    : moveHandles(spec.handles, current, start);
  return {
    move: (event) => channel.drag(edit.moveTo(locate(event))),
    end: (hasMoved) => channel.commit(hasMoved ? {} : (edit.onClick ?? edit.moveTo(start))),
  };
}

/** @param {HandleSpec[]} handles @param {Changes} values @param {Point} start @returns {Edit} */
function moveHandles(handles, values, start) {
  /** @param {HandleSpec} handle @param {Point} position */
  const toValue = (handle, position) => (position[handle.axis] - handle.origin) / handle.scale;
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

/**
 * @param {EditorSpec} editor @param {string} text The setting's value: `1_2*3_4`.
 * @param {Point} start @param {PixelDistance} measure @param {number} grabRadius @returns {Edit}
 */
function editPoints({ name, mode, ranges, maxPoints }, text, start, measure, grabRadius) {
  const rows = text ? text.split("*").map((row) => row.split("_").map(Number)) : [];
  const toChanges = (/** @type {number[][]} */ newRows) => ({
    [name]: newRows.map((row) => row.join("_")).join("*"),
  });
  const toRow = (/** @type {Point} */ { x, y }, decimals = 3) => [
    clamp(x, ranges[0], decimals),
    clamp(y, ranges[1], decimals),
  ];

  if (mode === "brush") {
    const toCorner = (/** @type {Point} */ { x, y }) =>
      [x, y].map((value) => Number(value.toPrecision(BRUSH_DIGITS)));
    return { moveTo: (to) => toChanges([[start, to].flatMap(toCorner)]) };
  }
  if (mode === "strokes" || mode === "paint") {
    const trail = [start];
    return {
      moveTo(position) {
        const last = trail[trail.length - 1];
        const isFarEnough =
          mode === "paint"
            ? measure(position, last) >= PAINT_SPACING_PIXELS
            : Math.hypot(position.x - last.x, position.y - last.y) >= STROKE_SPACING;
        // One point too many is sent, so that Python says why the trail stops.
        if (isFarEnough && rows.flat().length / 2 + trail.length <= maxPoints) trail.push(position);
        if (mode === "paint") return toChanges([...rows, ...trail.map((point) => toRow(point, 2))]);
        return toChanges([...rows, trail.flatMap((point) => toRow(point, 0))]);
      },
    };
  }

  const distances = rows.map(([x, y]) =>
    measure({ x, y: mode === "heights" ? start.y : y }, start),
  );
  const nearest = distances.indexOf(Math.min(...distances));
  if (mode === "heights") {
    return { moveTo: (to) => toChanges(rows.with(nearest, [rows[nearest][0], toRow(to, 2)[1]])) };
  }
  const isOnPoint = distances[nearest] < grabRadius;
  return {
    moveTo: (to) => toChanges(rows.toSpliced(isOnPoint ? nearest : rows.length, 1, toRow(to))),
    onClick: isOnPoint ? toChanges(rows.toSpliced(nearest, 1)) : undefined,
  };
}

/** @param {number} value @param {Interval} range @param {number} decimals */
function clamp(value, [low, high], decimals) {
  return Number(Math.min(high, Math.max(low, value)).toFixed(decimals));
}

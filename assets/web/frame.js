// The frame on show, kept up to date from messages in the format of pages/render/encoding.py.

const ARRAY_TYPES = { float32: Float32Array, uint16: Uint16Array, uint8: Uint8Array };

export class Frame {
  /** @type {Map<string, any>} An unchanged part keeps its identity. */
  parts = new Map();

  /** @param {ArrayBuffer} message @returns {Reply} */
  update(message) {
    const dataStart = 4 + new DataView(message).getUint32(0, true);
    const header = JSON.parse(new TextDecoder().decode(message.slice(4, dataStart)));
    for (const key of header.removed) this.parts.delete(key);
    for (const [key, [offset, value]] of Object.entries(header.parts)) {
      this.parts.set(key, decodeArrays(value, message, dataStart + offset));
    }
    return header.reply;
  }

  /** @param {string} name @returns {FigureData} */
  getFigure(name) {
    const spec = this.parts.get(`figure/${name}`);
    return {
      spec,
      axes: this.parts.get(`axes/${name}`),
      marks: Array.from({ length: spec.markCount }, (_, i) => this.parts.get(`mark/${name}/${i}`)),
      values: this.parts.get("values"),
    };
  }
}

/** @param {any} value @param {ArrayBuffer} message @param {number} offset @returns {unknown} */
function decodeArrays(value, message, offset) {
  if (typeof value !== "object" || value === null) return value;
  if (value.$array) {
    const ArrayType = ARRAY_TYPES[/** @type {keyof typeof ARRAY_TYPES} */ (value.$array)];
    return new ArrayType(message.slice(offset + value.start, offset + value.start + value.size));
  }
  for (const key of Object.keys(value)) value[key] = decodeArrays(value[key], message, offset);
  return value;
}

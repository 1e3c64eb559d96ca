// Heatmaps and images as small canvases, which a surface then scales.

export const MAX_LEVEL = 65534; // as in pages/render/marks.py
const PALETTE_SIZE = 256;

/** @type {Map<string, HTMLCanvasElement>} */
const gradients = new Map();
/** @type {WeakMap<HTMLCanvasElement, Uint32Array>} */
const palettes = new WeakMap();

/** Returns a colour scale as one column of pixels, its last colour on top. @param {string[]} scale */
export function getGradient(scale) {
  let canvas = gradients.get(scale.join());
  if (!canvas) {
    const context = createContext(1, PALETTE_SIZE);
    const gradient = context.createLinearGradient(0, PALETTE_SIZE, 0, 0);
    for (const [index, color] of scale.entries()) {
      gradient.addColorStop(index / (scale.length - 1), color);
    }
    context.fillStyle = gradient;
    context.fillRect(0, 0, 1, PALETTE_SIZE);
    canvas = context.canvas;
    const { data } = context.getImageData(0, 0, 1, PALETTE_SIZE);
    gradients.set(scale.join(), canvas);
    palettes.set(canvas, new Uint32Array(data.buffer).reverse());
  }
  return canvas;
}

/** @param {HeatmapMark} mark */
export function createHeatmapBitmap({ levels, shape: [height, width], scale, y }) {
  const palette = palettes.get(getGradient(scale)) ?? [];
  const image = new ImageData(width, height);
  const pixels = new Uint32Array(image.data.buffer);
  for (let row = 0; row < height; row++) {
    const start = width * (y[0] < y[1] ? height - 1 - row : row);
    for (let column = 0; column < width; column++) {
      const level = levels[row * width + column];
      pixels[start + column] = level > MAX_LEVEL ? 0 : palette[level >> 8];
    }
  }
  return toCanvas(image);
}

/** @param {PicturesMark} mark @param {number} index */
export function createPictureBitmap({ pixels, shape: [, height, width, channels = 1] }, index) {
  const image = new ImageData(width, height);
  for (let pixel = 0; pixel < width * height; pixel++) {
    const start = (index * width * height + pixel) * channels;
    for (let c = 0; c < 3; c++) image.data[4 * pixel + c] = pixels[start + (c % channels)];
    image.data[4 * pixel + 3] = 255;
  }
  return toCanvas(image);
}

/** @param {ImageData} image */
function toCanvas(image) {
  const context = createContext(image.width, image.height);
  context.putImageData(image, 0, 0);
  return context.canvas;
}

/** @param {number} width @param {number} height */
function createContext(width, height) {
  const canvas = Object.assign(document.createElement("canvas"), { width, height });
  return /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
}

// The colour of a duration. The ramp gets steadily lighter, and reads on light and dark pages.

export const SHADES = 256;

const STOPS = [
  [62, 84, 186],
  [139, 76, 190],
  [214, 84, 135],
  [243, 136, 72],
  [245, 200, 50],
];
const GREY = [135, 142, 152];

/** Red, green and blue. @param {number} shade */
function channels(shade) {
  const position = (shade / SHADES) * (STOPS.length - 1);
  const [from, to] = STOPS.slice(Math.floor(position));
  return from.map((value, i) => Math.round(value + (to[i] - value) * (position % 1)));
}

/** @param {number} shade */
export function cssColor(shade) {
  return `rgb(${channels(shade).join(",")})`;
}

/** As a little-endian word of image data, without its alpha. @param {number[]} rgb */
function word([red, green, blue]) {
  return red | (green << 8) | (blue << 16);
}

const WORDS = Uint32Array.from({ length: SHADES }, (_, shade) => word(channels(shade)));
const GREY_WORD = word(GREY);

/** @param {number} shade @param {number} opacity */
export function pixel(shade, opacity) {
  return WORDS[shade] | ((255 * opacity) << 24);
}

/** For the groups that a selection leaves out. @param {number} opacity */
export function greyPixel(opacity) {
  return GREY_WORD | ((255 * opacity) << 24);
}

/** @param {HTMLElement} canvas @param {Uint32Array} pixels @param {number} width */
export function putPixels(canvas, pixels, width) {
  const el = /** @type {HTMLCanvasElement} */ (canvas);
  Object.assign(el, { width, height: pixels.length / width });
  const bytes = new Uint8ClampedArray(/** @type {ArrayBuffer} */ (pixels.buffer));
  el.getContext("2d")?.putImageData(new ImageData(bytes, width), 0, 0);
}

// The reverse of `pack` in wire.py.

/** @type {Record<string, new (buffer: ArrayBuffer) => ArrayLike<number>>} */
const ARRAYS = {
  int8: Int8Array,
  int16: Int16Array,
  int32: Int32Array,
  uint8: Uint8Array,
  uint16: Uint16Array,
  uint32: Uint32Array,
  float32: Float32Array,
  float64: Float64Array,
};

/** @param {any} value @param {ArrayBufferView[]} buffers @returns {any} */
export function unpack(value, buffers) {
  if (value === null || typeof value !== "object") return value;
  if (Array.isArray(value)) return value.map((item) => unpack(item, buffers));
  if (typeof value.$buffer === "number" && value.dtype in ARRAYS) {
    // Copied, because a typed array must be aligned and a part of a message need not be.
    const { buffer, byteOffset, byteLength } = buffers[value.$buffer];
    return new ARRAYS[value.dtype](new Uint8Array(buffer, byteOffset, byteLength).slice().buffer);
  }
  return Object.fromEntries(Object.entries(value).map(([k, v]) => [k, unpack(v, buffers)]));
}

// Tensors, as onnxruntime-web has them.

/** The array for each type. Those that are not here have a byte for each element. */
const ARRAYS = {
  float16: globalThis.Float16Array ?? Uint16Array,
  float32: Float32Array,
  float64: Float64Array,
  int8: Int8Array,
  int16: Int16Array,
  int32: Int32Array,
  int64: BigInt64Array,
  uint8: Uint8Array,
  uint16: Uint16Array,
  uint32: Uint32Array,
  uint64: BigUint64Array,
  bfloat16: Uint16Array,
  bool: Uint8Array,
  int4: Int8Array,
  string: Array,
};
const BYTE_TYPES = /^(u?int2|uint4|float[468]_e\d\w+)$/;

const arrayFor = (type) =>
  Object.hasOwn(ARRAYS, type) ? ARRAYS[type] : BYTE_TYPES.test(type) ? Uint8Array : undefined;
/** Two of these share a byte, the first in its low half. */
const isPaired = (type) => type === "int4" || type === "uint4";
const countOf = (dims) => dims.reduce((count, size) => count * size, 1);
/** Unlike `instanceof`, this knows the arrays of another frame. */
const kindOf = (data) => (Array.isArray(data) ? "Array" : data?.[Symbol.toStringTag]);

function guessType(data) {
  const kind = kindOf(data).replace("Clamped", "");
  const type =
    kind === "Array"
      ? { string: "string", boolean: "bool" }[typeof data[0]]
      : /^(?:Big)?(.*\d)Array$/.exec(kind)?.[1].toLowerCase();
  if (!type) throw new TypeError("a tensor of this data needs its type as the first argument");
  return type;
}

/** A plain array is converted, and must keep its values. */
function convert(type, values) {
  const Typed = arrayFor(type);
  if (type === "string") {
    if (values.some((value) => typeof value !== "string"))
      throw new TypeError("a tensor of strings takes only strings");
    return values;
  }
  const isFloat = Typed.name.startsWith("Float");
  if (isPaired(type) || (type.includes("float") && !isFloat))
    throw new TypeError(`a tensor of ${type} takes its bits, in a ${Typed.name}`);
  if (values.some((value) => !["number", "bigint", "boolean"].includes(typeof value)))
    throw new TypeError(`a tensor of ${type} takes a flat array of numbers`);
  const data = Typed.from(values, Typed.name.startsWith("Big") ? BigInt : Number);
  const lost = isFloat ? -1 : values.findIndex((value, i) => value != data[i]);
  if (lost >= 0) throw new RangeError(`${type} cannot hold ${values[lost]}`);
  return data;
}

function accept(type, data) {
  const kind = kindOf(data).replace("Clamped", "");
  if (kind === "Array") return convert(type, data);
  const wanted = arrayFor(type).name;
  if (kind !== wanted && !(type === "float16" && kind === "Uint16Array"))
    throw new TypeError(`a tensor of ${type} takes a ${wanted}, not a ${kind}`);
  return data;
}

export class Tensor {
  constructor(type, data, dims) {
    const hasType = typeof type === "string";
    if (!hasType) [data, dims] = [type, data];
    if (!Array.isArray(data) && !ArrayBuffer.isView(data))
      throw new TypeError("a tensor's data must be an array or a typed array");
    this.type = hasType ? type : guessType(data);
    if (!arrayFor(this.type)) throw new TypeError(`${type} is no type of a tensor`);
    this.data = accept(this.type, data);
    this.dims = Object.freeze([...(dims ?? [data.length])]);
    if (!this.dims.every((size) => Number.isSafeInteger(size) && size >= 0))
      throw new RangeError(`a shape takes whole numbers of type number, not [${this.dims}]`);
    this.size = countOf(this.dims);
    const length = isPaired(this.type) ? Math.ceil(this.size / 2) : this.size;
    if (length !== data.length)
      throw new RangeError(
        `shape [${this.dims.join(", ")}] takes ${length} elements, but the data has ${data.length}`,
      );
    this.location = "cpu";
  }

  async getData() {
    if (!this.data) throw new Error("the tensor is disposed");
    return this.data;
  }

  reshape(dims) {
    return new Tensor(this.type, this.data, dims);
  }

  dispose() {
    this.data = undefined;
    this.location = "none";
  }
}

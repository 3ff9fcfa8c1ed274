// One instance of a model's module: what it imports, and tensors in its memory.

const OUT_OF_MEMORY = 4;

const encoder = new TextEncoder();

class Instance {
  exports;

  /** The module takes pointers as signed numbers, so each gets `>>> 0`. */
  #view(Typed, pointer, length) {
    return new Typed(this.exports.memory.buffer, pointer >>> 0, length);
  }

  #text(pointer, size) {
    return decoder.decode(this.#view(Uint8Array, pointer, size));
  }

  async open(code, file, weightBytes) {
    const { atan, cos, exp, pow, random, sin } = Math;
    const digits = (x, pointer, count) => {
      const [significand, exponent] = x.toExponential(count - 1).split("e");
      encoder.encodeInto(significand.replace(".", ""), this.#view(Uint8Array, pointer, count));
      return Number(exponent);
    };
    const parse = (pointer, size) => Number(this.#text(pointer, size));
    const [now, fmod] = [() => performance.now(), (x, y) => x % y];
    const host = { atan, cos, digits, exp, fmod, now, parse, pow, random, sin };
    this.exports = (await WebAssembly.instantiate(code, { onnx_compile: host })).instance.exports;
    const weights = this.exports.open() >>> 0;
    if (!weights) throw new RangeError(`cannot allocate ${weightBytes} bytes for the weights`);
    await file.readInto(this.exports.memory.buffer, weights, weightBytes);
  }

  /** Throws the message of the last failure unless `status` is 0. */
  check(status) {
    if (status === 0) return;
    const start = this.exports.message() >>> 0;
    let size = 0;
    while (this.#view(Uint8Array, start + size, 1)[0]) ++size;
    throw new (status === OUT_OF_MEMORY ? RangeError : Error)(this.#text(start, size));
  }

  #reserve(number, dims, bytes) {
    const pointer = this.exports.input(number, dims.length, BigInt(bytes)) >>> 0;
    this.check(pointer ? 0 : OUT_OF_MEMORY);
    this.#view(BigInt64Array, pointer - 8 * dims.length, dims.length).set(dims.map(BigInt));
    return pointer;
  }

  #writeStrings(number, { data, dims }) {
    const texts = data.map((text) => encoder.encode(text));
    const bytes = texts.reduce((sum, text) => sum + 8 + text.length, 0);
    const pointer = this.#reserve(number, dims, bytes);
    let next = pointer + 8 * texts.length;
    texts.forEach((text, i) => {
      this.#view(Uint32Array, pointer + 8 * i, 2).set([next, text.length]);
      this.#view(Uint8Array, next, text.length).set(text);
      next += text.length;
    });
  }

  write(number, tensor) {
    if (tensor.type === "string") return this.#writeStrings(number, tensor);
    const { buffer, byteOffset, byteLength } = tensor.data;
    const given = new Uint8Array(buffer, byteOffset, byteLength);
    const bytes = isPaired(tensor.type)
      ? Uint8Array.from({ length: tensor.size }, (_, i) => (given[i >> 1] >> (4 * (i % 2))) & 15)
      : given;
    const pointer = this.#reserve(number, tensor.dims, bytes.length);
    this.#view(Uint8Array, pointer, bytes.length).set(bytes);
  }

  #readElements(type, pointer, count) {
    if (type === "string") {
      const pairs = this.#view(Uint32Array, pointer, 2 * count);
      return Array.from({ length: count }, (_, i) => this.#text(pairs[2 * i], pairs[2 * i + 1]));
    }
    const elements = this.#view(arrayFor(type), pointer, count);
    if (!isPaired(type)) return elements.slice();
    const pair = (_, i) => (elements[2 * i] & 15) | (elements[2 * i + 1] << 4);
    return arrayFor(type).from({ length: Math.ceil(count / 2) }, pair);
  }

  read(number, type) {
    const { output, output_rank: rank, output_shape: shape } = this.exports;
    const dims = Array.from(this.#view(BigInt64Array, shape(number), rank(number)), Number);
    return new Tensor(type, this.#readElements(type, output(number), countOf(dims)), dims);
  }
}

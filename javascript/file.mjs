// Reads a compiled model as it arrives, so that its weights are in memory once.

const FORMAT_VERSION = 1;
const PREAMBLE = [0x00, 0x61, 0x73, 0x6d, 0x01, 0x00, 0x00, 0x00];
const NOT_A_MODEL = "the file is not a model that onnx-compile wrote for wasm32";

const decoder = new TextDecoder("utf-8", { ignoreBOM: true });

async function* chunksOf(source) {
  source = await source;
  if (ArrayBuffer.isView(source))
    return yield new Uint8Array(source.buffer, source.byteOffset, source.byteLength);
  if (/ArrayBuffer$/.test(kindOf(source))) return yield new Uint8Array(source);
  if (typeof source === "string" || source instanceof URL) {
    if (globalThis.process?.versions?.node && !/^(https?|data|blob):/.test(source)) {
      const files = "node:fs"; // Bundlers leave a variable alone.
      const { createReadStream } = await import(/* webpackIgnore: true */ /* @vite-ignore */ files);
      return yield* createReadStream(/^file:/.test(source) ? new URL(source) : source, {
        highWaterMark: 1 << 20,
      });
    }
    source = await fetch(source);
  }
  if (source?.ok === false) throw new Error(`cannot fetch ${source.url}: status ${source.status}`);
  const reader = (source?.body ?? source?.stream?.())?.getReader();
  if (!reader) throw new TypeError("a model comes from a path, a URL, bytes, a Blob or a Response");
  try {
    for (let next; !(next = await reader.read()).done; ) yield next.value;
  } finally {
    await reader.cancel();
  }
}

class ModelFile {
  #chunks;
  #rest = new Uint8Array();

  constructor(source) {
    this.#chunks = chunksOf(source);
  }

  async #hasMore() {
    while (this.#rest?.length === 0) this.#rest = (await this.#chunks.next()).value;
    return Boolean(this.#rest);
  }

  /** Copies the next bytes to `offset` in the buffer. */
  async readInto(buffer, offset, count) {
    while (count > 0) {
      if (!(await this.#hasMore())) throw new Error("the model's file is truncated");
      const part = this.#rest.subarray(0, count);
      new Uint8Array(buffer, offset, part.length).set(part);
      this.#rest = this.#rest.subarray(part.length);
      [offset, count] = [offset + part.length, count - part.length];
    }
  }

  /** The bytes are also added to `section`. */
  async #read(count, section = []) {
    const bytes = new Uint8Array(count);
    await this.readInto(bytes.buffer, 0, count);
    section.push(bytes);
    return bytes;
  }

  /** A number in LEB128. */
  async #readNumber(section) {
    for (let value = 0, unit = 1; ; unit *= 128) {
      const [byte] = await this.#read(1, section);
      value += (byte % 128) * unit;
      if (byte < 128) return value;
    }
  }

  /** Reads up to the weights. Gives the model's description, its modules and the weights' size. */
  async readHead() {
    const first = [];
    const variants = [];
    let model;
    if (!(await this.#read(PREAMBLE.length, first)).every((byte, i) => byte === PREAMBLE[i]))
      throw new Error(NOT_A_MODEL);
    while (await this.#hasMore()) {
      const section = [];
      const [id] = await this.#read(1, section);
      let size = await this.#readNumber(section);
      let name = "";
      if (id === 0) {
        const start = section.length;
        name = decoder.decode(await this.#read(await this.#readNumber(section), section));
        size -= section.slice(start).reduce((sum, part) => sum + part.length, 0);
      }
      if (name === "onnx_compile.weights" && model) {
        const modules = [await new Blob(first).arrayBuffer(), ...variants];
        return { model, modules, weightBytes: size };
      }
      const contents = await this.#read(size, section);
      if (name === "onnx_compile.model") model = JSON.parse(decoder.decode(contents));
      else if (name === "onnx_compile.variant") variants.push(contents);
      else first.push(...section);
      if (model?.version > FORMAT_VERSION)
        throw new Error("the model is newer than this loader; use the one that came with it");
    }
    throw new Error(model ? "the model's file is truncated" : NOT_A_MODEL);
  }

  async close() {
    await this.#chunks.return();
  }
}

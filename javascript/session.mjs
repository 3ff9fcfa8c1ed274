// Sessions, as onnxruntime-web has them.

/** The number of the best variant that this host can compile, or of the one that is asked for. */
function chooseVariant(cpus, modules, wanted) {
  if (wanted !== undefined && !cpus.includes(wanted))
    throw new Error(`the model has no code for ${wanted}; it has code for ${cpus.join(", ")}`);
  const fits = (cpu, i) => (wanted ?? cpu) === cpu && WebAssembly.validate(modules[i]);
  const best = cpus.findLastIndex(fits);
  if (best < 0) throw new Error(`this host lacks the instructions of ${wanted ?? cpus[0]}`);
  return best;
}

const describe = ({ name, type, shape }) => Object.freeze({ name, isTensor: true, type, shape });

/** The caller's own tensor gets the result, which must fit it. */
function fill(name, target, result) {
  if (target.type !== result.type || String(target.dims) !== String(result.dims))
    throw new Error(
      `output '${name}' is ${result.type} [${result.dims.join(", ")}], ` +
        `but its tensor is ${target.type} [${target.dims.join(", ")}]`,
    );
  const bytesOf = (data) => new Uint8Array(data.buffer, data.byteOffset, data.byteLength);
  if (result.type === "string") Object.assign(target.data, result.data);
  else bytesOf(target.data).set(bytesOf(result.data));
  return target;
}

export class InferenceSession {
  #instance;

  /** Use `create`. */
  constructor(instance, model, cpu) {
    this.#instance = instance;
    this.cpu = cpu;
    this.inputMetadata = Object.freeze(model.inputs.map(describe));
    this.outputMetadata = Object.freeze(model.outputs.map(describe));
    this.inputNames = Object.freeze(model.inputs.map((input) => input.name));
    this.outputNames = Object.freeze(model.outputs.map((output) => output.name));
  }

  static async create(source, ...rest) {
    const range = rest.filter((argument) => typeof argument === "number");
    let options = rest[range.length];
    if (range.length > 0) source = new Uint8Array(source, ...range);
    if (source?.constructor === Object) [source, options] = [undefined, source];
    const file = new ModelFile(source ?? ownFile());
    try {
      const { model, modules, weightBytes } = await file.readHead();
      const variant = chooseVariant(model.cpus, modules, options?.cpu);
      const instance = new Instance();
      await instance.open(modules[variant], file, weightBytes);
      return new InferenceSession(instance, model, model.cpus[variant]);
    } finally {
      await file.close();
    }
  }

  get #open() {
    if (!this.#instance) throw new Error("the session is released");
    return this.#instance;
  }

  /** The outputs that are asked for, each with the caller's tensor for it or null. */
  #listFetches(fetches) {
    const isList = Array.isArray(fetches);
    const asked = isList ? fetches.map((name) => [name, null]) : Object.entries(fetches ?? {});
    const known = asked.filter(([name]) => this.outputNames.includes(name));
    // An object that names no output is the call's options.
    if (!isList && known.length === 0) return this.outputNames.map((name) => [name, null]);
    if (asked.length === 0) throw new TypeError("the list of outputs is empty");
    const unknown = asked.find((entry) => !known.includes(entry));
    if (unknown) throw new RangeError(`the model has no output '${unknown[0]}'`);
    return known;
  }

  async run(feeds, fetches) {
    const instance = this.#open;
    const wanted = this.#listFetches(fetches);
    const unknown = Object.keys(feeds).find((name) => !this.inputNames.includes(name));
    if (unknown !== undefined) throw new RangeError(`the model has no input '${unknown}'`);
    this.inputMetadata.forEach(({ name, type }, number) => {
      const given = Object.hasOwn(feeds, name) ? feeds[name] : undefined;
      if (!given) throw new Error(`input '${name}' is missing`);
      if (!given.data || !given.dims) throw new TypeError(`input '${name}' is not a tensor`);
      if (given.type !== type)
        throw new TypeError(`input '${name}' has type ${given.type}, but the model takes ${type}`);
      // It may be another loader's, or have changed since it was made.
      instance.write(number, new Tensor(type, given.data, given.dims));
    });
    instance.check(instance.exports.run());
    return Object.fromEntries(
      wanted.map(([name, target]) => {
        const number = this.outputNames.indexOf(name);
        const result = instance.read(number, this.outputMetadata[number].type);
        return [name, target ? fill(name, target, result) : result];
      }),
    );
  }

  get stateLength() {
    return Number(this.#open.exports.state_length());
  }

  resetState() {
    this.#open.exports.reset_state();
  }

  rewindState(length) {
    this.#open.check(this.#open.exports.rewind_state(BigInt(length)));
  }

  async release() {
    this.#instance = undefined;
  }
}

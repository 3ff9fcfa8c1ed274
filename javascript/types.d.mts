/** The array that holds each type's elements. */
export interface TensorData {
  /** A `Float16Array` where the host has that, and else the bits in a `Uint16Array`. */
  float16: ArrayBufferView & ArrayLike<number>;
  float32: Float32Array;
  float64: Float64Array;
  int8: Int8Array;
  int16: Int16Array;
  int32: Int32Array;
  int64: BigInt64Array;
  uint8: Uint8Array;
  uint16: Uint16Array;
  uint32: Uint32Array;
  uint64: BigUint64Array;
  bfloat16: Uint16Array;
  bool: Uint8Array;
  string: string[];
  /** Two elements share a byte, the first in its low half. */
  int4: Int8Array;
  uint4: Uint8Array;
  /** Each element is the low bits of a byte. */
  int2: Uint8Array;
  uint2: Uint8Array;
  [small: `float${4 | 6 | 8}_${string}`]: Uint8Array;
}

export type TensorType = keyof TensorData;

export class Tensor<T extends TensorType = TensorType> {
  /** Without `dims` it is a vector. A typed array is shared, and a plain one converted. */
  constructor(
    type: T,
    data: TensorData[T] | readonly (number | bigint | boolean)[],
    dims?: readonly number[],
  );
  constructor(data: TensorData[T] | readonly boolean[], dims?: readonly number[]);

  readonly type: T;
  readonly data: TensorData[T];
  readonly dims: readonly number[];
  readonly size: number;
  readonly location: "cpu" | "none";

  getData(): Promise<TensorData[T]>;
  reshape(dims: readonly number[]): Tensor<T>;
  dispose(): void;
}

export interface ValueMetadata<Name> {
  readonly name: Name;
  readonly isTensor: true;
  readonly type: TensorType;
  /** A size that only a call shows is its name, or a formula. */
  readonly shape: readonly (number | string)[];
}

export interface SessionOptions {
  /** One of the model's values of `--cpu`, in place of the best that the host can run. */
  cpu?: string;
  /** onnxruntime-web's options are accepted, and have no effect. */
  [other: string]: unknown;
}

export type ModelSource = string | URL | ArrayBufferLike | ArrayBufferView | Blob | Response;

export class InferenceSession {
  private constructor();

  /** By default it loads the model that lies beside this module. */
  static create(
    source?: ModelSource | Promise<ModelSource>,
    options?: SessionOptions,
  ): Promise<InferenceSession>;
  static create(
    buffer: ArrayBufferLike,
    byteOffset: number,
    byteLength?: number,
    options?: SessionOptions,
  ): Promise<InferenceSession>;
  static create(options: SessionOptions): Promise<InferenceSession>;

  readonly cpu: string;
  readonly inputNames: readonly InputName[];
  readonly outputNames: readonly OutputName[];
  readonly inputMetadata: readonly ValueMetadata<InputName>[];
  readonly outputMetadata: readonly ValueMetadata<OutputName>[];

  /** After a failure, also for lack of memory, the session can still be used. */
  run<Name extends OutputName = OutputName>(
    feeds: Readonly<Record<InputName, Tensor>>,
    fetches?: readonly Name[] | Readonly<Record<Name, Tensor | null>>,
  ): Promise<Record<Name, Tensor>>;

  /** These are for a model that was compiled with `--state`. */
  readonly stateLength: number;
  resetState(): void;
  rewindState(length: number): void;

  release(): Promise<void>;
}

"""The inputs that `verify` uses: from files, or else seeded."""

from __future__ import annotations

from argparse import ArgumentError, Namespace
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnx import numpy_helper

from ._exceptions import Error
from ._signature import NodeArg

DEFAULT_SIZE = 32
"""For a dynamic axis after the first. A picture of this side can be halved five times."""


def _assignments(arguments: list[str], known: set[str], flag: str) -> dict[str, str]:
    found = {}
    for argument in arguments:
        names = [name for name in known if argument.startswith(f"{name}=")]
        if not names:
            raise ArgumentError(None, f"{flag} {argument} must start with one of {sorted(known)}")
        name = max(names, key=len)
        found[name] = argument[len(name) + 1 :]
    return found


def _size(text: str) -> int:
    if not text.strip().isdecimal():
        raise ArgumentError(None, f"'{text}' is not a size")
    return int(text)


def _to_array(tensor: onnx.TensorProto) -> Any:
    """A typed field is wider than a small integer, which must not lose bits."""
    array, field = numpy_helper.to_array(tensor), [*tensor.int32_data, *tensor.uint64_data]
    if field and array.dtype.kind in "biu" and array.ravel().tolist() != field:
        raise ValueError(f"it has a value which {array.dtype} cannot hold")
    return array


def _read(path: Path, declared: onnx.TypeProto) -> Any:
    contents = path.read_bytes()
    try:
        if path.suffix == ".npy":
            array = np.load(path)
            if array.dtype.kind in "SU":  # The reference would misread bytes, and stop at a NUL.
                return (np.char.decode(array) if array.dtype.kind == "S" else array).astype(object)
            return array.astype(array.dtype.newbyteorder("="))
        if declared.HasField("sequence_type"):
            return numpy_helper.to_list(onnx.SequenceProto.FromString(contents))
        if declared.HasField("map_type"):
            entries = numpy_helper.to_dict(onnx.MapProto.FromString(contents)).items()
            return {k.decode() if isinstance(k, bytes) else k: v.item() for k, v in entries}
        if declared.HasField("optional_type"):
            return numpy_helper.to_optional(onnx.OptionalProto.FromString(contents))
        return _to_array(onnx.TensorProto.FromString(contents))
    except Exception as error:  # numpy's, protobuf's and ONNX's have no other common base.
        raise Error(f"{path}: error: it holds no valid input: {error}") from None


def _vocabulary(model: onnx.ModelProto) -> list[str]:
    """The strings that the model knows, which its lookups would otherwise never find."""
    attributes = [attribute for node in model.graph.node for attribute in node.attribute]
    tensors = [*model.graph.initializer, *(attribute.t for attribute in attributes)]
    lists = [*(a.strings for a in attributes), *(tensor.string_data for tensor in tensors)]
    return sorted({text.decode() for texts in lists for text in texts}) or ["0", "1"]


def _seeded(rng: np.random.Generator, code: int, shape: Any, model: onnx.ModelProto) -> Any:
    if code == onnx.TensorProto.STRING:
        words = np.array(_vocabulary(model), object)
        return np.asarray(words[rng.integers(0, len(words), shape)], object)
    dtype = onnx.helper.tensor_dtype_to_np_dtype(code)
    values = rng.uniform(-1, 1, shape) if "float" in dtype.name else rng.integers(0, 2, shape)
    return np.asarray(values).astype(dtype)


def _seeded_map(rng: np.random.Generator, declared: onnx.TypeProto, model: onnx.ModelProto) -> Any:
    kind = declared.map_type
    keys = _seeded(rng, kind.key_type, DEFAULT_SIZE, model)
    values = _seeded(rng, kind.value_type.tensor_type.elem_type, DEFAULT_SIZE, model)
    return dict(zip(keys.tolist(), values.tolist(), strict=True))


def gather_feeds(
    options: Namespace, ports: list[NodeArg], model: onnx.ModelProto
) -> dict[str, Any]:
    """Seeded floats are in [-1, 1). Integers are 0 or 1, which are valid as indices and masks.

    Strings are drawn from the model's own.
    """
    types, names = {v.name: v.type for v in model.graph.input}, {port.name for port in ports}
    if unknown := names - types.keys():
        raise Error(f"error: the library is not of this model, which has no input {min(unknown)!r}")
    unnamed = [argument for argument in options.input if Path(argument).is_file()]
    files = _assignments([a for a in options.input if a not in unnamed], names, "--input")
    left = [port.name for port in ports if port.name not in files]
    if len(unnamed) > len(left):
        raise ArgumentError(None, f"no input of the model is left for '{unnamed[-1]}'")
    files.update(zip(left, unnamed, strict=False))
    for number, port in enumerate(ports if options.inputs else []):
        npy = options.inputs / f"input_{number}.npy"
        files.setdefault(port.name, npy if npy.exists() else npy.with_suffix(".pb"))
    feeds = {name: _read(Path(file), types[name]) for name, file in files.items()}

    symbols = {size for port in ports for size in port.shape if isinstance(size, str)}
    symbols |= {dim.dim_param for t in types.values() for dim in t.tensor_type.shape.dim} - {""}
    sizes = {k: _size(v) for k, v in _assignments(options.dim, symbols, "--dim").items()}
    shapes = {name: getattr(value, "shape", ()) for name, value in feeds.items()}
    for name, text in _assignments(options.shape, names, "--shape").items():
        shapes[name] = tuple(map(_size, filter(None, text.replace(",", "x").split("x"))))
    for port in ports:
        for symbol, size in zip(port.shape, shapes.get(port.name, ()), strict=False):
            sizes.setdefault(str(symbol), size)

    rng = np.random.default_rng(options.seed)
    for port in ports:
        if port.name in feeds:
            continue
        if types[port.name].HasField("map_type"):
            feeds[port.name] = _seeded_map(rng, types[port.name], model)
            continue
        if not types[port.name].HasField("tensor_type"):
            raise Error(f"error: input '{port.name}' is not a tensor, so it needs a .pb file")
        shape = shapes.get(port.name) or [
            sizes.setdefault(size, DEFAULT_SIZE if axis else 1) if isinstance(size, str) else size
            for axis, size in enumerate(port.shape)
        ]
        feeds[port.name] = _seeded(rng, types[port.name].tensor_type.elem_type, shape, model)
    return feeds

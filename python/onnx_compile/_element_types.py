"""Element types as numpy and ONNX name them."""

from __future__ import annotations

import re
from typing import Any

import numpy as np

from ._exceptions import InvalidArgument
from ._native import TYPE_CODES

DType = np.dtype[Any]

_ONNX_NAMES = {"float32": "float", "float64": "double", "float8_e8m0fnu": "float8e8m0"}
_NUMPY_NAMES = {code: name for name, code in TYPE_CODES.items() if name != "string"}


def tensor_type(dtype: str) -> str:
    """As in "tensor(float)"."""
    # Below 8 bits ONNX has only finite floats, and does not say so in their names.
    name = re.sub(r"^(float[1-7]_.*)fn$", r"\1", dtype).replace("_", "")
    return f"tensor({_ONNX_NAMES.get(dtype, name)})"


def numpy_type(name: str) -> DType:
    """For the name of an `OcType`. Strings are objects, as in ONNX Runtime."""
    return np.dtype(object if name == "string" else name)


def type_name(dtype: DType) -> str:
    """The reverse, for any of numpy's ways to hold text."""
    return "string" if dtype.kind in "OSTU" else dtype.name


def to_dtype(element_type: Any) -> DType:
    """From anything that numpy takes for a type, or from a `TensorProto.DataType`.

    It refuses strings, which have no form in plain memory.
    """
    if isinstance(element_type, int):
        import ml_dtypes  # noqa: F401  It teaches numpy the other names.

        if element_type not in _NUMPY_NAMES:
            raise InvalidArgument(f"ONNX's element type {element_type} is not supported")
        return np.dtype(_NUMPY_NAMES[element_type])
    dtype: DType = np.dtype(element_type)
    if dtype.name not in TYPE_CODES:
        raise InvalidArgument(f"the element type {dtype} is not supported")
    return dtype.newbyteorder("=")


def bits_of(dtype: DType) -> int:
    """ONNX packs elements of fewer than 8 bits, where an array has a byte for each."""
    width = re.search(r"\d+", dtype.name)
    return int(width[0]) if width else 8


def stored_bytes(array: Any) -> bytes:
    """The elements as a file holds them."""
    bits = bits_of(array.dtype)
    if bits >= 8:
        return bytes(array.tobytes())
    rows = np.unpackbits(array.reshape(-1, 1).view(np.uint8), 1, bits, "little")
    return np.packbits(rows, bitorder="little").tobytes()

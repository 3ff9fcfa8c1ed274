"""The changes that `SessionOptions` make to a binary model before it is compiled.

The fields' numbers are those of `onnx.proto`.
"""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any, NamedTuple

from ._element_types import stored_bytes, to_dtype
from ._exceptions import InvalidArgument
from ._native import TYPE_CODES
from ._protobuf import Bytes, field, fields, integers, last, rewrite

_MODEL_GRAPH = 7
_GRAPH_NODE, _GRAPH_INITIALIZER, _GRAPH_INPUT, _GRAPH_SPARSE_INITIALIZER = 1, 5, 11, 15
_NODE_OUTPUT, _NODE_TYPE, _NODE_ATTRIBUTE = 2, 4, 5
_ATTRIBUTE_NAME, _ATTRIBUTE_TENSOR, _ATTRIBUTE_GRAPH, _ATTRIBUTE_KIND = 1, 5, 6, 20
_TENSOR_DIMS, _TENSOR_TYPE, _TENSOR_NAME, _TENSOR_EXTERNAL, _TENSOR_LOCATION = 1, 2, 8, 13, 14
_SPARSE_VALUES = 1
_DIM_VALUE, _DIM_DENOTATION = 1, 3
_VALUE_TO_DIM = 2, 1, 2, 1
"""`type.tensor_type.shape.dim`."""
_IS_EXTERNAL, _IS_TENSOR = 1, 4


class Initializer(NamedTuple):
    array: Any
    is_external: bool
    """Then the model must have it, with this shape. Otherwise the options may be for others too."""


def _location_entry(location: bytes) -> bytes:
    return field(1, b"location") + field(2, location)


def find_locations(model: Any) -> set[str]:
    """The external data's names in a binary or text model, and perhaps what only looks like one."""
    names = re.findall(rb'"location"\s*:\s*"([^"]*)"', model)
    for match in re.finditer(rb"\n\x08location\x12([\x80-\xff]?[\x00-\x7f])", model):
        size = sum((byte & 0x7F) << 7 * count for count, byte in enumerate(match[1]))
        names.append(model[match.end() : match.end() + size])
    return {os.fsdecode(name) for name in names if b"\0" not in name}


class _Replacer:
    """Each new value becomes external data, since a model's own file holds only 2 GiB."""

    def __init__(self, given: Mapping[str, Initializer]) -> None:
        self.given = {name.encode(): value for name, value in given.items()}
        self.replaced: set[str] = set()
        self.files: dict[str, bytes] = {}

    def graph(self, graph: Bytes) -> bytes:
        for sparse in fields(graph, _GRAPH_SPARSE_INITIALIZER):
            if (name := bytes(last(last(sparse, _SPARSE_VALUES), _TENSOR_NAME))) in self.given:
                raise InvalidArgument(f"sparse initializer '{name.decode()}' cannot be replaced")
        return rewrite(graph, {_GRAPH_INITIALIZER: self._initializer, _GRAPH_NODE: self._node})

    def _initializer(self, tensor: Bytes) -> Bytes:
        name = bytes(last(tensor, _TENSOR_NAME))
        if name not in self.given:
            return tensor
        array, is_external = self.given[name]
        dtype = to_dtype([0, *integers(tensor, _TENSOR_TYPE)][-1])
        shape = integers(tensor, _TENSOR_DIMS)
        if dtype != array.dtype or (is_external and shape != list(array.shape)):
            raise InvalidArgument(
                f"initializer '{name.decode()}' is {dtype} {shape},"
                f" which {array.dtype} {list(array.shape)} cannot replace"
            )
        return self._tensor(name)

    def _node(self, node: Bytes) -> bytes:
        """ONNX Runtime takes a Constant for an initializer too."""
        name = bytes(last(node, _NODE_OUTPUT))
        if name not in self.given or last(node, _NODE_TYPE) != b"Constant":
            subgraphs = partial(rewrite, edits={_ATTRIBUTE_GRAPH: self.graph})
            return rewrite(node, {_NODE_ATTRIBUTE: subgraphs})
        value = field(_ATTRIBUTE_NAME, b"value") + field(_ATTRIBUTE_KIND, _IS_TENSOR)
        value += field(_ATTRIBUTE_TENSOR, self._tensor(name))
        return rewrite(node, {_NODE_ATTRIBUTE: lambda _: value})

    def _tensor(self, name: bytes) -> bytes:
        array, location = self.given[name].array, f".given-initializer-{len(self.files)}"
        self.files[location] = stored_bytes(array)
        self.replaced.add(name.decode())
        parts = [field(_TENSOR_DIMS, size) for size in array.shape]
        parts += field(_TENSOR_TYPE, TYPE_CODES[array.dtype.name]), field(_TENSOR_NAME, name)
        parts.append(field(_TENSOR_EXTERNAL, _location_entry(location.encode())))
        return b"".join([*parts, field(_TENSOR_LOCATION, _IS_EXTERNAL)])


def replace_initializers(
    model: bytes, given: Mapping[str, Initializer]
) -> tuple[bytes, dict[str, bytes]]:
    """The new model, and the files of external data that it gains."""
    replacer = _Replacer(given)
    model = rewrite(model, {_MODEL_GRAPH: replacer.graph})
    for name, initializer in given.items():
        if initializer.is_external and name not in replacer.replaced:
            raise InvalidArgument(f"the model has no initializer '{name}'")
    return model, replacer.files


def fix_denoted_sizes(model: bytes, sizes: Mapping[str, int]) -> bytes:
    """Gives the inputs' axes of those denotations, which are in lower case, those sizes."""

    def fix(dim: Bytes) -> Bytes:
        denotation = bytes(last(dim, _DIM_DENOTATION)).decode(errors="replace")
        if (size := sizes.get(denotation.lower())) is None:
            return dim
        if (fixed := [size, *integers(dim, _DIM_VALUE)][-1]) != size:
            raise InvalidArgument(f"the axis {denotation} has the size {fixed}, not {size}")
        return field(_DIM_VALUE, size)

    edit: Callable[[Bytes], Bytes] = fix
    for number in reversed([_MODEL_GRAPH, _GRAPH_INPUT, *_VALUE_TO_DIM]):
        edit = partial(rewrite, edits={number: edit})
    return bytes(edit(model))

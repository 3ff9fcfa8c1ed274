"""A model's inputs and outputs, and the tensors that stand for its sequences, optionals and maps.

`OcForm` in `model.h` describes those tensors.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from math import prod
from typing import Any, NamedTuple

import numpy as np

from ._conversion import convert, to_array
from ._element_types import numpy_type, tensor_type
from ._exceptions import InvalidArgument
from ._ort_value import unwrap

_OPTIONAL, _ELEMENTS, _OPTIONAL_SHAPES, _ANY_RANK, _MAP_VALUES = 1, 2, 4, 5, 6

Port = tuple[str, str, list[int | str], int]
"""A tensor's name, type, shape and `OcForm`."""


class Value(NamedTuple):
    name: str
    dtype: str
    shape: list[int | str]
    is_sequence: bool
    is_optional: bool
    has_any_rank: bool = False
    key_dtype: str = ""
    """That of a map, or of each map of a sequence."""

    @property
    def type(self) -> str:
        kind = tensor_type(self.dtype)
        kind = f"map({self.key_dtype},{kind})" if self.key_dtype else kind
        kind = f"seq({kind})" if self.is_sequence else kind
        return f"optional({kind})" if self.is_optional else kind

    @property
    def is_tensor(self) -> bool:
        return not (self.is_sequence or self.is_optional or self.key_dtype)

    @property
    def needs_unpacking(self) -> bool:
        """The extension makes maps by itself."""
        return not (self.is_tensor or self.key_dtype)

    def pack(self, given: Any) -> dict[str, Any]:
        if self.is_tensor:
            return {self.name: given}
        given = unwrap(given)
        if self.key_dtype:
            return self._pack_maps(given)
        if not self.is_sequence:
            if given is not None:
                return {self.name: self._shaped(self._array(given))[np.newaxis]}
            sizes = [size if isinstance(size, int) else 0 for size in self.shape]
            return {self.name: np.empty([0, *sizes], numpy_type(self.dtype))}
        if not isinstance(given, list | tuple) and not (given is None and self.is_optional):
            raise InvalidArgument(
                f"input '{self.name}' is a sequence, so it takes a list of arrays"
            )
        items = [self._array(item) for item in given or []]
        shapes = np.full((len(items), max((item.ndim for item in items), default=0)), -1, np.int64)
        for row, item in zip(shapes, items, strict=True):
            row[: item.ndim] = item.shape
        if self.is_optional:
            shapes = shapes[np.newaxis][: given is not None]
        nothing = np.empty(0, numpy_type(self.dtype))
        elements = np.concatenate([nothing, *(item.ravel() for item in items)])
        return {self.name: elements, f"{self.name}:shapes": shapes}

    def unpack(self, tensors: Iterator[Any]) -> Any:
        """Takes this value's own tensors from the iterator."""
        if not self.needs_unpacking:
            return next(tensors)
        elements = next(tensors) if self.is_sequence else None
        last = next(tensors)
        if self.is_optional:
            if len(last) == 0:
                return None
            last = last[0, ...]
        if elements is None:
            return last
        items, start = [], 0
        for row in last:
            shape = row[row >= 0].tolist()
            items.append(elements[start : start + prod(shape)].reshape(shape))
            start += prod(shape)
        return items

    def _pack_maps(self, given: Any) -> dict[str, Any]:
        what, maps = f"input '{self.name}'", given if self.is_sequence else [given]
        if not isinstance(maps, list | tuple) or not all(isinstance(m, Mapping) for m in maps):
            form = "a list of dicts" if self.is_sequence else "a dict"
            raise InvalidArgument(f"{what} is a {self.type}, so it takes {form}")
        if any(other.keys() != maps[0].keys() for other in maps[1:]):
            raise InvalidArgument(f"the dicts of {what} must all have the same keys")
        keys = list(maps[0]) if maps else []
        # The key 1 would otherwise stand for "1", and might meet it.
        if self.key_dtype == "string" and not all(isinstance(key, str) for key in keys):
            raise InvalidArgument(f"{what} is a {self.type}, but has a key that is no string")
        rows = [[each[key] for key in keys] for each in maps]
        values = convert(what, rows, numpy_type(self.dtype))
        if values.size != len(maps) * len(keys):
            raise InvalidArgument(f"{what} must have one value for each key")
        values = values.reshape(len(maps), len(keys))
        return {
            self.name: values if self.is_sequence else values[0],
            f"{self.name}:keys": convert(f"a key of {what}", keys, numpy_type(self.key_dtype)),
        }

    def _shaped(self, array: Any) -> Any:
        """The library checks this too, but its message would show an optional's added axis."""
        if not self.shape and array.size == 1:
            return array.reshape(())
        sizes = zip(self.shape, array.shape, strict=False)
        if array.ndim != len(self.shape) or any(isinstance(a, int) and a != b for a, b in sizes):
            raise InvalidArgument(
                f"input '{self.name}' has shape {list(array.shape)},"
                f" but the model takes [{', '.join(map(str, self.shape))}]"
            )
        return array

    def _array(self, given: Any) -> Any:
        return to_array(self.name, given, numpy_type(self.dtype))


def group(tensors: list[Port]) -> list[Value]:
    values, rest = [], iter(tensors)
    for name, dtype, shape, form in rest:
        if form == _ELEMENTS:
            values.append(Value(name, dtype, [], True, next(rest)[3] == _OPTIONAL_SHAPES))
        elif form == _MAP_VALUES:
            values.append(Value(name, dtype, [], len(shape) == 2, False, key_dtype=next(rest)[1]))
        elif form == _ANY_RANK:
            values.append(Value(name, dtype, [], False, False, has_any_rank=True))
        else:
            values.append(Value(name, dtype, shape[form == _OPTIONAL :], False, form == _OPTIONAL))
    return values

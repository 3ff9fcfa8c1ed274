"""A model's inputs and outputs, and the tensors that stand for its sequences and optionals.

`OcForm` in `model.h` describes those tensors.
"""

from __future__ import annotations

from collections.abc import Iterator
from math import prod
from typing import Any, NamedTuple

import numpy as np

from ._conversion import to_array
from ._element_types import tensor_type
from ._exceptions import InvalidArgument
from ._ort_value import unwrap

_OPTIONAL, _ELEMENTS, _OPTIONAL_SHAPES, _ANY_RANK = 1, 2, 4, 5


class Value(NamedTuple):
    name: str
    dtype: str
    shape: list[int | str]
    is_sequence: bool
    is_optional: bool
    has_any_rank: bool = False

    @property
    def type(self) -> str:
        kind = tensor_type(self.dtype)
        kind = f"seq({kind})" if self.is_sequence else kind
        return f"optional({kind})" if self.is_optional else kind

    def pack(self, given: Any) -> dict[str, Any]:
        if not self.is_sequence and not self.is_optional:
            return {self.name: given}
        given = unwrap(given)
        if not self.is_sequence:
            if given is not None:
                return {self.name: self._shaped(self._array(given))[np.newaxis]}
            sizes = [size if isinstance(size, int) else 0 for size in self.shape]
            return {self.name: np.empty([0, *sizes], self.dtype)}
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
        elements = np.concatenate([np.empty(0, self.dtype), *(item.ravel() for item in items)])
        return {self.name: elements, f"{self.name}:shapes": shapes}

    def unpack(self, tensors: Iterator[Any]) -> Any:
        """Takes this value's own tensors from the iterator."""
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
        return to_array(self.name, given, np.dtype(self.dtype))


def group(tensors: list[tuple[str, str, list[int | str], int]]) -> list[Value]:
    values, rest = [], iter(tensors)
    for name, dtype, shape, form in rest:
        if form == _ELEMENTS:
            values.append(Value(name, dtype, [], True, next(rest)[3] == _OPTIONAL_SHAPES))
        elif form == _ANY_RANK:
            values.append(Value(name, dtype, [], False, False, has_any_rank=True))
        else:
            values.append(Value(name, dtype, shape[form == _OPTIONAL :], False, form == _OPTIONAL))
    return values

"""A session for a model that runs outside this process's memory, such as in WebAssembly."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, Protocol

import numpy as np

from ._conversion import to_array
from ._element_types import numpy_type
from ._exceptions import InvalidArgument
from ._signature import NodeArg
from ._values import Port, Value, group


class Guest(Protocol):
    inputs: list[Port]
    outputs: list[Port]

    def call(self, arrays: list[Any]) -> list[Any]:
        """Takes and gives an array for each port."""


def _unpack(value: Value, tensors: Iterator[Any]) -> Any:
    if not value.key_dtype:
        return value.unpack(tensors)
    rows, keys = np.atleast_2d(next(tensors)).tolist(), next(tensors).tolist()
    maps = [dict(zip(keys, row, strict=True)) for row in rows]
    return maps if value.is_sequence else maps[0]


class GuestSession:
    def __init__(self, guest: Guest) -> None:
        self.guest = guest
        self._inputs, self._outputs = group(guest.inputs), group(guest.outputs)

    def get_inputs(self) -> list[NodeArg]:
        return [NodeArg(value.name, value.type, list(value.shape)) for value in self._inputs]

    def get_outputs(self) -> list[NodeArg]:
        return [NodeArg(value.name, value.type, list(value.shape)) for value in self._outputs]

    def run(self, names: Sequence[str] | None, feed: Mapping[str, Any]) -> list[Any]:
        packed: dict[str, Any] = {}
        for value in self._inputs:
            if value.name not in feed and not value.is_optional:
                raise InvalidArgument(f"input '{value.name}' is missing")
            packed |= value.pack(feed.get(value.name))
        ports = self.guest.inputs
        arrays = [to_array(name, packed[name], numpy_type(dtype)) for name, dtype, *_ in ports]
        tensors = iter(self.guest.call(arrays))
        results = [(value.name, _unpack(value, tensors)) for value in self._outputs]
        return [dict(results)[name] for name in names] if names else [y for _, y in results]

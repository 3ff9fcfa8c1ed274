"""One compiled library, called with sequences, optionals and maps as well as tensors."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from ._exceptions import InvalidArgument
from ._native import Library
from ._values import group

Buffers = Mapping[str, tuple[Any, bool]]


class Program:
    def __init__(self, library: Library) -> None:
        self.library = library
        inputs, outputs, metadata, self.cpus, self.cpu, self.operators, states = library.describe()
        self.states = group(states)
        self.inputs, self.outputs, self.metadata = group(inputs), group(outputs), dict(metadata)
        self._packed = {v.name for v in self.outputs if v.needs_unpacking}
        self.is_plain = not self._packed and all(v.is_tensor for v in self.inputs)
        """The library takes and gives each value as it is."""

    def run(
        self,
        names: Sequence[str] | None,
        feed: Mapping[str, Any],
        cancellation: bytearray | None,
        buffers: Buffers | None,
        kernels: list[Any] | None,
    ) -> list[Any]:
        """As `Library.run`."""
        if self.is_plain:
            return self.library.run(names, feed, cancellation, buffers, kernels)
        if unknown := set(names or ()) - {value.name for value in self.outputs}:
            raise InvalidArgument(f"the model has no output {min(unknown)!r}")
        packed = dict(feed)
        for value in self.inputs:
            if value.name in feed or value.is_optional:
                packed |= value.pack(feed.get(value.name))
        buffers = buffers and {k: v for k, v in buffers.items() if k not in self._packed}
        tensors = iter(self.library.run(None, packed, cancellation, buffers, kernels))
        results = [(value.name, value.unpack(tensors)) for value in self.outputs]
        if not names:
            return [result for _, result in results]
        return [dict(results)[name] for name in names]

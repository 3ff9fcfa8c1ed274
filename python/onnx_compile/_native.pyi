import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

_Port = tuple[str, str, list[int | str], int]
"""A name, a type, a shape and an `OcForm`."""
_KernelRun = tuple[str, str, int, int, int]
"""The kernel, its nodes, its start and end in monotonic nanoseconds, and its threads."""
_Compute = Callable[[str, str, list[Any], list[tuple[str, Any]], list[str]], list[Any]]
"""Gets a node's operator, name, inputs, attributes and output types. It must return a contiguous
array of each of those types."""

VERSION: str
CANCELLATION_BYTES: int
TYPE_CODES: dict[str, int]
"""Each `OcType`, by numpy's name for it."""

def set_seed(seed: int | None, /) -> None: ...
def set_cancelled(cancellation: bytearray, is_cancelled: bool, /) -> None: ...

class Library:
    def __new__(
        cls,
        path: str | os.PathLike[str],
        threads: int,
        cpu: str,
        compute: _Compute,
        sibling: Library = ...,
        /,
    ) -> Library:
        """It shares the threads and the random draws of `sibling`."""

    def describe(
        self,
    ) -> tuple[
        list[_Port], list[_Port], list[tuple[str, str]], list[str], str, list[str], list[_Port]
    ]:
        """The inputs, outputs, metadata, CPUs, the CPU in use, operators to supply, and states."""

    def run(
        self,
        names: Sequence[str] | None,
        feeds: Mapping[str, Any],
        cancellation: bytearray | None = None,
        buffers: Mapping[str, tuple[Any, bool]] | None = None,
        kernels: list[_KernelRun] | None = None,
        /,
    ) -> list[Any]:
        """`kernels` gets those that ran. The two tensors of maps come back as one value.

        `buffers` is a dict of an array for an output, and whether that must fit. The result lies
        there where it can, and is that very array if it has its shape.
        """

    def with_state(self, capacity: int, observes: bool, /) -> Library:
        """The same model with one context of its own. Only it has the methods below."""

    def state_length(self) -> int: ...
    def reset_state(self) -> None: ...
    def rewind_state(self, length: int, /) -> None: ...
    def reorder_state(self, order: Iterable[int], /) -> None: ...
    def get_state(self, name: str, /) -> Any: ...
    def set_state(self, name: str, value: Any, /) -> None: ...

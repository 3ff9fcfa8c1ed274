import os
from collections.abc import Callable, Mapping, Sequence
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
    ) -> tuple[list[_Port], list[_Port], list[tuple[str, str]], list[str], str, list[str]]:
        """The inputs, outputs, metadata, CPUs, the CPU in use, and the operators to supply."""

    def run(
        self,
        names: Sequence[str] | None,
        feeds: Mapping[str, Any],
        cancellation: bytearray | None = None,
        buffers: dict[str, Any] | None = None,
        kernels: list[_KernelRun] | None = None,
        /,
    ) -> list[Any]:
        """An output lies in its array in `buffers` where it can. `kernels` gets those that ran."""

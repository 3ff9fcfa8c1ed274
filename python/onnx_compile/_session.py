"""The session interface, which follows ONNX Runtime's."""

from __future__ import annotations

import os
from pathlib import Path
from typing import NamedTuple

from ._native import Library

_ONNX_TYPE_NAMES = {"float32": "float", "float64": "double"}


class SessionOptions:
    """Settings that are read when a session is made."""

    def __init__(self) -> None:
        self.intra_op_num_threads: int = 0
        """The most threads that a call uses. 0 means the CPUs that are available."""


class NodeArg(NamedTuple):
    """An input or output. A size that is known only in a call is given by its symbol."""

    name: str
    type: str
    shape: list[int | str]


def _node_args(values: list[tuple[str, str, list[int | str]]]) -> list[NodeArg]:
    return [
        NodeArg(name, f"tensor({_ONNX_TYPE_NAMES.get(dtype, dtype)})", shape)
        for name, dtype, shape in values
    ]


class InferenceSession(Library):
    """A model that is ready to `run`, from any number of threads.

    `path` is a compiled `.so`, or an ONNX model, which is compiled for this machine into a
    cache. A model that is refused, and a call that fails, raise `Error`.
    """

    def __init__(
        self, path: str | os.PathLike[str], sess_options: SessionOptions | None = None
    ) -> None:
        path = os.fspath(path)
        threads = sess_options.intra_op_num_threads if sess_options else 0
        if threads < 0:
            raise ValueError(f"intra_op_num_threads is {threads}, but must not be negative")
        if ".so" not in Path(path).suffixes or path.endswith((".onnx", ".onnxtxt")):
            from ._cache import (
                cached_library,
            )  # Loading a library needs none of its imports.

            path = cached_library(path)
        super().__init__(path, threads)

    def get_inputs(self) -> list[NodeArg]:
        return _node_args(self._inputs())

    def get_outputs(self) -> list[NodeArg]:
        return _node_args(self._outputs())

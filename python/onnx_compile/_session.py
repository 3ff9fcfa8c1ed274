"""The session interface, which follows ONNX Runtime's."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from ._native import Error, Library
from ._values import NodeArg, group


class SessionOptions:
    """Settings that are read when a session is made."""

    def __init__(self) -> None:
        self.intra_op_num_threads: int = 0
        """The most threads that a call uses. 0 means the CPUs that are available."""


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
        self._input_values, self._output_values = group(self._inputs()), group(self._outputs())
        # Calls on plain tensors go straight to the library.
        if any(v.is_sequence or v.is_optional for v in self._input_values + self._output_values):
            self.run = self._run_packed  # type: ignore[method-assign]

    def get_inputs(self) -> list[NodeArg]:
        return [value.describe() for value in self._input_values]

    def get_outputs(self) -> list[NodeArg]:
        return [value.describe() for value in self._output_values]

    def _run_packed(
        self,
        output_names: Sequence[str] | None,
        input_feed: Mapping[str, Any],
        run_options: object = None,
    ) -> list[Any]:
        feed = dict(input_feed)
        for value in self._input_values:
            if value.name in feed or value.is_optional:
                feed |= value.pack(feed.get(value.name))
        tensors = iter(super().run(None, feed))
        results = [(value.name, value.unpack(tensors)) for value in self._output_values]
        if not output_names:
            return [result for _, result in results]
        try:
            return [dict(results)[name] for name in output_names]
        except KeyError as unknown:
            raise Error(f"the model has no output {unknown}") from None

"""The session interface, which follows ONNX Runtime's."""

from __future__ import annotations

import copy
import os
import warnings
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from ._cache import Cache
from ._native import Error, Library
from ._options import PROVIDER, RunOptions, SessionOptions, describe_unknown
from ._source import InMemory, OnDisk, Source, is_library
from ._values import NodeArg, group

Providers = Sequence[str | tuple[str, Mapping[str, Any]]]

_IGNORED_KEYWORDS = ("disabled_optimizers", "enable_fallback", "read_config_from_model")
"""ONNX Runtime's, which have no effect here."""


class ModelMetadata(NamedTuple):
    producer_name: str
    graph_name: str
    domain: str
    description: str
    graph_description: str
    version: int
    custom_metadata_map: dict[str, str]


class InferenceSession:
    """A model that is ready to `run`, from any number of threads.

    It is given the path of a compiled `.so`, or the path or the bytes of an ONNX model, which is
    compiled for this machine into a cache. `cpu` picks one of a library's variants in place of the
    best. A model that is refused, and a call that fails, raise `Error`.
    """

    def __init__(
        self,
        path_or_bytes: str | os.PathLike[str] | bytes,
        sess_options: SessionOptions | None = None,
        providers: Providers | None = None,
        provider_options: Sequence[Mapping[str, Any]] | None = None,
        *,
        cpu: str = "",
        **ignored: Any,
    ) -> None:
        if unknown := ignored.keys() - _IGNORED_KEYWORDS:
            known = "sess_options", "providers", "provider_options", "cpu", *_IGNORED_KEYWORDS
            raise TypeError(describe_unknown("InferenceSession", min(unknown), known))
        self.set_providers(providers)
        source: Source
        if isinstance(path_or_bytes, bytes):
            source = InMemory("model.onnx", {"model.onnx": path_or_bytes})
        else:
            source = OnDisk(path_or_bytes)
        self.__setstate__((source, copy.deepcopy(sess_options) or SessionOptions(), cpu))

    def __getstate__(self) -> tuple[Source, SessionOptions, str]:
        """A pickle holds the files themselves, so that another machine can open it."""
        source = self._source.read() if isinstance(self._source, OnDisk) else self._source
        return source, self._options, self._wanted_cpu

    def __setstate__(self, state: tuple[Source, SessionOptions, str]) -> None:
        self._source, self._options, self._wanted_cpu = state
        self._library = self._open()
        inputs, outputs, metadata, self.cpus, self.cpu = self._library.describe()
        self._inputs, self._outputs, self._metadata = group(inputs), group(outputs), dict(metadata)
        self._is_packed = any(v.is_sequence or v.is_optional for v in self._inputs + self._outputs)

    def _open(self) -> Library:
        threads, flags = max(self._options.intra_op_num_threads, 0), self._options.compile_flags

        def load(path: Path) -> Library:
            return Library(path, threads, self._wanted_cpu)

        if is_library(self._source.name) and flags:
            raise ValueError(f"a library is already compiled, so {' '.join(flags)} cannot apply")
        if is_library(self._source.name) and isinstance(self._source, OnDisk):
            return load(self._source.path)
        if self._wanted_cpu and not is_library(self._source.name) and "--cpu" not in str(flags):
            flags = [*flags, f"--cpu={self._wanted_cpu}"]
        cache = Cache(self._source, list(flags), load)
        try:
            if library := cache.find(key := cache.key()):
                return library
            from ._cache_update import update  # Its imports take longer than a whole hit.

            return update(cache, key)
        except OSError as error:
            hint = f"; the cache is {cache.folder}, which ONNX_COMPILE_CACHE can change"
            raise Error(f"{error.filename}: error: {error.strerror}{hint}") from None

    def run(
        self,
        output_names: Sequence[str] | None,
        input_feed: Mapping[str, Any],
        run_options: RunOptions | None = None,
    ) -> list[Any]:
        """Returns the named outputs, or all of them for None, as new arrays."""
        if run_options is not None and run_options.terminate:
            raise Error("the call is not made, since RunOptions.terminate is set")
        if not self._is_packed:
            return self._library.run(output_names, input_feed)
        feed = dict(input_feed)
        for value in self._inputs:
            if value.name in feed or value.is_optional:
                feed |= value.pack(feed.get(value.name))
        tensors = iter(self._library.run(None, feed))
        results = [(value.name, value.unpack(tensors)) for value in self._outputs]
        if not output_names:
            return [result for _, result in results]
        try:
            return [dict(results)[name] for name in output_names]
        except KeyError as unknown:
            raise Error(f"the model has no output {unknown}") from None

    def get_inputs(self) -> list[NodeArg]:
        return [value.describe() for value in self._inputs]

    def get_outputs(self) -> list[NodeArg]:
        return [value.describe() for value in self._outputs]

    def get_overridable_initializers(self) -> list[NodeArg]:
        """Initializers are compiled in."""
        return []

    def get_modelmeta(self) -> ModelMetadata:
        custom = {
            key.removeprefix("custom:"): value
            for key, value in self._metadata.items()
            if key.startswith("custom:")
        }
        texts: list[Any] = [self._metadata.get(key, "") for key in ModelMetadata._fields[:5]]
        return ModelMetadata._make([*texts, int(self._metadata.get("version", 0)), custom])

    def get_session_options(self) -> SessionOptions:
        return self._options

    def disable_fallback(self) -> None:
        """There is no other provider to fall back on."""

    enable_fallback = disable_fallback

    def get_providers(self) -> list[str]:
        return [PROVIDER]

    def get_provider_options(self) -> dict[str, dict[str, Any]]:
        return {PROVIDER: {}}

    def set_providers(
        self,
        providers: Providers | None = None,
        provider_options: Sequence[Mapping[str, Any]] | None = None,
    ) -> None:
        for provider in [providers] if isinstance(providers, str) else providers or []:
            if (name := provider if isinstance(provider, str) else provider[0]) != PROVIDER:
                warnings.warn(f"{name} is not available, so the CPU is used", stacklevel=3)

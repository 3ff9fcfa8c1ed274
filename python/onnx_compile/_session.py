"""The session interface, which follows ONNX Runtime's."""

from __future__ import annotations

import os
import time
import weakref
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from ._binding import IOBinding
from ._devices import OrtMemoryInfo
from ._environment import PROVIDER, Providers, warn_of_other_providers
from ._exceptions import ComputationError, Fail, InvalidArgument
from ._options import RunOptions, SessionOptions, describe_unknown
from ._ort_value import OrtValue
from ._program import Buffers, Program
from ._signature import ModelMetadata, NodeArg, Signature
from ._source import InMemory, Source
from ._state import State
from ._variants import Variants

if TYPE_CHECKING:
    from concurrent.futures import Executor

    from ._profile import Profile

_IGNORED_KEYWORDS = ("disabled_optimizers", "enable_fallback", "read_config_from_model")
"""ONNX Runtime's, which have no effect here."""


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
        warn_of_other_providers(providers)
        options = (sess_options or SessionOptions())._snapshot()
        options._check()
        source = Source(path_or_bytes)
        source.apply(options)
        self._open(source, options, cpu)
        # Clients read these two of ONNX Runtime's private attributes.
        self._model_path = None if isinstance(path_or_bytes, bytes) else os.fspath(path_or_bytes)
        self._model_bytes = path_or_bytes if isinstance(path_or_bytes, bytes) else None

    def __getstate__(self) -> tuple[InMemory, SessionOptions, str]:
        """A pickle holds the files themselves, so that another machine can open it."""
        return self._source.read(), self._options._without_edits(), self._wanted_cpu

    def __setstate__(self, state: tuple[InMemory, SessionOptions, str]) -> None:
        files, options, cpu = state
        self._open(Source(files), options, cpu)
        self._model_path, self._model_bytes = None, files.files[files.name]

    def _open(self, source: Source, options: SessionOptions, cpu: str) -> None:
        self._source, self._options, self._wanted_cpu = source, options, cpu
        self._executors: dict[int, Executor] = {}
        """By process, since a fork has none of its parent's threads."""
        self._profile: Profile | None = None
        self._profiling_start_time_ns = 0
        start = time.monotonic_ns()
        self._variants = Variants(source, options, cpu)
        if options.enable_profiling:
            self._start_profiling(start)
        self._choose_shortcut()

    def _start_profiling(self, start: int) -> None:
        from ._profile import Profile

        self._profile = Profile(self._options.profile_file_prefix, start)
        self._profile.add("Session", "session_initialization", start, time.monotonic_ns())
        self._profiling_start_time_ns = self._profile.start_time_ns
        self._write_profile = weakref.finalize(self, self._profile.write)

    def _choose_shortcut(self) -> None:
        """Most calls can go straight to a library."""
        usual = self._variants.usual
        is_simple = not self._variants.defaults and not self._profile
        self._shortcut = usual.library if usual and usual.is_plain and is_simple else None

    @property
    def cpus(self) -> list[str]:
        """Those that the library has code for. There are none until the model is compiled."""
        return self._variants.first.cpus if self._variants.first else []

    @property
    def cpu(self) -> str:
        return self._variants.first.cpu if self._variants.first else ""

    def run(
        self,
        output_names: Sequence[str] | None,
        input_feed: Mapping[str, Any],
        run_options: RunOptions | None = None,
    ) -> list[Any]:
        """Returns the named outputs, or all of them for None, as new arrays."""
        if self._shortcut is None or run_options is not None:
            return self._call(output_names, input_feed, run_options)
        try:
            return self._shortcut.run(output_names, input_feed)
        except ComputationError:
            if not (loose := self._variants.loosen((), input_feed)):
                raise
        return loose.run(output_names, input_feed, None, None, None)

    def _call(
        self,
        names: Sequence[str] | None,
        feed: Mapping[str, Any],
        run_options: RunOptions | None,
        buffers: Buffers | None = None,
    ) -> list[Any]:
        flags, program = self._variants.choose(feed)
        with self._watching(run_options) as (cancellation, kernels):
            try:
                return program.run(names, feed, cancellation, buffers, kernels)
            except ComputationError:
                if not (loose := self._variants.loosen(flags, feed)):
                    raise
            return loose.run(names, feed, cancellation, buffers, kernels)

    @contextmanager
    def _watching(
        self, run_options: RunOptions | None
    ) -> Iterator[tuple[bytearray | None, list[Any] | None]]:
        """Surrounds a call, and gives its cancellation and the list for its kernels."""
        profile, start = self._profile, time.monotonic_ns()
        kernels: list[Any] | None = [] if profile else None
        try:
            yield run_options._cancellation if run_options is not None else None, kernels
        except Fail as error:
            if type(error) is Fail and run_options is not None and run_options.terminate:
                raise Fail(f"{error}, since RunOptions.terminate is set") from None
            raise
        finally:
            if profile:
                profile.add_call(start, kernels or [])

    def create_state(self, capacity: int | None = None) -> State:
        """A new state of a model that is compiled with `--state`. ONNX Runtime has no such method.

        `capacity` is the greatest length that it may reach. By default it grows as needed.
        """
        usual = self._variants.usual
        if not usual:
            raise InvalidArgument("a state needs the rank of each input, which --shape gives")
        if not usual.states:
            raise InvalidArgument("the model has no state; compile it with --state OUTPUT=INPUT")
        if capacity is not None and capacity < 1:
            raise InvalidArgument(f"the capacity is {capacity}, but must be positive or None")
        library = usual.library.with_state(capacity or 0, bool(self._profile))
        return State(self, Program(library), capacity)

    def run_with_ort_values(
        self,
        output_names: Sequence[str] | None,
        input_dict_ort_values: Mapping[str, OrtValue],
        run_options: RunOptions | None = None,
    ) -> list[OrtValue]:
        results = self._call(output_names, input_dict_ort_values, run_options)
        names = output_names or [output.name for output in self.get_outputs()]
        return [self._wrap(name, result) for name, result in zip(names, results, strict=True)]

    def _wrap(self, name: str, result: Any) -> OrtValue:
        if (value := OrtValue(result)).is_tensor():
            return value
        return OrtValue(result, next(v.type for v in self.get_outputs() if v.name == name))

    def io_binding(self) -> IOBinding:
        return IOBinding(self)

    def run_with_iobinding(
        self, iobinding: IOBinding, run_options: RunOptions | None = None
    ) -> None:
        iobinding._run(self, run_options)

    def run_async(
        self,
        output_names: Sequence[str] | None,
        input_feed: Mapping[str, Any],
        callback: Callable[[list[Any], Any, str], object],
        user_data: Any,
        run_options: RunOptions | None = None,
    ) -> None:
        """Another thread calls `callback(outputs, user_data, error)`, with "" for no error."""
        from concurrent.futures import Future, ThreadPoolExecutor

        names, feed = list(output_names or []), dict(input_feed)
        for value in self.get_inputs():
            if value.name not in feed and not value.type.startswith("optional"):
                raise InvalidArgument(f"input '{value.name}' is missing")

        def call() -> None:
            try:
                outputs, problem = self._call(names, feed, run_options), ""
            except Exception as error:  # The callback is all that can hear of it.
                outputs, problem = [], str(error) or repr(error)
            callback(outputs, user_data, problem)

        if (process := os.getpid()) not in self._executors:
            threads = self._options._threads() or len(os.sched_getaffinity(0))
            self._executors.setdefault(process, ThreadPoolExecutor(threads, "onnx_compile"))
        # Asking for the result logs an exception that the callback has raised.
        self._executors[process].submit(call).add_done_callback(Future.result)

    def create_ortvalue_from_shape_and_type(
        self,
        shape: Sequence[int],
        element_type: Any,
        device_type: str,
        device_id: int = 0,
        vendor_id: int = -1,
    ) -> OrtValue:
        return OrtValue.ortvalue_from_shape_and_type(shape, element_type, device_type)

    def end_profiling(self) -> str:
        """Writes the trace and returns its file's name, or "" if nothing is being recorded."""
        if not self._profile:
            return ""
        self._profile = None
        self._choose_shortcut()
        return self._write_profile() or ""

    def get_profiling_start_time_ns(self) -> int:
        return self._profiling_start_time_ns

    def _signature(self) -> Signature:
        return Signature(self._variants.declarations, self._variants.usual, self._variants.first)

    def get_inputs(self) -> list[NodeArg]:
        """Without those that have a default."""
        return self._signature().inputs()

    def get_outputs(self) -> list[NodeArg]:
        return self._signature().outputs()

    def get_overridable_initializers(self) -> list[NodeArg]:
        """The inputs that have a default."""
        return [value.describe() for value in self._variants.defaults.values()]

    def get_modelmeta(self) -> ModelMetadata:
        return self._signature().metadata()

    def get_input_memory_infos(self) -> list[OrtMemoryInfo]:
        return [OrtMemoryInfo() for _ in self.get_inputs()]

    def get_output_memory_infos(self) -> list[OrtMemoryInfo]:
        return [OrtMemoryInfo() for _ in self.get_outputs()]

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
        warn_of_other_providers(providers)

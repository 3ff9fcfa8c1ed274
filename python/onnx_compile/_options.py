"""ONNX Runtime's settings. Most tune an interpreter, and are accepted only so that code runs."""

from __future__ import annotations

import copy
from collections.abc import Callable, Iterable, Mapping, Sequence
from enum import IntEnum
from typing import Any

from ._environment import global_threads, warn_of_other_providers
from ._exceptions import Fail, InvalidArgument
from ._model_edits import Initializer
from ._native import CANCELLATION_BYTES, set_cancelled
from ._operators import Operator
from ._ort_value import OrtValue, unwrap

DATA_FOLDER_KEY = "session.model_external_initializers_file_folder_path"

_OTHER_RESULTS, _A_FILE = "would change the results", "promises a file that is never written"
_REFUSED_ENTRIES = {
    "session.set_denormal_as_zero": _OTHER_RESULTS,
    "session.enable_quant_qdq_cleanup": _OTHER_RESULTS,
    "optimization.enable_cast_chain_elimination": _OTHER_RESULTS,
    "optimization.enable_gelu_approximation": _OTHER_RESULTS,
    "ep.context_enable": _A_FILE,
    "session.collect_node_memory_stats_to_file": _A_FILE,
    "session.debug_layout_transformation": _A_FILE,
    "session.optimized_model_filepath": _A_FILE,
}
"""Each is off when it is "0" or empty."""


class GraphOptimizationLevel(IntEnum):
    ORT_DISABLE_ALL = 0
    ORT_ENABLE_BASIC = 1
    ORT_ENABLE_EXTENDED = 2
    ORT_ENABLE_LAYOUT = 3
    ORT_ENABLE_ALL = 99


class ExecutionMode(IntEnum):
    ORT_SEQUENTIAL = 0
    ORT_PARALLEL = 1


class ExecutionOrder(IntEnum):
    DEFAULT = 0
    PRIORITY_BASED = 1
    MEMORY_EFFICIENT = 2


def describe_unknown(owner: str, name: str, known: Iterable[str]) -> str:
    from difflib import get_close_matches

    hints = [f"; did you mean '{near}'?" for near in get_close_matches(name, list(known), 1)]
    return "".join([f"{owner} has no option '{name}'", *hints])


class _Options:
    """Takes only the options that its class annotates. A user's subclass may add its own."""

    def __setattr__(self, name: str, value: object) -> None:
        kind = type(self)
        if kind.__module__ == __name__:
            properties = [key for key, member in vars(kind).items() if isinstance(member, property)]
            if name not in (known := [*kind.__annotations__, *properties]):
                raise AttributeError(describe_unknown(kind.__name__, name, known))
        super().__setattr__(name, value)


def _look_up(entries: Mapping[str, str], key: str) -> str:
    if key not in entries:
        raise Fail(f"the options have no entry '{key}'")
    return entries[key]


def _checked_size(size: int) -> int:
    if size < 0:
        raise InvalidArgument(f"{size} is not a size")
    return int(size)


class SessionOptions(_Options):
    """Settings that are read when a session is made."""

    intra_op_num_threads: int = 0
    """The threads that the session's calls share. 0 means the CPUs that are available."""

    use_per_session_threads: bool = True
    """Otherwise `set_global_thread_pool_sizes` can give their number."""

    enable_profiling: bool = False
    profile_file_prefix: str = "onnxruntime_profile_"

    compile_flags: list[str]
    """Flags for `onnx-compile`, such as "--no-winograd". ONNX Runtime has no such field."""

    optimized_model_filepath: str = ""
    """A session refuses it, since no ONNX graph is left to write."""

    # These have no effect.
    inter_op_num_threads: int = 0
    graph_optimization_level: GraphOptimizationLevel = GraphOptimizationLevel.ORT_ENABLE_ALL
    execution_mode: ExecutionMode = ExecutionMode.ORT_SEQUENTIAL
    execution_order: ExecutionOrder = ExecutionOrder.DEFAULT
    enable_cpu_mem_arena: bool = True
    enable_mem_pattern: bool = True
    enable_mem_reuse: bool = True
    use_deterministic_compute: bool = False
    log_severity_level: int = -1
    log_verbosity_level: int = 0
    logid: str = ""

    _entries: dict[str, str]
    _named_sizes: tuple[tuple[str, int], ...] = ()
    _denoted_sizes: tuple[tuple[str, int], ...] = ()
    _initializers: tuple[tuple[str, Initializer], ...] = ()
    _files: tuple[tuple[str, bytes], ...] = ()
    _operators: tuple[Operator, ...] = ()

    def __init__(self) -> None:
        self.compile_flags, self._entries = [], {}

    def add_free_dimension_override_by_name(self, name: str, size: int) -> None:
        self._named_sizes += ((name, _checked_size(size)),)

    def add_free_dimension_override_by_denotation(self, denotation: str, size: int) -> None:
        self._denoted_sizes += ((denotation.lower(), _checked_size(size)),)

    def add_session_config_entry(self, key: str, value: str) -> None:
        self._entries[key] = value

    def get_session_config_entry(self, key: str) -> str:
        return _look_up(self._entries, key)

    def add_initializer(self, name: str, value: OrtValue) -> None:
        """Replaces the initializer of that name, if the model has one."""
        self._add_initializer(name, value, is_external=False)

    def add_external_initializers(self, names: Sequence[str], values: Sequence[OrtValue]) -> None:
        """Gives initializers their values, so that their files need not exist."""
        for name, value in zip(names, values, strict=True):
            self._add_initializer(name, value, is_external=True)

    def add_external_initializers_from_files_in_memory(
        self, names: Sequence[str], buffers: Sequence[Any], lengths: Sequence[int]
    ) -> None:
        """Gives the contents of files of external data, by the names that the model has."""
        for name, buffer, length in zip(names, buffers, lengths, strict=True):
            contents = buffer if isinstance(buffer, bytes) else memoryview(buffer).tobytes()
            if not 0 <= length <= len(contents):
                raise InvalidArgument(f"'{name}' has {len(contents)} bytes, not {length}")
            self._files += ((name, contents[:length]),)

    def add_operator(self, declaration: str, function: Callable[..., Any]) -> None:
        """Supplies an operator, declared as for `--operator`. ONNX Runtime has no such method.

        The function gets a node's inputs as arrays and its attributes as keywords. It returns an
        array, or a tuple of them.
        """
        self._operators += (Operator(declaration, function),)

    def register_custom_ops_library(self, library_path: str) -> None:
        raise Fail(
            f"{library_path} is a plug-in for ONNX Runtime; add_operator takes a Python function"
        )

    def add_provider(self, provider_name: str, provider_options: Mapping[str, str]) -> None:
        warn_of_other_providers([provider_name])

    def has_providers(self) -> bool:
        return False

    def _add_initializer(self, name: str, value: OrtValue, is_external: bool) -> None:
        array = OrtValue.ortvalue_from_numpy(unwrap(value)).numpy()
        self._initializers += ((name, Initializer(array, is_external)),)

    def _threads(self) -> int:
        shared = 0 if self.use_per_session_threads else global_threads()
        return max(shared or self.intra_op_num_threads, 0)

    def _snapshot(self) -> SessionOptions:
        """A copy that later changes do not reach. It shares the arrays and the functions."""
        options = copy.copy(self)
        options.compile_flags, options._entries = list(self.compile_flags), dict(self._entries)
        return options

    def _without_edits(self) -> SessionOptions:
        """For a source that has taken them on already."""
        options = self._snapshot()
        options._denoted_sizes, options._initializers, options._files = (), (), ()
        return options

    def _check(self) -> None:
        refused = [key for key in _REFUSED_ENTRIES if self._entries.get(key, "") not in ("", "0")]
        if refused:
            raise InvalidArgument(
                f"{refused[0]} is not supported, and {_REFUSED_ENTRIES[refused[0]]}"
            )
        if self.optimized_model_filepath:
            raise InvalidArgument(
                f"optimized_model_filepath is not supported, and {_A_FILE};"
                " onnx-compile writes a library that a session opens at once"
            )


class RunOptions(_Options):
    # These have no effect.
    only_execute_path_to_fetches: bool = False
    log_severity_level: int = -1
    log_verbosity_level: int = 0
    logid: str = ""

    _entries: dict[str, str]
    _cancellation: bytearray

    def __init__(self) -> None:
        self._entries, self._cancellation = {}, bytearray(CANCELLATION_BYTES)

    @property
    def terminate(self) -> bool:
        """While it is set, calls with these options fail, and those that are running end soon."""
        return any(self._cancellation)

    @terminate.setter
    def terminate(self, value: bool) -> None:
        set_cancelled(self._cancellation, value)

    def add_run_config_entry(self, key: str, value: str) -> None:
        self._entries[key] = value

    def get_run_config_entry(self, key: str) -> str:
        return _look_up(self._entries, key)

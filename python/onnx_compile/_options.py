"""ONNX Runtime's settings. Most tune an interpreter, and are accepted only so that code runs."""

from __future__ import annotations

from collections.abc import Iterable
from enum import IntEnum

PROVIDER = "CPUExecutionProvider"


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
        if kind.__module__ == __name__ and name not in kind.__annotations__:
            raise AttributeError(describe_unknown(kind.__name__, name, kind.__annotations__))
        super().__setattr__(name, value)


class SessionOptions(_Options):
    """Settings that are read when a session is made."""

    intra_op_num_threads: int = 0
    """The most threads that a call uses. 0 means the CPUs that are available."""

    compile_flags: list[str]
    """Flags for `onnx-compile`, such as "--no-winograd". ONNX Runtime has no such field."""

    # These have no effect.
    inter_op_num_threads: int = 0
    graph_optimization_level: GraphOptimizationLevel = GraphOptimizationLevel.ORT_ENABLE_ALL
    execution_mode: ExecutionMode = ExecutionMode.ORT_SEQUENTIAL
    execution_order: ExecutionOrder = ExecutionOrder.DEFAULT
    enable_cpu_mem_arena: bool = True
    enable_mem_pattern: bool = True
    enable_mem_reuse: bool = True
    enable_profiling: bool = False
    use_deterministic_compute: bool = False
    use_per_session_threads: bool = True
    log_severity_level: int = -1
    log_verbosity_level: int = 0
    logid: str = ""
    optimized_model_filepath: str = ""
    profile_file_prefix: str = ""
    _entries: dict[str, str]

    def __init__(self) -> None:
        self.compile_flags, self._entries = [], {}

    def add_free_dimension_override_by_name(self, name: str, size: int) -> None:
        self.compile_flags.append(f"--dim={name}={size}")

    def add_session_config_entry(self, key: str, value: str) -> None:
        self._entries[key] = value

    def get_session_config_entry(self, key: str) -> str:
        return self._entries[key]


class RunOptions(_Options):
    terminate: bool = False
    """Fails a call that starts while it is set."""

    # These have no effect.
    only_execute_path_to_fetches: bool = False
    log_severity_level: int = -1
    log_verbosity_level: int = 0
    logid: str = ""

    def add_run_config_entry(self, key: str, value: str) -> None:
        pass


def get_available_providers() -> list[str]:
    return [PROVIDER]


get_all_providers = get_available_providers


def get_device() -> str:
    return "CPU"


def set_default_logger_severity(level: int) -> None:
    """Nothing is ever logged."""


set_default_logger_verbosity = set_default_logger_severity


def disable_telemetry_events() -> None:
    """There is no telemetry."""


enable_telemetry_events = disable_telemetry_events

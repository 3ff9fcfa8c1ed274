"""ONNX Runtime's functions that concern the whole process."""

from __future__ import annotations

import warnings
from collections.abc import Mapping, Sequence
from typing import Any

from ._native import VERSION
from ._swap import is_swapped

PROVIDER = "CPUExecutionProvider"
_FOLLOWED_VERSION = "1.32.0"
_global_threads = 0

Providers = Sequence[str | tuple[str, Mapping[str, Any]]]


def warn_of_other_providers(providers: Providers | None) -> None:
    """The warning points at the caller's caller."""
    for provider in [providers] if isinstance(providers, str) else providers or []:
        if (name := provider if isinstance(provider, str) else provider[0]) != PROVIDER:
            warnings.warn(f"{name} is not available, so the CPU is used", stacklevel=3)


def get_version_string() -> str:
    """In ONNX Runtime's place it is that of the interface, since clients choose calls by it."""
    return _FOLLOWED_VERSION if is_swapped() else VERSION


def get_build_info() -> str:
    return f"onnx-compile {VERSION}, with the interface of ONNX Runtime {_FOLLOWED_VERSION}"


def get_available_providers() -> list[str]:
    return [PROVIDER]


get_all_providers = get_available_providers


def get_device() -> str:
    return "CPU"


def has_collective_ops() -> bool:
    return False


def set_global_thread_pool_sizes(intra_op_num_threads: int, inter_op_num_threads: int) -> None:
    """The first is for each later session whose options turn `use_per_session_threads` off."""
    global _global_threads
    _global_threads = intra_op_num_threads


def global_threads() -> int:
    return _global_threads


def preload_dlls(
    cuda: bool = True, cudnn: bool = True, msvc: bool = True, directory: str | None = None
) -> None:
    """A compiled model needs no other library."""


def set_default_logger_severity(level: int) -> None:
    """Nothing is ever logged."""


set_default_logger_verbosity = set_default_logger_severity


def disable_telemetry_events() -> None:
    """There is no telemetry."""


enable_telemetry_events = disable_telemetry_events

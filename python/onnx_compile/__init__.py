"""Runs ONNX models, and the libraries that onnx-compile makes of them, on numpy arrays.

The interface follows ONNX Runtime's, so that `import onnx_compile as onnxruntime` serves most code.
"""

import sys as _sys

from . import _swap, capi
from ._binding import IOBinding
from ._devices import (
    OrtAllocatorType,
    OrtArenaCfg,
    OrtDevice,
    OrtMemoryInfo,
    OrtMemType,
    create_and_register_allocator,
)
from ._environment import (
    disable_telemetry_events,
    enable_telemetry_events,
    get_all_providers,
    get_available_providers,
    get_build_info,
    get_device,
    get_version_string,
    has_collective_ops,
    preload_dlls,
    set_default_logger_severity,
    set_default_logger_verbosity,
    set_global_thread_pool_sizes,
)
from ._exceptions import Error
from ._native import set_seed
from ._options import (
    ExecutionMode,
    ExecutionOrder,
    GraphOptimizationLevel,
    RunOptions,
    SessionOptions,
)
from ._ort_value import OrtValue, copy_tensors
from ._session import InferenceSession
from ._signature import ModelMetadata, NodeArg
from ._state import State

__all__ = [
    "Error",
    "ExecutionMode",
    "ExecutionOrder",
    "GraphOptimizationLevel",
    "IOBinding",
    "InferenceSession",
    "ModelMetadata",
    "NodeArg",
    "OrtAllocatorType",
    "OrtArenaCfg",
    "OrtDevice",
    "OrtMemType",
    "OrtMemoryInfo",
    "OrtValue",
    "RunOptions",
    "SessionOptions",
    "State",
    "capi",
    "copy_tensors",
    "create_and_register_allocator",
    "disable_telemetry_events",
    "enable_telemetry_events",
    "get_all_providers",
    "get_available_providers",
    "get_build_info",
    "get_device",
    "get_version_string",
    "has_collective_ops",
    "preload_dlls",
    "set_default_logger_severity",
    "set_default_logger_verbosity",
    "set_global_thread_pool_sizes",
    "set_seed",
]
__version__: str

_sys.meta_path.insert(0, _swap.Finder())


def __getattr__(name: str) -> str:
    if name == "__version__":
        return get_version_string()
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")

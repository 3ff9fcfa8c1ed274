"""What programs import from ONNX Runtime's extension module."""

from .._exceptions import (
    Error,
    Fail,
    InvalidArgument,
    InvalidGraph,
    InvalidProtobuf,
    NoSuchFile,
    NotImplemented,
    RuntimeException,
)
from .._options import ExecutionMode, GraphOptimizationLevel, RunOptions, SessionOptions
from .._signature import ModelMetadata, NodeArg

# Programs catch these too, though nothing here raises them.
EngineError = type("EngineError", (Error,), {})
EPFail = type("EPFail", (Error,), {})
ModelLoaded = type("ModelLoaded", (Error,), {})
NoModel = type("NoModel", (Error,), {})
NotFound = type("NotFound", (Error,), {})
ModelLoadCanceled = type("ModelLoadCanceled", (Error,), {})
ModelRequiresCompilation = type("ModelRequiresCompilation", (Error,), {})
DeviceReset = type("DeviceReset", (Error,), {})

__all__ = [
    "DeviceReset",
    "EPFail",
    "EngineError",
    "ExecutionMode",
    "Fail",
    "GraphOptimizationLevel",
    "InvalidArgument",
    "InvalidGraph",
    "InvalidProtobuf",
    "ModelLoadCanceled",
    "ModelLoaded",
    "ModelMetadata",
    "ModelRequiresCompilation",
    "NoModel",
    "NoSuchFile",
    "NodeArg",
    "NotFound",
    "NotImplemented",
    "RunOptions",
    "RuntimeException",
    "SessionOptions",
]

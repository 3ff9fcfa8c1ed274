"""Runs ONNX models, and the libraries that onnx-compile makes of them, on numpy arrays."""

from ._native import Error
from ._session import InferenceSession, SessionOptions
from ._values import NodeArg

__all__ = ["Error", "InferenceSession", "NodeArg", "SessionOptions"]

"""The engine that `verify` compares with, and how it measures a difference."""

from __future__ import annotations

import math
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import onnx

from ._native import Error

_TOLERANCES = {"float16": 1e-2, "bfloat16": 5e-2}


@contextmanager
def saved(model: onnx.ModelProto) -> Iterator[Path]:
    """A temporary file, with the weights beside it since one file holds only 2 GiB."""
    with tempfile.TemporaryDirectory() as scratch:
        copy, path = onnx.ModelProto(), Path(scratch, "model.onnx")
        copy.CopyFrom(model)
        onnx.save(copy, path, save_as_external_data=True)
        yield path


def _run_peer(model: onnx.ModelProto, feeds: dict[str, Any]) -> Any:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.log_severity_level = 4
    options.add_session_config_entry("session.x64quantprecision", "1")  # no saturating sums
    with saved(model) as path:
        return onnxruntime.InferenceSession(path, options).run(None, feeds)


def _run_onnx(model: onnx.ModelProto, feeds: dict[str, Any]) -> Any:
    from onnx.reference import ReferenceEvaluator

    return ReferenceEvaluator(model).run(None, feeds)


class Reference:
    """Keeps to the first engine that can run a model, unless one is named."""

    def __init__(self, name: str | None) -> None:
        self.names = [name] if name else ["onnxruntime", "onnx"]

    def run(self, model: onnx.ModelProto, feeds: dict[str, Any]) -> dict[str, Any]:
        problems = []
        for name in self.names:
            try:
                values = (_run_peer if name == "onnxruntime" else _run_onnx)(model, feeds)
            except Exception as error:  # Their errors have no other common base.
                problems.append(f"error: {name} cannot run the model on these inputs: {error}")
                continue
            self.names = [name]
            return dict(zip((output.name for output in model.graph.output), values, strict=True))
        raise Error("\n".join(problems))


def error_of(actual: Any, expected: Any, floor: float) -> float:
    """The largest difference, as a share of the largest finite value expected or of `floor`."""
    if isinstance(expected, list) and isinstance(actual, list) and len(actual) == len(expected):
        return max(map(error_of, actual, expected, [floor] * len(actual)), default=0.0)
    if any(value is None or isinstance(value, list) for value in (actual, expected)):
        return 0.0 if actual is expected else math.inf
    if (actual.dtype, actual.shape) != (expected.dtype, expected.shape):
        return math.inf
    actual, expected = actual.astype(np.longdouble), expected.astype(np.longdouble)
    finite = np.isfinite(expected) & np.isfinite(actual)
    if not np.array_equal(actual[~finite], expected[~finite], equal_nan=True):
        return math.inf
    difference = np.abs(actual[finite] - expected[finite]).max(initial=0)
    return float(difference / (np.abs(expected[finite]).max(initial=floor) or 1))


def tolerance_for(expected: Any, given: float | None) -> float:
    if given is not None:
        return given
    if isinstance(expected, list):
        return max((tolerance_for(item, None) for item in expected), default=0.0)
    name = "" if expected is None else expected.dtype.name
    return _TOLERANCES.get(name, 1e-3 if "float" in name else 0.0)

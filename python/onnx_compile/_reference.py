"""The engine that `verify` compares with."""

from __future__ import annotations

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import onnx

from ._exceptions import Error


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

"""ONNX's backend interface, which its test suite runs on. This module needs the `onnx` package."""

from __future__ import annotations

import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any, TypeVar

import onnx
from onnx.backend.base import Backend, BackendRep, namedtupledict

from ._compiler import compile_library
from ._options import RunOptions, SessionOptions
from ._session import InferenceSession

_Options = TypeVar("_Options", SessionOptions, RunOptions)


def _set(options: _Options, settings: Mapping[str, Any]) -> _Options:
    for name, value in settings.items():
        if name not in ("rtol", "atol"):  # ONNX's test suite passes its tolerances on.
            setattr(options, name, value)
    return options


def _depends_on_calls(graph: onnx.GraphProto) -> bool:
    """Other models are compiled once, and need no place in the cache."""
    defaults = {tensor.name for tensor in graph.initializer}
    return any(
        value.name in defaults
        or (value.type.HasField("tensor_type") and not value.type.tensor_type.HasField("shape"))
        for value in graph.input
    )


class Prepared(BackendRep):
    def __init__(self, session: InferenceSession) -> None:
        self.session = session

    def run(self, inputs: Any, **kwargs: Any) -> tuple[Any, ...]:
        """`inputs` is a mapping, a list in the model's order, or the one array."""
        if not isinstance(inputs, Mapping):
            names = [value.name for value in self.session.get_inputs()]
            values = inputs if isinstance(inputs, list | tuple) else [inputs]
            inputs = dict(zip(names, values, strict=True))
        outputs = namedtupledict("Outputs", [value.name for value in self.session.get_outputs()])
        return outputs(*self.session.run(None, inputs, _set(RunOptions(), kwargs)))


class OnnxCompileBackend(Backend):
    @classmethod
    def supports_device(cls, device: str) -> bool:
        return device.split(":")[0] == "CPU"

    @classmethod
    def prepare(cls, model: onnx.ModelProto, device: str = "CPU", **kwargs: Any) -> Prepared:
        """The keywords are fields of `SessionOptions`."""
        if not cls.supports_device(device):
            raise ValueError(f"device {device} is not supported, only CPU")
        options = _set(SessionOptions(), kwargs)
        if _depends_on_calls(model.graph):
            return Prepared(InferenceSession(model.SerializeToString(), options))
        flags, options.compile_flags = options.compile_flags, []
        with tempfile.TemporaryDirectory() as scratch:
            source, library = Path(scratch, "model.onnx"), Path(scratch, "model.so")
            onnx.save(model, source)
            compile_library(source, library, flags)
            return Prepared(InferenceSession(library, options))

    @classmethod
    def run_node(
        cls,
        node: onnx.NodeProto,
        inputs: Any,
        device: str = "CPU",
        outputs_info: Any = None,
        **kwargs: Any,
    ) -> tuple[Any, ...]:
        """`inputs` has an array for each input that the node names."""
        feed = dict(zip(filter(None, node.input), inputs, strict=True))
        declared = [
            onnx.helper.make_tensor_value_info(
                name, onnx.helper.np_dtype_to_tensor_dtype(array.dtype), array.shape
            )
            for name, array in feed.items()
        ]
        outputs = [onnx.ValueInfoProto(name=name) for name in node.output if name]
        version = kwargs.pop("opset_version", onnx.defs.onnx_opset_version())
        model = onnx.helper.make_model(
            onnx.helper.make_graph([node], "node", declared, outputs),
            opset_imports=[onnx.helper.make_opsetid("", version)],
        )
        return cls.prepare(model, device, **kwargs).run(feed)


is_compatible = OnnxCompileBackend.is_compatible
prepare = OnnxCompileBackend.prepare
run = run_model = OnnxCompileBackend.run_model
run_node = OnnxCompileBackend.run_node
supports_device = OnnxCompileBackend.supports_device

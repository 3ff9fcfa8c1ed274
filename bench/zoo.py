"""The benchmark's models: exported architectures, with seeded weights and inputs.

The graphs in `zoo/` have no weights. Each stripped tensor's `doc_string` is a JSON recipe for
normal values: `seed`, `mean`, `std`, `positive`, and `center`, the share of each filter's mean
to remove so that deep networks keep their signal.
"""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray

from quantize import to_four_bits

Feeds = dict[str, NDArray[Any]]

FOLDER = Path(__file__).parent / "zoo"
MODELS: dict[str, dict[str, Any]] = json.loads((FOLDER / "models.json").read_text())
FOUR_BITS = "_4bit"
MODELS["smollm2_135m" + FOUR_BITS] = MODELS["smollm2_135m"]


def _tensors(graph: onnx.GraphProto) -> Iterator[onnx.TensorProto]:
    yield from graph.initializer
    for node in graph.node:
        for attribute in node.attribute:
            if attribute.HasField("t"):
                yield attribute.t
            elif attribute.HasField("g"):
                yield from _tensors(attribute.g)


def _weights(tensor: onnx.TensorProto) -> NDArray[Any]:
    recipe = json.loads(tensor.doc_string)
    values = np.random.default_rng(recipe["seed"]).standard_normal(tuple(tensor.dims), np.float32)
    if center := recipe.get("center"):
        filters = values.reshape(len(values), -1)
        filters -= center * filters.mean(1, keepdims=True)
    values = values * recipe["std"] + recipe["mean"]
    if recipe["positive"]:
        values = np.maximum(values, 0.1 * recipe["mean"])
    dtype = onnx.helper.tensor_dtype_to_np_dtype(tensor.data_type)
    if dtype.kind in "iu":
        top = np.iinfo(dtype).max
        values = values.round().clip(-top if dtype.kind == "i" else 0, top)
    return np.asarray(values, dtype)


def load(name: str) -> onnx.ModelProto:
    if name.endswith(FOUR_BITS):
        return to_four_bits(load(name.removesuffix(FOUR_BITS)))
    model = onnx.load(FOLDER / f"{name}.onnx")
    for tensor in _tensors(model.graph):
        if tensor.doc_string:
            tensor.raw_data = _weights(tensor).tobytes()
            tensor.ClearField("doc_string")
    return model


def feeds(name: str) -> Feeds:
    rng = np.random.default_rng(0)

    def values(spec: dict[str, Any]) -> Any:
        shape = spec["shape"]
        match spec["kind"]:
            case "normal":
                return rng.standard_normal(shape)
            case "uniform":
                return rng.uniform(spec["range"][0], spec["range"][1], shape)
            case "integer":
                return rng.integers(spec["range"][0], spec["range"][1], shape)
            case "arange":
                return np.broadcast_to(np.arange(shape[-1]) + spec["offset"], shape)
            case "ones":
                return np.ones(shape)
        raise ValueError(f"{name} has an input of unknown kind {spec['kind']!r}")

    inputs = MODELS[name]["inputs"]
    return {key: np.array(values(spec), spec["dtype"], order="C") for key, spec in inputs.items()}

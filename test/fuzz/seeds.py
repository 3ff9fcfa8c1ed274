"""usage: seeds.py FOLDER

Writes the fuzzers' first inputs: random graphs, the operators' benchmarks, and ONNX's node tests
with their small inputs as constants, so that mutations reach sizes and axes.
"""

import sys
from pathlib import Path

import numpy as np
import onnx

import operators
from random_graphs.graph import to_model
from random_graphs.search import generate, isolated

MOST_BYTES = 16384


def models():
    for seed in range(100):
        if graph := isolated(generate, seed, if_crashed=None):
            yield to_model(*graph)
    for name in operators.CASES:
        model, _ = operators.load(name)
        for tensor in [t for t in model.graph.initializer if len(t.raw_data) > 1024]:
            declared = onnx.helper.make_tensor_value_info(
                tensor.name, tensor.data_type, tensor.dims
            )
            model.graph.input.append(declared)
            model.graph.initializer.remove(tensor)
        yield model
    for case in (Path(onnx.__file__).parent / "backend/test/data/node").iterdir():
        if "_expanded" in case.name:
            continue
        model = onnx.load(case / "model.onnx")
        for number, given in list(enumerate(model.graph.input))[1:]:
            file = case / f"test_data_set_0/input_{number}.pb"
            if (
                given.type.tensor_type.elem_type == onnx.TensorProto.INT64
                and file.stat().st_size < 200
            ):
                model.graph.initializer.append(onnx.load_tensor(file))
        yield model


folder = Path(sys.argv[1])
for name in ("Importer", "Npy"):
    (folder / name).mkdir(parents=True)
for number, model in enumerate(models()):
    if model.ByteSize() <= MOST_BYTES:
        onnx.save(model, folder / f"Importer/{number}.onnx")
for number, array in enumerate(
    [np.ones((2, 3), ">f4", order="F"), np.array(7), np.zeros((0, 2), "?")]
):
    np.save(folder / f"Npy/{number}", array)

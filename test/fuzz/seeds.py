"""usage: seeds.py FOLDER

Writes the fuzzers' first inputs: random graphs, the operators' benchmarks, and ONNX's node tests
with their small inputs as constants, so that mutations reach sizes and axes.
"""

import sys
from itertools import product
from pathlib import Path

import numpy as np
import onnx

import operators
from node_cases import node_cases
from random_graphs.graph import to_model
from random_graphs.search import generate, isolated

MOST_BYTES = 16384
TABLES = [
    'a,b,c d\n1,"x,""y""",TRUE\n3.0,,0\n',
    "\ufeffsep=;\r\nTitle;;\r\n;a;b;c\r\n0;1.234,5;NA;1E+05\r\n;;;\r\n",
    "1\t2\t4\n-inf\t1 000\t.5\n",
]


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
    for name, case in node_cases().items():
        if "_expanded" in name:
            continue
        graph, (inputs, _) = case.model.graph, case.data_sets[0]
        for declared, value in zip(graph.input[1:], inputs[1:], strict=True):
            if declared.type.tensor_type.elem_type == onnx.TensorProto.INT64 and value.size < 24:
                graph.initializer.append(onnx.numpy_helper.from_array(value, declared.name))
        yield case.model


folder = Path(sys.argv[1])
for name in ("Csv", "Importer", "Npy"):
    (folder / name).mkdir(parents=True)
for number, model in enumerate(models()):
    if model.ByteSize() <= MOST_BYTES:
        onnx.save(model, folder / f"Importer/{number}.onnx")
for number, array in enumerate(
    [np.ones((2, 3), ">f4", order="F"), np.array(7), np.zeros((0, 2), "?"), np.array(["é", ""])]
):
    np.save(folder / f"Npy/{number}", array)
for number, (text, choice) in enumerate(product(TABLES, range(8))):
    (folder / f"Csv/{number}").write_bytes(bytes([choice]) + text.encode())

"""ONNX's own node tests, through `onnx_compile.backend`."""

import fnmatch
from pathlib import Path

import numpy as np
import onnx
import pytest
from onnx import numpy_helper

from onnx_compile import backend

CASES = sorted((Path(onnx.__file__).parent / "backend/test/data/node").iterdir())
LINES = Path(__file__).with_name("expected_failures.txt").read_text().splitlines()
REASONS = dict(line.split(maxsplit=1) for line in LINES if not line.startswith("#"))


def parameter(case):
    reasons = [why for pattern, why in REASONS.items() if fnmatch.fnmatch(case.name, pattern)]
    marks = [pytest.mark.xfail(reason=why, strict=True) for why in reasons]
    return pytest.param(case, marks=marks, id=case.name)


def read(path, declared):
    if declared.type.HasField("sequence_type"):
        return numpy_helper.to_list(onnx.SequenceProto.FromString(path.read_bytes()))
    if declared.type.HasField("optional_type"):
        return numpy_helper.to_optional(onnx.OptionalProto.FromString(path.read_bytes()))
    return numpy_helper.to_array(onnx.load_tensor(path))


def assert_close(actual, expected, atol):
    if isinstance(expected, list):
        for pair in zip(actual, expected, strict=True):
            assert_close(*pair, atol)
    elif expected is None:
        assert actual is None
    else:
        assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape)
        rtol = 2**-6 if expected.dtype.name == "bfloat16" else 1e-3
        np.testing.assert_allclose(actual.astype(float), expected.astype(float), rtol, atol)


@pytest.mark.parametrize("case", list(map(parameter, CASES)))
def test_node(case):
    model = onnx.load(case / "model.onnx")
    prepared, graph = backend.prepare(model), model.graph
    for data in case.glob("test_data_set_*"):
        inputs = [read(data / f"input_{k}.pb", value) for k, value in enumerate(graph.input)]
        outputs = [read(data / f"output_{k}.pb", value) for k, value in enumerate(graph.output)]
        # A spectrum's sums of up to 2,000 cancel to zero, and are stored as rounding noise.
        is_spectrum = case.name.startswith(("test_dft", "test_stft"))
        assert_close(prepared.run(inputs), outputs, 5e-4 if is_spectrum else 1e-7)

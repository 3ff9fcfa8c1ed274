"""ONNX's node tests, built from the recipes in its package."""

import functools
import re
import warnings
from pathlib import Path

import numpy as np
import onnx
from onnx import numpy_helper
from onnx.backend.test.case.node import collect_testcases

_LINES = (Path(__file__).parent / "ops/expected_failures.txt").read_text().splitlines()
_REASONS = dict(line.split(maxsplit=1) for line in _LINES if not line.startswith("#"))


def as_value(given, declared):
    """A recipe may give a tensor as a message or as a scalar."""
    if isinstance(given, onnx.TensorProto):
        return numpy_helper.to_array(given)
    return np.asarray(given) if declared.type.HasField("tensor_type") else given


@functools.cache
def node_cases():
    """The cases by name, with values as a session takes and returns them."""
    with warnings.catch_warnings(action="ignore"):
        cases = collect_testcases(None)
    for case in cases:
        graph = case.model.graph
        case.data_sets = [
            (list(map(as_value, inputs, graph.input)), list(map(as_value, outputs, graph.output)))
            for inputs, outputs in case.data_sets
        ]
    return {case.name: case for case in sorted(cases, key=lambda case: case.name)}


def reasons_to_fail(case):
    return [why for pattern, why in _REASONS.items() if re.fullmatch(pattern, case.name)]


def tolerances(case):
    # A spectrum's sums of up to 2,000 cancel to zero, and are expected as rounding noise.
    is_spectrum = case.name.startswith(("test_dft", "test_stft"))
    return case.rtol, 5e-4 if is_spectrum else case.atol


def assert_close(actual, expected, rtol, atol):
    if isinstance(expected, list):
        for pair in zip(actual, expected, strict=True):
            assert_close(*pair, rtol, atol)
    elif expected is None:
        assert actual is None
    else:
        expected = expected.astype(object) if expected.dtype.kind == "U" else expected
        assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape)
        if expected.dtype.kind in "biuO":
            np.testing.assert_array_equal(actual, expected)
            return
        rtol = 2**-6 if expected.dtype.name == "bfloat16" else rtol
        np.testing.assert_allclose(actual.astype(float), expected.astype(float), rtol, atol)

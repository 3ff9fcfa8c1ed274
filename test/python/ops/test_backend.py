"""ONNX's own node tests, through `onnx_compile.backend`."""

import re
from pathlib import Path

import numpy as np
import pytest

from node_cases import node_cases
from onnx_compile import backend

LINES = Path(__file__).with_name("expected_failures.txt").read_text().splitlines()
REASONS = dict(line.split(maxsplit=1) for line in LINES if not line.startswith("#"))


def parameter(case):
    reasons = [why for pattern, why in REASONS.items() if re.fullmatch(pattern, case.name)]
    marks = [pytest.mark.xfail(reason=why, strict=True) for why in reasons]
    return pytest.param(case, marks=marks, id=case.name)


def assert_close(actual, expected, rtol, atol):
    if isinstance(expected, list):
        for pair in zip(actual, expected, strict=True):
            assert_close(*pair, rtol, atol)
    elif expected is None:
        assert actual is None
    else:
        assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape)
        if expected.dtype.kind in "biu":
            np.testing.assert_array_equal(actual, expected)
            return
        rtol = 2**-6 if expected.dtype.name == "bfloat16" else rtol
        np.testing.assert_allclose(actual.astype(float), expected.astype(float), rtol, atol)


@pytest.mark.parametrize("case", list(map(parameter, node_cases().values())))
def test_node(case):
    prepared = backend.prepare(case.model)
    # A spectrum's sums of up to 2,000 cancel to zero, and are expected as rounding noise.
    is_spectrum = case.name.startswith(("test_dft", "test_stft"))
    for inputs, outputs in case.data_sets:
        assert_close(prepared.run(inputs), outputs, case.rtol, 5e-4 if is_spectrum else case.atol)

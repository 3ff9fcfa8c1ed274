"""ONNX's own node tests, through `onnx_compile.backend`."""

import pytest

from node_cases import assert_close, node_cases, reasons_to_fail, tolerances
from onnx_compile import backend


def parameter(case):
    marks = [pytest.mark.xfail(reason=why, strict=True) for why in reasons_to_fail(case)]
    return pytest.param(case, marks=marks, id=case.name)


@pytest.mark.parametrize("case", list(map(parameter, node_cases().values())))
def test_node(case):
    prepared = backend.prepare(case.model)
    for inputs, outputs in case.data_sets:
        assert_close(prepared.run(inputs), outputs, *tolerances(case))

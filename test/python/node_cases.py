"""ONNX's node tests, built from the recipes in its package."""

import functools
import warnings

import numpy as np
import onnx
from onnx import numpy_helper
from onnx.backend.test.case.node import collect_testcases

NEWEST_OPSET = 27


def as_value(given, declared):
    """A recipe may give a tensor as a message or as a scalar."""
    if isinstance(given, onnx.TensorProto):
        return numpy_helper.to_array(given)
    return np.asarray(given) if declared.type.HasField("tensor_type") else given


@functools.cache
def node_cases():
    """The cases by name, with values as a session takes and returns them.

    A recipe has the opset of its operator's last change, which often only added types. Such a case
    holds at the newest supported opset too, so every later one is lowered to that.
    """
    with warnings.catch_warnings(action="ignore"):
        cases = collect_testcases(None)
    for case in cases:
        graph = case.model.graph
        for opset in case.model.opset_import:
            if not opset.domain:
                opset.version = min(opset.version, NEWEST_OPSET)
        case.data_sets = [
            (list(map(as_value, inputs, graph.input)), list(map(as_value, outputs, graph.output)))
            for inputs, outputs in case.data_sets
        ]
    return {case.name: case for case in sorted(cases, key=lambda case: case.name)}

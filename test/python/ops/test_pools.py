"""Where a pool places its windows, and what it divides by, against ONNX Runtime."""

import numpy as np
import pytest

from harness import build, check, random, refusal

POOLS = {
    "largest, places": "MaxPool<{}>",
    "mean": "AveragePool<{}>",
    "padded": "AveragePool<count_include_pad = 1, {}>",
    "norm": "LpPool<p = 3, {}>",
}


@pytest.mark.parametrize(
    "attributes",
    [
        'kernel_shape = [2], strides = [6], auto_pad = "SAME_UPPER"',
        'kernel_shape = [2], strides = [6], auto_pad = "SAME_LOWER"',
        'kernel_shape = [3], auto_pad = "SAME_UPPER", pads = [2, 0]',
        'kernel_shape = [3], strides = [2], auto_pad = "", pads = [0, 2], ceil_mode = 1',
        "kernel_shape = [3], strides = [2], dilations = [2], pads = [1, 1], ceil_mode = 1",
    ],
)
def test_placement(attributes):
    body = " ".join(f"{names} = {pool.format(attributes)}(x)" for names, pool in POOLS.items())
    model = build("float[1,3,n] x", body, ", ".join(POOLS), opset=22)
    check(model, *({"x": random(1, 3, n)} for n in range(3, 14)))


@pytest.mark.parametrize(
    ("opset", "attributes"),
    [
        (17, "kernel_shape = [2, 5], strides = [2, 3]"),
        (22, "kernel_shape = [2, 5], strides = [2, 3]"),
        (22, "kernel_shape = [2, 4], strides = [1, 3], pads = [0, 1, 0, 0], dilations = [1, 2]"),
    ],
)
def test_a_window_that_is_larger_than_the_input(opset, attributes):
    body = " ".join(f"{names} = {pool.format(attributes)}(x)" for names, pool in POOLS.items())
    model = build("float[1,3,h,w] x", body, ", ".join(POOLS), opset=opset)
    check(model, *({"x": random(1, 3, h, w)} for h in (1, 2) for w in range(1, 9)))


def test_the_mean_of_a_window_that_misses_the_input_is_zero():
    body = "y = AveragePool<kernel_shape = [2], dilations = [3], pads = [1, 1]>(x)"
    check(build("float[1,3,2] x", body, opset=22), {"x": random(1, 3, 2)})


@pytest.mark.parametrize(
    ("node", "message"),
    [
        ("MaxPool<kernel_shape = [2], ceil_mode = 2>(x)", "'ceil_mode' is 2"),
        ("MaxPool<kernel_shape = [2], storage_order = 2>(x)", "'storage_order' is 2"),
        ("MaxPool<kernel_shape = [7], strides = [2]>(x)", "a window of [7] does not fit"),
        ("LpPool<kernel_shape = [2], p = 0>(x)", "'p' is 0"),
        ("MaxUnpool<kernel_shape = [2]>(x, places)", "I has the value -1"),
    ],
)
def test_refusals(node, message):
    model = build("float[1,1,3] x", f"y = {node}", places=np.int64([[[0, -1, 2]]]))
    assert message in refusal(model)

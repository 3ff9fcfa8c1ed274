"""Transposed convolutions."""

import numpy as np
import pytest

from harness import build, check, random, refusal


@pytest.mark.parametrize(
    ("filters", "attributes"),
    [
        ((6, 17, 3, 3), "strides = [2, 2], pads = [1, 1, 1, 1], output_padding = [1, 1]"),
        ((6, 3, 4, 4), "strides = [2, 2], pads = [1, 1, 1, 1]"),
        ((6, 4, 5, 2), "strides = [3, 4], group = 2"),
        ((6, 1, 3, 3), "strides = [2, 1], dilations = [2, 3], group = 6"),
        ((6, 5, 4, 3), "strides = [4, 3], dilations = [6, 2], pads = [5, 0, 2, 3]"),
        ((6, 5, 3, 3), 'strides = [2, 2], auto_pad = "SAME_LOWER"'),
        ((6, 5, 3, 3), 'strides = [2, 1], auto_pad = ""'),
        ((6, 8, 7), "strides = [5], pads = [6, 1]"),
        ((6, 2, 3, 1, 2), "strides = [2, 2, 2]"),
    ],
)
def test_a_nan_reaches_only_the_results_that_read_it(filters, attributes):
    axes = ",".join("dhw"[: len(filters) - 2])
    w = random(*filters)
    x = random(2, 6, *[5, 7, 4][: len(filters) - 2])
    holed = x.copy()
    holed.flat[[0, 40, 53, -1]] = np.nan, np.inf, np.nan, -np.inf
    body = f"y = ConvTranspose<{attributes}>(x, w)"
    check(build(f"float[n,6,{axes}] x", body, w=w), {"x": x}, {"x": holed})


def test_a_filter_of_dynamic_size():
    model = build("float[1,3,n] x, float[3,4,k] w", "y = ConvTranspose<strides = [3]>(x, w)")
    x = random(1, 3, 6)
    x[0, 1, 2] = np.nan
    check(model, *({"x": x, "w": random(3, 4, k)} for k in (1, 3, 7)))


@pytest.mark.parametrize(
    ("attributes", "message"),
    [
        ("strides = [2], output_padding = [2]", "output_padding is 2, but must be below"),
        ("output_shape = [30]", "output_shape has 30, but the input reaches only 8 results"),
        ("strides = [100000]", "the stride is 100000, and at most 65536 is supported"),
    ],
)
def test_refusals(attributes, message):
    model = build("float[1,1,6] x", f"y = ConvTranspose<{attributes}>(x, w)", w=random(1, 1, 3))
    assert message in refusal(model)

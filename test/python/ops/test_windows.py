"""Convolution and pooling."""

import numpy as np
import pytest

from harness import build, check, emit, random, refusal

PICTURES = [(1, 9, 9), (2, 14, 23)]


@pytest.mark.parametrize(
    ("channels", "filters", "attributes"),
    [
        (3, (64, 3, 7, 7), "strides = [2, 2], pads = [3, 3, 3, 3]"),
        (3, (1, 3, 3, 3), "pads = [0, 1, 2, 0]"),
        (17, (37, 17, 1, 1), "strides = [2, 1]"),
        (8, (20, 8, 3, 2), "dilations = [2, 3]"),
        (8, (20, 8, 4, 3), 'auto_pad = "SAME_LOWER", strides = [3, 2]'),
        (12, (48, 4, 3, 3), "group = 3"),
        (12, (6, 4, 3, 3), "group = 3, pads = [1, 1, 1, 1]"),
        (19, (19, 1, 3, 3), "group = 19, pads = [1, 1, 1, 1]"),
        (32, (32, 1, 5, 5), "group = 32, pads = [2, 2, 2, 2], strides = [2, 2]"),
        (16, (32, 1, 3, 3), "group = 16"),
        (512, (70, 512, 3, 3), "pads = [1, 1, 1, 1], strides = [2, 2]"),
    ],
)
def test_convolution(channels, filters, attributes):
    weights = {"w": random(*filters), "b": random(filters[0])}
    model = build(f"float[n,{channels},h,w] x", f"y = Conv<{attributes}>(x, w, b)", **weights)
    check(model, *({"x": random(n, channels, h, w)} for n, h, w in PICTURES))


@pytest.mark.parametrize("spatial", [(33,), (4, 5, 6)])
def test_convolution_of_other_ranks_with_filters_as_an_input(spatial):
    x, w = random(2, 5, *spatial), random(18, 5, *[3] * len(spatial))
    inputs = f"float{list(x.shape)} x, float{list(w.shape)} w"
    check(build(inputs, 'y = Conv<auto_pad = "SAME_UPPER">(x, w)'), {"x": x, "w": w})


def normalized_convolution(outputs):
    body = "c = Conv(x, w) y = BatchNormalization(c, s, b, m, v)"
    s, b, m, v = abs(random(4, 24))
    return build("float[1,5,6,6] x", body, outputs, w=random(24, 5, 3, 3), s=s, b=b, m=m, v=v)


@pytest.mark.parametrize(("outputs", "folds"), [("y", True), ("y, c", False)])
def test_batch_norm_folds_unless_the_raw_result_is_needed(outputs, folds):
    model = normalized_convolution(outputs)
    assert ("nn.mul" not in emit(model, "optimized")) == folds
    check(model, {"x": random(1, 5, 6, 6)})


@pytest.mark.parametrize(
    "attributes",
    [
        "strides = [2, 2], pads = [1, 1, 1, 1]",
        "strides = [2, 3], ceil_mode = 1",
        "dilations = [2, 1], storage_order = 1",
    ],
)
def test_max_pool_with_indices(attributes):
    body = f"y, i = MaxPool<kernel_shape = [3, 3], {attributes}>(x)"
    model = build("float[n,19,h,w] x", body, "y, i")
    check(model, *({"x": random(n, 19, h, w)} for n, h, w in PICTURES), error=0)


def test_refuses_filters_that_do_not_fit():
    message = refusal(build("float[1,4,8,8] x", "y = Conv(x, w)", w=random(2, 3, 3, 3)))
    assert "weights of shape [2, 3, 3, 3] with group 1 do not fit input shape" in message


def test_a_window_over_nothing_but_padding_reads_no_input():
    body = "t = Transpose<perm = [0, 3, 1, 2]>(x) y = Conv<group = 8, pads = [0, 1, 0, 1]>(t, w)"
    model = build("float[1,h,w,8] x", body, w=random(8, 1, 3, 1))
    check(model, {"x": random(1, 5, 0, 8)}, expected=lambda x: np.zeros((1, 8, 3, 2), np.float32))


def test_a_tiny_scale_is_not_folded_into_the_weights():
    model = build(
        "float[1,5,6,6] x",
        "c = Conv(x, w) y = Mul(c, s)",
        w=random(9, 5, 1, 1, scale=1e-3),
        s=1e-36,
    )
    check(model, {"x": random(1, 5, 6, 6, scale=1e6)})

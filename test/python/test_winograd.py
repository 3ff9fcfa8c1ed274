"""Winograd's form of 3x3 convolutions."""

import re

import numpy as np
import pytest

from harness import build, check, compiled, emit, random


def convolution(shape, features, attributes="pads = [1, 1, 1, 1]", filters=None):
    filters = filters or (features, shape[1], 3, 3)
    inputs = f"float[{','.join(map(str, shape))}] x"
    return build(inputs, f"y = Conv<{attributes}>(x, w)", w=random(*filters))


def tile_side(model, *flags):
    found = re.search(r"nn\.winograd.*, tensor<(\d)x\dx", emit(model, "optimized", *flags))
    return int(found[1]) - 2 if found else None


@pytest.mark.parametrize(
    ("channels", "features", "pads"),
    [
        (64, 64, "1, 1, 1, 1"),
        (37, 51, "0, 2, 1, 0"),
        (128, 100, "1, 1, 1, 1"),
        (24, 16, "0, 0, 0, 0"),
    ],
)
def test_any_size_matches_the_direct_form(channels, features, pads):
    model = convolution(("n", channels, "h", "w"), features, f"pads = [{pads}]")
    assert tile_side(model) == 4
    check(model, *({"x": random(n, channels, h, w)} for n, h, w in [(1, 3, 3), (2, 13, 30)]))


def test_a_small_picture_with_many_channels_takes_small_tiles():
    model = convolution((1, 256, 6, 6), 256)
    assert tile_side(model) == 2
    check(model, {"x": random(1, 256, 6, 6)})


@pytest.mark.parametrize(
    ("shape", "attributes", "filters"),
    [
        ((1, 64, 32, 32), "strides = [2, 2]", None),
        ((1, 64, 32, 32), "dilations = [2, 2]", None),
        ((1, 64, 32, 32), "group = 2", (64, 32, 3, 3)),
        ((1, 64, 32, 32), "group = 1", (64, 64, 3, 1)),
        ((1, 3, 32, 32), "group = 1", None),
        ((1, 64, 3, 3), "group = 1", None),
    ],
)
def test_other_convolutions_stay_direct(shape, attributes, filters):
    model = convolution(shape, 64, attributes, filters)
    assert tile_side(model) is None
    check(model, {"x": random(*shape)})


def test_the_filter_is_transformed_at_compile_time():
    assert "nn.matmul" not in emit(convolution((1, 64, 32, 32), 64), "optimized")


def test_the_flag_keeps_an_infinity_to_its_own_windows():
    model, x = convolution((1, 32, 16, 16), 32), random(1, 32, 16, 16)
    assert (tile_side(model), tile_side(model, "--no-winograd")) == (4, None)
    x[0, 0, 5, 5] = np.inf
    [y] = compiled(model, "--no-winograd").run(None, {"x": x})
    assert (~np.isfinite(y)).sum() == 32 * 9


@pytest.mark.parametrize(("offset", "taps"), [(0, 576), (100, 576), (0, 1)])
def test_the_documented_error_bound(offset, taps):
    x, w = random(1, 64, 24, 24).clip(-1, 1) + offset, random(64, 64, 3, 3)
    w.reshape(64, -1)[:, :-taps] = 0
    [y] = compiled(build("float[1,64,24,24] x", "y = Conv(x, w)", w=w)).run(None, {"x": x})
    windows = np.lib.stride_tricks.sliding_window_view(x.astype(np.float64), (3, 3), (2, 3))
    exact = np.einsum("nchwij,fcij->nfhw", windows, w.astype(np.float64))
    assert np.abs(y - exact).max() <= 1e-5 * np.abs(x).max() * np.abs(w).sum((1, 2, 3)).max()

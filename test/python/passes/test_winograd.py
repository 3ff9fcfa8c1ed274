"""Winograd's form of 3x3 convolutions, and what it must not change."""

import re

import numpy as np
import pytest

from harness import assert_same, build, check, compiled, emit, library, load, random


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


def test_the_flag_keeps_the_direct_form():
    model = convolution((1, 32, 16, 16), 32)
    assert (tile_side(model), tile_side(model, "--no-winograd")) == (4, None)


def windows_of(x):
    padded = np.pad(x.astype(np.float64), [(0, 0), (0, 0), (1, 1), (1, 1)])
    return np.lib.stride_tricks.sliding_window_view(padded, (3, 3), (2, 3))


def convolve_exactly(x, w):
    return np.einsum("nchwij,fcij->nfhw", windows_of(x), w.astype(np.float64))


def uneven_pictures(shape):
    rng, x = np.random.default_rng(1), random(*shape)
    pixels = (shape[0], 1, *shape[2:])
    yield x + 100
    yield x * (rng.random(pixels) < 0.1)
    for decades in 1, 2, 3, 30:
        yield x * 10 ** (decades * rng.uniform(-1, 1, pixels) ** 3)
    yield x * np.where(np.arange(shape[3]) < shape[3] // 2, 1e4, 1e-3)
    for scale in 1e-33, 1e35:
        yield x * scale
    for value in 1e36, np.nan, np.inf, -np.inf:
        yield np.where(rng.random(shape) < 0.02 / shape[1], value, x)


@pytest.mark.parametrize(
    ("shape", "size", "features", "tile"),
    [
        (("n", 37, "h", "w"), (2, 37, 21, 18), 51, 4),
        (("n", 16, "h", "w"), (1, 16, 23, 32), 16, 4),
        ((1, 256, 5, 6), (1, 256, 5, 6), 256, 2),
    ],
)
@pytest.mark.parametrize("taps", [None, 1])
def test_the_error_is_bounded_by_a_results_own_window(shape, size, features, tile, taps):
    w = random(features, shape[1], 3, 3)
    w.reshape(features, -1)[:, : -(taps or w[0].size)] = 0
    model = build(f"float[{','.join(map(str, shape))}] x", "y = Conv<pads = [1,1,1,1]>(x, w)", w=w)
    assert tile_side(model) == tile
    path = library(model)
    for x in map(np.float32, uneven_pictures(size)):
        [y], exact = load(path, threads=1).run(None, {"x": x}), convolve_exactly(x, w)
        assert_same(load(path, threads=3).run(None, {"x": x}), [y])
        finite = np.isfinite(exact)
        np.testing.assert_array_equal(y[~finite], exact[~finite])
        peaks = np.abs(windows_of(x)).max((1, 4, 5))[:, None]
        bounds = 1e-4 * peaks * np.abs(w).sum((1, 2, 3))[:, None, None]
        assert (np.abs(y[finite] - exact[finite]) <= bounds[finite]).all()


def small_integers(*shape):
    return np.random.default_rng(0).integers(-4, 5, shape).astype(np.float32)


@pytest.mark.parametrize(
    ("body", "w", "factor"),
    [
        ("y = Conv<pads = [1,1,1,1]>(x, w)", small_integers(32, 64, 3, 3), 1),
        ("y = Conv<pads = [1,1,1,1]>(x, w)", small_integers(32, 64, 3, 3) / 16, 1),
        ("y = Conv<pads = [1,1,1,1]>(x, w)", np.ones((32, 64, 3, 3), np.float32), 1),
        ("r = Round(w) y = Conv<pads = [1,1,1,1]>(x, r)", random(32, 64, 3, 3), 1),
        ("c = Conv<pads = [1,1,1,1]>(x, w) y = Mul(c, f)", small_integers(32, 64, 3, 3), 0.1),
    ],
)
def test_small_integers_are_exact(body, w, factor):
    x = small_integers(1, 64, 17, 19)
    [y] = compiled(build("float[1,64,h,w] x", body, w=w, f=float(factor))).run(None, {"x": x})
    exact = convolve_exactly(x, np.round(w) if "Round" in body else w).astype(np.float32)
    assert_same([y], [exact * np.float32(factor)])


@pytest.mark.parametrize("written", [np.full((32, 3, 3), 1 / 9), small_integers(32, 3, 3)])
def test_one_written_down_feature_keeps_the_direct_form(written):
    w = random(32, 32, 3, 3)
    w[3], w[4] = 0, 1e-40
    assert tile_side(build("float[1,32,h,w] x", "y = Conv(x, w)", w=w)) == 4
    w[20] = written
    assert tile_side(build("float[1,32,h,w] x", "y = Conv(x, w)", w=w)) is None


@pytest.mark.parametrize("dtype", [np.float32, np.float16])
def test_an_infinite_weight_gives_infinity(dtype):
    w = random(32, 32, 3, 3, dtype=dtype)
    w[3, 5, 1, 1] = np.inf
    model = build("float[1,32,24,24] x", "wide = Cast<to = 1>(w) y = Conv(x, wide)", w=w)
    [y] = compiled(model).run(None, {"x": abs(random(1, 32, 24, 24)) + 1})
    assert (y[0, 3] == np.inf).all() and np.isfinite(np.delete(y, 3, axis=1)).all()

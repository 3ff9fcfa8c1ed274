"""Products of bytes stay exact where AVX2's quick instruction saturates now and then."""

import numpy as np
import pytest

from harness import assert_same, build, check, declare, emit, library, random, runnable_cpus
from piping import arrays_like, pipe

pytestmark = pytest.mark.skipif("x86-64-v3" not in runnable_cpus(), reason="needs AVX2")
FLAGS = ["--cpu", "x86-64-v3"]


def extremes(rng, *shape):
    return rng.choice(np.int8([-128, -127, -65, -64, 64, 65, 127]), shape)


def spiked(rng, share, *shape):
    """Inputs too small to saturate, but for this share of large ones."""
    x = rng.integers(0, 128, shape, np.uint8)
    return np.where(rng.random(shape) < share, rng.choice(np.uint8([129, 255]), shape), x)


def test_the_repair_is_generated():
    model = build("uint8[n,64] x", "y = MatMulInteger(x, w)", w=random(64, 16, dtype=np.int8))
    assert "math.cttz" in emit(model, "loops", *FLAGS)


@pytest.mark.parametrize("depth", [32, 36, 256, 260, 524, 1536])
def test_a_loss_is_repaired_once_at_every_step(depth):
    w = extremes(np.random.default_rng(depth), depth, 21)
    w[:, 20] = -128
    # One large pair in each tile of four rows.
    x = np.zeros((2 * depth, depth), np.uint8)
    x[::4] = np.repeat(np.eye(depth // 2), 2, axis=1) * 255
    model = build(f"uint8[n,{depth}] x", "y = MatMulInteger(x, w)", w=w)
    check(model, {"x": x}, expected=lambda x: x.astype(np.int32) @ w, flags=FLAGS)


@pytest.mark.parametrize("columns", [1, 8, 16, 40])
def test_any_share_of_large_inputs(columns):
    rng = np.random.default_rng(columns)
    w = extremes(rng, 300, columns)
    feeds = [{"x": spiked(rng, share, 103, 300)} for share in (0, 0.002, 0.02, 1)]
    # The first tile, which chooses the method, is no guide to these.
    feeds.append({"x": np.concatenate([spiked(rng, 0, 4, 300), spiked(rng, 1, 50, 300)])})
    model = build("uint8[n,300] x", "y = MatMulInteger(x, w)", w=w)
    check(model, *feeds, expected=lambda x: x.astype(np.int32) @ w, flags=FLAGS)


@pytest.mark.parametrize(
    ("pair", "weight"), [((128, 128), -128), ((128, 129), -128), ((255, 4), 127)]
)
def test_inputs_at_the_limit(pair, weight):
    x, w = np.zeros((8, 64), np.uint8), np.full((64, 16), weight, np.int8)
    x[5, 10:12] = pair
    model = build(declare(x=x), "y = MatMulInteger(x, w)", w=w)
    check(model, {"x": x}, expected=lambda x: x.astype(np.int32) @ w, flags=FLAGS)


@pytest.mark.parametrize(("channels", "groups", "zero"), [(36, 1, 0), (64, 2, 3), (272, 1, 255)])
def test_a_padded_convolution(channels, groups, zero):
    rng = np.random.default_rng(channels)
    x, w = spiked(rng, 0.003, 2, channels, 9, 11), extremes(rng, 32, channels // groups, 3, 3)

    def convolve(x):
        padded = np.pad(x.astype(np.int32) - zero, [(0, 0), (0, 0), (1, 1), (1, 1)])
        windows = np.lib.stride_tricks.sliding_window_view(padded, (3, 3), (2, 3))
        pairs = zip(np.split(windows, groups, 1), np.split(w, groups), strict=True)
        return np.concatenate([np.einsum("nchwij,fcij->nfhw", a, b) for a, b in pairs], 1)

    body = f"y = ConvInteger<pads = [1, 1, 1, 1], group = {groups}>(x, w, zero)"
    model = build(declare(x=x), body, w=w, zero=np.uint8(zero))
    check(model, {"x": x}, expected=convolve, flags=FLAGS)


@pytest.mark.parametrize("guard", ["before", "after"])
def test_the_search_stays_inside_the_input(guard):
    rng = np.random.default_rng(0)
    x, w = spiked(rng, 0.002, 8, 268), extremes(rng, 268, 16)
    path = library(build(declare(x=x), "y = MatMulInteger(x, w)", w=w), *FLAGS)
    expected = [x.astype(np.int32) @ w]
    assert_same(arrays_like(expected, pipe(path, {"x": x}, guard)), expected)

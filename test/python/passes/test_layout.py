"""Layers get their channels last by as few transposes as there are inputs and outputs."""

import numpy as np
import pytest

from harness import build, check, emit, ints, random

WEIGHTS = {
    "w": random(16, 16, 1, 1),
    "wide": random(16, 32, 1, 1),
    "twice": np.float32([1, 1, 2, 2]),
    "picture": ints(1, 16, 12, 12),
    "pads": ints(0, 0, 1, 2, 0, 0, 2, 1),
}
FEED = {"x": random(1, 16, 12, 12), "large": random(1, 16, 24, 24), "tokens": random(1, 144, 16)}
INPUTS = "float[1,16,12,12] x, float[1,16,24,24] large, float[1,144,16] tokens"
LINEAR = 'Resize<mode = "linear">'


@pytest.mark.parametrize(
    ("body", "transposes"),
    [
        ('c = Conv(x, w) r = Resize(c, "", twice) y = Conv(r, w)', 2),
        ('r = Resize(x, "", twice) y = Conv(r, w)', 2),
        (f'r = {LINEAR}(x, "", twice) j = Concat<axis = 1>(r, large) y = Conv(j, wide)', 3),
        ('r = Resize(x, "", twice) c = Conv(large, w) s = Add(r, c) y = Conv(s, w)', 3),
        ('p = Pad<mode = "reflect">(x, pads) y = Conv(p, w)', 2),
        (
            "t = Transpose<perm = [0, 2, 1]>(tokens) p = Reshape(t, picture) "
            f'r = {LINEAR}(p, "", twice) y = Conv(r, w)',
            1,
        ),
    ],
)
def test_only_the_boundary_is_transposed(body, transposes):
    model = build(INPUTS, body, **WEIGHTS)
    assert emit(model, "optimized").count("nn.transpose") == transposes
    assert "vector.gather" not in emit(model, "loops")
    check(model, FEED)


def test_a_value_that_is_also_wanted_as_it_is_stays():
    check(build(INPUTS, 'r = Resize(x, "", twice) y = Conv(r, w)', "r, y", **WEIGHTS), FEED)


@pytest.mark.parametrize(
    "body",
    [
        "t = Transpose(x) y = Add(t, other)",
        "t = Transpose(x) y = Softmax(t)",
        "p = MatMul(other, w) t = Transpose(x) y = Mul(p, t)",
        "j = Concat<axis = 1>(x, x) y = Transpose(j)",
    ],
)
def test_no_kernel_reads_across_long_rows_lane_by_lane(body):
    model = build("float[80,48] x, float[48,80] other", body, w=random(80, 80))
    assert "nn.schedule<transposition" in emit(model, "scheduled")
    assert "vector.gather" not in emit(model, "loops")
    check(model, {"x": random(80, 48), "other": random(48, 80)})


@pytest.mark.parametrize(
    "moved",
    ["m = Pad(x, pads)", "m = Concat<axis = 3>(x, x)", 'm = Resize(x, "", twice)'],
)
@pytest.mark.parametrize(
    "reader", ["y = InstanceNormalization(m, each, each)", "f = Flatten(m) y = Softmax(f)"]
)
def test_what_is_read_with_merged_axes_is_stored(moved, reader):
    model = build("float[n,4,h,v] x", f"{moved} {reader}", each=random(4), **WEIGHTS)
    assert "vector.gather" not in emit(model, "loops")
    check(model, {"x": random(2, 4, 5, 7)}, {"x": random(1, 4, 18, 33)}, error=1e-4)

"""Arithmetic on sizes is right near the ends of 32 and 64 bits."""

import itertools

import numpy as np
import pytest

import onnx_compile
from harness import assert_same, build, check, compiled, ints, random

INT32, INT64 = np.iinfo(np.int32), np.iinfo(np.int64)
ENDS = [INT32.max, 2**48, INT64.max, 10**9]
PICTURES = [{"x": random(*shape)} for shape in [(2, 5, 7, 8), (1, 1, 2, 8)]]


@pytest.mark.parametrize("end", ENDS)
def test_channels_reversed_as_tf2onnx_writes_it(end):
    starts, ends = ints(0, 0, 0, -1), ints(end, end, end, -end)
    weights = {"s": starts, "e": ends, "a": ints(0, 1, 2, 3), "p": ints(1, 1, 1, -1)}
    model = build("float[n,h,w,8] x", "y = Slice(x, s, e, a, p)", **weights)
    check(model, *PICTURES, expected=lambda x: x[..., ::-1], error=0)


@pytest.mark.parametrize("end", ENDS)
def test_a_product_of_halves_as_tf2onnx_writes_it(end):
    body = "l = Slice(x, s, m) r = Slice(x, t, e) y = Mul(l, r)"
    weights = {"s": ints(0, 0, 0, 0), "m": ints(end, end, end, 4), "t": ints(0, 0, 0, 4)}
    model = build("float[n,h,w,8] x", body, e=ints(*[end] * 4), **weights)
    check(model, *PICTURES, expected=lambda x: x[..., :4] * x[..., 4:], error=0)


def test_extreme_bounds_and_steps_from_a_call():
    inputs = "int64[n] x, int64[1] s, int64[1] e, int64[1] p"
    session = compiled(build(inputs, "y = Slice(x, s, e, a, p)", a=ints(0)))
    bounds = [INT64.min, -INT64.max, -(2**48) - 1, -2, 0, 3, INT32.max, INT64.max]
    for start, end, step in itertools.product(bounds, bounds, [INT64.min, -2, -1, 1, INT64.max]):
        x = np.arange(5)
        feed = {"x": x, "s": ints(start), "e": ints(end), "p": ints(step)}
        # Unlike Python, ONNX keeps a reversing start inside the axis.
        assert_same(session.run(None, feed), [x[max(start, -5) : end : step]])


@pytest.mark.parametrize(
    ("node", "constant"),
    [("Mul", 2**62), ("Add", INT64.max), ("Sub", INT64.min), ("Mul", -(2**61))],
)
def test_a_tensor_made_of_sizes_wraps(node, constant):
    body = f"s = Shape(x) w = {node}(s, c) y = Less(w, z) m = Max(w, s)"
    model = build("float[n,m] x", body, "y, m", c=ints(constant), z=ints(0))
    check(model, {"x": random(2, 7)}, {"x": random(0, 4)})


def test_constants_wrap():
    model = build("int64[2] x", "p = Mul(c, c) y = Add(x, p)", c=ints(2**32 + 3, INT64.max))
    check(model, {"x": ints(0, 0)}, expected=lambda x: ints(6 * 2**32 + 9, 1))


def test_a_size_that_overflows_fails_the_call():
    session = compiled(build("float[n] x, int64[2] p", "y = Pad(x, p)"))
    with pytest.raises(onnx_compile.Error, match="too large"):
        session.run(None, {"x": random(5), "p": ints(INT64.max, INT64.max)})


def test_a_product_of_sizes_that_overflows_fails_the_call():
    body = "s = Shape(x) q = Mul(s, s) c = Mul(q, q) y = Less(c, z)"
    session = compiled(build("bool[n] x", body, z=ints(0)))
    assert not session.run(None, {"x": np.zeros(55_000, bool)})[0]
    with pytest.raises(onnx_compile.Error, match="too large"):
        session.run(None, {"x": np.zeros(56_000, bool)})

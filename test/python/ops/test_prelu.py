import itertools

import ml_dtypes
import numpy as np
import pytest

from harness import build, check, declare, random, refusal, type_name

SHAPE = (2, 3, 4, 5)
SLOPES = [
    slope
    for rank in range(len(SHAPE) + 1)
    for slope in itertools.product(*((1, size) for size in SHAPE[len(SHAPE) - rank :]))
]


@pytest.mark.parametrize(
    ("shape", "slope"), [(SHAPE, slope) for slope in SLOPES] + [((1, 64, 128, 128), (64, 1, 1))]
)
def test_every_slope_shape_matches_the_peer(shape, slope):
    x, s = random(*shape), random(*slope)
    body = "y = PRelu(x, s) z = PRelu(x, constant)"
    check(build(declare(x=x, s=s), body, "y, z", constant=s), {"x": x, "s": s}, error=0)


def prelu(x, s):
    return np.where(x < 0, x * s, x)


@pytest.mark.parametrize(
    "dtype", [np.float16, ml_dtypes.bfloat16, np.float64, np.int32, np.int64, np.uint32]
)
def test_is_exact_in_each_type(dtype):
    name = type_name(dtype)
    model = build(f"{name}[n,19] x, {name}[19] s", "y = PRelu(x, s)")
    feeds = [{"x": random(n, 19, dtype=dtype), "s": random(19, dtype=dtype)} for n in (0, 1, 7)]
    check(model, *feeds, error=0, expected=prelu)


def test_a_dynamic_slope_may_be_one():
    model = build("float[2,n] x, float[m] s", "y = PRelu(x, s)")
    check(model, *({"x": random(2, 37), "s": random(m)} for m in (1, 37)), error=0)


def test_keeps_special_values():
    x = np.array([[np.nan, np.inf, -np.inf, -0.0]], np.float32)
    s = np.array([2, 0, 3, np.inf], np.float32)
    with np.errstate(invalid="ignore"):
        check(build(declare(x=x, s=s), "y = PRelu(x, s)"), {"x": x, "s": s}, expected=prelu)


def test_refuses_a_slope_of_higher_rank():
    message = refusal(build("float[3] x, float[1,3] s", "y = PRelu(x, s)"))
    assert "the slope has shape [1, 3], which does not broadcast onto [3]" in message

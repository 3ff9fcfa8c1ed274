"""What fuzzing found. Each model once crashed the compiler or kept it busy for long."""

import numpy as np
import pytest

from harness import build, check, ints, random, refusal


@pytest.mark.parametrize(
    ("inputs", "body", "cause"),
    [
        ("float[8,7] x, int64[1,128] a", "y = ReduceMean(x, a)", "128 axes are named"),
        ("float[1,1] x, int64[3] a", "y = Squeeze(x, a)", "3 axes are named"),
        ("float[2] x, int64[128] a", "y = Unsqueeze(x, a)", "at most 32"),
    ],
)
def test_it_is_refused(inputs, body, cause):
    assert cause in refusal(build(inputs, body))


@pytest.mark.parametrize("keepdims", [0, 1])
def test_a_call_names_several_of_many_axes(keepdims):
    x = random(2, 3, 2, 1, 2, 3, 2, 2)
    model = build(
        f"float{list(x.shape)} x, int64[4] a", f"y = ReduceSum<keepdims = {keepdims}>(x, a)"
    )
    feeds = [{"x": x, "a": a} for a in (ints(0, 1, 2, 3), ints(-1, 5, 1, 4))]
    check(model, *feeds, expected=lambda x, a: np.sum(x, tuple(a), keepdims=bool(keepdims)))

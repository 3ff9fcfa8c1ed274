"""What fuzzing found. Each model once caused a crash, a long compile or a wrong value."""

import numpy as np
import pytest

from harness import build, check, declare, ints, random, refusal


@pytest.mark.parametrize(
    ("inputs", "body", "cause"),
    [
        (
            "float[8,7] x, int64[1,128] a",
            "y = ReduceMean<keepdims = 0>(x, a)",
            "128 axes are named",
        ),
        ("float[1,1] x, int64[3] a", "y = Squeeze(x, a)", "3 axes are named"),
        ("float[2] x, int64[128] a", "y = Unsqueeze(x, a)", "at most 32"),
        (
            "float[1,1,4,4] x, float[1,4] r, int64[1] i",
            f"y = RoiAlign<output_height = {-(2**63)}>(x, r, i)",
            "must be positive",
        ),
        (
            "uint8[4] x, float s, uint8 z",
            "y = com.microsoft.QLinearSoftmax<opset = 0>(x, s, z, s, z)",
            "'opset' is 0",
        ),
        (
            "int64 n",
            'y = Loop(n, , "")<body = b (int64 i, bool c, float s) => (c, s) {}>',
            "input 2",
        ),
        *[
            (
                "float[1,1,32] x, int32[1] last, int32 total",
                f"y = com.microsoft.GroupQueryAttention<num_heads = {heads}, kv_num_heads = {keys}>"
                "(x, , , , , last, total)",
                "heads",
            )
            for heads, keys in [(2, 2**63 - 1), (2, 0), (0, 2)]
        ],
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


@pytest.mark.parametrize("mode", ["constant", "edge"])
def test_a_call_gives_the_pads_of_many_axes(mode):
    x = random(2, 3, 2, 2, 2, 3)
    model = build(f"float{list(x.shape)} x, int64[12] p", f'y = Pad<mode = "{mode}">(x, p)')
    check(model, {"x": x, "p": ints(0, 1, 2, 0, 0, 1, 1, -1, 0, 0, 2, 3)})


@pytest.mark.parametrize("dtype", [np.int8, np.uint8, np.int32, np.int64, np.uint64])
@pytest.mark.parametrize(
    ("bounds", "low", "high"),
    [("min = 2.0", 2, None), ("max = 2.0", None, 2), ("min = -1e30, max = 1e30", None, None)],
)
def test_a_real_bound_beyond_an_integer_type_clips_nothing(dtype, bounds, low, high):
    limits = np.iinfo(dtype)
    x = np.array([limits.min, 0, 1, 3, limits.max], dtype)
    model = build(declare(x=x), f"y = Clip<{bounds}>(x)", opset=6)
    check(model, {"x": x}, expected=lambda x: x.clip(low or limits.min, high or limits.max))

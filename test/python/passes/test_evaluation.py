"""Constants that are computed at compile time have the values that a call would give them."""

import numpy as np
import pytest

from harness import build, compiled, ints, random, type_name

LISTS = {
    "zero": ints(0),
    "back": ints(-1),
    "far": ints(-999),
    "flat": ints(-1, 6),
    "steps": ints(-3),
    "pads": ints(1, 0, 2, 0, 3, 1),
    "times": ints(2, 1, 3),
}


@pytest.mark.parametrize("dtype", [np.int8, np.float16, np.float32, np.int64])
@pytest.mark.parametrize(
    "body",
    [
        "y = Transpose<perm = [2, 0, 1]>(w)",
        "t = Transpose(w) y = Reshape(t, flat)",
        "s = Slice(w, back, far, zero, steps) y = Transpose(s)",
        "p = Pad(w, pads) y = Transpose<perm = [1, 2, 0]>(p)",
        "r = Slice(w, back, far, back, back) y = Concat<axis = 1>(w, r, w)",
        "t = Tile(w, times) y = Transpose(t)",
    ],
)
def test_moved_elements_arrive_in_their_places(body, dtype):
    w = random(37, 6, 101, dtype=dtype)
    [known] = compiled(build("", body, w=w, **LISTS)).run(None, {})
    given = compiled(build(f"{type_name(dtype)}[37,6,101] w", body, **LISTS))
    np.testing.assert_array_equal(known, given.run(None, {"w": w})[0], strict=True)

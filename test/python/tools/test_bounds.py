"""The comparison that the other tests rely on."""

import numpy as np
import pytest

from harness import assert_same, build, check, random


@pytest.mark.parametrize("wrong", [1.001, 0, np.nan, np.inf])
def test_a_wrong_small_element_fails_beside_a_large_one(wrong):
    assert_same([np.float32([1e6 + 1, 1])], [np.float32([1e6, 1])], 1e-5)
    with pytest.raises(AssertionError, match=r"1 of 2 elements differ; at \[1\]"):
        assert_same([np.float32([1e6, wrong])], [np.float32([1e6, 1])], 1e-5)


@pytest.mark.parametrize("small", [0, 1e-6])
def test_a_row_is_judged_by_its_own_terms(small):
    """The other rows are most of the output, and have elements that cancel."""
    x, w = random(200, 64), random(64, 100)
    x[0] *= small
    model = build("float[200,64] x", "y = MatMul(x, w)", w=w)

    def product(x):
        return np.float32(np.float64(x) @ w)

    check(model, {"x": x}, expected=product)
    with pytest.raises(AssertionError, match=r"at \[0, "):
        check(model, {"x": x}, expected=lambda x: product(x) + np.float32(np.eye(200, 1) * 1e-8))


def test_no_bound_is_more_than_the_share_of_the_largest():
    with pytest.raises(AssertionError):
        assert_same([np.float32([1, 1e-4])], [np.float32([1, 0])], 1e-5, [1e9])

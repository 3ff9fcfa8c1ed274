"""A size with a long formula is given briefly, except in IR."""

import re

import numpy as np
import pytest

from harness import build, compiled, emit, ints, refusal
from onnx_compile import Error

BRIEF = r"formula_[0-9a-f]{10}\(height, width\)"


def powers(rest, outputs="y"):
    """The length of `a` is (height + width + 1) ** 6, and that of `b` is one more."""
    body = """
        shape = Shape(x) both = ReduceSum(shape) base = Add(both, one)
        square = Mul(base, base) cube = Mul(square, base) length = Mul(cube, cube)
        longer = Add(length, one) a = ConstantOfShape(length) b = ConstantOfShape(longer)
    """
    return build("float[height, width] x", body + rest, outputs, one=ints(1))


@pytest.mark.parametrize("node", ["y = Softmax<axis = 3>(a)", "y = BitwiseNot(a)"])
def test_a_refusal_is_short(node):
    message = refusal(powers(node))
    assert re.search(BRIEF, message)
    assert "height * height" not in message


def test_the_signature_tells_formulas_apart():
    model = powers("y = Neg(a)", "a, b, y")
    a, b, y = (output.shape[0] for output in compiled(model).get_outputs())
    assert re.fullmatch(BRIEF, a)
    assert a == y != b
    assert "formula_" not in emit(model, "nn")


def test_a_failed_call_shows_numbers():
    with pytest.raises(Error, match=r"shapes \[729\] and \[730\] do not broadcast"):
        compiled(powers("y = Add(a, b)")).run(None, {"x": np.zeros((1, 1), np.float32)})

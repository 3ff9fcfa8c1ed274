"""A kernel that stores a value goes on to compute its pointwise readers."""

import re

import pytest

from harness import build, check, emit, ints, random

WEIGHTS = {
    "f": random(32, 32, 3, 3, scale=0.1),
    "d": random(32, 1, 3, 3),
    "p": random(32, 32, 1, 1, scale=0.2),
    "m": random(9, 9),
    "last": ints(-1),
}


@pytest.mark.parametrize(
    "producer",
    [
        "Conv<pads = [1,1,1,1]>(x, f)",
        "Conv<group = 32>(x, d)",
        "Conv(x, p)",
        "MaxPool<kernel_shape = [2,2]>(x)",
        "MatMul(x, m)",
        "Softmax(x)",
        "ReduceSum(x, last)",
        "Sin(x)",
    ],
)
def test_a_residual_and_its_activation_come_from_one_kernel(producer):
    # As in a network that activates before each layer.
    model = build(
        "float[n,32,h,9] x",
        f"s = {producer} a = Tanh(s) b = GlobalMaxPool(a) c = GlobalAveragePool(s) "
        "t = Mul(a, b) u = Mul(s, c) y = Add(t, u)",
        **WEIGHTS,
    )
    assert re.search(r"nn.yield %\w+, %", emit(model, "planned"))
    feeds = [{"x": random(n, 32, h, 9)} for n, h in [(1, 12), (2, 3)]]
    check(model, *feeds, error=1e-4)


def test_results_of_several_types_are_outputs():
    model = build(
        "float[n] x",
        "a = Exp(x) b = Cast<to = 10>(a) c = Cast<to = 1>(b) d = Less(x, a)",
        "a, b, d",
    )
    assert emit(model, "planned").count("nn.kernel") < 3
    check(model, {"x": random(37)}, {"x": random(0)}, error=1e-3)


def test_a_loop_gets_both_states_from_one_kernel():
    model = build(
        "float[n] x, int64 steps",
        """c, h, all = Loop<body = b (int64 i, bool go, float[n] c0, float[n] h0)
               => (bool more, float[n] c1, float[n] h1, float[n] each) {
               more = Identity(go) s = Sigmoid(h0) c1 = Mul(c0, s) h1 = Tanh(c1) each = Neg(h1)
           }>(steps, , x, x)""",
        "c, h, all",
    )
    assert re.search(r"nn.yield %\w+, %", emit(model, "planned"))
    check(model, {"x": random(21), "steps": ints(3).reshape(())})

"""Branches, loops, functions and sequences."""

import numpy as np
import onnx
import pytest

import onnx_compile
from harness import assert_same, build, check, compiled, ints, random, refusal


def test_a_loop_whose_state_grows():
    body = """
        y, sizes = Loop(count, "", x) <body = g (int64 i, bool go, float[n] s) => (again, t, size) {
            again = Identity(go)
            t = Concat<axis = 0>(s, x)
            size = Size(t)
        }>"""
    model = build("float[n] x, int64 count", body, "y, sizes")
    feeds = [{"x": random(3), "count": np.array(count)} for count in (0, 4)]
    check(
        model,
        *feeds,
        expected=lambda x, count: [np.tile(x, count + 1), 3 * np.arange(2, count + 2)],
    )


SQUEEZE_IF_ONE = """
    last = Shape<start = 2>(x)
    is_one = Equal(last, one)
    s = If(is_one) <then_branch = a () => (p) { p = Squeeze(x, two) },
                    else_branch = b () => (q) { q = Identity(x) }>
"""


def test_what_follows_branches_of_different_ranks_is_built_for_each():
    model = build("float[2,3,n] x", SQUEEZE_IF_ONE + "y = Flatten(s)", one=ints(1), two=ints(2))
    check(
        model, {"x": random(2, 3, 1)}, {"x": random(2, 3, 4)}, expected=lambda x: x.reshape(2, -1)
    )


def test_a_branch_that_cannot_run_fails_only_the_calls_that_take_it():
    weights = {"one": ints(1), "two": ints(2), "w": random(3, 5)}
    session = compiled(build("float[2,3,n] x", SQUEEZE_IF_ONE + "y = Gemm(s, w)", **weights))
    with pytest.raises(onnx_compile.Error, match="expected a matrix"):
        session.run(None, {"x": random(2, 3, 4)})
    x = random(2, 3, 1)
    assert_same(session.run(None, {"x": x}), [x[..., 0] @ weights["w"]], 1e-6)


def test_an_output_of_two_ranks():
    model = build("float[2,3,n] x", SQUEEZE_IF_ONE, "s", one=ints(1), two=ints(2))
    check(model, {"x": random(2, 3, 1)}, {"x": random(2, 3, 4)})


def with_function(body):
    return onnx.parser.parse_model(f"""
        <ir_version: 10, opset_import: ["" : 18, "own" : 1]>
        g (float[4] x) => (float[4] y) {{ h = own.leak<slope = 0.5>(x) y = own.leak(h) }}
        <domain: "own", opset_import: ["" : 18, "own" : 1]>
        leak <slope: float = 0.25> (a) => (b) {{ {body} }}""")


def test_a_function_takes_attributes_or_their_defaults():
    model = with_function("b = LeakyRelu<alpha: float = @slope>(a)")
    check(model, {"x": np.float32([-8, 0, 1, -16])}, expected=lambda x: np.float32([-1, 0, 1, -2]))


def test_a_recursive_function_is_refused():
    assert "function 'leak' is recursive" in refusal(with_function("b = own.leak(a)"))


def test_sequences_and_optionals_as_inputs_and_outputs():
    body = "y = SequenceInsert(s, x, first) has = OptionalHasElement(o)"
    inputs = "seq(float[]) s, float[2] x, optional(float[3]) o"
    session = compiled(build(inputs, body, "y, has", first=np.int64(0)))
    types = [value.type for value in session.get_inputs()]
    assert types == ["seq(tensor(float))", "tensor(float)", "optional(tensor(float))"]
    items = [random(2, 3), random(), random(0, 4)]
    y, has = session.run(None, {"s": items, "x": random(2)})
    assert_same(y, [random(2), *items])
    assert not has
    assert session.run(["has"], {"s": [], "x": random(2), "o": random(3)}) == [True]

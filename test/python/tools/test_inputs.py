"""What a model declares about its inputs, and the flags that change it."""

import json

import numpy as np
import pytest

import onnx_compile
from harness import build, check, compiled, emit, ints, random, save, tool


def test_sizes_of_one_name_may_differ_where_nothing_combines_them():
    model = build(
        "float[b,n,4] q, float[b,n,4] k",
        "t = Transpose<perm = [0,2,1]>(k) s = MatMul(q, t) p = Softmax(s) y = MatMul(p, k)",
    )
    check(model, {"q": random(2, 1, 4), "k": random(2, 5, 4)})
    assert [value.shape for value in compiled(model).get_inputs()] == [["b", "n", 4]] * 2


def test_sizes_that_an_op_combines_share_their_symbol():
    model = build("float[b,n] x, float[b,n] mask", "t = Exp(x) y = Add(t, mask)")
    assert "#2" not in emit(model, "nn")
    with pytest.raises(onnx_compile.Error, match="rename one with --shape"):
        compiled(model).run(None, {"x": random(2, 3), "mask": random(1, 3)})
    feed = {"x": random(2, 3), "mask": random(1, 3)}
    [y] = compiled(model, "--shape=mask=?,n").run(None, feed)
    np.testing.assert_allclose(y, np.exp(feed["x"]) + feed["mask"], rtol=1e-5)


@pytest.mark.parametrize(
    "body",
    [
        "b = Shape<end = 1>(x) t = Concat<axis = 0>(b, rest) y = Reshape(z, t)",
        "n = Shape<start = 1>(x) t = Slice(z, zero, n, one) y = Add(x, t)",
    ],
)
def test_true_names_keep_sizes_simple(body):
    lists = {"rest": ints(-1), "zero": ints(0), "one": ints(1)}
    text = emit(build("float[b,n] x, float[b,n] z", body, **lists), "nn")
    assert "floordiv" not in text
    assert "min(" not in text


def test_an_inequality_does_not_tie_sizes():
    model = build(
        "float[n] x, float[n] table",
        "size = Size(x) i = Range(zero, size, one) t = Gather(table, i) y = Add(t, x)",
        zero=np.int64(0),
        one=np.int64(1),
    )
    check(model, {"x": random(3), "table": random(7)})


def test_equal_products_do_not_tie_their_factors():
    model = build("float[s,s] x, float[s,s] z", "t = Shape(x) y = Reshape(z, t)")
    check(model, {"x": random(2, 3), "z": random(3, 2)})


def test_a_session_compiles_again_for_sizes_that_differ():
    model = build("float[a,w] x, float[b,w] z", "y = Concat<axis = 0>(x, z)")
    feed = {"x": random(0, 5), "z": random(2, 3)}
    [y] = onnx_compile.InferenceSession(save(model)).run(None, feed)
    np.testing.assert_array_equal(y, feed["z"], strict=True)


def test_an_output_does_not_show_the_size_of_a_default():
    model = build("float[n] w", "y = Neg(w)", "float[n] y", w=random(2))
    assert onnx_compile.InferenceSession(save(model)).get_outputs()[0].shape == ["n"]


def test_only_the_branch_that_combines_sizes_needs_them_equal():
    # As in a merged decoder, whose first call has an empty cache.
    model = build(
        "float[n,4] x, float[n,4] cache, bool cached",
        "y = If<then_branch = t () => (a) { a = Add(x, cache) },"
        "else_branch = e () => (b) { b = Neg(x) }>(cached)",
    )
    assert "broadcast(" not in emit(model, "nn")
    check(
        model,
        {"x": random(3, 4), "cache": random(0, 4), "cached": np.array(False)},
        {"x": random(3, 4), "cache": random(3, 4), "cached": np.array(True)},
    )
    with pytest.raises(onnx_compile.Error, match="the sizes 3 and 2 are both named n"):
        compiled(model).run(None, {"x": random(3, 4), "cache": random(2, 4), "cached": True})


def test_layers_share_code_whatever_their_sizes_are_called():
    model = build("float[n,40] a, float[n,40] b", "x = Softmax(a) y = Softmax(b)", "x, y")
    assert emit(model, "loops").count("func.func private") == 1
    check(model, {"a": random(2, 40), "b": random(9, 40)})


@pytest.mark.parametrize(
    ("shape", "sizes"),
    [("batch,3,?", ["batch", 3, "x_2"]), ("?x3", ["x_0", 3]), ("max_len", ["max_len"]), ("", [])],
)
def test_shape_takes_dynamic_and_named_sizes(shape, sizes):
    session = compiled(build("float[] x", "y = Neg(x)"), f"--shape=x={shape}")
    x = random(*(size if isinstance(size, int) else 2 for size in sizes))
    assert len(session.get_inputs()[0].shape) == len(sizes)
    assert session.get_inputs()[0].shape[:1] in (sizes[:1], [None])
    np.testing.assert_array_equal(session.run(None, {"x": x})[0], -x)


def test_names_in_a_shape_need_commas():
    path = save(build("float[] x", "y = Neg(x)"))
    assert "with commas" in tool("onnx-compile", path, "--shape=x=nx3x8", status=2)


def test_override_makes_a_default_optional():
    model = build("float[n] x, float[k] scale", "y = Mul(x, scale)", scale=np.float32([2]))
    session, x = compiled(model, "--override=scale"), random(3)
    np.testing.assert_array_equal(session.run(None, {"x": x, "scale": None})[0], 2 * x)
    np.testing.assert_array_equal(session.run(None, {"x": x, "scale": x})[0], x * x)
    assert "y: float32 [1]" in tool("onnx-run", save(model), "--override=scale")
    message = tool("onnx-compile", save(model), "--override=x", status=1)
    assert "--override names 'x', which is no input with a default" in message


def test_list_inputs_needs_no_import():
    model = build("float[] x, int64[n,?,2] k", "y = Unheard(x, k)", k=ints(1, 2).reshape(1, 1, 2))
    assert json.loads(tool("onnx-compile", save(model), "--list-inputs")) == {
        "inputs": [
            {"name": "x", "type": "tensor(float)", "shape": None, "default": False},
            {"name": "k", "type": "tensor(int64)", "shape": ["n", None, 2], "default": True},
        ],
        "outputs": [{"name": "y", "type": None, "shape": None}],
        "metadata": {"graph_name": "g"},
    }


def test_list_inputs_names_the_newest_types():
    model = build("float[2] x", "y = Identity(x)")
    model.graph.input[0].type.tensor_type.elem_type = 27
    [declared] = json.loads(tool("onnx-compile", save(model), "--list-inputs"))["inputs"]
    assert declared["type"] == "tensor(float6e2m3)"

"""A session compiles for what a call brings."""

import os
import pickle

import numpy as np
import onnx
import pytest

from harness import assert_same, build, peer, random, save
from onnx_compile import Error, InferenceSession, NodeArg, SessionOptions

W = random(300)


def test_each_rank_is_compiled_once_even_after_the_files_are_gone(compilations):
    model = build("float[] x", "y = Mul(x, w)", w=W)
    model.producer_name = "maker"
    onnx.save(model, "m.onnx", save_as_external_data=True, location="data")
    session = InferenceSession("m.onnx")
    os.remove("m.onnx")
    os.remove("data")
    assert session.get_modelmeta().producer_name == "maker"
    copy = pickle.loads(pickle.dumps(session))
    for x in (random(), random(2, 300), random(5, 1), [[1]], random()):
        for each in (session, copy):
            assert_same(each.run(None, {"x": x}), [np.float32(x) * W])
    assert len(compilations) == 2
    assert session.get_outputs() == [NodeArg("y", "tensor(float)", [])]
    with pytest.raises(ValueError, match="input 'x' is missing"):
        session.run(None, {})


def test_sizes_are_fixed_where_an_operator_needs_them():
    session = InferenceSession(save(build("float[] x, int64[] shape", "y = Reshape(x, shape)")))
    for shape in ([300], [3, 5, 20]):
        assert_same(session.run(None, {"x": W, "shape": np.int64(shape)}), [W.reshape(shape)])


@pytest.mark.parametrize("flag", ["--shape=z=n,2", "--outputs=y"])
def test_a_flag_can_settle_an_unknown_rank(flag):
    options = SessionOptions()
    options.compile_flags = [flag]
    path = save(build("float[n] x, float[] z", "y = Neg(x) t = Neg(z)", "y, t"))
    assert InferenceSession(path, options).get_outputs()[0].shape == ["n"]


def test_a_default_can_be_replaced_in_any_call(compilations):
    inputs = "float[n] x, float[k] w, float[] b"
    model = build(inputs, "s = Max(x, w) y = Add(s, b)", w=W, b=1.0)
    ours, theirs = InferenceSession(save(model)), peer(model)
    assert [value.name for value in ours.get_inputs()] == ["x"]
    assert ours.get_overridable_initializers()[0] == NodeArg("w", "tensor(float)", ["k"])
    for more in ({}, {"w": 2 * W}, {"w": W[:1]}, {"b": random(2, 1)}, {}):
        feed = {"x": -W} | more
        assert_same(ours.run(None, feed), theirs.run(None, feed))
    with pytest.raises(Error, match=r"'w' has shape \[2, 1\], but the model takes \[\w+\]"):
        ours.run(None, {"x": W, "w": random(2, 1)})
    assert len(compilations) == 3


def test_one_size_of_a_name_may_broadcast_against_another():
    session = InferenceSession(save(build("float[n,3] a, float[n,3] b", "y = Add(a, b)")))
    a, b = random(4, 3), random(1, 3)
    assert_same(session.run(None, {"a": a, "b": b}), [a + b])
    assert_same([v.numpy() for v in session.run_with_ort_values(None, {"a": b, "b": a})], [a + b])
    with pytest.raises(Error, match="4"):
        session.run(None, {"a": a, "b": random(2, 3)})


def test_an_output_has_the_rank_of_its_call():
    session = InferenceSession(save(build("float[n,3] x", "y = Squeeze(x)")))
    assert session.get_outputs()[0].shape == []
    for x in (random(1, 3), random(2, 3)):
        assert_same(session.run(None, {"x": x}), [x.squeeze()])

"""Weights and sizes that `SessionOptions` give to a model."""

import os
import pickle
import shutil
from pathlib import Path

import ml_dtypes
import numpy as np
import onnx
import pytest

from harness import assert_same, build, library, random, save
from onnx_compile import Error, InferenceSession, OrtValue, SessionOptions

V, W = random(2, 500)
FOLDER = "session.model_external_initializers_file_folder_path"
wrap = OrtValue.ortvalue_from_numpy


@pytest.fixture
def path():
    """A model with each weight in a file of its name."""
    os.mkdir("model")
    model = build("float[500] x", "s = Mul(x, v) y = Max(s, w)", v=V, w=W)
    onnx.save(model, "model/m.onnx", save_as_external_data=True, all_tensors_to_one_file=False)
    return Path("model/m.onnx")


def assert_has(session, v, w):
    assert_same(session.run(None, {"x": W}), [np.maximum(W * v, w)])


def test_bytes_find_their_data_only_in_the_folder_that_is_named(path):
    with pytest.raises(Error, match=f"^model.onnx: error: .*external data 'v'.*{FOLDER}"):
        InferenceSession(path.read_bytes())
    options = SessionOptions()
    options.add_session_config_entry(FOLDER, "model")
    assert_has(InferenceSession(path.read_bytes(), options), V, W)
    (-W).tofile("model/w")
    pickled = pickle.dumps(InferenceSession(path.read_bytes(), options))
    os.rename("model/w", "outside")
    os.symlink("../outside", "model/w")
    with pytest.raises(Error, match="external data 'w'"):
        InferenceSession(path.read_bytes(), options)
    shutil.rmtree("model")
    assert_has(pickle.loads(pickled), V, -W)


def test_files_in_memory_stand_in_for_those_on_disk(path):
    options = SessionOptions()
    options.add_external_initializers_from_files_in_memory(["./w"], [-W], [W.nbytes])
    assert_has(InferenceSession(path, options), V, -W)
    options.add_external_initializers_from_files_in_memory(["../w"], [b""], [0])
    with pytest.raises(Error, match="cannot name external data"):
        InferenceSession(path, options)


def test_external_initializers_need_no_file(path):
    os.remove("model/w")
    for w in (2 * W, 3 * W):
        options = SessionOptions()
        options.add_external_initializers(["w"], [wrap(w)])
        assert_has(session := InferenceSession(path, options), V, w)
    assert_has(pickle.loads(pickle.dumps(session)), V, w)


@pytest.mark.parametrize(
    ("name", "value", "problem"),
    [("u", W, "no initializer 'u'"), ("w", W[:9], r"float32 \[9\]"), ("w", np.float64(W), "64")],
)
def test_an_external_initializer_must_fit(path, name, value, problem):
    options = SessionOptions()
    options.add_external_initializers([name], [wrap(value)])
    with pytest.raises(Error, match=problem):
        InferenceSession(path, options)


def test_add_initializer_reaches_constants_branches_and_packed_types():
    branch = "g () => (float[3] r) <float[3] inner = {0, 0, 0}> { r = Identity(inner) }"
    body = f"""k = Constant<value_floats = [0.0]>() q = Cast<to=1>(nibbles)
               y = If<then_branch = {branch}, else_branch = {branch}>(c)"""
    model = build("bool c", body, "k, q, y", opset=21, nibbles=np.zeros(3, ml_dtypes.int4))
    given = {"k": V[:1], "nibbles": np.array([-8, 7, 3], ml_dtypes.int4), "inner": V[:3], "no": V}
    options = SessionOptions()
    for name, value in given.items():
        options.add_initializer(name, wrap(value))
    results = InferenceSession(model.SerializeToString(), options).run(None, {"c": True})
    assert_same(results, [V[:1], np.float32([-8, 7, 3]), V[:3]])
    with pytest.raises(Error, match="only a binary ONNX model"):
        InferenceSession(library(model), options)


def test_a_denotation_fixes_a_size():
    model, options = build("float[n,m] x", "y = Neg(x)"), SessionOptions()
    model.graph.input[0].type.tensor_type.shape.dim[0].denotation = "DATA_BATCH"
    options.add_free_dimension_override_by_denotation("data_batch", 300)
    assert InferenceSession(save(model), options).get_outputs()[0].shape == [300, "m"]

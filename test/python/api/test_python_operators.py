"""Operators that are given as Python functions."""

import gc
import pickle
import weakref

import numpy as np
import onnx
import pytest

from harness import assert_same, build, library, random, save
from onnx_compile import Error, InferenceSession, SessionOptions

X = random(5, 3)


def model(body, outputs="y"):
    built = build("float[n,3] x", body, outputs)
    built.opset_import.append(onnx.helper.make_opsetid("my", 1))
    return built


def open_with(source, declaration, function):
    options = SessionOptions()
    options.add_operator(declaration, function)
    return InferenceSession(source, options)


def above(x, *, limit):
    return x[x > limit], np.count_nonzero(x > limit)


def test_a_function_decides_sizes_and_pickles_with_its_session():
    path = save(model("a = Neg(x) b, n = my.Above<limit = 0.5>(a) y = Neg(b)", "y, n"))
    session = open_with(path, "my.Above -> float32[?], int64[]", above)
    for each in (session, pickle.loads(pickle.dumps(session))):
        for x in (X, X[:0]):
            assert_same(each.run(None, {"x": x}), [x[x < -0.5], np.array(np.sum(x < -0.5))])


def test_a_function_gets_attributes_and_arrays_that_it_may_keep():
    attributes = 'i = 2, s = "é", fs = [0.5], ns = [1, 2], ss = ["a"], t = int32[2] {3, 4}'
    path, calls = save(model(f'a = Neg(x) y = my.Note<{attributes}>(a, "", x)')), []
    session = open_with(path, "my.Note(x) -> x", lambda *a, **k: calls.append((a, k)) or a[0].T.T)
    session.run(None, {"x": X})
    session.run(None, {"x": 2 * X})
    (first, absent, third), keywords = calls[0]
    assert_same([first, third], [-X, X])
    assert absent is None
    assert_same([keywords.pop("t")], [np.int32([3, 4])])
    assert keywords == {"i": 2, "s": "é", "fs": [0.5], "ns": [1, 2], "ss": ["a"]}


def test_a_node_may_leave_a_result_unused_and_any_byte_but_zero_is_true():
    path, flags = save(model("b = my.Op(x) y = Cast<to=1>(b)")), np.uint8([0, 1, 2]).view(bool)
    session = open_with(path, "my.Op -> bool[3], int64[]", lambda x: (flags, 7))
    assert_same(session.run(None, {"x": X}), [np.float32([0, 1, 1])])


def test_a_library_takes_a_function_and_outlives_its_mistakes():
    path = library(model("[mine] y = my.Op(x)"), "--operator=my.Op(x) -> x")
    with pytest.raises(Error, match="needs the operator 'my.Op'"):
        InferenceSession(path)
    functions = []
    session = open_with(path, "my.Op", lambda x: functions.pop()(x))
    for function, problem in [
        (lambda x: 1 / 0, r"'mine' \(my.Op\): its function raised ZeroDivisionError"),
        (lambda x: x.astype(float), "result 0 has type float64, but is declared as float32"),
        (lambda x: x[1:], r"'mine'.*\[4, 3\]"),
        (lambda x: None, "result 0 is None"),
        (lambda x: (), "gave 0 of 1 results"),
    ]:
        functions.append(function)
        with pytest.raises(Error, match=problem):
            session.run(None, {"x": X})
    functions.append(lambda x: x[::-1])
    assert_same(session.run(None, {"x": X}), [X[::-1]])


def test_a_function_that_refers_to_its_session_does_not_keep_it():
    sessions = []
    path = library(model("y = my.Op(x)"), "--operator=my.Op(x) -> x")
    sessions.append(open_with(path, "my.Op", sessions.count))
    reference = weakref.ref(sessions[0])
    del sessions
    gc.collect()
    assert reference() is None

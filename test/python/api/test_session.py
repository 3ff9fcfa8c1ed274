"""The Python package."""

import json
import os
import queue
import sys
import threading
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

from harness import assert_same, build, compiled, library, load, random, save
from networks import cnn
from onnx_compile import Error, InferenceSession, NodeArg, SessionOptions

MODEL = build("float[n,3] x", "y = Neg(x) z = Abs(x)", "y, z")
X = random(4, 3)


def test_describes_inputs_and_outputs():
    session = compiled(MODEL)
    assert session.get_inputs() == [NodeArg("x", "tensor(float)", ["n", 3])]
    assert [output.name for output in session.get_outputs()] == ["y", "z"]


def test_returns_the_outputs_that_are_named():
    assert_same(compiled(MODEL).run(["z"], {"x": X}), [abs(X)])


def test_results_outlive_later_calls_and_the_session():
    session = compiled(MODEL)
    first = session.run(None, {"x": X})
    session.run(None, {"x": X + 1})
    del session
    assert_same(first, [-X, abs(X)])


@pytest.mark.parametrize("x", [X[::-1], X.T.copy().T, np.broadcast_to(X[0], (2, 3)), X.tolist()])
def test_takes_any_layout(x):
    assert_same(compiled(MODEL).run(["y"], {"x": x}), [-np.asarray(x, np.float32)])


def test_does_not_copy_a_contiguous_input():
    session, x = compiled(build("float[n] x", "y = ReduceMax(x)")), np.ones(2**22, np.float32)
    tracemalloc.start()
    session.run(None, {"x": x})
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < x.nbytes / 100


@pytest.mark.parametrize(
    ("names", "feed", "problem"),
    [
        (None, {}, "input 'x' is missing"),
        (None, {"x": X, "w": X}, "the model has no input 'w'"),
        (["w"], {"x": X}, "the model has no output 'w'"),
        (None, {"x": X.astype(np.float64)}, "input 'x' has type float64"),
        (None, {"x": X.T}, r"input 'x' has shape \[3, 4\], but the model takes \[n, 3\]"),
    ],
)
def test_a_bad_call_is_named_and_the_next_one_works(names, feed, problem):
    session = compiled(MODEL)
    with pytest.raises(Error, match=problem):
        session.run(names, feed)
    assert_same(session.run(["y"], {"x": X}), [-X])


def test_threads_share_a_session():
    model, feed = cnn()
    session = compiled(model)
    expected = session.run(None, feed)
    with ThreadPoolExecutor(4) as pool:
        for results in pool.map(lambda _: session.run(None, feed), range(20)):
            assert_same(results, expected)


def test_other_threads_run_during_a_call():
    """With no switch on a timer, the other thread runs only if a call gives up the GIL."""
    session, x = compiled(build("float[n,n] x", "y = MatMul(x, x)")), random(500, 500)
    may_start, ran = threading.Event(), threading.Event()
    thread = threading.Thread(target=lambda: may_start.wait() and ran.set())
    thread.start()
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1000)
    try:
        may_start.set()
        assert any(session.run(None, {"x": x}) and ran.is_set() for _ in range(1000))
    finally:
        sys.setswitchinterval(interval)
        thread.join()


def test_a_refusal_carries_the_compilers_message():
    with pytest.raises(Error, match="unsupported operator Frobnicate"):
        InferenceSession(save(build("float[2] x", "y = Frobnicate(x)")))


def test_later_calls_leave_the_results_that_are_held():
    session = compiled(build("float[n] x", "y = Neg(x)"))
    held = [session.run(None, {"x": np.float32([n] * 9)})[0][2:] for n in range(3)]
    for _ in range(3):
        session.run(None, {"x": random(9)})
    del session
    assert [y.tolist() for y in held] == [[-n] * 7 for n in range(3)]


def test_none_is_no_number_and_a_description_is_a_copy():
    session = InferenceSession(save(build("float x, float[n] v", "y = Add(x, v)")), cpu="x86-64")
    session.get_inputs()[1].shape[0] = 1
    assert session.get_inputs()[1].shape == ["n"] and session.cpu == "x86-64"
    with pytest.raises(Error, match="input 'x' is None"):
        session.run(None, {"x": None, "v": random(2)})


def test_one_element_serves_for_a_scalar():
    body = "v = OptionalGetElement(o) y = Add(x, v)"
    session = compiled(build("float x, optional(float) o", body))
    for x in (np.float32([2]), np.float32([[[1, 2]]])[..., 1:], [2]):
        assert_same(session.run(None, {"x": x, "o": x}), [np.array(4, np.float32)])
    for count in (0, 2):
        with pytest.raises(Error, match=rf"'x' has shape \[{count}\], but the model takes \[\]"):
            session.run(None, {"x": random(count), "o": 1})


def test_callers_share_the_sessions_threads():
    path, x = library(build("float[n,n] x", "y = MatMul(x, x)")), random(300, 300)
    before, session = set(os.listdir("/proc/self/task")), load(path, threads=3)
    start, callers = threading.Barrier(6), set()

    def call(_):
        callers.add(str(threading.get_native_id()))
        start.wait()
        return session.run(None, {"x": x})

    with ThreadPoolExecutor(6) as pool:
        for results in pool.map(call, range(12)):
            assert_same(results, session.run(None, {"x": x}))
        assert len(set(os.listdir("/proc/self/task")) - before - callers) == 2


def test_run_async_reports_to_its_callback():
    session, calls = compiled(MODEL), queue.Queue()
    session.run_async(["z"], {"x": X}, lambda *arguments: calls.put(arguments), "first")
    outputs, data, error = calls.get(timeout=60)
    assert_same(outputs, [abs(X)])
    assert (data, error) == ("first", "")
    session.run_async(None, {"x": X.T}, lambda *arguments: calls.put(arguments), None)
    outputs, _, error = calls.get(timeout=60)
    assert outputs == [] and "has shape [3, 4]" in error
    with pytest.raises(ValueError, match="'x' is missing"):
        session.run_async(None, {}, print, None)


def test_a_profile_has_the_calls_before_its_end_and_their_nodes():
    options = SessionOptions()
    options.enable_profiling, options.profile_file_prefix = True, "trace"
    path = library(build("float[n,3] x", "[flip] y = Neg(x)"))
    session = InferenceSession(path, options)
    for _ in range(2):
        session.run(None, {"x": X})
    trace = Path(session.end_profiling())
    assert_same(session.run(None, {"x": X}), [-X])
    assert session.end_profiling() == ""
    _, *events = json.loads(trace.read_text())
    assert [event["name"] for event in events] == ["flip_kernel_time", "model_run"] * 2
    kernel, call = events[:2]
    assert call["ts"] < kernel["ts"] < kernel["ts"] + kernel["dur"] < call["ts"] + call["dur"]

    trace.unlink()
    InferenceSession(path, options).run(None, {"x": X})
    assert "model_run" in next(Path().glob("trace_*.json")).read_text()

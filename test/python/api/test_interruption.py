"""Ending a call from Python."""

import signal
import sys
import threading

import pytest

from harness import build, compiled, library, tool
from onnx_compile import Error, RunOptions

BODY = """y = Loop<body = step (int64 i, bool go, float s) => (bool on, float t) {
              on = Identity(go) t = Cos(s) }>(n, "", x)"""
MODEL = build("int64 n, float x", BODY)
SHORT, ENDLESS = {"n": 0, "x": 2}, {"n": 2**60, "x": 2}


def test_terminate_ends_calls_until_it_is_reset():
    session, options = compiled(MODEL), RunOptions()
    # After short calls the next one starts with the GIL, which the timer needs.
    for _ in range(20):
        session.run(None, SHORT, options)
    threading.Timer(0.05, setattr, (options, "terminate", True)).start()
    for feed in (ENDLESS, SHORT):
        with pytest.raises(Error, match="terminate"):
            session.run(None, feed, options)
    options.terminate = False
    assert session.run(None, SHORT, options) == [2]


def test_a_signal_ends_a_call_if_its_handler_raises():
    session, signals = compiled(MODEL), []

    def handle(*_):
        signals.append(session.run(None, SHORT))
        if len(signals) == 2:
            raise KeyboardInterrupt
        signal.setitimer(signal.ITIMER_VIRTUAL, 0.02)

    earlier = signal.signal(signal.SIGVTALRM, handle)
    try:
        with pytest.raises(KeyboardInterrupt):
            signal.setitimer(signal.ITIMER_VIRTUAL, 0.02)
            session.run(None, ENDLESS)
    finally:
        signal.signal(signal.SIGVTALRM, earlier)
    assert signals == [[2], [2]] and session.run(None, SHORT) == [2]


def test_python_ends_cleanly_while_a_daemon_thread_calls():
    script = """import sys, threading, time, numpy, onnx_compile
session, feed = onnx_compile.InferenceSession(sys.argv[1]), {"n": numpy.array(9999), "x": 2}
threading.Thread(target=lambda: all(iter(lambda: session.run(None, feed), 0)), daemon=True).start()
time.sleep(0.1)"""
    assert tool(sys.executable, "-c", script, library(MODEL)) == ""

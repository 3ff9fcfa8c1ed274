"""Opens models in ONNX Runtime with our provider, and tells which nodes it has taken."""

import json
from pathlib import Path

import onnx
import onnxruntime

from harness import assert_same, build, peer, random
from onnx_compile import provider

OURS = "ours"


def layers(between="Neg"):
    """Two layers, with an operator between them."""
    body = f"""a = MatMul(x, w) b = Add(a, bias) c = Tanh(b) m = Mul(c, b) d = Sin(m)
               e = {between}(d)
               f = MatMul(e, v) g = Sigmoid(f) h = Mul(g, f) y = Softmax(h)"""
    weights = {"w": random(24, 40, scale=0.2), "bias": random(40), "v": random(40, 9, scale=0.2)}
    return build("float[n, 24] x", body, "float[n, 9] y", **weights)


def lacking():
    """The compiler has no such operator."""
    return layers("com.microsoft.SampleOp")


def open_session(model, session_threads=2, **provider_options):
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = session_threads
    options.enable_profiling = True
    options.log_severity_level = 2  # Other tests change the default.
    provider.add_to(options, **provider_options)
    source = model.SerializeToString() if isinstance(model, onnx.ModelProto) else model
    return onnxruntime.InferenceSession(source, options, enable_fallback=False)


def read_placement(profile):
    """The operator of each node that has run, in order, with OURS for a partition."""
    nodes = {}
    for event in json.loads(Path(profile).read_text()):
        if owner := event.get("args", {}).get("provider"):
            nodes[event["name"]] = OURS if owner == provider.NAME else event["args"]["op_name"]
    return list(nodes.values())


def place(model, *feeds, **provider_options):
    """Checks the results against ONNX Runtime's own, and returns the placement."""
    session, reference = open_session(model, **provider_options), peer(model)
    for feed in feeds:
        assert_same(session.run(None, feed), reference.run(None, feed), 1e-4)
    return read_placement(session.end_profiling())

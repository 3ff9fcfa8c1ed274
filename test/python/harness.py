"""Builds small models, compiles them and compares their results."""

import functools
import itertools
import os
import re
import subprocess
from pathlib import Path

import numpy as np
import onnx
import onnxruntime

import onnx_compile
from bounds import assert_same, measure_terms
from onnx_compile._error import shaken, shaken_weights

ROOT = Path(__file__).parents[2]
BUILD = Path(onnx_compile.__file__).parents[2]
_numbers = itertools.count()


def random(*shape, dtype=np.float32, scale=1.0):
    """Seeded by the shape: normal floats, or integers over their whole range."""
    rng = np.random.default_rng([len(shape), *shape])
    if np.dtype(dtype).kind in "iu":
        limits = np.iinfo(dtype)
        return rng.integers(limits.min, limits.max, shape, dtype, endpoint=True)
    return np.asarray(rng.standard_normal(shape) * scale).astype(dtype)


def ints(*values):
    return np.array(values, np.int64)


def words(*values):
    return np.array(values, object)


def type_name(dtype):
    """As in ONNX's text syntax."""
    code = onnx.helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
    return onnx.TensorProto.DataType.Name(code).lower()


def declare(**arrays):
    """Inputs with the types and static shapes of these arrays."""
    return ", ".join(
        f"{type_name(array.dtype)}{list(array.shape) or ''} {name}"
        for name, array in arrays.items()
    )


def build(inputs, body, outputs="y", *, opset=18, **weights):
    """A model from ONNX text. Its outputs are given by name, with no types."""
    model = onnx.parser.parse_model(
        f'<ir_version: 10, opset_import: ["" : {opset}, "com.microsoft" : 1]>\n'
        f"g ({inputs}) => ({outputs}) {{ {body} }}"
    )
    for name, value in weights.items():
        value = np.float32(value) if isinstance(value, float) else value
        model.graph.initializer.append(onnx.numpy_helper.from_array(np.asarray(value), name))
    return model


def build_microsoft(inputs, nodes, **weights):
    """A model that returns all the results of `nodes`, which are of ONNX Runtime's domain."""
    outputs = ", ".join(re.findall(r"^\s*([\w, ]+) = (?=[A-Z])", nodes, re.MULTILINE))
    body = re.sub(r"^(\s*[\w, ]+ = )(?=[A-Z])", r"\1com.microsoft.", nodes, flags=re.MULTILINE)
    return build(inputs, body, outputs, **weights)


def save(model):
    path = f"model{next(_numbers)}.onnx"
    onnx.save(model, path)
    return path


def tool(*command, status=0):
    """Runs a command that must end with `status`, and returns all that it printed."""
    done = subprocess.run(command, capture_output=True, text=True, errors="replace", check=False)
    assert done.returncode == status, done.stderr
    return done.stdout + done.stderr


def emit(model, stage, *flags):
    return tool("onnx-compile", save(model), f"--emit={stage}", *flags)


def refusal(model):
    message = tool("onnx-compile", save(model), "-o", "refused.so", status=1)
    assert not list(Path().glob("refused*"))
    return message


def load(path, threads=0):
    options = onnx_compile.SessionOptions()
    options.intra_op_num_threads = threads
    return onnx_compile.InferenceSession(path, options)


def library(model, *flags):
    source = save(model)
    path = str(Path(source).with_suffix(".so"))
    tool("onnx-compile", source, "-o", path, *flags)
    return path


def compiled(model, *flags):
    """With ONNX_COMPILE_TEST_TARGET it runs on that target, unless the flags name a CPU."""
    target = os.getenv("ONNX_COMPILE_TEST_TARGET")
    if target and not re.search("--(cpu|target)", " ".join(flags)):
        from platforms import compiled_for

        return compiled_for(target, model, *flags)
    return load(library(model, *flags))


def open_peer(source):
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads = 1
    options.log_severity_level = 4
    options.add_session_config_entry("session.x64quantprecision", "1")
    return onnxruntime.InferenceSession(source, options)


def peer(model):
    return open_peer(model.SerializeToString())


def check(model, *feeds, error=1e-5, expected=None, flags=(), terms=0.0):
    """The tuned path and the plain one both give `expected(**feed)`, or else the peer's results.

    `error` is a share of each element or of its terms, as `bounds` explains. Those are measured.
    `terms` is their least magnitude, for what cancels inside an op, as `1 + erf` does in Gelu.
    """
    sessions = [compiled(model, *flags), compiled(model, "-O0")]

    def reference(model, feed):
        results = expected(**feed) if expected else peer(model).run(None, feed)
        return results if isinstance(results, list) else [results]

    def run_shaken(feed, share, rng):
        feed = {name: shaken(value, share, rng) for name, value in feed.items()}
        return reference(model if expected else shaken_weights(model, share, rng), feed)

    for feed in feeds:
        wanted, sizes = reference(model, feed), None
        if error:
            measured = measure_terms(wanted, functools.partial(run_shaken, feed))
            sizes = [terms or None if own is None else np.fmax(own, terms) for own in measured]
        for session in sessions:
            assert_same(session.run(None, feed), wanted, error, sizes)


def runnable_cpus():
    """The values of --cpu that this machine can run."""
    flags = Path("/proc/cpuinfo").read_text().split()
    needs = {
        "x86-64": "sse2",
        "x86-64-v2": "sse4_2",
        "x86-64-v3": "avx2",
        "x86-64-v3-vnni": "avx_vnni",
        "x86-64-v4": "avx512vl",
        "x86-64-v4-vnni": "avx512_vnni",
    }
    return [cpu for cpu, flag in needs.items() if flag in flags]

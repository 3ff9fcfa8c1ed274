"""Each target gives the right values.

A few of ONNX's node tests run by default. With ONNX_COMPILE_TEST_TARGET, all run on that target,
and so does a CNN and a transformer of the zoo.
"""

import math
import os
from pathlib import Path

import numpy as np
import pytest

import zoo
from harness import assert_same, build, compiled, peer, save, tool, words
from networks import NETWORKS, cnn
from node_cases import assert_close, node_cases, reasons_to_fail, tolerances
from onnx_compile import Error
from platforms import TARGETS, compiled_for, ending

CHOSEN = os.getenv("ONNX_COMPILE_TEST_TARGET")
pytestmark = pytest.mark.parametrize("target", [CHOSEN] if CHOSEN else TARGETS)
CASES = [case for case in node_cases().values() if not reasons_to_fail(case)]


def rank_flags(case, inputs):
    """A library needs the ranks that a file leaves open."""
    for value, array in zip(case.model.graph.input, inputs, strict=False):
        tensor = value.type.optional_type.elem_type.tensor_type
        tensor = tensor if tensor.elem_type else value.type.tensor_type
        if tensor.elem_type and not tensor.HasField("shape"):
            yield f"--shape={value.name}={','.join('?' * np.ndim(array))}"


@pytest.mark.parametrize("case", CASES[:: 1 if CHOSEN else 61], ids=lambda case: case.name)
def test_node(target, case):
    for inputs, outputs in case.data_sets:
        session = compiled_for(target, case.model, *rank_flags(case, inputs))
        feed = {value.name: x for value, x in zip(case.model.graph.input, inputs, strict=False)}
        assert_close(session.run(None, feed), outputs, *tolerances(case))


@pytest.mark.parametrize("network", NETWORKS)
def test_a_network(target, network):
    model, feed = network()
    assert_same(compiled_for(target, model).run(None, feed), peer(model).run(None, feed), 1e-5)


@pytest.mark.skipif(not CHOSEN, reason="it takes long under emulation")
@pytest.mark.parametrize("name", ["mobilenet_v2", "minilm"])
def test_the_zoo(target, name):
    model, feed = zoo.load(name), zoo.feeds(name)
    for actual, expected in zip(
        compiled_for(target, model).run(None, feed), peer(model).run(None, feed), strict=True
    ):
        np.testing.assert_allclose(actual, expected, rtol=0, atol=1e-4 * np.abs(expected).max())


def test_the_functions_of_the_c_library(target):
    body = """a = Sin(x) b = Cos(x) c = Atan(x) d = Erf(x) e = Pow(x, z) f = Mod<fmod = 1>(x, z)
        g = Round(x) h = Floor(x) i = Ceil(x)"""
    model = build("double[n] x, double[n] z", body, "a, b, c, d, e, f, g, h, i")
    special = [0, 1, -1, 0.5, 2.5, -3.5, 1e-300, 1e-5, 0.84, 5.9, 1e22, np.inf, -np.inf, np.nan]
    x, z = (grid.ravel() for grid in np.meshgrid(special, special))
    feed = {"x": x, "z": z}
    assert_close(compiled_for(target, model).run(None, feed), native(model, feed), 4e-15, 0)


def test_erf_of_doubles(target):
    x = np.concatenate([np.linspace(-7, 7, 3001), 10.0 ** np.arange(-300, 0, 7)])
    [y] = compiled_for(target, build("double[n] x", "y = Erf(x)")).run(None, {"x": x})
    np.testing.assert_array_max_ulp(y, np.vectorize(math.erf)(x), 3)


def native(model, feed):
    return compiled(model, "--cpu=host").run(None, feed)


def test_numbers_as_text(target):
    body = "a = Cast<to = 8>(x) b = Cast<to = 8>(n) c = Cast<to = 11>(t) d = Unique(t)"
    model = build("double[i] x, int64[j] n, string[k] t", body, "a, b, c, d")
    ties = [1234567.25, 1234567.75, 99999999.5, 0.5, 1e-4, 9.99999995e-5, 1e8, 12345678.0]
    spread = np.random.default_rng(0).standard_normal(200) * 10.0 ** np.arange(-300, 300, 3)
    feed = {
        "x": np.array([0, -0.0, np.nan, -np.inf, 5e-324, 100, *ties, *spread]),
        "n": np.array([0, -1, 2**63 - 1, -(2**63)]),
        "t": words(" 1.5 ", "-.5e-3", "+7.", "1E400", "-inf", "Infinity", "NaN", "4.9e-324", "0.1"),
    }
    session = compiled_for(target, model)
    assert_close(session.run(None, feed), native(model, feed), 0, 0)
    for text in ("", "1e", ".", "1,5", "é"):
        with pytest.raises(Error, match=f"element 0, '{text}', is not a number"):
            session.run(None, feed | {"t": words(text)})


def test_a_failed_call_says_why_and_the_next_one_runs(target):
    body = "wide = Expand(x, shape) y = Gather(wide, i)"
    session = compiled_for(target, build("float[1] x, int64[1] shape, int64 i", body))
    feed = {"x": np.float32([7]), "shape": np.array([3]), "i": np.array(-2)}
    with pytest.raises(Error, match="-9"):
        session.run(None, feed | {"i": np.array(-9)})
    assert session.run(None, feed) == [7]
    session = compiled_for(target, build("float[1] x, int64[1] shape", "y = Expand(x, shape)"))
    with pytest.raises(Error, match=f"cannot allocate {2**48 + 4} bytes"):
        session.run(None, feed | {"shape": np.array([2**46 + 1])})
    assert session.run(None, feed)[0].tolist() == [7, 7, 7]


def test_the_bytes_depend_on_neither_the_folder_nor_the_cores(target):
    source, one_core = save(cnn()[0]), ["taskset", "-c", str(min(os.sched_getaffinity(0)))]
    for folder, prefix in ("a", one_core), ("else where", []):
        os.mkdir(folder)
        tool(*prefix, "onnx-compile", source, "-o", f"{folder}/m{ending(target)}", *TARGETS[target])
    first, second = (
        {path.name: path.read_bytes() for path in Path(folder).iterdir()}
        for folder in ("a", "else where")
    )
    assert len(first) > 1 and first == second

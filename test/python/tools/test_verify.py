"""`python -m onnx_compile verify`."""

import sys
from pathlib import Path

import numpy as np
import onnx
import pytest

from harness import build, library, random, save, tool
from networks import cnn
from onnx_compile import _verify
from onnx_compile.__main__ import main


def chain():
    body = "".join(f"[layer{k}] v{k + 1} = {op}(v{k}) " for k, op in enumerate(["Sin", "Abs"] * 6))
    return build("float[n,m] v0", body + "y = Add(v12, w)", w=0.5)


def test_every_variant_is_compared():
    model = cnn()[0]
    path = library(model, "--cpu=x86-64,x86-64-v2")
    report = tool(sys.executable, "-m", "onnx_compile", "verify", save(model), path)
    assert [line.split(": ")[0] for line in report.splitlines()[1:]] == ["x86-64-v2", "x86-64"]
    assert report.count(": ok") == 2


@pytest.mark.parametrize("reference", ["onnxruntime", "onnx"])
def test_a_fault_is_traced_to_its_node(reference, monkeypatch, capsys):
    compile_library = _verify.compile_library

    def miscompile(source, target, flags):
        model = onnx.load(source)
        for node in model.graph.node:
            node.op_type = "Cos" if node.name == "layer8" else node.op_type
        return compile_library(Path(save(model)), target, flags)

    monkeypatch.setattr(_verify, "compile_library", miscompile)
    flags = ["--dim=m=7", "--reproducer=bad", "--reference", reference, "--flags=--dim n=2"]
    assert main(["verify", save(chain()), *flags]) == 1
    assert "the first node that diverges is 'layer8' (Sin)" in capsys.readouterr().out
    assert [node.name for node in onnx.load("bad/model.onnx").graph.node] == ["layer8"]
    assert "all outputs match" in tool("onnx-run", "bad/model.onnx", "--test-data", "bad")
    miscompile("bad/model.onnx", Path("bad.so"), [])
    assert "differ" in tool("onnx-run", "bad.so", "--test-data", "bad", status=1)


def test_a_stale_library_is_told_from_a_fault(capsys):
    stale = library(build("float[n,m] v0", "y = Neg(v0)"))
    assert main(["verify", save(chain()), stale]) == 1
    assert "is right when it is compiled again" in capsys.readouterr().out


def test_a_wrong_small_element_fails_beside_large_ones():
    def scaler(last):
        return build("float[n,100] x", "y = Mul(x, w)", w=np.float32([1e4] * 99 + [last]))

    assert main(["verify", save(scaler(1)), library(scaler(1))]) == 0
    assert main(["verify", save(scaler(1)), library(scaler(1.1))]) == 1


@pytest.mark.parametrize("dtype", [np.float32, np.float16])
def test_an_element_whose_terms_cancel_is_judged_by_them(dtype):
    """The library sums in another order, and the model's only input is of integers."""
    table, w = random(2, 500, dtype=dtype, scale=30), random(500, 20_000, dtype=dtype)
    body = "x = Gather(table, i) p = MatMul(x, w) y = Relu(p)"
    model = build("int64[4] i", body, table=table, w=w)
    other = build("int64[4] i", body, table=table[:, ::-1], w=w[::-1])
    assert main(["verify", save(model), library(other)]) == 0


def test_given_inputs_set_the_sizes_of_the_others(capsys):
    path = save(build("float[n] a, float[n] b", "y = Add(a, b)"))
    np.save("a.npy", random(5))
    assert main(["verify", path, "--input", "b=a.npy", "--input", "a.npy"]) == 0
    assert main(["verify", path, "--input", "c=a.npy"]) == 2
    assert "must start with one of ['a', 'b']" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("inputs", "body", "flags"),
    [
        ("double[n] x", "y = Atan(x)", []),
        ("float[2] x, float[2] u", "b = Neg(x) y = Frobnicate(b, u)", ["--flags=--outputs=b"]),
        ("float[] x", "y = Neg(x)", ["--shape", "x=2x3"]),
        ("float[2,64] x", "n = LayerNormalization(x, one) y = ReduceMean(n)", []),
    ],
)
def test_models_that_are_awkward_to_compare(inputs, body, flags):
    model = build(inputs, body, one=np.ones(64, np.float32))
    assert main(["verify", save(model), *flags]) == 0


def test_it_says_what_it_could_not_compare(capsys):
    model = build("float[2] x", "a = Exp(x) n = Neg(a) y = Log(n) z = Neg(x)", "y, z")
    assert main(["verify", save(model), library(model, "--outputs=y")]) == 0
    report = capsys.readouterr().out
    assert "'y' has no finite value" in report and "'z' is not compared" in report


def test_data_in_another_allowed_folder():
    model = build("float[4] x", "y = Add(x, w)", w=random(4))
    onnx.save(model, "m.onnx", save_as_external_data=True, location="data", size_threshold=0)
    model.graph.initializer[0].external_data[0].value = "../data"
    Path("inner").mkdir()
    Path("inner/m.onnx").write_bytes(model.SerializeToString())
    assert main(["verify", "inner/m.onnx", "--flags=--data-folder ."]) == 0

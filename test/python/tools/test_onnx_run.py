import json
import os
import re
from pathlib import Path

import numpy as np
import onnx
import pytest
from onnx import numpy_helper

from harness import build, library, random, save, tool

MODEL = build("float[n,3] a, float[3] b", "y = Sub(a, b)")
A, B = random(4, 3), random(3)


def write_case(**arrays):
    os.mkdir("case")
    for name, array in arrays.items():
        onnx.save_tensor(onnx.numpy_helper.from_array(array), f"case/{name}.pb")


@pytest.mark.parametrize("prepare", [save, library])
def test_compares_with_test_data(prepare):
    write_case(input_0=A, input_1=B, output_0=A - B)
    assert "all outputs match" in tool("onnx-run", prepare(MODEL), "--test-data", "case")


def test_reports_a_mismatch():
    wrong = A - B
    wrong[1, 2] += 1
    write_case(input_0=A, input_1=B, output_0=wrong)
    message = tool("onnx-run", save(MODEL), "--test-data", "case", status=1)
    assert "output 'y': 1 of 12 elements differ; element 5 is" in message


@pytest.mark.parametrize("stored", [A, np.asfortranarray(A), A.astype(">f4")])
def test_reads_and_writes_npy(stored):
    np.save("a.npy", stored)
    np.save("b.npy", B)
    inputs = ["--input", "b=b.npy", "--input", "a=a.npy"]
    tool("onnx-run", save(MODEL), *inputs, "--save-outputs", "out", "--save-format", "npy")
    np.testing.assert_array_equal(np.load("out/output_0.npy"), A - B)


def test_names_an_input_of_the_wrong_type():
    np.save("a.npy", A.astype(np.float64))
    message = tool("onnx-run", save(MODEL), "--input", "a.npy", status=1)
    assert "input 'a' has type float64, but the model takes float32" in message


def test_seeded_inputs_repeat():
    path = library(MODEL)
    first, again, other = (tool("onnx-run", path, "--dim", "n=2", "--seed", seed) for seed in "112")
    assert first == again != other
    assert "y: float32 [2, 3]" in first


def test_bench_reports_latency():
    report = tool("onnx-run", save(MODEL), "--bench", "--bench-time", "0", "--threads", "3")
    assert "5 calls: median" in report


def test_profile_and_trace_name_each_kernels_nodes():
    model = build("float[64,96] x", "[layer] p = MatMul(x, w) [gate] y = Relu(p)", w=random(96, 80))
    flags = ["--profile", "--trace", "trace.json", "--bench-time", "0.01", "--threads", "1"]
    assert re.search(
        r"% (compute|memory) +matmul_0 +layer, gate\n", tool("onnx-run", save(model), *flags)
    )
    [event] = json.loads(Path("trace.json").read_text())["traceEvents"]
    assert (event["ph"], event["args"]["operations"]) == ("X", 2 * 64 * 96 * 80)


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--dim", "m=3"], "no dynamic size 'm', only [n]"),
        (["--dim", "n=3", "--dim", "n=4"], "'n' is given two different values"),
        (["-O0"], "a library is already compiled"),
    ],
)
def test_flags_that_cannot_apply_to_a_library(flags, message):
    assert message in tool(
        "onnx-run", library(build("float[n] x", "y = Relu(x)")), *flags, status=2
    )


def test_a_trace_takes_a_name_that_is_not_utf8():
    model = build("float[4] x", "[abcd] y = Relu(x)")
    Path("odd.onnx").write_bytes(model.SerializeToString().replace(b"abcd", b"ab\xff\xfe"))
    tool("onnx-run", "odd.onnx", "--trace", "trace.json", "--bench-time", "0")
    assert json.loads(Path("trace.json").read_text())["traceEvents"][0]["args"]["nodes"][:2] == "ab"


@pytest.mark.parametrize(
    ("kind", "value"),
    [
        ("seq(float[n])", numpy_helper.from_list([random(2), random(3)])),
        ("optional(float[n])", numpy_helper.from_optional(random(3))),
        ("optional(seq(float[n]))", numpy_helper.from_optional([random(2), random(3)])),
    ],
    ids=["sequence", "optional", "optional sequence"],
)
def test_sequences_and_optionals_are_read_and_written(kind, value):
    model = save(build(f"{kind} x", "y = Identity(x)"))
    Path("data").mkdir()
    for name in ("input_0.pb", "output_0.pb"):
        Path("data", name).write_bytes(value.SerializeToString())
    assert "match" in tool("onnx-run", model, "--test-data", "data")
    Path("data/output_0.pb").unlink()
    tool("onnx-run", model, "--inputs", "data", "--save-outputs", "data")
    assert "match" in tool("onnx-run", model, "--test-data", "data")

"""--check, --report, --outputs, and progress on a terminal."""

import json
import os
import pty
import subprocess
from pathlib import Path

import onnx
import pytest

from harness import assert_same, build, compiled, random, save, tool


def test_check_passes_a_good_model_and_writes_nothing():
    path = save(build("float[n] x", "y = Neg(x)"))
    assert "nothing stands in its way" in tool("onnx-compile", path, "--check")
    assert os.listdir() == [path]


def test_check_reports_every_problem():
    body = """a = Frobnicate(x) b = Softmax<axis = 5>(a) c = Transpose<perm = [0, 0]>(x)
              d = Neg(c) y = Neg(x) z = Neg(words)"""
    model = build("float[n,4] x, complex64[2] words", body, "b, d, y, z")
    model.graph.value_info.append(onnx.helper.make_tensor_value_info("a", 1, ["n", 4]))
    message = tool("onnx-compile", save(model), "--check", status=1)
    problems = ["Frobnicate", "input 'words'", "node 'b' (Softmax", "node 'c' (Transpose"]
    assert [text for text in problems if text not in message] == []
    assert message.count("error:") == 4 and "2 more node(s) could not be checked" in message


@pytest.mark.parametrize(("flags", "arena"), [(["--dim=n=3"], 384), ([], "128 * n")])
def test_report(flags, arena):
    model = build("float[n,16] x", "[p] h = MatMul(x, w) y = Softmax(h)", w=random(16, 32))
    model.graph.node[1].name = 'soft "max"\n'
    tool("onnx-compile", save(model), "--report", "r.json", "--cpu", "x86-64,x86-64-v3", *flags)
    report = json.loads(Path("r.json").read_text())
    shape = [3 if flags else "n", 16]
    assert report["inputs"] == [{"name": "x", "type": "float32", "shape": shape}]
    assert [kernel["nodes"] for kernel in report["kernels"]] == [["p"], ['soft "max"\n']]
    assert [kernel["function"] for kernel in report["kernels"]] == ["matmul_0", "softmax_1"]
    assert (report["weight_bytes"], report["arena_bytes"]) == (2048, arena)
    assert report["cpus"] == ["x86-64", "x86-64-v3"]
    assert {"import", "optimize", "generate code"} < report["seconds"].keys()


@pytest.mark.parametrize("flags", [["--outputs=b,a"], ["--outputs=b", "--outputs", "a"]])
def test_outputs_leave_out_what_follows(flags):
    model = build("float[3] x, float[3] late", "a = Neg(x) b = Abs(a) y = Frobnicate(b, late)")
    assert_same(compiled(model, *flags).run(None, {"x": random(3)}), [abs(random(3)), -random(3)])


def test_outputs_take_a_name_with_a_comma_whole():
    model = build("float[3] x", "a = Neg(x) y = Abs(a)")
    model.graph.node[0].output[0] = model.graph.node[1].input[0] = "x,y"
    assert [port.name for port in compiled(model, "--outputs=x,y").get_outputs()] == ["x,y"]
    assert "no such tensor" in tool("onnx-compile", save(model), "--outputs=q", status=1)


def test_progress_shows_on_a_terminal_only():
    """The model comes through a pipe, so the compilation lasts until the progress has shown."""
    screen, terminal = pty.openpty()
    command = ["onnx-compile", "/dev/stdin", "-o"]
    quiet, shown = (
        subprocess.Popen([*command, path], stdin=subprocess.PIPE, stderr=stderr)
        for path, stderr in (("quiet.so", subprocess.PIPE), ("shown.so", terminal))
    )
    text = b""
    while b"compiling, 2 s: import" not in text:
        text += os.read(screen, 100)
    model = build("float[3] x", "y = Neg(x)").SerializeToString()
    assert (quiet.communicate(model)[1], shown.communicate(model)[1]) == (b"", None)
    assert os.read(screen, 1000).endswith(b"\r\033[K")


@pytest.mark.parametrize("report", ["missing/r.json", "./m.so"])
def test_a_report_that_cannot_be_written_stops_the_library_too(report):
    path = save(build("float[n] x", "y = Neg(x)"))
    tool("onnx-compile", path, "-o", "m.so", "--report", report, status=2)
    assert os.listdir() == [path]

"""Files that are not models, models past a limit, and compilations that are cut short."""

import os
import pickle
import signal
import subprocess
import time
import zipfile
from pathlib import Path

import numpy as np
import onnx
import pytest
from onnx import external_data_helper, helper, numpy_helper

from harness import assert_same, build, compiled, ints, load, random, refusal, save, tool
from networks import cnn
from onnx_compile import Error


def checkpoint():
    with zipfile.ZipFile("saved", "w") as archive:
        archive.writestr("archive/data.pkl", pickle.dumps({}))
    return Path("saved").read_bytes()


@pytest.mark.parametrize(
    ("contents", "cause"),
    [
        (lambda: b"", "the file is empty"),
        (lambda: cnn()[0].SerializeToString()[:5000], "truncated"),
        (lambda: b"version https://git-lfs.github.com/spec/v1\noid sha256:0\n", "Git LFS pointer"),
        (lambda: b"\n<!DOCTYPE html><html></html>", "web page"),
        (checkpoint, "PyTorch checkpoint"),
        (lambda: pickle.dumps({}, 2), "PyTorch checkpoint"),
        (lambda: b"<ir_version: 10> g () => () {}", "ends in .onnxtxt"),
    ],
)
def test_a_file_is_named_for_what_it_is(contents, cause):
    Path("m.onnx").write_bytes(contents())
    assert cause in tool("onnx-compile", "m.onnx", status=1)


def test_data_behind_a_link_that_escapes_needs_the_flag():
    os.mkdir("model")
    os.mkdir("model2")
    w = random(500)
    model = build("float[500] x", "y = Add(x, w)", w=w)
    onnx.save(model, "model/m.onnx", save_as_external_data=True, location="data")
    os.rename("model/data", "model2/secret")
    os.symlink("../model2/secret", "model/data")
    assert "outside the model's folder" in tool("onnx-compile", "model/m.onnx", status=1)
    tool("onnx-compile", "model/m.onnx", "--data-folder", "model2")
    assert_same(load("m.so").run(None, {"x": w}), [2 * w])


@pytest.mark.parametrize("count", [0, 3, 500])
def test_external_data_of_length_zero_is_as_long_as_its_tensor(count):
    w = random(count)
    model = build("float[n] x", "y = Add(x, w)", w=w)
    w.tofile("data")
    external_data_helper.set_external_data(model.graph.initializer[0], "data", offset=0, length=0)
    model.graph.initializer[0].ClearField("raw_data")
    assert_same(compiled(model).run(None, {"x": w}), [2 * w])


@pytest.mark.parametrize(
    "indices", [ints(1, 5), ints([0, 1], [1, 2]), ints(1, 6), ints([0, 3], [1, 0])]
)
def test_sparse_initializers(indices):
    model = build("float[2,3] x", "y = Add(x, w)")
    parts = numpy_helper.from_array(np.float32([7, 8]), "w"), numpy_helper.from_array(indices)
    model.graph.sparse_initializer.append(helper.make_sparse_tensor(*parts, [2, 3]))
    if indices.max() in (3, 6):
        assert "sparse tensor 'w': index" in refusal(model)
    else:
        [y] = compiled(model).run(None, {"x": np.ones((2, 3), np.float32)})
        assert y.tolist() == [[1, 8, 1], [1, 1, 9]]


def test_a_files_name_stays_text_in_a_depfile():
    name = "a;b|c\nd: e$(f) #.data"
    model = build("float[500] x", "y = Add(x, w)", w=random(500))
    onnx.save(model, "m.onnx", save_as_external_data=True, location=name)
    tool("onnx-compile", "m.onnx", "--depfile", "m.d")
    assert Path("m.d").read_text().endswith("/a?b?c?d\\:\\ e$$(f)\\ \\#.data:\n")
    assert_same(load("m.onnx").run(None, {"x": random(500)}), [2 * random(500)])


def doubling_functions():
    calls = " ".join(
        f'<domain: "f", opset_import: ["": 18, "f": 1]> F{k}(a) => (c) {{ {body} }}'
        for k, body in enumerate(
            ["c = Neg(a)"] + [f"b = f.F{k}(a) c = f.F{k}(b)" for k in range(40)]
        )
    )
    head = '<ir_version: 10, opset_import: ["": 18, "f": 1]>'
    return onnx.parser.parse_model(f"{head} g (float[2] x) => (y) {{ y = f.F40(x) }} {calls}")


@pytest.mark.parametrize(
    ("model", "cause"),
    [
        (lambda: build(f"float{[1] * 33} x", "y = Neg(x)"), "at most 32"),
        (doubling_functions, "too many nodes"),
        (
            lambda: build(
                f"float[{','.join(f'n{k}' for k in range(10))}] x",
                "y = Pad(x, p)",
                p=ints(*[1] * 20),
            ),
            "too complex",
        ),
        (
            lambda: build(
                f"float{[2] * 30} x, float{[2] * 29 + [28]} g", "y = GridSample(x, g)", opset=20
            ),
            "too many operations",
        ),
    ],
)
def test_a_model_past_a_limit(model, cause):
    assert cause in refusal(model())


def test_too_many_nodes_and_too_deep_a_text():
    nodes = onnx.GraphProto(node=[onnx.NodeProto()]).SerializeToString() * 1000
    Path("m.onnx").write_bytes(
        onnx.ModelProto(graph=onnx.GraphProto.FromString(nodes)).SerializeToString() * 1001
    )
    assert "more than 1000000 nodes" in tool("onnx-compile", "m.onnx", status=1)
    Path("m.onnxtxt").write_text("g (" + "seq(" * 100_000)
    assert "nested" in tool("onnx-compile", "m.onnxtxt", status=1)


def test_shape_arithmetic_that_would_explode_is_left_to_the_call():
    squares = " ".join(f"s{k + 1} = Mul(s{k}, s{k})" for k in range(40))
    model = build("float[n,m] x", f"s = Shape(x) s0 = ReduceSum(s) {squares}", "s40")
    assert compiled(model).run(None, {"x": random(2, 1)})[0] == pow(3, 2**40, 2**64) - 2**64 * (
        pow(3, 2**40, 2**64) >> 63
    )


@pytest.mark.parametrize("size", ["given", "fixed"])
def test_an_absurd_size_is_an_error_in_the_call_that_names_the_node(size):
    body = f"c = ConstantOfShape({size}) [big] s = Softmax(c) y = ReduceMax(s)"
    session = compiled(build("int64[2] given", body, fixed=ints(2**40, 64)))
    with pytest.raises(Error, match=r"cannot allocate \d+ bytes for node 'big' \(Softmax\)"):
        session.run(None, {"given": ints(2**40, 64)})
    if size == "given":
        assert session.run(None, {"given": ints(3, 4)})[0] == 0.25


def snapshot():
    return {path: path.read_bytes() for path in Path().iterdir()}


@pytest.mark.parametrize("room", [100, 20_000, 200_000])
def test_running_out_of_room_keeps_the_earlier_output(room):
    tool("onnx-compile", save(build("float[2] x", "y = Neg(x)")), "-o", "out.so")
    path = save(cnn()[0])
    before = snapshot()
    message = tool("prlimit", f"--fsize={room}", "onnx-compile", path, "-o", "out.so", status=1)
    assert "File too large" in message and snapshot() == before


FILL_A_DISK = """
mkdir disk && mount -t tmpfs -o size=4k none disk && cd disk && echo earlier > out.so || exit
for size in $(seq 4 4 200); do
  mount -o remount,size=${size}k . && onnx-compile ../$0 -o out.so && exit
  [ $? = 1 ] && [ "$(ls -A)" = out.so ] && grep -q earlier out.so || exit 2
done
exit 3
"""


def test_a_disk_that_fills_at_any_point_keeps_the_earlier_output():
    if subprocess.run(["unshare", "-rm", "true"], check=False).returncode:
        pytest.skip("this system gives no mount namespace")
    path = save(build("float[2] x", "y = Neg(x)"))
    lines = tool("unshare", "-rm", "sh", "-c", FILL_A_DISK, path).splitlines()
    assert lines and all("No space left on device" in line for line in lines)


def compile_with_signal(path, number, handling):
    """Sends the signal while outputs are staged, and returns the exit status."""
    process = subprocess.Popen(
        ["onnx-compile", path, "-o", "out.so", "--cpu=x86-64,x86-64-v3,x86-64-v4"],
        preexec_fn=lambda: signal.signal(number, handling),
    )
    while process.poll() is None and not list(Path().glob("out.h.*")):
        time.sleep(0.005)
    time.sleep(0.02)
    process.send_signal(number)
    return process.wait()


@pytest.mark.parametrize("interrupt", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupt_keeps_the_earlier_output(interrupt):
    tool("onnx-compile", save(build("float[2] x", "y = Neg(x)")), "-o", "out.so")
    path = save(cnn()[0])
    before = snapshot()
    assert compile_with_signal(path, interrupt, signal.SIG_DFL) == -interrupt
    assert snapshot() == before


def test_a_compile_under_nohup_outlives_its_terminal():
    assert compile_with_signal(save(cnn()[0]), signal.SIGHUP, signal.SIG_IGN) == 0
    assert Path("out.so").exists()

"""The `onnx-compile` tool, and the files that it writes."""

import os
import shutil
from pathlib import Path

import onnx
import pytest

from harness import (
    ROOT,
    assert_same,
    build,
    check,
    emit,
    library,
    load,
    random,
    refusal,
    save,
    tool,
)

UPSCALER = ROOT / "examples/upscaler.onnxtxt"


def scaling(factor):
    return build("float[n] x", "y = Mul(x, factor)", factor=factor)


def test_needs_no_other_program():
    tool("env", "PATH=", shutil.which("onnx-compile"), UPSCALER)
    assert sorted(os.listdir()) == ["upscaler.h", "upscaler.so"]


def test_a_library_needs_only_the_c_runtime_and_exports_only_its_model():
    tool("onnx-compile", UPSCALER)
    dynamic = tool("llvm-readelf", "--needed-libs", "upscaler.so").split()[2:-1]
    assert set(dynamic) <= {"libc.so.6", "libm.so.6", "libpthread.so.0"}
    exported = tool("llvm-nm", "-D", "--defined-only", "-j", "upscaler.so").split()
    assert exported == ["oc_model", "upscaler_model"]


def test_two_models_link_into_one_program():
    for name, factor in [("twice", 2.0), ("thrice", 3.0)]:
        tool("onnx-compile", save(scaling(factor)), "-o", f"{name}.so")
    Path("main.c").write_text("""
        #include "twice.h"
        #include "thrice.h"
        static float apply(const OcModel *model, float x) {
          OcContext *context;
          int64_t one = 1;
          OcTensor input = {OC_FLOAT32, 1, &one, NULL, &x};
          float y = 0;
          OcOutput output = {.buffer = &y, .capacity = sizeof y};
          oc_create(model, NULL, &context);
          oc_run(context, &input, 1, &output, 1);
          oc_destroy(context);
          return y;
        }
        int main(void) { return apply(twice_model(), 10) + apply(thrice_model(), 1); }
    """)
    compiler = os.environ.get("CC", "clang")
    tool(compiler, "-Wall", "-Wextra", "-Werror", "main.c", "./twice.so", "./thrice.so")
    os.mkdir("installed")
    for name in "twice.so", "thrice.so":
        shutil.move(name, "installed")
    tool("env", "LD_LIBRARY_PATH=installed", "./a.out", status=23)


@pytest.mark.parametrize(("architecture", "cpu"), [("x86_64", "x86-64"), ("aarch64", "armv8-a")])
def test_a_library_binds_as_if_linked_against_the_oldest_glibc(architecture, cpu):
    def symbols(which, *files):
        return set(tool("llvm-nm", "-D", "-j", f"--{which}-only", *files).split())

    body = "a = Round(x) b = Sin(a) c = Exp(b) d = Mod<fmod = 1>(c, x) y = Pow(d, x)"
    used = symbols("undefined", library(build("double[n] x", body), "--cpu", cpu))
    folder = Path(os.environ["CONDA_PREFIX"], f"{architecture}-conda-linux-gnu/sysroot/lib64")
    system = symbols("defined", *(folder / f"lib{name}-2.28.so" for name in ("c", "m", "pthread")))
    assert {"memcpy", "pow", "pthread_create"} <= {name.partition("@")[0] for name in used}
    assert {name.replace("@", "@@") for name in used} <= system


def test_a_refusal_keeps_the_earlier_output():
    tool("onnx-compile", save(scaling(2.0)), "-o", "out.so")
    bad = save(build("float[2] x", "y = Softmax<axis = 3>(x)"))
    before = {path: path.read_bytes() for path in Path().iterdir()}
    message = tool("onnx-compile", bad, "-o", "out.so", status=1)
    assert message == (
        f"{bad}: error: node 'y' (Softmax, opset 18): axis 3 is outside input shape [2]\n"
    )
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


def test_all_unsupported_operators_are_listed():
    body = "a = Frobnicate(x) b = Frobnicate(a) y = com.example.Twist(b)"
    message = refusal(build("float[2] x", body))
    assert "Frobnicate (opset 18): node 'a' and 1 more" in message
    assert "Twist (domain com.example): node 'y'" in message


def test_an_unknown_attribute_is_not_ignored():
    assert "attribute 'tilt' is not supported" in refusal(
        build("float[2] x", "y = Relu<tilt = 1>(x)")
    )


@pytest.mark.parametrize(
    "flags", [["--dim", "planes"], ["--dim", "planes=-1"], ["--cpu", "z80"], ["--no-such-flag"]]
)
def test_wrong_usage_gives_status_2(flags):
    assert tool("onnx-compile", UPSCALER, *flags, status=2)
    assert not os.listdir()


def test_a_dimension_that_the_model_lacks_is_named():
    message = tool("onnx-compile", UPSCALER, "--dim", "batch=1", status=1)
    assert "--dim names 'batch', but the inputs' named dimensions are [height," in message


def test_fixed_sizes_reach_the_signature():
    session = load(library(scaling(2.0), "--dim", "n=5"))
    assert session.get_outputs()[0].shape == [5]


def test_external_data_is_read_and_listed():
    w, x = random(40, 50), random(3, 40)
    model = build("float[3,40] x", "y = MatMul(x, w)", w=w)
    check(model, {"x": x})
    onnx.save(model, "m.onnx", save_as_external_data=True, location="the weights")
    tool("onnx-compile", "m.onnx", "--depfile", "m.d")
    assert "the\\ weights" in Path("m.d").read_text()
    assert_same(load("m.so").run(None, {"x": x}), [x @ w], 1e-5)
    os.remove("the weights")
    assert "cannot read its external data 'the weights'" in tool("onnx-compile", "m.onnx", status=1)


def test_saved_ir_moves_with_its_weights_and_misses_them():
    w, x = random(40, 50), random(3, 40)
    os.mkdir("first")
    model = build("float[3,40] x", "y = MatMul(x, w)", w=w)
    tool("onnx-compile", save(model), "--emit=nn", "-o", "first/m.mlir")
    os.rename("first", "second")
    tool("onnx-compile", "second/m.mlir")
    assert_same(load("m.so").run(None, {"x": x}), [x @ w], 1e-5)
    os.remove("second/m.mlir.weights")
    assert "m.mlir.weights" in tool("onnx-compile", "second/m.mlir", status=1)


def test_ir_with_a_name_in_capitals_and_with_nothing_in_it():
    tool("onnx-compile", save(build("float[2] x", "y = Neg(x)")), "--emit=nn", "-o", "M.MLIR")
    assert "nn.neg" in tool("onnx-compile", "M.MLIR", "--emit=fused")
    Path("M.MLIR").write_text("// a comment\n")
    assert "the file holds no IR" in tool("onnx-compile", "M.MLIR", status=1)


def test_text_as_windows_editors_save_it():
    text = UPSCALER.read_bytes()
    Path("m.onnxtxt").write_bytes(b"\xef\xbb\xbf" + text.replace(b"\n", b"\r\n"))
    assert tool("onnx-compile", "m.onnxtxt", "--emit=nn") == tool(
        "onnx-compile", UPSCALER, "--emit=nn"
    )


@pytest.mark.parametrize(
    ("contents", "cause"), [(b" \n", "the file is empty"), ("<ir".encode("utf-16"), "in UTF-8")]
)
def test_text_that_cannot_be_a_model_is_named(contents, cause):
    Path("model.onnxtxt").write_bytes(contents)
    assert cause in tool("onnx-compile", "model.onnxtxt", status=1)


def test_dot_has_a_box_for_each_kernel_and_keeps_names_as_text():
    model = build("float[n,8] x", "p = MatMul(x, w) r = Relu(p) y = Softmax(r)", w=random(8, 16))
    model.graph.node[1].name = '<b>"&'
    graph = emit(model, "dot")
    assert (graph.count("shape=box"), graph.count("->")) == (2, 3)
    assert "&lt;b&gt;&quot;&amp;" in graph


def test_the_name_must_be_an_identifier():
    model = save(build("float[2] x", "y = Relu(x)"))
    assert "must be a C identifier" in tool("onnx-compile", model, "--name", "a-b", status=2)


def test_no_file_of_the_users_is_taken_for_a_library_or_its_header():
    path = save(build("float[2] x", "y = Neg(x)"))
    for name in ("app.h", "other.onnx"):
        Path(name).write_text("mine")
    assert "would replace 'app.h'" in tool("onnx-compile", path, "-o", "app.so", status=2)
    assert "no name for a library" in tool("onnx-compile", path, "-o", "other.onnx", status=2)
    assert Path("app.h").read_text() == Path("other.onnx").read_text() == "mine"


def with_data_in(location):
    model = build("float[4] x", "y = Add(x, w)", w=random(4))
    onnx.save(model, "m.onnx", save_as_external_data=True, location=location, size_threshold=0)


def test_data_that_is_a_git_lfs_pointer():
    with_data_in("data")
    Path("data").write_text("version https://git-lfs.github.com/spec/v1\nsize 16\n")
    assert "data' is a Git LFS pointer" in tool("onnx-compile", "m.onnx", status=1)


def test_a_depfile_gives_each_data_file_a_rule():
    with_data_in("a(b)")
    tool("onnx-compile", "m.onnx", "--depfile=m.d")
    data = Path("a(b?").absolute()
    assert Path("m.d").read_text() == f"m.so: \\\n  m.onnx \\\n  {data}\n{data}:\n"

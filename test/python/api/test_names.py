"""Names of files, and those that a model gives to its nodes, values and sizes."""

from pathlib import Path

import onnx
import pytest

from harness import assert_same, build, compiled, load, random, refusal, save, tool

HOSTILE = "n\x1b[2J\n::error::forged"


@pytest.mark.parametrize("name", ["?", "*", "-1", "None", "unk", "unknown", "Dynamic"])
def test_a_placeholder_ties_no_sizes_together(name):
    model, x = build("float[m,n] x", "y = Neg(x)"), random(2, 3)
    for dim in model.graph.input[0].type.tensor_type.shape.dim:
        dim.dim_param = name
    for flags in ([], ["--shape=x=2x3"]):
        assert_same(compiled(model, *flags).run(None, {"x": x}), [-x])


@pytest.mark.parametrize(
    ("body", "status"),
    [
        ("y = Softmax<axis = 5>(x)", 1),
        ("y = Frobnicate(x)", 1),
        ("y = Reshape(x, odd)", 1),
        ("y = Neg(x)", 0),
    ],
)
def test_a_name_starts_no_line_and_steers_no_terminal(body, status):
    model = build("float[n] x", body, odd=[7])
    model.graph.node[0].name = model.graph.node[0].output[0] = model.graph.output[0].name = HOSTILE
    assert_is_text(tool("onnx-run", save(model), status=status))


def assert_is_text(printed):
    assert "n?[2J?::error::forged" in printed and "\x1b" not in printed


def test_a_name_that_c_would_cut_short_is_refused():
    model = build("float[2] x", "y = Neg(x)")
    model.graph.input[0].name = model.graph.node[0].input[0] = "a\0b"
    assert "'a?b' has a NUL character" in refusal(model)


def test_an_attribute_of_a_tool_is_ignored():
    model, x = build("float[2] x", "y = Neg<__note = 1>(x)"), random(2)
    assert_same(compiled(model).run(None, {"x": x}), [-x])


@pytest.mark.parametrize("folder", ["feature%2Fx", "a b (1)", "ünï", "-x", "a*?[", "$a;'\""])
def test_any_folder_holds_a_model_and_its_library(folder):
    path, x = Path(folder, f"{folder}.onnx").absolute(), random(2)
    path.parent.mkdir()
    onnx.save(build("float[2] x", "y = Neg(x)"), path)
    tool("onnx-compile", path, "-o", path.with_suffix(".so"))
    assert_same(load(path.with_suffix(".so")).run(None, {"x": x}), [-x])

"""Declaring operators that a program supplies, and libraries that call them."""

import re
from pathlib import Path

import numpy as np
import onnx
import pytest

from harness import ROOT, build, emit, refusal, save, tool


def keeping():
    """Its attribute is too large to be written out in the IR."""
    model = build("float[n] x", "a = Add(x, x) b = my.Above(a) y = Neg(b)")
    limits = onnx.numpy_helper.from_array(np.linspace(0, 5, 400, dtype=np.float32))
    model.graph.node[1].attribute.append(onnx.helper.make_attribute("limits", limits))
    return save(model)


@pytest.mark.parametrize(
    ("stage", "library"), [("nn", "./net.so"), ("planned", "net.a"), ("loops", "net.o")]
)
def test_a_program_supplies_an_operator_that_saved_ir_calls(stage, library):
    declaration = "--operator=my.Above -> float32[?]"
    tool("onnx-compile", keeping(), declaration, f"--emit={stage}", "-o", "saved.mlir")
    tool("onnx-compile", "saved.mlir", "-o", library)
    assert '///   "my.Above"\n' in Path("net.h").read_text()
    source = ROOT / "test/python/programs/supply.c"
    tool("clang", f"-I{ROOT}/include", source, library, "-lm", "-pthread", "-Wl,-rpath,$ORIGIN")
    assert tool("./a.out") == "-6 -8 -10 "


def test_tools_name_the_operator_that_they_cannot_run():
    model, declaration = keeping(), "--operator=my.Above -> float32"
    assert "needs the operator 'my.Above'" in tool("onnx-run", model, declaration, status=1)
    message = tool("onnx-compile", model, declaration, "--emit=linalg", status=1)
    assert "'nn.call' cannot be exported to linalg: the supplied operator my.Above" in message
    assert "--operator my.Above" in refusal(onnx.load(model))


def calling(stated=None):
    model = build("float16[n, 6] x, int64[m] w", "y = my.Op<k = 4>(x, w)")
    if stated:
        model.graph.value_info.append(onnx.helper.make_tensor_value_info("y", *stated))
    return model


@pytest.mark.parametrize(
    ("signature", "stated", "result"),
    [
        ("", (onnx.TensorProto.INT32, ["n", 3]), "?x3xi32, #nn.dims<?>"),
        ("", (onnx.TensorProto.INT32, None), "?x?xi32, #nn.dims<?, ?>"),
        ("-> bool", (onnx.TensorProto.INT32, [2]), "2xi1"),
        ("-> uint8[]", (onnx.TensorProto.INT32, [2]), "ui8"),
        ("(a, b) -> b", None, "?xi64, #nn.dims<m>"),
        (
            "(a[..., c], b[r]) -> a[floordiv(c, 2), ..., k * r]",
            None,
            "3x?x?xf16, #nn.dims<n, 4 * m>",
        ),
    ],
)
def test_a_result_has_the_declared_or_stated_type(signature, stated, result):
    ir = emit(calling(stated), "nn", f"--operator=my.Op{signature}")
    [found] = re.findall(r"nn\.call.* -> tensor<(.*?)> loc", ir)
    assert re.sub(r"max\((0, )?data\(\w+\)(, 0)?\)", "?", found) == result


def test_a_function_and_a_dropped_output_state_types_too():
    model = build("float[2] x", "a = my.Op(x) y = my.Outer(a)", "int8[3] a, y")
    function = onnx.parser.parse_function(
        '<domain: "my", opset_import: ["my" : 1]> Outer (u) => (v) <int16[4] v> { v = my.Op(u) }'
    )
    model.functions.append(function)
    ir = emit(model, "nn", "--operator=my.Op", "--outputs=y")
    assert "(tensor<3xi8>) -> tensor<4xi16>" in ir


@pytest.mark.parametrize(
    ("signature", "problem"),
    [
        ("", "the model states no type for output 0"),
        ("(a", "expected the inputs in parentheses"),
        ("->", "no result follows '->'"),
        ("-> float", "'float' is neither the name of one input nor an element type"),
        ("-> float32[2", "expected a name, perhaps with sizes in brackets"),
        ("-> float32[2 +]", "'2 +' is not a size"),
        ("-> float32[..., ...]", "more than one '...'"),
        ("-> float32[...]", "none of the inputs is"),
        ("-> float32[2 * q]", "'q' in the declared size '2 * q' is no size of an input"),
        ("-> float32[3 - k]", "the declared size '-k + 3' is -1"),
        ("(a[r]) -> a", "input 'a' has shape [n, 6], but is declared with 1 axes"),
        ("(a[?, k]) -> a", "input 'a' has shape [n, 6], but is declared as [n, 4]"),
        ("(a[...], b[...]) -> a", "input 'b' has shape [m], but '...' stands for [n, 6]"),
        ("(a, b, c) -> c", "like input 'c', which is missing"),
    ],
)
def test_a_declaration_that_does_not_fit_is_refused(signature, problem):
    flag = f"--operator=my.Op{signature}"
    assert problem in tool("onnx-compile", save(calling()), flag, "--emit=nn", status=1)


@pytest.mark.parametrize(
    ("body", "problem"),
    [
        ("s = SequenceConstruct(x) y = my.Op(s)", "takes only tensors"),
        ("y = my.Op<g = h () => (z) { z = Neg(x) }>(x)", "attribute 'g' has type GRAPH"),
        ("y, z = my.Op(x)", "it has 2 outputs, but the declaration has only 1"),
        ("y = my.Op()", "the rank of output 0 is unknown"),
    ],
)
def test_a_node_that_cannot_be_supplied_is_refused(body, problem):
    model = save(build("float[2] x", body))
    assert problem in tool("onnx-compile", model, "--operator=my.Op -> float32", status=1)

"""Models in ONNX's text syntax are read as ONNX's own parser reads them."""

from pathlib import Path

import onnx
import pytest

from harness import emit, tool

MODEL = r"""
<ir_version: 14, opset_import: ["" : 29, "my.ops" : 1], producer_name: "a \"b\" \\ c",
 producer_version: "1", domain: "d", model_version: 3, doc_string: "# no comment",
 metadata_props: ["key": "value"]>
"the graph" (float[n, "two words", ?] x, bool c, seq(float[2]) list, optional(int64) maybe,
             float[1] given = {-0})
    => (float[] sum, wide, tiny, chosen, called, count, got, bounds, sizes, none)
<float6e2m3[3] six = {1, 33, 63}, uint64[1] most = {18446744073709551615}, float[] noted,
 undefined[2] untyped, map(int64, float[2]) unused, opaque(a.b, c) hidden, seq() open>
{
  # A comment.
  ["a name"] sum = Add(x, given)
  wide = Cast(six) <to = 1>
  tiny = Constant<value = float[5] named {1e-45, 1.e3, -inf, NaN, 2E+2}>()
  chosen = If(c) <then_branch = yes () => (r) { r = Clip(x, , given) },
                  else_branch: graph = no () => (r) { r = "Clip"(x, "", "",) }>
  called = my.ops.Leak:first<slope: float = 2>(x)
  count = SequenceLength(list)
  got = OptionalHasElement(maybe)
  bounds = Identity(most)
  sizes = Constant<value_floats: floats = [1, 2.5]>()
  none = Constant<value_ints: ints = []>()
}
<domain: "my.ops", overload: "first", doc_string: "", opset_import: ["" : 29]>
Leak <slope, rest: float = 0.5> (float[] a) => (seq) <float[] b> {
  b = LeakyRelu<alpha: float = @slope>(a)
  seq = Elu<"alpha": float = @"rest">(b)
}
"""


def test_all_of_the_syntax():
    Path("m.onnxtxt").write_text(MODEL)
    expected = emit(onnx.parser.parse_model(MODEL), "nn")
    assert tool("onnx-compile", "m.onnxtxt", "--emit=nn") == expected


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("g () => ()\n  y = Neg(x)", "line 2, column 3, at 'y': expected '{'"),
        ("g () => () { y = Neg(x)", "at the end: expected '='"),
        ('<domain: "d> g', "the string does not end"),
        ("<domain: d>", "expected a string"),
        ("<version: 1>", "the key 'version' is unknown"),
        ("g (seq(real) x)", "expected a type"),
        ("g (float[2] 3)", "expected a name"),
        ("g (int32 x = {2147483648})", "expected an integer that fits"),
        ("g (float x = {1e39})", "expected a number that fits"),
        ("g (float[n] x = {1})", "with fixed sizes"),
        ("g () => () { y = F<a = >", "expected a value"),
        ("g () => () { y = F<a: real = 1>", "expected the type of an attribute"),
        ("g () => () { y = F<a: int = 1.5>", "has type FLOAT, but must be INT"),
        ("g () => () { y = F<a = [1, 2.5]>", "all of integers, of floats or of strings"),
        ("g () => () { y = F<a = []>", "an empty list needs a list's type"),
    ],
)
def test_a_fault_is_named(text, message):
    Path("m.onnxtxt").write_text(text)
    assert message in tool("onnx-compile", "m.onnxtxt", status=1)

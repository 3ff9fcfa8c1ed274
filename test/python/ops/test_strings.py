"""Operators that move, compare, join and convert strings."""

import re
from pathlib import Path

import numpy as np
import onnx
import pytest

from harness import (
    assert_same,
    build,
    check,
    compiled,
    ints,
    load,
    peer,
    refusal,
    save,
    tool,
    words,
)
from onnx_compile import Error

WORDS = words("", "a", "b", "ab", "a\0", "Zo\u00eb", "\u65e5\u672c", "\U0001f600", "long " * 9)


def text(*shape):
    return WORDS[np.random.default_rng(shape).integers(0, len(WORDS), shape)]


def check_nodes(inputs, nodes, *feeds, expected=None, **weights):
    """Compares all the results whose names begin with y."""
    outputs = ", ".join(dict.fromkeys(re.findall(r"\by\w*", nodes)))
    model = build(inputs, nodes, outputs, opset=21, **weights)
    check(model, *feeds, error=0, expected=expected)


def test_movement():
    nodes = """
        y1 = Transpose(x)  y2 = Concat<axis = 1>(x, x)  y3 = Gather<axis = 1>(x, picks)
        y4 = Tile(x, twice)  y5 = Slice(x, last, first, one, last)  y6 = Shape(x)
        y7, y8 = Split<axis = 1, num_outputs = 2>(x)  y9 = Flatten<axis = 0>(x)
        column = Unsqueeze(x, last)  y10 = Expand(column, twice)
        y11 = Equal(x, known)  y12 = Where(y11, other, x)  y13 = Concat<axis = 0>(x, known)
        flat = Reshape(x, last)  mask = Reshape(y11, last)  y14 = Compress(flat, mask)"""
    check_nodes(
        "string[n,3] x",
        nodes,
        *({"x": text(n, 3)} for n in (1, 37)),
        picks=ints(2, -3),
        twice=ints(1, 2),
        last=ints(-1),
        first=ints(-9),
        one=ints(1),
        known=words("a", "", "Zo\u00eb")[np.newaxis],
        other=words("only here"),
    )


def test_indexing():
    nodes = """
        y1 = GatherElements<axis = 1>(x, places)  y2 = GatherND(x, pairs)
        y3 = ScatterElements<axis = 1>(x, places, fresh)  y4 = ScatterND(x, pairs, few)
        y5 = ReverseSequence<batch_axis = 0, time_axis = 1>(x, lengths)
        y6 = OneHot(lengths, depth, few)"""
    check_nodes(
        "string[2,3] x, string[2,1] fresh",
        nodes,
        {"x": text(2, 3), "fresh": words("p", "q")[:, np.newaxis]},
        places=ints(2, 0)[:, np.newaxis],
        pairs=ints(0, 1, 1, 2).reshape(2, 2),
        few=words("off", "on"),
        lengths=ints(3, 2),
        depth=ints(4),
    )


def test_what_fills_in_is_the_empty_string():
    nodes = """y1 = Pad(x, pads)  y2 = Pad(x, pads, fill)  y3 = Pad<mode = "reflect">(x, pads)
               y4 = Trilu(x)  y5 = NonZero(x)"""
    model = build("string[n,3] x", nodes, "y1, y2, y3, y4, y5", pads=ints(0, 1, 0, 2), fill="-")

    def expected(x):
        pads = (0, 0), (1, 2)
        filled = [np.pad(x, pads, constant_values=np.array(fill, object)) for fill in ("", "-")]
        upper = np.where(np.triu(np.ones(x.shape, bool)), x, "")
        return [*filled, np.pad(x, pads, "reflect"), upper, np.array(np.nonzero(x != ""))]

    check(model, {"x": text(5, 3)}, {"x": text(0, 3)}, error=0, expected=expected)


def test_constants_of_every_form_are_folded():
    """The large one is not written out in the IR, and so is an argument of the evaluator."""
    nodes = """
        one = Constant<value_string = "a">()  few = Constant<value_strings = ["b", "", "a"]>()
        stored = Constant<value = string[2] {"say \\"a\\"", "b"}>()
        y1 = Concat<axis = 0>(few, stored)  y2 = Equal(few, one)  turned = Transpose(large)
        y3 = Gather<axis = 1>(turned, i)  y4 = Equal(turned, one)"""
    large = np.array([f"word {k}" for k in range(599)] + ["a"], object).reshape(20, 30)
    check_nodes("int64[n] i", nodes, {"i": ints(19, 0)}, large=large)


def test_unique_sorts_by_text():
    nodes = """y1, y2, y3, y4 = Unique(x)  y5, y6, y7, y8 = Unique<sorted = 0>(x)
               y9, y10 = Unique<axis = 0>(x)  y11 = Equal(x, late)"""
    # As a constant it has the first number.
    check_nodes("string[n,2] x", nodes, {"x": text(40, 2)}, late=words("\U0001f600"))


def test_concat_broadcasts_and_gives_equal_strings_one_number():
    nodes = "y1 = StringConcat(x, z)  y2 = Equal(y1, known)  y3 = Equal(y1, x)"
    feeds = [{"x": text(n, 1), "z": WORDS} for n in (0, 1, 300)]
    check_nodes("string[n,1] x, string[m] z", nodes, *feeds, known=words("ab"))


def test_control_flow_and_sequences():
    nodes = """
        y1, y2 = Loop<body = b (int64 i, bool go, string[n] s) => (bool on, t, each) {
            on = Identity(go)  digit = Cast<to = 8>(i)  t = StringConcat(s, digit)
            each = Identity(s)}>(count, "", x)
        y3 = If<then_branch = t () => (p) {p = Identity(x)},
                else_branch = e () => (q) {q = Constant<value_strings = ["no"]>()}>(flag)
        both = SequenceConstruct(x, y3)  more = SequenceInsert(both, y1)
        y4 = ConcatFromSequence<axis = 0>(more)  y5 = SequenceAt(more, count)
        maybe = Optional(y1)  y6 = OptionalGetElement(maybe)
        y7, y8 = Scan<num_scan_inputs = 1, body = s (string sum, string next) => (u, v) {
            u = StringConcat(sum, next)  v = Identity(u)}>(start, x)"""
    feeds = [
        {"x": text(5), "count": np.array(count), "flag": np.array(count == 1)} for count in (1, 2)
    ]

    def expected(x, count, flag):
        """The peer loses strings in an If, and repeats some in a Scan."""
        steps = np.array([x, x + "0", x + "01"])[: count + 1]
        items = [x, x if flag else words("no"), steps[-1]]
        sums = np.cumsum(words(">", *x))[1:]
        picked = [items[1], np.concatenate(items), items[count], steps[-1]]
        return [steps[-1], steps[:-1], *picked, sums[-1, ...], sums]

    inputs = "string[n] x, int64 count, bool flag"
    check_nodes(inputs, nodes, *feeds, expected=expected, start=">")


def test_numbers_are_spelled_as_by_the_peer():
    floats = [0.1, -0.0, 1e8, 123456789, 1e-5, 1e-45, 0.333333333, np.nan, np.inf, -np.inf]
    feed = {
        "a": np.float32(floats),
        "b": np.float64([*floats, -1.7976931348623157e308]),
        "c": ints(0, -1, 2**63 - 1, -(2**63)),
        "d": np.uint64([2**64 - 1]),
        "e": np.int8([-128, 65]),
        "f": np.array([True, False]),
        "g": np.float16([0.1, 65504]),
    }
    inputs = "float[?] a, double[?] b, int64[?] c, uint64[?] d, int8[?] e, bool[?] f, float16[?] g"
    nodes = " ".join(f"y{name} = Cast<to = 8>({name})" for name in feed)
    check_nodes(inputs, nodes + " y = CastLike(c, ya)", feed)


def test_a_half_is_rounded_before_it_is_spelled():
    model = build("float[1] x", "h = Cast<to = 10>(x) y = Cast<to = 8>(h)")
    assert compiled(model).run(None, {"x": [0.1]})[0].tolist() == ["0.099975586"]


def test_numbers_are_read_as_by_the_peer():
    nodes = " ".join(f"y{to} = Cast<to = {to}>(reals)" for to in (1, 10, 11))
    nodes += " ".join(f" y{to} = Cast<to = {to}>(whole)" for to in (2, 6, 7, 9, 13))
    reals = words("3.14", "1E8", "-1e-5", " 2 ", "+INF", "-inf", "nan", ".5", "1e39")
    whole = words("0", "-1", "+300", " 7\n", "100.5", "-2.7", "9223372036854775807")
    check_nodes("string[?] reals, string[?] whole", nodes, {"reals": reals, "whole": whole})


def test_text_that_is_not_the_number_it_begins_with():
    nodes = "y = Cast<to = 7>(x) z = Cast<to = 1>(x)"
    session = compiled(build("string[n] x", nodes, "y, z"))
    results = session.run(["y"], {"x": ["1e3", "-2.5e1", "9007199254740993.9"]})
    assert results[0].tolist() == [1000, -25, 9007199254740993]
    for given in ("1,5", "12abc", "", " ", "1\0", "- 1"):
        with pytest.raises(Error, match=r"node 'y' \(Cast\): element 1, '.*', is not a number"):
            session.run(None, {"x": ["1", given]})
    for given in ("9223372036854775808", "-9223372036854775809", "1e30", "nan"):
        with pytest.raises(Error, match=f"'{given}', is no integer of 64 bits"):
            session.run(None, {"x": [given]})


def test_small_types_pass_through_strings():
    nodes = "f = Cast<to = 17>(x) i = Cast<to = 22>(x) y = Cast<to = 8>(f) z = Cast<to = 8>(i)"
    results = compiled(build("string[n] x", nodes, "y, z", opset=21)).run(
        None, {"x": ["-3", "2.3"]}
    )
    assert [result.tolist() for result in results] == [["-3", "2.25"], ["-3", "2"]]


def test_no_operator_computes_with_the_numbers_of_strings():
    nodes = [
        *(f"{op}(x, x)" for op in ("Add", "Less", "Max", "Pow", "Mod", "BitwiseAnd", "MatMul")),
        *(f"{op}(x)" for op in ("ArgMax", "ReduceMax", "ReduceSum", "Abs", "Sign", "Not", "IsNaN")),
        *(f"{op}(x, one)" for op in ("TopK", "CumSum")),
        *(f"{op}(numbers, known)" for op in ("Reshape", "Gather", "Equal")),
        'ScatterND<reduction = "max">(x, one, known)',
        "BitCast<to = 6>(x)",
        "ConstantOfShape(known)",
        "OneHot(x, one, numbers)",
    ]
    body = " ".join(f"y{k} = {node}" for k, node in enumerate(nodes))
    outputs = ", ".join(f"y{k}" for k in range(len(nodes)))
    weights = {"one": ints(1), "known": words("a", "b")}
    model = build("string[2,2] x, int32[2] numbers", body, outputs, opset=26, **weights)
    lines = tool("onnx-compile", save(model), "--check", status=1).splitlines()
    assert len(lines) == len(nodes)
    assert [line for line in lines if "string" not in line or "si32" in line] == []


def test_bad_constants_are_refused():
    model = build("", "y = Identity(w)", w=words("a", "b"))
    model.graph.initializer[0].string_data[1] = b"caf\xe9"
    assert "tensor 'w': the string 'caf\ufffd' is not valid UTF-8 at byte 3" in refusal(model)
    del model.graph.initializer[0].string_data[:]
    model.graph.initializer[0].raw_data = bytes(8)
    assert "it has 0 elements, but shape [2] takes 2" in refusal(model)


def test_a_sparse_constant_is_filled_with_empty_strings():
    model = build("", "y = Identity(w)")
    values, places = map(onnx.numpy_helper.from_array, (words("a"), ints(1)), ("w", "places"))
    model.graph.sparse_initializer.append(onnx.helper.make_sparse_tensor(values, places, [3]))
    assert compiled(model).run(None, {})[0].tolist() == ["", "a", ""]


@pytest.mark.parametrize("stage", ["nn", "planned"])
def test_saved_ir_keeps_its_strings(stage):
    model = build("string[n] x", "y = StringConcat(x, w)", opset=21, w=WORDS)
    tool("onnx-compile", save(model), f"--emit={stage}", "-o", "saved.mlir")
    feed = {"x": WORDS[::-1]}
    tool("onnx-compile", "saved.mlir", "-o", "saved.so")
    assert_same(load("saved.so").run(None, feed), peer(model).run(None, feed))
    Path("saved.mlir").write_text(Path("saved.mlir").read_text().replace('"ab"', '"a"'))
    message = tool("onnx-compile", "saved.mlir", "-o", "saved.so", status=1)
    assert "the constant string 'a' has two numbers" in message


def test_what_cannot_hold_strings_says_so():
    model = save(build("string[2] x", "y = Identity(x)"))
    assert "a state cannot hold strings" in tool("onnx-compile", model, "--state=y=x", status=1)
    for path in (model, save(build("float[2] x", "y = Cast<to = 8>(x)"))):
        message = tool("onnx-compile", path, "--emit=linalg", status=1)
        assert "strings" in message and "cannot be exported to linalg" in message

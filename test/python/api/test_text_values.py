"""Strings and maps as Python and C programs give and get them."""

import pickle
from pathlib import Path

import numpy as np
import onnx
import pandas as pd
import pytest

from harness import build, compiled, library, peer, save, tool, words
from onnx_compile import InferenceSession, OrtValue, SessionOptions
from onnx_compile.capi.onnxruntime_pybind11_state import InvalidArgument
from piping import emulate, encode, pipe


def joining(inputs="string[n] x"):
    return build(inputs, "y = StringConcat(x, w)", opset=21, w="!")


def with_ml(model):
    model.opset_import.append(onnx.helper.make_opsetid("ai.onnx.ml", 3))
    return model


def test_every_form_of_text_is_taken():
    session, texts = compiled(joining()), ["a", "", "Zo\u00eb", "x\0y"]
    encoded = [text.encode() for text in texts]
    forms = [texts, tuple(texts), encoded, words(*encoded), np.repeat(words(*texts), 2)[::2]]
    forms += [np.array(texts, kind) for kind in (object, "<U", ">U3", np.dtypes.StringDType())]
    forms += [np.array(encoded), *(pd.Series(texts, dtype=kind) for kind in ("str", "category"))]
    for form in forms:
        [y] = session.run(None, {"x": form})
        assert (y.dtype, y.tolist()) == (object, [text + "!" for text in texts])
    assert session.run(None, {"x": ["a\0"]})[0].tolist() == ["a\0!"]
    assert session.run(None, {"x": []})[0].shape == (0,)
    gaps = {"x": words(None, np.nan, pd.NA, 3)}
    assert session.run(None, gaps)[0].tolist() == peer(joining()).run(None, gaps)[0].tolist()


def test_bad_text_names_its_element():
    session = compiled(joining("string[n,2] x"))
    table = pd.DataFrame({"p": ["a", "b"], "q": ["c", "d"]})
    for bad in ("ab\ud800", b"ab\xff", b"ab\xc0\x80", b"ab\xf4\x90\x80\x80", b"ab\xe2\x82"):
        message = r"element \[1, 0\] of input 'x' is not valid UTF-8 at byte 2"
        with pytest.raises(InvalidArgument, match=message):
            session.run(None, {"x": [["a", "b"], [bad, "c"]]})
    with pytest.raises(InvalidArgument, match="'x' has type float64, but the model takes string"):
        session.run(None, {"x": np.zeros((1, 2))})
    with pytest.raises(InvalidArgument, match="'x' has a list where a string must be"):
        session.run(None, {"x": [["a", "b"], ["c"]]})
    assert session.run(None, {"x": table})[0].tolist() == [["a!", "c!"], ["b!", "d!"]]


def test_many_strings_among_many_constants():
    known = np.array([f"word {k}" for k in range(20_000)], object)
    session = compiled(build("string[n] x", "y = Equal(x, w) z = Identity(x)", "y, z", w=known))
    for step in (2, 7):
        x = known.copy()
        x[::step] = [f"new {k % 5000} " * (k % 9) for k in range(len(x[::step]))]
        y, z = session.run(None, {"x": x})
        assert y.tolist() == (x == known).tolist() and z.tolist() == x.tolist()


def test_scalars_sequences_and_optionals():
    model = build("string s, seq(string[]) q, optional(string[1]) o", "", "s, q, o")
    session = compiled(model)
    types = ["tensor(string)", "seq(tensor(string))", "optional(tensor(string))"]
    assert [value.type for value in session.get_outputs()] == types
    s, q, o = session.run(None, {"s": "a", "q": [words("b", "c"), np.array([["d"]])], "o": ["e"]})
    assert (s.tolist(), [x.tolist() for x in q], o.tolist()) == ("a", [["b", "c"], [["d"]]], ["e"])
    assert session.run(["q", "o"], {"s": "", "q": []}) == [[], None]


def test_ort_values_bindings_and_pickles():
    session = InferenceSession(save(build("int64[n] x", "y = Cast<to = 8>(x)")))
    session = pickle.loads(pickle.dumps(session))
    [y] = session.run_with_ort_values(None, {"x": OrtValue.ortvalue_from_numpy(np.arange(2))})
    assert (y.data_type(), y.element_type(), y.shape()) == ("tensor(string)", 8, [2])
    assert compiled(joining()).run(None, {"x": y})[0].tolist() == ["0!", "1!"]
    binding = session.io_binding()
    binding.bind_output("y")
    for x in ([1, 2], [3, 4], [5]):
        binding.bind_cpu_input("x", np.array(x))
        session.run_with_iobinding(binding)
        assert binding.copy_outputs_to_cpu()[0].tolist() == list(map(str, x))
    memory = np.zeros(2, np.int64)
    for kind in (8, object):
        with pytest.raises(InvalidArgument, match="is not supported"):
            binding.bind_output("y", "cpu", 0, kind, [1], memory.ctypes.data)
    binding.bind_output("y", "cpu", 0, np.int64, [2], memory.ctypes.data)
    with pytest.raises(InvalidArgument, match="but its buffer is int64"):
        session.run_with_iobinding(binding)


def test_a_supplied_operator_takes_and_gives_strings():
    model = build("string[n] x", "u, sizes = my.Up(w, x) y = Equal(u, w)", "u, sizes, y", w="AB")
    model.opset_import.append(onnx.helper.make_opsetid("my", 1))
    options = SessionOptions()
    options.add_operator(
        "my.Up(w, x[n]) -> string[n], int64[n]",
        lambda w, x: ([text.upper() for text in x], [len(text + w.item()) for text in x]),
    )
    results = InferenceSession(save(model), options).run(None, {"x": ["ab", "\u00df"]})
    assert [y.tolist() for y in results] == [["AB", "SS"], [4, 3], [True, False]]


def test_maps_come_back_sorted_by_key():
    inputs = "map(string, float) m, seq(map(int64, double)) q, map(int64, string) t"
    session = compiled(build(inputs, "y = Identity(m)", "y, q, t"))
    assert [(value.type, value.shape) for value in session.get_inputs()] == [
        ("map(string,tensor(float))", []),
        ("seq(map(int64,tensor(double)))", []),
        ("map(int64,tensor(string))", []),
    ]
    feed = {"m": {"b": 1, "a": 0.5}, "q": [{7: 0.1, -1: 2}, {-1: 3, 7: 4}], "t": {2: "x"}}
    expected = [{"a": 0.5, "b": 1.0}, [{-1: 2.0, 7: 0.1}, {-1: 3.0, 7: 4.0}], {2: "x"}]
    assert repr(session.run(None, feed)) == repr(expected)
    assert session.run(["q", "y"], {"m": {}, "q": [], "t": {}}) == [[], {}]
    for wrong, message in [
        ({"m": [1.0]}, "so it takes a dict"),
        ({"m": {1: 1.0}}, "has a key that is no string"),
        ({"m": {"a": "b"}}, "input 'm' is not an array of float32"),
        ({"m": {"a": [1, 2]}}, "one value for each key"),
        ({"q": [{1: 1}, {2: 1}]}, "must all have the same keys"),
        ({"t": {2.5: "x"}}, "a key of input 't' has the value 2.5"),
    ]:
        with pytest.raises(InvalidArgument, match=message):
            session.run(None, feed | wrong)


@pytest.mark.parametrize("labels", ['strings = ["b", "\u00e9", "a"]', "int64s = [5, -1, 5]"])
def test_zipped_maps_are_the_peers(labels):
    model = with_ml(build("float[n,3] x", f"y = ai.onnx.ml.ZipMap<classlabels_{labels}>(x)"))
    ours, theirs = compiled(model), peer(model)
    assert ours.get_outputs()[0].type == theirs.get_outputs()[0].type
    for rows in (0, 4):
        feed = {"x": np.random.default_rng(0).random((rows, 3), np.float32)}
        assert repr(ours.run(None, feed)) == repr(theirs.run(None, feed))
    [value] = ours.run_with_ort_values(None, {"x": OrtValue.ortvalue_from_numpy(feed["x"])})
    assert value.data_type() == theirs.get_outputs()[0].type and not value.is_tensor_sequence()


def test_verify_compares_strings_and_maps():
    nodes = """same = Equal(x, w) f = Cast<to = 1>(same) z = StringConcat(x, w)
               y = ai.onnx.ml.ZipMap<classlabels_strings = ["p", "q"]>(f)"""
    model = with_ml(build("string[8,2] x", nodes, "y, z", opset=21, w=words("p", "q")))
    verify = "python", "-m", "onnx_compile", "verify", save(model)
    assert tool(*verify).count(": ok") == 2
    model.graph.initializer[0].string_data[0] = b"q"
    assert tool(*verify, library(model), status=1).count("MISMATCH") == 2


def test_texts_are_read_within_their_bounds_on_each_architecture():
    nodes = "j = StringConcat(x, w) y = Unique(j) f = Cast<to = 1>(r) z = Cast<to = 8>(f)"
    model = build("string[n] x, string[1] r", nodes, "y, z", opset=21, w="a")
    feed = {"x": words(*("a" * size for size in range(40, -1, -1))), "r": words("2.50")}
    expected = b"".join(map(encode, peer(model).run(None, feed)))
    path = library(model, "--cpu", "x86-64,host")
    runs = [pipe(path, feed, guard) for guard in ("before", "after")]
    runs.append(emulate(library(model, "--target", "aarch64-linux-gnu"), feed))
    assert [(done.returncode, done.stdout) for done in runs] == [(0, expected)] * 3


def test_static_models_with_strings_share_a_program():
    for name in ("first", "second"):
        tool("onnx-compile", save(joining()), "-o", f"{name}.o")
    assert '"x", string [n]' in Path("first.h").read_text()
    Path("main.c").write_text("""
        #include "first.h"
        #include "second.h"
        #include <stdio.h>
        int main(void) {
          const OcModel *models[] = {first_model(), second_model()};
          OcOutput y = {.tensor = {OC_STRING, 1, (int64_t[]){1}, NULL, &(OcString){"hi?", 2}}};
          for (int i = 0; i < 2; ++i) {
            OcContext *context;
            OcTensor x = y.tensor;
            if (oc_create(models[i], NULL, &context) || oc_run(context, &x, 1, &y, 1))
              return 1;
          }
          puts(((const OcString *)y.tensor.data)->data);
        }""")
    tool("clang", "main.c", "first.o", "second.o", "-lm", "-pthread", "-o", "main")
    assert tool("./main") == "hi!!\n"


def test_a_library_has_only_the_code_for_strings_that_it_needs():
    def code_of(inputs, nodes):
        return Path(library(build(inputs, nodes, w=words("a", "b")))).read_bytes()

    inside = code_of("int64[n] i", "s = Gather(w, i) y = Equal(s, s)")
    labels = code_of("int64[n] i", "y = Gather(w, i)")
    parsing = code_of("string[n] x", "y = Cast<to = 1>(x)")
    assert [b"oc_intern" in code for code in (inside, labels, parsing)] == [False, True, True]
    assert [b"strtod" in code for code in (inside, labels, parsing)] == [False, False, True]

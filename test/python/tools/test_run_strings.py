"""Strings and maps in the files and the reports of `onnx-run`."""

from pathlib import Path

import numpy as np
import onnx
import pytest
from onnx import numpy_helper

from harness import build, library, save, tool

TEXTS = np.array([["a\0b", ""], ["Zürich 😀", "two\nlines"]])
TRANSPOSE = build("string[n,2] x", "y = Transpose(x)")


def with_ml(model):
    model.opset_import.append(onnx.helper.make_opsetid("ai.onnx.ml", 3))
    return model


def write(name, message):
    Path(name).write_bytes(message.SerializeToString())


def tensor(array):
    return numpy_helper.from_array(array.astype(object))


def test_strings_in_protobuf_files_are_compared_and_saved():
    run = "onnx-run", library(TRANSPOSE), "--test-data", "."
    write("input_0.pb", tensor(TEXTS))
    write("output_0.pb", tensor(TEXTS))
    report = tool(*run, "--save-outputs", ".", status=1)
    assert 'y: string [2, 2] = "a?b", "Zürich 😀", "", "two?lines"' in report
    assert '2 of 4 elements differ; element 1 is "Zürich 😀", but "" was expected' in report
    assert onnx.load_tensor("output_0.pb").string_data == [x.encode() for x in TEXTS.T.flat]
    assert "all outputs match" in tool(*run)
    write("input_0.pb", onnx.TensorProto(data_type=8, dims=[1, 2], string_data=[b"a"]))
    assert "it has 1 strings, but is declared as string [1, 2]" in tool(*run, status=1)


def test_strings_in_npy_files():
    run = "onnx-run", library(TRANSPOSE), "--input=x.npy", "--save-outputs=.", "--save-format=npy"
    for stored in TEXTS, np.asfortranarray(TEXTS.astype(">U20")), np.char.encode(TEXTS):
        np.save("x.npy", stored)
        tool(*run)
        assert np.load("output_0.npy").tolist() == TEXTS.T.tolist()
    for stored, message in [
        (TEXTS.astype(object), "save strings with astype(str)"),
        (np.array([["a", "\ud800"]]), "string 1 is not valid Unicode"),
        (np.array([[b"a", b"\xff"]]), "is not valid UTF-8"),
    ]:
        np.save("x.npy", stored)
        assert message in tool(*run, status=1)


def test_a_sequence_of_strings():
    model = build("seq(string[?]) s, string[?] x", "y = SequenceInsert(s, x)")
    items = [np.array(texts, object) for texts in (["a", "bc"], [], ["é"])]
    write("input_0.pb", numpy_helper.from_list(items[:2]))
    write("input_1.pb", tensor(items[2]))
    write("output_0.pb", numpy_helper.from_list(items))
    assert "all outputs match" in tool("onnx-run", save(model), "--test-data", ".")


def test_strings_are_seeded_and_timed():
    report = tool("onnx-run", save(TRANSPOSE), "--dim=n=9", "--bench", "--bench-time=0")
    assert '"0"' in report and '"1"' in report and "5 calls: median" in report


@pytest.mark.parametrize("kind, keys", [("strings", ["z", "a"]), ("int64s", [7, -1])])
def test_a_sequence_of_maps(kind, keys):
    labels = str(keys).replace("'", '"')
    model = build("float[n,2] x", f"y = ai.onnx.ml.ZipMap<classlabels_{kind}={labels}>(x)")
    run = "onnx-run", library(with_ml(model)), "--input=x.npy"
    np.save("x.npy", x := np.float32([[0.5, 1], [2, 3]]))
    maps = [dict(zip(keys, row, strict=True)) for row in x]

    assert "y: 2 map(s) of " in tool(*run, "--save-outputs=.")
    saved = numpy_helper.to_list(onnx.SequenceProto.FromString(Path("output_0.pb").read_bytes()))
    assert [list(row.values()) for row in saved] == x.tolist()
    assert list(saved[1]) == [key.encode() if kind == "strings" else key for key in keys]
    tool(*run, "--save-outputs=y.csv")
    assert Path("y.csv").read_text() == f"y[{keys[0]}],y[{keys[1]}]\n0.5,1\n2,3\n"

    maps[1] = {key: np.float64(value) for key, value in reversed(maps[1].items())}
    write("output_0.pb", numpy_helper.from_list(maps))
    assert "all outputs match" in tool(*run, "--test-data=.")
    maps[1][keys[0]] = np.float64(9)
    write("output_0.pb", numpy_helper.from_list(maps))
    assert " in map 1 is 2, but 9 was expected" in tool(*run, "--test-data=.", status=1)
    del maps[1][keys[0]]
    write("output_0.pb", numpy_helper.from_list(maps))
    assert "map 1 has other keys than the first" in tool(*run, "--test-data=.", status=1)

    tool(*run, "--save-outputs=.", "--save-format=npy")
    assert np.load("output_0_keys.npy").tolist() == keys and (np.load("output_0.npy") == x).all()
    assert "all outputs match" in tool(*run, "--test-data=.")


def test_a_map_as_an_input():
    body = 'y = ai.onnx.ml.DictVectorizer<string_vocabulary=["0", "a", "b"]>(x)'
    model = library(with_ml(build("map(string, float) x", body)))
    write("x.pb", numpy_helper.from_dict({"b": np.float32(2), "a": np.float32(5)}))
    assert "[1, 3] = 0, 5, 2" in tool("onnx-run", model, "--input=x.pb")
    write("x.pb", numpy_helper.from_dict({1: np.float32(2)}))
    assert "a key of type string" in tool("onnx-run", model, "--input=x.pb", status=1)
    seeded = tool("onnx-run", model)
    assert seeded.endswith(", 0, 0\n") and "= 0," not in seeded

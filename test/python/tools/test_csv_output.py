"""Saved tables keep numbers exact and text as text, and destroy nothing."""

import csv
import os
from pathlib import Path

import numpy as np
import pytest

from harness import build, library, random, save, tool

ECHO = build("string[n] x", "y = Identity(x)")
PAIR = build("float[n,2] x", "y = Neg(x) z = ArgMax<axis=1, keepdims=0>(x)", "z, y")


def read(path):
    with open(path, encoding="utf-8-sig", newline="") as file:
        return list(csv.reader(file))


def test_outputs_stand_side_by_side_or_in_a_file_each():
    Path("x.csv").write_text("0.1,2\n1e20,\n")
    run = "onnx-run", library(PAIR), "--input", "x.csv", "--save-outputs"
    tool(*run, "out.csv")
    table = Path("out.csv").read_text()
    assert table.startswith("z,y[0],y[1]\n1,-0.1,-2\n") and table.endswith(",-1e+20,NaN\n")
    assert tool(*run, "-", "--save-format=csv") == table
    tool(*run, "out", "--save-format=csv")
    assert read("out/output_1.csv") == [row[1:] for row in read("out.csv")]
    tool(*run, "out.tsv")
    assert Path("out.tsv").read_text() == table.replace(",", "\t")
    tool(*run, "out.csv", "--save-decimal=comma")
    assert Path("out.csv").read_text().startswith("z;y[0];y[1]\n1;-0,1;-2\n")


@pytest.mark.parametrize("dtype, name", [("f2", "float16"), ("f4", "float"), ("f8", "double")])
def test_floats_come_back_exactly(dtype, name):
    x = np.frombuffer(random(2400, dtype=np.uint8).tobytes(), dtype).reshape(-1, 3, 2).copy()
    x[0, 0] = np.inf, -np.inf
    np.save("x.npy", x)
    model = library(build(f"{name}[n,3,2] x", "y = Identity(x)"))
    tool("onnx-run", model, "--input", "x.npy", "--save-outputs", "y.csv")
    header, *rows = read("y.csv")
    assert header[:3] == ["y[0][0]", "y[0][1]", "y[1][0]"]
    np.testing.assert_array_equal(np.array(rows, dtype).reshape(x.shape), x)
    tool("onnx-run", model, "--input", "y.csv", "--save-outputs", ".", "--save-format=npy")
    np.testing.assert_array_equal(np.load("output_0.npy"), x)


MARKED = [
    *("=1+1", "+1", "-a", "@A1", " =1", "\t=1", "\r=1", "#N/A", "'a", "＝1", "１２"),
    *("007", "1e5", "1.50", "1,5", "(5)", "5%", "$5", "5 €", "R5", "1-2", "1/2", "12:30 PM"),
    *(
        "2024-01-02T03:04",
        "MARCH1",
        "Sept 2",
        "Tue 1/2/2020",
        "1 Mai",
        "3月1日",
        "TRUE",
        "false",
        "WAHR",
    ),
]
PLAIN = [
    *("setosa", "class_0", "A1", "E5", "2 stars", "<=50K", "May", "marketing 1", "NA", ""),
    *("a,b", "a;=1", 'a "b"', "a\nb", " a ", "Zürich", "猫"),
]


def test_only_labels_that_a_spreadsheet_would_change_get_an_apostrophe():
    np.save("x.npy", np.array(MARKED + PLAIN))
    tool("onnx-run", save(ECHO), "--input", "x.npy", "--save-outputs", "y.csv")
    assert [label for [label] in read("y.csv")[1:]] == [f"'{x}" for x in MARKED] + PLAIN
    assert Path("y.csv").read_bytes().startswith(b"\xef\xbb\xbfy\n")
    assert '\n"a;=1"\n' in Path("y.csv").read_text()


def test_a_header_is_text_too():
    model = build("float x", '"=A1" = Neg(x) "7" = Less(x, x)', '"=A1", "7"')
    tool("onnx-run", save(model), "--save-outputs", "y.csv")
    header, [_, truth] = read("y.csv")
    assert (header, truth) == (["'=A1", "'7"], "FALSE")


def test_the_input_is_not_replaced():
    Path("x.csv").write_text(text := "a,b\n1,2\n")
    os.symlink("x.csv", "link.csv")
    flags = "--input", "x=link.csv", "--save-outputs", "./x.csv"
    assert "this is the input 'link.csv'" in tool("onnx-run", save(PAIR), *flags, status=1)
    assert Path("x.csv").read_text() == text


def test_a_failure_leaves_earlier_files_whole():
    body = "y = Neg(x) z = Concat<axis=0>(x, x) s = SequenceConstruct(x)"
    run = "onnx-run", library(build("float[3] x", body, "y, z, s")), "--save-outputs"
    Path("output_0.csv").write_text("earlier")
    assert "'s' is a sequence" in tool(*run, ".", "--save-format=csv", status=1)
    run = "onnx-run", library(build("float[3] x", body, "y, z")), "--save-outputs"
    assert "'y' has 3 row(s) and 'z' has 6" in tool(*run, "output_0.csv", status=1)
    assert "No space left" in tool(
        "onnx-run", save(PAIR), "--save-outputs=/dev/full", "--save-format=csv", status=1
    )
    assert [path.read_text() for path in Path().glob("output*")] == ["earlier"]

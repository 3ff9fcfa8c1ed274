"""Depfiles, as Make and Ninja read them."""

import os
import string
import time
from pathlib import Path

import onnx
import pytest

from harness import build, random, tool

NAMES = [f"a{c}b" for c in string.punctuation.replace("/", "") + " \t\né"]
NAMES += [
    "a(b)",
    "a[b]",
    "a&",
    "a:",
    "a ",
    "a\\",
    "a^",
    "a%b%c",
    "%",
    "~",
    "~root",
    "a\\ b",
    "$(a)",
]
EXACT_FOR_NINJA = ["a b", "a#b", "a$b", "a%b", "a:b", "a(b", "a~b", "aéb", "a%b%c"]


def write_depfile(output, location):
    model = build("float[4] x", "y = Add(x, w)", w=random(4))
    onnx.save(model, "m.onnx", save_as_external_data=True, location="data", size_threshold=0)
    model.graph.initializer[0].external_data[0].value = location
    Path("m.onnx").write_bytes(model.SerializeToString())
    os.rename("data", location)
    tool("onnx-compile", "m.onnx", "--emit=nn", "-o", output, "--depfile=m.d")


def change(path):
    os.utime(path, (time.time() + 60,) * 2)


def make_builds():
    """The rule fits any output, so that only the depfile has to spell it."""
    Path("Makefile").write_text("all: *.out\n%.out:\n\t@echo built\ninclude m.d\n")
    return "built\n" in tool("make", "--no-builtin-rules")


def ninja_builds(deps):
    """The command brings a copy of the depfile, since Ninja removes those that it has read."""
    [output] = Path().glob("*.out")
    spelt = "".join(f"${c}" if c in "$ :" else c for c in output.name)
    rule = "command = cp m.d copy.d && touch ./*.out\n depfile = copy.d\n description = built"
    Path("build.ninja").write_text(f"rule r\n {rule}\n deps = {deps}\nbuild {spelt}: r m.onnx\n")
    return "built" in tool("ninja")


@pytest.mark.parametrize("name", NAMES)
def test_new_and_lost_data_is_seen(name):
    for neighbour in ("a", "b"):  # What a name that is split or trimmed would stand for.
        Path(neighbour).touch()
    write_depfile("m.out", name)
    assert name.endswith(")") or not make_builds()  # To Make it is in an archive, and missing.
    assert ninja_builds("gcc")
    assert name not in EXACT_FOR_NINJA or not ninja_builds("gcc")
    change(name)
    assert make_builds() and ninja_builds("gcc") and ninja_builds("")
    os.remove(name)
    assert make_builds()


@pytest.mark.parametrize("name", NAMES)
def test_the_rule_is_the_outputs(name):
    write_depfile(f"{name}.out", "data")
    assert not make_builds()
    if name in EXACT_FOR_NINJA:
        assert ninja_builds("gcc") and not ninja_builds("gcc")
    change("data")
    assert make_builds()
    assert set(name) & set("|\n") or ninja_builds("gcc")  # Its own file cannot spell those.


def test_an_output_that_make_cannot_name_is_refused():
    assert "cannot name" in tool("onnx-compile", "m.onnx", "-o=a%;b.so", "--depfile=d", status=2)

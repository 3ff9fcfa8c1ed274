"""What was written against a release, or stored with one, still works."""

import os
import pickle
import shutil
import sys

import numpy as np
import pytest

from harness import BUILD, ROOT, assert_same, load, open_peer, random, tool
from interface import list_interface

pytestmark = pytest.mark.parametrize(
    "release", sorted((ROOT / "test/releases").glob("[0-9]*")), ids=lambda folder: folder.name
)


def test_no_name_is_gone(release):
    assert (
        set((release / "interface.txt").read_text().splitlines()) - set(list_interface()) == set()
    )


def test_a_c_program_runs_the_old_library_and_a_new_one(release):
    tool("onnx-compile", release / "net.onnx", "-o", "libnet.so", "--name=net", "--cpu=x86-64")
    flags = [
        "-std=c11",
        "-Werror",
        f"-I{ROOT}/include",
        "-include",
        "libnet.h",
        "-Wl,-rpath,$ORIGIN",
    ]
    tool("clang", release / "program.c", *flags, "./libnet.so", "-o", "program")
    assert tool("./program") == "no error\n"
    shutil.copyfile(release / "net.so", "libnet.so")
    assert tool("./program") == "no error\n"


def test_a_cpp_program_builds_and_runs(release):
    flags = ["-std=c++20", f"-I{ROOT}/include", f"-L{BUILD}/lib", f"-Wl,-rpath,{BUILD}/lib"]
    flags += os.getenv("LDFLAGS", "").split()
    tool("clang++", release / "program.cpp", *flags, "-lonnx_compile", "-ldl", "-o", "program")
    assert tool("./program", release / "net.onnx", release / "net.so") == "x86-64 y 305\n" * 3


def test_python_and_the_tools_open_the_library(release):
    session = load(release / "net.so")
    feed = {"x": np.eye(4, dtype=np.float32), "column": np.array(2)}
    assert session.run(["y"], feed)[0].tolist() == [2, 302, 602, 902]
    assert session.get_modelmeta().custom_metadata_map == {"author": "onnx-compile"}
    assert "y: float32 [3]" in tool("onnx-run", release / "net.so", "--dim", "batch=3")


def test_a_pickled_session_opens(release):
    session = pickle.loads((release / "session.pickle").read_bytes())
    feed = {"x": np.eye(4, dtype=np.float32), "column": np.array(2)}
    assert session.run(["y"], feed)[0].tolist() == [2, 302, 602, 902]
    assert session.get_session_options().intra_op_num_threads == 1


def test_verify_and_a_new_loader_open_the_webassembly(release):
    if not (stored := release / "net.wasm").exists():
        pytest.skip("the release had no such target")
    verify = [sys.executable, "-m", "onnx_compile", "verify"]
    assert tool(*verify, release / "net.onnx", stored).endswith(": ok\n")
    tool("onnx-compile", release / "net.onnx", "--target=wasm32")
    shutil.copyfile(stored, "net.wasm")
    script = """import { InferenceSession, Tensor } from "./net.mjs";
        const x = new Tensor("float32", [0, 1, 0, 0], [1, 4]);
        const column = new Tensor("int64", [5], []);
        console.log(...(await (await InferenceSession.create()).run({ x, column })).y.data);"""
    assert tool("node", "--input-type=module", "-e", script) == "305\n"


def test_saved_ir_gives_the_models_results(release):
    feed = {"x": random(5, 16), "picture": random(1, 16, 9, 11)}
    expected = open_peer(release / "ops.onnx").run(None, feed)
    stages = list(release.glob("*.mlir"))
    assert len(stages) >= 2
    for stage in stages:
        tool("onnx-opt", stage, "-o", "read.mlir")
        tool("onnx-compile", "read.mlir", "-o", library := f"{stage.stem}.so")
        assert_same(load(library).run(None, feed), expected, 1e-5)

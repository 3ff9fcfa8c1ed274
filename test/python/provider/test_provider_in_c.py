"""The provider in a C program, with the environment's own, older ONNX Runtime."""

import shutil
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

from harness import BUILD, assert_same, build, peer, random, save, tool
from onnx_compile import provider
from plugin import OURS, lacking, layers, read_placement

X = random(5, 24)


@pytest.fixture(scope="module")
def host(tmp_path_factory):
    program, prefix = tmp_path_factory.mktemp("host") / "host", Path(sys.prefix)
    flags = [f"-I{prefix}/include/onnxruntime/core/session", f"-L{prefix}/lib", "-lonnxruntime"]
    tool("clang", Path(__file__).with_name("host.c"), *flags, "-o", program)

    def run(model, library=provider.LIBRARY, folder=Path(), **keywords):
        """Checks the result, and returns the placement and the warnings."""
        folder.mkdir(exist_ok=True)
        command = [program, library, Path(save(model)).absolute(), *map(str, X.shape)]
        done = subprocess.run(
            command, input=X.tobytes(), capture_output=True, cwd=folder, check=False, **keywords
        )
        assert done.returncode == 0, done.stderr
        [expected] = peer(model).run(None, {"x": X})
        assert_same([np.frombuffer(done.stdout, np.float32)], [expected.ravel()], 1e-4)
        [profile] = folder.glob("profile*.json")
        return read_placement(profile), done.stderr.decode()

    return run


def test_a_whole_model(host):
    assert host(layers()) == ([OURS], "")


def test_an_operator_that_we_lack(host):
    placement, _ = host(lacking())
    assert placement == [OURS, "SampleOp", OURS]


@pytest.mark.parametrize("captured", ["x", "other"])
def test_an_if_needs_its_captures_among_the_inputs(host, captured):
    body = f"""other = com.microsoft.SampleOp(x)
      a = Abs(x) b = Sqrt(a) sum = ReduceSum<keepdims = 0>(b) c = Greater(sum, zero)
      y = If(c)<then_branch = t() => (float[n, 24] r) {{ r = Tanh({captured}) }},
                else_branch = e() => (float[n, 24] s) {{ s = Sin(a) }}>"""
    found, _ = host(build("float[n, 24] x", body, "float[n, 24] y", zero=0.0))
    assert OURS in found and ("If" in found) == (captured == "other")


def test_large_branches_do_not_fail_the_session(host):
    def branch(name):
        steps = " ".join(f"{name}{i + 1} = Sin({name}{i})" for i in range(40))
        return f"{name}() => (float[n, 24] {name}40) {{ {name}0 = Cos(x) {steps} }}"

    body = f"""sum = ReduceSum<keepdims = 0>(x) c = Greater(sum, zero)
               y = If(c)<then_branch = {branch("a")}, else_branch = {branch("b")}>"""
    placement, _ = host(build("float[n, 24] x", body, "float[n, 24] y", zero=0.0))
    assert OURS in placement


def test_processes_fill_the_cache_at_once(host):
    with ThreadPoolExecutor(3) as threads:
        results = list(threads.map(lambda name: host(layers(), folder=Path(name)), "abc"))
    assert results == [([OURS], "")] * 3
    assert len(list(Path("cache").glob("*/model.so"))) == 1


def test_a_program_that_ignores_its_children(host):
    def ignore_children():
        signal.signal(signal.SIGCHLD, signal.SIG_IGN)

    assert host(layers(), preexec_fn=ignore_children) == ([OURS], "")


def test_a_compiler_that_dies_leaves_the_model_to_the_host(host):
    for folder in "bin", "lib":
        Path(folder).mkdir()
    library = Path(shutil.copy(provider.LIBRARY, "lib")).absolute()
    Path("lib/libonnx_compile.so").touch()
    compiler = Path("bin/onnx-compile")
    compiler.write_text(
        f'#!/bin/sh\n[ "$1" = --list-operators ] || kill -9 $$\nexec "{BUILD}/{compiler}" "$@"\n'
    )
    compiler.chmod(0o755)
    placement, warnings = host(layers(), library)
    assert OURS not in placement and "ended with signal 9" in warnings


def test_an_installed_tree_that_has_moved(host):
    tool("cmake", "--install", BUILD, "--prefix", "first")
    library = Path("first").rename("other place").absolute() / "lib/libonnx_compile_provider.so"
    assert host(layers(), library) == ([OURS], "")
    needed = set(tool("patchelf", "--print-needed", library).split())
    system = ("ld-linux", "libc.", "libdl.", "libgcc_s.", "libm.", "libpthread.")
    assert all(name.startswith(system) for name in needed)
    assert not tool("patchelf", "--print-rpath", library).strip()

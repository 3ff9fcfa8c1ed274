"""Libraries for other machines, for several CPUs, and for static linking."""

import os
import shutil
from pathlib import Path

import numpy as np
import onnx
import pytest

from harness import ROOT, assert_same, build, library, peer, random, runnable_cpus, save, tool
from networks import NETWORKS, cnn, quantized
from onnx_compile import Error, InferenceSession
from piping import arrays_like, emulate

ARM = ["--target", "aarch64-linux-gnu"]


@pytest.mark.parametrize("network", NETWORKS)
def test_aarch64_matches_the_peer(network):
    model, feed = network()
    expected = peer(model).run(None, feed)
    assert_same(arrays_like(expected, emulate(library(model, *ARM), feed)), expected, 1e-5)


@pytest.mark.parametrize(
    ("machine", "cpu"),
    [("max", "armv8-a-i8mm"), ("neoverse-n1", "armv8-a-dotprod"), ("cortex-a53", "armv8-a")],
)
def test_aarch64_picks_its_variant(machine, cpu):
    model, feed = quantized()
    done = emulate(library(model, "--cpu", "armv8-a-i8mm,armv8-a-dotprod,armv8-a"), feed, machine)
    expected = peer(model).run(None, feed)
    assert_same(arrays_like(expected, done), expected)
    assert done.stderr.decode() == cpu


def test_a_cpu_that_no_variant_fits_gets_an_error():
    model, feed = quantized()
    done = emulate(library(model, "--cpu", "armv8-a-i8mm"), feed, "cortex-a53")
    assert (done.returncode, done.stderr[:27]) == (1, b"this CPU lacks instructions")


def test_each_variant_is_the_code_of_its_own_library():
    (model, feed), cpus = cnn(), runnable_cpus()[-3:]
    several = library(model, "--cpu", ",".join(reversed(cpus)))
    assert InferenceSession(several).cpu == cpus[-1]
    for cpu in cpus:
        alone = InferenceSession(library(model, "--cpu", cpu)).run(None, feed)
        assert_same(InferenceSession(several, cpu=cpu).run(None, feed), alone)
    with pytest.raises(Error, match=f"no code for vax; it has code for {cpus[0]}, "):
        InferenceSession(several, cpu="vax")


def test_the_runtime_and_the_system_agree_on_this_cpu():
    cpus = ["x86-64", "x86-64-v2", "x86-64-v3", "x86-64-v3-vnni", "x86-64-v4", "x86-64-v4-vnni"]
    path = library(build("float[2] x", "y = Neg(x)"), "--cpu", ",".join(cpus))
    for cpu in cpus:
        message = tool("onnx-run", path, "--cpu", cpu, status=int(cpu not in runnable_cpus()))
        assert ("lacks instructions" in message) == (cpu not in runnable_cpus())


def test_variants_share_the_weights():
    model = build("float[n,512] x", "y = MatMul(x, w)", w=random(512, 1024))
    assert os.path.getsize(library(model, "--cpu", "x86-64-v2,x86-64-v3,x86-64-v4")) < 1.1 * 2**21


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--target", "riscv64-linux-gnu"], "unknown target"),
        (["--target", "wasm32-wasi"], "x86_64-linux-musl, aarch64-linux-musl, x86_64-windows"),
        (["--target", "wasm32", "-o", "m.so"], ".wasm with --target wasm32"),
        (["--target", "x86_64-windows", "-o", "m.a"], ".dll with --target x86_64-windows"),
        (["-o", "m.wasm"], "choose .so, .a or .o for Linux"),
        (["--target", "wasm32", "--cpu", "armv8-a"], "choose wasm-simd, wasm-relaxed-simd"),
        ([*ARM, "--cpu", "x86-64-v3"], "'x86-64-v3' is not one for aarch64"),
        (["--cpu", "x86-64,,x86-64-v3"], "unknown CPU ''"),
    ],
)
def test_a_wrong_target_is_wrong_usage(flags, message):
    assert message in tool("onnx-compile", "model.onnx", *flags, status=2)


def test_static_models_share_a_pool_or_borrow_the_programs_threads(monkeypatch):
    monkeypatch.delenv("ONNX_COMPILE_CHECK_MEMORY")  # It would double the jobs.
    for path, operator in (("first.a", "Add"), ("second.o", "Mul")):
        model = build("float[n] x", f"y = {operator}(x, k)", k=np.float32([2]))
        tool("onnx-compile", save(model), "-o", path, "--cpu", "x86-64,host")
    source = ROOT / "test/python/programs/pools.c"
    tool("clang", f"-I{ROOT}/include", source, "first.a", "second.o", "-lm", "-pthread", "-o", "p")
    shared, own = tool("./p").splitlines()
    assert shared == "5 6 own_jobs=0 threads=3"
    assert own.startswith("5 6 own_jobs=2 ")


@pytest.mark.parametrize("output", ["m.so", "m.a"])
def test_the_bytes_depend_on_neither_the_folder_nor_the_cores(output):
    os.mkdir("a")
    onnx.save(cnn()[0], "a/m.onnx", save_as_external_data=True, location="data")
    shutil.copytree("a", "else where/b")
    one_core = ["taskset", "--cpu-list", str(min(os.sched_getaffinity(0)))]
    tool(*one_core, "env", "--chdir=a", "onnx-compile", "m.onnx", "-o", output)
    tool("onnx-compile", "else where/b/m.onnx", "-o", output)
    for name in (output, "m.h"):
        assert Path("a", name).read_bytes() == Path(name).read_bytes()


def test_a_library_that_cannot_be_loaded_says_why():
    model = build("float[2] x", "y = Neg(x)")
    with pytest.raises(Error, match="for another architecture"):
        InferenceSession(library(model, *ARM))
    os.truncate(path := library(model), 9000)
    with pytest.raises(Error, match="truncated"):
        InferenceSession(path)


def test_a_long_entry_function_runs_on_both_architectures():
    layers = " ".join(f"m{i} = MatMul(x{i}, w) x{i + 1} = Softmax(m{i})" for i in range(200))
    model = build("float[n,16] x0", layers, "x200", w=random(16, 16))
    feed = {"x0": random(3, 16)}
    expected = peer(model).run(None, feed)
    done = emulate(library(model, "--cpu", "armv8-a"), feed)
    for actual in InferenceSession(library(model)).run(None, feed), arrays_like(expected, done):
        np.testing.assert_allclose(actual[0], expected[0], rtol=1e-5)

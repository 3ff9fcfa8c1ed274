"""A library inside a busy server. `LOAD_SECONDS=600` gives the long form."""

import json
import os
from pathlib import Path

import pytest

from harness import ROOT, build, emit, library, random, tool

SECONDS = os.getenv("LOAD_SECONDS", "2")
PROGRAM = [
    ROOT / "test/python/programs/load.c",
    f"-I{ROOT}/include",
    "-O1",
    "-pthread",
    "-o",
    "load",
]


def model():
    """It has work for several threads, a check, and sizes that depend on data."""
    body = """row = Gather(x, index) p = MatMul(x, w) t = Transpose(p) scores = MatMul(p, t)
              weights = Softmax(scores) mixed = MatMul(weights, x) moved = Add(mixed, row)
              positive = Greater(moved, zero) flags = Reshape(positive, flat)
              y = Compress(moved, flags)"""
    return build(
        "float[n,64] x, int64 index", body, w=random(64, 200, scale=0.1), zero=0.0, flat=[-1]
    )


def figures(mode, amount):
    tool("clang", *PROGRAM, "-ldl")
    printed = tool("./load", mode, amount, Path(library(model())).absolute())
    print(printed)
    return map(json.loads, printed.splitlines())


def test_mixed_and_failing_calls_keep_their_results_and_memory():
    start, end = figures("calls", SECONDS)
    assert end["calls"] > start["calls"] and end["kib"] - start["kib"] < 512


def test_loading_and_unloading_leaks_nothing():
    start, end = figures("reload", "1000")
    assert end["threads"] == 1 and end["kib"] - start["kib"] < 64


def test_an_idle_model_uses_no_cpu():
    start, end = figures("idle", "1")
    assert end["threads"] == 3 and end["cpu_seconds"] - start["cpu_seconds"] < 0.005


@pytest.mark.parametrize("sanitizers", ["thread", "address,undefined"])
def test_the_runtime_is_clean(sanitizers):
    Path("model.ll").write_text(emit(model(), "llvm"))
    tool("llvm-objcopy", "--dump-section=.weights=weights", library(model()), "unused")
    Path("weights.s").write_text(
        '.section .rodata\n.globl oc_weights\n.balign 64\noc_weights: .incbin "weights"\n'
    )
    sources = {*ROOT.glob("runtime/*.c"), *ROOT.glob("runtime/*/*.c")}
    sources.remove(ROOT / "runtime/os/windows.c")
    runtime = [*sorted(sources), f"-I{ROOT}", "-D_GNU_SOURCE=", "-w"]
    checks = [f"-fsanitize={sanitizers}", "-fno-sanitize-recover=all", "-g", "-fuse-ld=lld"]
    tool("clang", *PROGRAM, *runtime, *checks, "model.ll", "weights.s", "-lm")
    assert "Sanitizer" not in tool("./load", "calls", SECONDS)

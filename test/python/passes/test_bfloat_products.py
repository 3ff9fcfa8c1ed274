"""`--precision bf16` rounds the factors of products with weights, and nothing else."""

import json
import sys
from pathlib import Path

import ml_dtypes
import numpy as np
import pytest

from harness import build, emit, library, load, peer, random, runnable_cpus, save, tool
from piping import arrays_like, emulate

BF16 = "--precision=bf16"
PRODUCTS = {
    "matmul": ("y = MatMul(x, w)", (2, 29, 70), (70, 50)),
    "odd depth": ("y = MatMul(x, w)", (1, 1, 33), (33, 16)),
    "long sum": ("y = MatMul(x, w)", (1, 20, 9000), (9000, 16)),
    "window": (
        "y = Conv<pads = [1, 1, 1, 1], strides = [2, 2]>(x, w)",
        (2, 17, 9, 9),
        (24, 17, 3, 3),
    ),
    "groups": ("y = Conv<group = 2>(x, w)", (1, 32, 5, 5), (32, 16, 1, 1)),
}


def rounded(x):
    return x.astype(ml_dtypes.bfloat16).astype(np.float32)


def product(name):
    """The model, its feed, and its result from rounded factors."""
    body, shape, weights = PRODUCTS[name]
    x, w = random(*shape), random(*weights)
    inputs = f"float[n,{','.join(map(str, shape[1:]))}] x"
    [exact] = peer(build(inputs, body, w=rounded(w))).run(None, {"x": rounded(x)})
    return build(inputs, body, w=w), {"x": x}, exact


def assert_close(actual, exact):
    np.testing.assert_allclose(actual, exact, rtol=0, atol=1e-5 * np.abs(exact).max())


@pytest.mark.parametrize("name", PRODUCTS)
def test_every_cpu_multiplies_the_rounded_factors(name):
    model, feed, exact = product(name)
    for cpu in {"host", runnable_cpus()[0]}:
        assert_close(load(library(model, BF16, "--cpu", cpu)).run(None, feed)[0], exact)
    both = library(model, BF16, "--cpu=armv8-a,armv8-a-bf16")
    for machine, cpu in [("max", b"armv8-a-bf16"), ("cortex-a53", b"armv8-a")]:
        done = emulate(both, feed, machine)
        assert done.stderr == cpu
        assert_close(arrays_like([exact], done)[0], exact)


@pytest.mark.parametrize(
    ("cpu", "instruction"), [("x86-64-v4-bf16", "vdpbf16ps"), ("armv8-a-bf16", "bfdot")]
)
def test_the_instructions_are_used_only_when_asked_for(cpu, instruction):
    model, *_ = product("matmul")
    assert instruction in emit(model, "asm", BF16, "--cpu", cpu)
    assert instruction not in emit(model, "asm", "--cpu", cpu)


def test_the_weights_are_halved():
    w = random(256, 256)
    library(build("float[n,256] x", "y = MatMul(x, w)", w=w), BF16, "--report=r.json")
    assert json.loads(Path("r.json").read_text())["weight_bytes"] == w.nbytes / 2


def test_what_would_lose_too_much_stays_f32():
    body = """c = Conv(x, first) d = Conv<group = 32>(c, depthwise) n = LayerNormalization(d, scale)
              s = Softmax(n) t = Transpose<perm = [0, 1, 3, 2]>(s) y = MatMul(s, t)"""
    weights = {"first": random(32, 3, 3, 3), "depthwise": random(32, 1, 3, 3), "scale": random(36)}
    assert "bf16" not in emit(build("float[1,3,40,40] x", body, **weights), "optimized", BF16)


def test_verify_reports_the_error():
    model, *_ = product("matmul")
    report = tool(sys.executable, "-m", "onnx_compile", "verify", save(model), f"--flags={BF16}")
    assert float(report.split("error ")[1].split(",")[0]) > 1e-3
    assert "tolerance 5e-02: ok" in report

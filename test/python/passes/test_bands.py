"""Chains of layers that run on bands of rows, and the sizes that a user calls typical."""

import pytest

from harness import build, check, emit, random, save, tool

BOTTLENECK = """
    a = Conv(x, expand) s = Sigmoid(a) g = Mul(a, s)
    d = Conv<group = 48, pads = [1, 1, 1, 1], strides = [{0}, {0}]>(g, depthwise) r = Relu(d)
    p = Conv(r, project) y = {1}
"""
WEIGHTS = {
    "expand": random(48, 8, 1, 1),
    "depthwise": random(48, 1, 3, 3),
    "project": random(8, 48, 1, 1),
    "stem": random(32, 8, 3, 3),
}
LARGE = ["--typical-dim", "h=900", "--typical-dim", "w=900"]


@pytest.mark.parametrize(
    "body",
    [
        BOTTLENECK.format(1, "Add(p, x)"),
        BOTTLENECK.format(2, "Neg(p)"),
        "c = Conv<pads = [1, 1, 1, 1]>(x, stem) r = Relu(c) "
        "y = MaxPool<kernel_shape = [3, 3], strides = [2, 2], pads = [1, 1, 1, 1]>(r)",
    ],
)
def test_bands_give_what_whole_layers_do(body):
    model = build("float[n,8,h,w] x", body, **WEIGHTS)
    assert "nn.loop" not in emit(model, "optimized", "--typical-dim=h=8")
    assert "nn.loop" in emit(model, "optimized", *LARGE)
    sizes = [(1, 1, 5), (2, 16, 9), (1, 37, 12), (3, 50, 7)]
    check(model, *({"x": random(n, 8, h, w)} for n, h, w in sizes), flags=LARGE, error=1e-4)


def test_residual_bottlenecks_take_turns_in_their_memory():
    block = """a{1} = Conv(x{0}, narrow) b{1} = Conv<pads = [1, 1, 1, 1]>(a{1}, mix)
               c{1} = Conv(b{1}, widen) s{1} = Add(c{1}, x{0}) x{1} = Tanh(s{1}) """
    body = "".join(block.format(n or "", n + 1) for n in range(5)) + "y = Sub(x5, x2)"
    weights = {
        "narrow": random(8, 24, 1, 1) / 5,
        "mix": random(8, 8, 3, 3) / 8,
        "widen": random(24, 8, 1, 1) / 3,
    }
    model = build("float[n,24,h,w] x", body, "y, x1", **weights)
    assert emit(model, "optimized", *LARGE).count("nn.loop") >= 3
    check(
        model,
        *({"x": random(n, 24, h, 6)} for n, h in [(1, 1), (2, 50), (1, 21)]),
        flags=LARGE,
        error=1e-4,
    )


def test_an_mlp_block_takes_bands_of_tokens():
    body = "h = MatMul(x, up) g = Tanh(h) p = MatMul(g, down) y = Add(p, x)"
    model = build("float[n,t,16] x", body, up=random(16, 512), down=random(512, 16))
    flags = ["--typical-dim", "t=8192"]
    assert "nn.loop" in emit(model, "optimized", *flags)
    check(model, *({"x": random(n, t, 16)} for n, t in [(1, 1), (2, 1100), (2, 0)]), flags=flags)


@pytest.mark.parametrize(
    ("given", "message"), [("m=3", "dynamic sizes are [n]"), ("n=0", "not from 1 to")]
)
def test_a_typical_size_is_checked(given, message):
    source = save(build("float[n] x", "y = Neg(x)"))
    assert message in tool("onnx-compile", source, "--typical-dim", given, status=1)

"""Graph rewrites and special kernels, each beside a lookalike that must be left alone."""

import os

import ml_dtypes
import numpy as np
import pytest

from harness import build, check, declare, emit, ints, library, random


@pytest.mark.parametrize(("back", "expands"), [((0, 24, 6, 10), True), ((0, 24, 10, 6), False)])
def test_group_norm_stays_channels_last_if_its_shape_comes_back(back, expands):
    body = """
        c = Conv(x, w)
        g = Reshape(c, groups)
        n = InstanceNormalization(g, scale, shift)
        y = Reshape(n, back)"""
    weights = {"w": random(24, 5, 1, 1), "scale": random(4), "shift": random(4) + 1}
    model = build("float[n,5,6,10] x", body, groups=ints(0, 4, -1), back=ints(*back), **weights)
    assert ("x360xf32" not in emit(model, "optimized")) == expands
    check(model, {"x": random(2, 5, 6, 10) + 30}, error=1e-4)


@pytest.mark.parametrize(("shape", "steps"), [((300, 400), 2), ((30, 40), 1)])
@pytest.mark.parametrize("operator", ["ReduceMax", "ReduceSum"])
def test_only_a_large_reduction_is_split(operator, shape, steps):
    x = abs(random(*shape))
    model = build(declare(x=x), f"y = {operator}(x)")
    assert emit(model, "optimized").count("nn.reduce") == steps
    check(model, {"x": x})


@pytest.mark.parametrize(("channels", "is_padded_first"), [(3, True), (8, False)])
def test_only_a_picture_is_padded_before_its_convolution(channels, is_padded_first):
    body = "y = Conv<pads = [2, 1, 0, 3], strides = [2, 2]>(x, w)"
    model = build(f"float[n,{channels},h,w] x", body, w=random(20, channels, 5, 5))
    assert ("nn.concat" in emit(model, "optimized")) == is_padded_first
    check(model, {"x": random(2, channels, 11, 18)})


@pytest.mark.parametrize("columns", [1, 3, 6, 7])
@pytest.mark.parametrize("depth", [5, 100])
def test_products_with_few_columns(columns, depth):
    model = build(f"float[n,{depth}] x", "y = MatMul(x, w)", w=random(depth, columns))
    check(model, {"x": random(1, depth)}, {"x": random(77, depth)})


@pytest.mark.parametrize("depth", [257, 384, 1000])
def test_deep_products_with_a_transposed_operand(depth):
    body = "y = Gemm<transB = 1>(x, w)"
    model = build(f"float[n,{depth}] x, float[70,{depth}] w", body)
    check(model, *({"x": random(n, depth), "w": random(70, depth)} for n in (1, 6, 95)))


def test_a_product_of_constants_is_evaluated():
    body = "w = MatMul(a, b) y = Add(x, w)"
    model = build("float[300,200] x", body, a=random(300, 90), b=random(90, 200))
    assert "nn.matmul" not in emit(model, "optimized")
    check(model, {"x": random(300, 200)})


@pytest.mark.parametrize(("dtype", "code"), [(np.float16, 10), (ml_dtypes.bfloat16, 16)])
@pytest.mark.parametrize("computed_wide", [True, False])
def test_half_weights_stay_half_in_the_library(dtype, code, computed_wide):
    w = random(512, 256, dtype=dtype)
    body = "f = Cast<to = 1>(w) y = Gemm<transB = 1>(x, f)"
    if not computed_wide:
        body = f"h = Cast<to = {code}>(x) p = Gemm<transB = 1>(h, w) y = Cast<to = 1>(p)"
    model = build("float[n,256] x", body, w=w)
    assert os.path.getsize(library(model)) < 1.5 * w.nbytes
    feeds = [{"x": random(n, 256, dtype=dtype).astype(np.float32)} for n in (1, 31)]
    error = 1e-5 if computed_wide else float(ml_dtypes.finfo(dtype).eps)
    check(model, *feeds, expected=lambda x: x @ w.astype(np.float32).T, error=error)


def test_a_chain_of_slices_keeps_a_simple_size():
    body = " ".join(f"x{i + 1} = Slice(x{i}, one, last)" for i in range(40))
    model = build("float[n] x0", body, "x40", one=ints(1), last=ints(-1))
    assert "max(0, n - 80)" in emit(model, "nn")
    check(model, {"x0": random(100)}, {"x0": random(9)})


@pytest.mark.parametrize("mode", ["constant", "reflect", "edge", "wrap"])
def test_pad(mode):
    body = f'y = Pad<mode = "{mode}">(x, pads)'
    model = build("float[h,w] x", body, opset=19, pads=ints(2, 3, 1, 4))
    feeds = [{"x": random(*shape)} for shape in [(1, 2), (5, 19)]]
    check(model, *feeds, expected=lambda x: np.pad(x, [(2, 1), (3, 4)], mode), error=0)


def test_linear_resize_ignores_a_neighbour_without_weight():
    body = 'y = Resize<mode = "linear", coordinate_transformation_mode = "asymmetric">(x, "", s)'
    model = build("float[3] x", body, s=np.float32([2]))
    expected = np.float32([1, np.inf, np.inf, np.inf, 2, 2])
    check(model, {"x": np.float32([1, np.inf, 2])}, expected=lambda x: expected)

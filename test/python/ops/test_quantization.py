"""Quantized operators, and the products of bytes that they become."""

import re

import numpy as np
import pytest

from harness import assert_same, build, check, compiled, declare, emit, random, runnable_cpus


def multiplies_bytes(model):
    lines = emit(model, "optimized").splitlines()
    return all("ui8" in line for line in lines if "nn.matmul" in line or "nn.conv" in line)


@pytest.mark.parametrize("cpu", runnable_cpus())
def test_extreme_bytes_do_not_saturate(cpu):
    x, w = np.full((13, 512), 255, np.uint8), np.tile(np.int8([127, -128]), (512, 20))
    model = build(declare(x=x), "y = MatMulInteger(x, w)", w=w)
    assert_same(compiled(model, "--cpu", cpu).run(None, {"x": x}), [x.astype(np.int32) @ w])


@pytest.mark.parametrize("left", [np.uint8, np.int8])
@pytest.mark.parametrize("right", [np.uint8, np.int8])
def test_integer_product_with_zero_points(left, right):
    x, w = random(2, 19, 203, dtype=left), random(203, 45, dtype=right)
    xz, wz = left(5), random(45, dtype=right)
    model = build(declare(x=x), "y = MatMulInteger(x, w, xz, wz)", w=w, xz=xz, wz=wz)
    assert multiplies_bytes(model)
    check(model, {"x": x}, expected=lambda x: (x.astype(np.int32) - xz) @ (w.astype(np.int32) - wz))


@pytest.mark.parametrize(
    ("channels", "filters", "attributes"),
    [
        (3, (20, 3, 5, 5), "strides = [2, 2], pads = [2, 2, 2, 2]"),
        (18, (33, 18, 3, 3), "pads = [1, 0, 1, 2]"),
        (16, (32, 8, 3, 3), "group = 2, pads = [1, 1, 1, 1]"),
        (20, (20, 1, 3, 3), "group = 20, pads = [1, 1, 1, 1]"),
    ],
)
def test_integer_convolution_pads_with_the_zero_point(channels, filters, attributes):
    weights = {"w": random(*filters, dtype=np.uint8), "xz": np.uint8(77), "wz": np.uint8(120)}
    body = f"y = ConvInteger<{attributes}>(x, w, xz, wz)"
    model = build(f"uint8[n,{channels},h,w] x", body, **weights)
    check(model, {"x": random(2, channels, 9, 14, dtype=np.uint8)})


@pytest.mark.parametrize(("axis", "narrows"), [(1, True), (0, False)])
@pytest.mark.parametrize("zero", [np.uint8(100), np.int8(-3)])
def test_qdq_product_is_in_bytes_unless_its_scales_vary_along_the_sum(axis, narrows, zero):
    body = f"""
        q = QuantizeLinear(x, step, zero)
        d = DequantizeLinear(q, step, zero)
        f = DequantizeLinear<axis = {axis}>(w, scales)
        y = MatMul(d, f)"""
    weights = {"w": random(40, 40, dtype=np.int8), "scales": random(40), "step": 0.02}
    model = build("float[n,40] x", body, zero=zero, **weights)
    assert multiplies_bytes(model) == narrows
    check(model, {"x": random(1, 40)}, {"x": random(29, 40)})


@pytest.mark.parametrize(("second", "cancels"), [(0.5, True), (0.75, False)])
def test_requantizing_around_a_pool_cancels_only_for_equal_scales(second, cancels):
    body = """
        d = DequantizeLinear(x, first, zero)
        p = MaxPool<kernel_shape = [2, 2]>(d)
        y = QuantizeLinear(p, second, zero)"""
    x = random(1, 20, 9, 9, dtype=np.uint8)
    model = build(declare(x=x), body, first=0.5, second=second, zero=np.uint8(9))
    assert ("nn.quantize" not in emit(model, "optimized")) == cancels
    check(model, {"x": x})


def test_quantizing_rounds_ties_to_even_and_saturates():
    x = np.float32([0.5, 1.5, 2.5, -0.5, -1.5, 126.5, 1e9, -1e9, np.inf, -np.inf])
    model = build(declare(x=x), "y = QuantizeLinear(x, scale, zero)", scale=1.0, zero=np.int8(1))
    check(model, {"x": x}, expected=lambda x: np.int8([1, 3, 3, 1, -1, 127, 127, -128, 127, -128]))


@pytest.mark.parametrize("opset", [21, 23])
def test_the_opset_decides_the_precision_in_which_halves_are_quantized(opset):
    x, weights = random(999, dtype=np.float16), {"s": np.float16(0.013), "z": np.int16(3)}
    check(build(declare(x=x), "y = QuantizeLinear(x, s, z)", opset=opset, **weights), {"x": x})


def test_dynamic_quantization():
    model = build("float[n,m] x", "y, s, z = DynamicQuantizeLinear(x)", "y, s, z")
    inputs = [random(300, 70), abs(random(3, 5)), np.zeros((2, 2), np.float32)]
    check(model, *({"x": x} for x in inputs), error=0)


def test_a_dynamic_number_of_parameters_may_be_one():
    w = random(32, 2, 2, 2, dtype=np.uint8)
    body = "y = ConvInteger<group = 2>(x, w, zero, zeros)"
    model = build("uint8[1,4,3,3] x, uint8[k] zeros", body, w=w, zero=np.uint8(0))
    check(model, {"x": random(1, 4, 3, 3, dtype=np.uint8), "zeros": np.uint8([7])})
    model = build("float[3,4] x, float[k] scale", "y = QuantizeLinear(x, scale)")
    check(model, {"x": random(3, 4), "scale": np.float32([0.125])})


def test_a_quantized_vector_times_a_matrix_with_a_scale_for_each_column():
    weights = {"w": random(7, 5, dtype=np.uint8), "scales": np.float32([1, 2, 4, 8, 16]) / 1024}
    body = "y = QLinearMatMul(x, one, mid, w, scales, mids, one, mid)"
    mid = np.uint8(128)
    model = build("uint8[7] x", body, one=1.0, mid=mid, mids=np.full(5, mid), **weights)
    check(model, {"x": random(7, dtype=np.uint8)})


def test_scales_under_a_broadcast_are_not_read_past_their_end():
    body = "d = DequantizeLinear<axis = 2>(w, s) y = MatMul(x, d)"
    model = build("float[3,2,30,16] x", body, w=random(2, 16, 69, dtype=np.int8), s=random(69))
    assert re.search(r"vector.maskedload .*: memref<\?xi8>", emit(model, "loops"))
    check(model, {"x": random(3, 2, 30, 16)})


@pytest.mark.parametrize(("scale", "is_copied"), [(0.5, True), (0.3, False)])
def test_a_concatenation_of_one_scale_stays_in_bytes(scale, is_copied):
    body = """a = DequantizeLinear(x, s, z) b = DequantizeLinear(x, other, z)
              c = Concat<axis = 0>(a, b) y = QuantizeLinear(c, s, z)"""
    model = build("uint8[n] x", body, s=0.5, other=scale, z=np.uint8(3))
    check(model, {"x": random(37, dtype=np.uint8)})
    assert ("nn.quantize" not in emit(model, "optimized")) == is_copied


@pytest.mark.parametrize("cpu", runnable_cpus())
@pytest.mark.parametrize(("pair", "is_small"), [(64, True), (-64, True), (65, False), (-65, False)])
def test_weights_are_added_in_16_bits_only_if_that_is_exact(pair, is_small, cpu):
    w = random(64, 40, dtype=np.int8) // 2
    w[10:12, 33] = [64 * np.sign(pair), pair]
    model = build("uint8[n,64] x", "y = MatMulInteger(x, w)", w=w)
    x = np.concatenate([np.full((1, 64), 255, np.uint8), random(8, 64, dtype=np.uint8)])
    check(model, {"x": x}, expected=lambda x: x.astype(np.int32) @ w, flags=["--cpu", cpu])
    assert ("small_pairs" in emit(model, "optimized")) == is_small

"""Models in f16 and bf16 keep f32 between their ops, as on ONNX Runtime."""

import json
from pathlib import Path

import ml_dtypes
import numpy as np
import pytest

from harness import assert_same, build, check, compiled, ints, library, random, type_name

HALVES = pytest.mark.parametrize("half", [np.float16, ml_dtypes.bfloat16])


@HALVES
def test_rms_norm_of_large_activations(half):
    body = """q = Pow(x, two) m = ReduceMean(q, last) e = Add(m, tiny) r = Sqrt(e)
              i = Div(one, r) n = Mul(x, i) y = Mul(n, gain)"""
    gain = random(70, dtype=half)
    numbers = {"two": half(2), "one": half(1), "tiny": half(1e-5)}
    model = build(f"{type_name(half)}[n,70] x", body, last=ints(-1), gain=gain, **numbers)
    x = random(3, 70, dtype=half, scale=3000)
    wide = x.astype(np.float64)
    exact = wide / np.sqrt(np.mean(wide**2, -1, keepdims=True)) * gain.astype(np.float64)
    for flags in (), ("-O0",):
        [y] = compiled(model, *flags).run(None, {"x": x})
        np.testing.assert_allclose(y.astype(float), exact, 0.51 * float(ml_dtypes.finfo(half).eps))


@pytest.mark.parametrize(
    "between",
    [
        "b = Identity(a)",
        "t = Transpose(a) b = Transpose(t)",
        "c = Concat<axis = 0>(x, a) u, b = Split<num_outputs = 2>(c)",
        "b = Gather(a, rows)",
        "f = Less(x, a) b = Where(f, a, x)",
        "w = Cast<to = 1>(a) m = Abs(w) b = Cast<to = 10>(m)",
        "s = SequenceConstruct(x, a) b = SequenceAt(s, one)",
        "b, i = TopK<axis = 0>(a, two)",
        "b = Max(a, x)",
    ],
)
def test_a_value_too_large_for_f16_passes_through(between):
    weights = {"rows": ints(0, 1), "one": np.int64(1), "two": ints(2)}
    model = build("float16[2,n] x", f"a = Mul(x, x) {between} y = Sqrt(b)", **weights)
    check(model, {"x": np.float16([[1000, 500, 3], [999, 400, 2]])}, expected=lambda x: x, error=0)


def test_an_output_is_rounded_for_the_caller_alone():
    model = build("float16[2] x", "a = Mul(x, x) y = Sqrt(a)", "a, y")
    check(model, {"x": np.float16([1000, 1.001])}, error=0)


@pytest.mark.parametrize("between", ["b = Identity(a)", "b = Transpose(a)"])
def test_a_cast_to_f16_and_back_rounds(between):
    model = build("float[2,2] x", f"a = Cast<to = 10>(x) {between} y = Cast<to = 1>(b)")
    check(model, {"x": np.float32([[1e5, 1.0004], [1e-9, 0.1]])}, error=0)


def test_a_cast_before_arithmetic_does_not_round():
    model = build("float[2] x", "a = Cast<to = 10>(x) b = Sqrt(a) y = Cast<to = 1>(b)")
    check(model, {"x": np.float32([1e5, 1.0004])}, error=0)


def test_is_inf_tells_whether_a_value_fits():
    model = build("float16[2] x", "a = Mul(x, x) y = IsInf(a)", opset=20)
    check(model, {"x": np.float16([1000, 3])}, expected=lambda x: np.array([True, False]))


def test_the_largest_element_is_found_before_rounding():
    body = "a = Add(x, big) y = ArgMax(a) v, i = TopK(a, one)"
    model = build("float16[3] x", body, "y, i", big=np.float16(4096), one=ints(1))
    check(model, {"x": np.float16([0.25, 0.5, 0])}, expected=lambda x: [ints(1), ints(1)])


@HALVES
@pytest.mark.parametrize(
    ("shape", "body", "weights"),
    [
        ("[n,256]", "y = MatMul(a, w)", (256, 512)),
        ("[n,256]", "y = Gemm<transB = 1, alpha = 0.3>(a, w)", (512, 256)),
        ("[n,256]", "t = Transpose(w) y = MatMul(a, t)", (512, 256)),
        ("[n,256]", "t = Transpose(a) y = MatMul(w, t)", (512, 256)),
        ("[n]", "i = Cast<to = 7>(a) g = Gather(w, i) y = Add(g, g)", (512, 256)),
        ("[512,256]", "y = Mul(a, w)", (512, 256)),
        ("[1,128,n,n]", "y = Conv(a, w)", (128, 128, 3, 3)),
        ("[1,128,n,n]", "y = ConvTranspose<strides = [2, 2]>(a, w)", (128, 128, 3, 3)),
        ("[n,1,128]", "y = LSTM<hidden_size = 128>(a, w, w)", (1, 512, 128)),
    ],
)
def test_weights_stay_narrow(half, shape, body, weights):
    w = random(*weights, dtype=half)
    model = build(f"{type_name(half)}{shape} x", f"a = Add(x, x) {body}", w=w)
    library(model, "--report=r.json", "--no-winograd")
    uses = body.count("w,") + body.count("w)")
    assert json.loads(Path("r.json").read_text())["weight_bytes"] < 1.1 * uses * w.nbytes


@HALVES
def test_a_layer_rounds_only_its_result(half):
    x, v, w = (random(*shape, dtype=half) for shape in [(5, 40), (40, 33), (33, 20)])
    body = "h = MatMul(x, v) g = Tanh(h) y = MatMul(g, w)"
    [y] = compiled(build(f"{type_name(half)}[n,40] x", body, v=v, w=w)).run(None, {"x": x})
    exact = np.tanh(x.astype(float) @ v.astype(float)) @ w.astype(float)
    assert_same([y.astype(float)], [exact], 0.51 * float(ml_dtypes.finfo(half).eps), [0.01])


def test_a_fixed_size_that_is_cast_to_f16_need_not_fit():
    body = """s = ReduceSum(x, last) n = Shape<start = 1>(x) c = Cast<to = 10>(n) y = Div(s, c)"""
    model = build("float16[b,70000] x", body, last=ints(1))
    check(model, {"x": np.full((2, 70000), np.float16(0.5))}, expected=lambda x: x[:, :1], error=0)


def test_one_half_becomes_the_other():
    x = random(19, dtype=np.float16)
    model = build("float16[n] x", "y = Cast<to = 16>(x)")
    check(model, {"x": x}, error=0, expected=lambda x: x.astype(ml_dtypes.bfloat16))

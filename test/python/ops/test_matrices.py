import ml_dtypes
import numpy as np
import pytest

from harness import assert_same, build, check, compiled, declare, emit, random, refusal, type_name
from onnx_compile import Error


@pytest.mark.parametrize(
    ("left", "right"),
    [
        ((7,), (7,)),
        ((7,), (3, 7, 20)),
        ((3, 5, 7), (7,)),
        ((2, 1, 13, 70), (3, 70, 33)),
        ((1, 300), (300, 130)),
        ((50, 3000), (3000, 80)),
        ((4, 0), (0, 5)),
        ((0, 4), (4, 5)),
    ],
)
def test_matmul_follows_numpy(left, right):
    a, b = random(*left), random(*right)
    body = "y = MatMul(a, b) z = MatMul(a, w)"
    model = build(declare(a=a, b=b), body, "y, z", w=b)
    check(model, {"a": a, "b": b}, expected=lambda a, b: [a @ b] * 2)


def test_matmul_with_every_size_dynamic():
    sizes = [(1, 2, 1, 1, 1), (3, 1, 13, 17, 67), (2, 2, 5, 600, 16), (1, 1, 0, 3, 2)]
    feeds = [{"a": random(p, m, k), "b": random(q, k, n)} for p, q, m, k, n in sizes]
    check(build("float[p,m,k] a, float[q,k,n] b", "y = MatMul(a, b)"), *feeds)


@pytest.mark.parametrize("dtype", [np.float16, ml_dtypes.bfloat16])
def test_halves_accumulate_in_single_precision(dtype):
    name = type_name(dtype)
    model = build(f"{name}[3,4096] a", "y = MatMul(a, w)", w=np.ones((4096, 20), dtype))
    feed = {"a": np.ones((3, 4096), dtype)}
    check(model, feed, error=0, expected=lambda a: np.full((3, 20), 4096, dtype))


def test_doubles_stay_doubles():
    w = random(90, 40, dtype=np.float64)
    model = build("double[n,90] a", "y = MatMul(a, w)", w=w)
    check(model, {"a": random(9, 90, dtype=np.float64)}, error=1e-14)


def test_constant_weights_are_packed_but_inputs_are_not():
    body = "y = MatMul(a, b)"
    assert "nn.unpack" in emit(build("float[n,8] a", body, b=random(8, 40)), "optimized")
    assert "nn.unpack" not in emit(build("float[n,8] a, float[8,40] b", body), "optimized")


@pytest.mark.parametrize("bias", [(), (37,), (5, 1), (5, 37)])
def test_gemm(bias):
    body = "y = Gemm<transA = 1, transB = 1, alpha = 0.5, beta = 2.0>(a, w, c)"
    check(build("float[9,5] a", body, w=random(37, 9), c=random(*bias)), {"a": random(9, 5)})


def test_inner_sizes_are_checked():
    assert "the inner sizes of shapes [2, 3] and [4, 5] differ" in refusal(
        build("float[2,3] a, float[4,5] b", "y = MatMul(a, b)")
    )
    session = compiled(build("float[2,k] a, float[j,5] b", "y = MatMul(a, b)"))
    a, b = random(2, 3), random(4, 5)
    with pytest.raises(Error, match=r"node 'y' \(MatMul\): the inner sizes of shapes \[2, 3\]"):
        session.run(None, {"a": a, "b": b})
    assert_same(session.run(None, {"a": a, "b": b[:3]}), [a @ b[:3]], 1e-6)

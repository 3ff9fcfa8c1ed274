"""Spelled-out LayerNorm, GELU and attention get one kernel, and their lookalikes do not."""

import numpy as np
import pytest

from harness import build, check, emit, random


def layer_norm(first_axis, second_axis):
    body = f"""
        mean = ReduceMean<axes = [{first_axis}]>(x)
        centered = Sub(x, mean)
        squares = Pow(centered, two)
        variance = ReduceMean<axes = [{second_axis}]>(squares)
        padded = Add(variance, epsilon)
        deviation = Sqrt(padded)
        y = Div(centered, deviation)"""
    return build("float[n,37,37] x", body, opset=14, two=2.0, epsilon=1e-5)


def gelu(divisor):
    body = "a = Div(x, root) e = Erf(a) gate = Add(e, one) p = Mul(x, gate) y = Mul(p, half)"
    return build("float[n,37,37] x", body, root=divisor, one=1.0, half=0.5)


@pytest.mark.parametrize(
    ("model", "op", "matches"),
    [
        (layer_norm(-1, -1), "nn.normalize", True),
        (layer_norm(-1, 1), "nn.normalize", False),
        (gelu(2**0.5), "nn.gelu", True),
        (gelu(1.414), "nn.gelu", False),
    ],
    ids=["layer norm", "other axes", "gelu", "other constant"],
)
def test_recognition(model, op, matches):
    assert (op in emit(model, "optimized")) == matches
    check(model, *({"x": random(n, 37, 37)} for n in (1, 3)), terms=float(op == "nn.gelu"))


def attention(axis=-1, outputs="y", guarded=False):
    guard = "bad = IsNaN(p) weights = Where(bad, zero, p)" if guarded else "weights = Identity(p)"
    body = f"""
        kt = Transpose<perm = [0, 1, 3, 2]>(k)
        raw = MatMul(q, kt)
        scaled = Mul(raw, scale)
        scores = Add(scaled, mask)
        p = Softmax<axis = {axis}>(scores)
        {guard}
        y = MatMul(weights, v)"""
    inputs = "float[b,3,m,24] q, float[b,3,n,24] k, float[b,3,n,40] v, float[b,1,m,n] mask"
    return build(inputs, body, outputs, scale=0.2, zero=0.0)


def attention_feed(b, m, n):
    mask = np.where(np.tri(m, n, n // 2), 0, -np.inf).astype(np.float32)
    feed = {"q": random(b, 3, m, 24), "k": random(b, 3, n, 24), "v": random(b, 3, n, 40)}
    return feed | {"mask": np.tile(mask, (b, 1, 1, 1))}


@pytest.mark.parametrize(
    ("model", "matches"),
    [(attention(), True), (attention(axis=1), False), (attention(outputs="y, p"), False)],
    ids=["attention", "other axis", "weights are an output"],
)
def test_attention(model, matches):
    assert ("nn.partial_attention" in emit(model, "optimized")) == matches
    check(
        model,
        *(attention_feed(*sizes) for sizes in [(1, 1, 1), (1, 1, 130), (2, 29, 67), (1, 41, 67)]),
    )


@pytest.mark.parametrize("guarded", [False, True])
@pytest.mark.parametrize("queries", [1, 5])
def test_a_fully_masked_row_is_nan_unless_the_model_zeroes_it(guarded, queries):
    feed = attention_feed(1, queries, 20)
    feed["mask"][:, :, 0] = -np.inf
    check(attention(guarded=guarded), feed)


def test_attention_to_a_cache_is_causal_from_its_end_and_blind_queries_give_zeros():
    body = 'y = Attention<is_causal = 1>(q, k, v, "", "", "", used)'
    inputs = "float[2,1,2,4] q, float[2,1,4,4] k, float[2,1,4,4] v, int64[2] used"
    v = random(2, 1, 4, 4)
    feed = {"q": np.zeros((2, 1, 2, 4), np.float32), "k": v, "v": v, "used": np.array([3, 1])}
    rows = [v[0, 0, :2].mean(0), v[0, 0, :3].mean(0), 0 * v[1, 0, 0], v[1, 0, 0]]
    check(build(inputs, body, opset=24), feed, expected=lambda **_: np.reshape(rows, (2, 1, 2, 4)))

"""Precision that is easily given away: in long sums, denormals, casts and atan2."""

import numpy as np
import pytest

from harness import assert_same, build, check, compiled, emit, random, type_name

TERMS = 2**20 + 5
TENTH = np.float32(0.1)


def assert_sum(model, feed, exact):
    """Equal terms round the same way each time, so they drift most."""
    for flags in (), ("-O0",):
        [y] = compiled(model, *flags).run(None, feed)
        np.testing.assert_allclose(y, np.full(y.shape, exact), rtol=5e-5)


@pytest.mark.parametrize("depth", [TERMS, TERMS - 5, "k"])
@pytest.mark.parametrize(("rows", "columns"), [(1, 1), (1, 9), (13, 9)])
def test_a_long_product_does_not_drift(rows, depth, columns):
    model = build(f"float[{rows},{depth}] a, float[{depth},{columns}] b", "y = MatMul(a, b)")
    depth = TERMS if depth == "k" else depth
    feed = {"a": np.full((rows, depth), TENTH), "b": np.ones((depth, columns), np.float32)}
    assert_sum(model, feed, depth * float(TENTH))


@pytest.mark.parametrize("depth", [0, 1023, 1024, 1025, 3000])
def test_sums_of_any_dynamic_length(depth):
    a, b = random(7, depth), random(depth, 19)
    a[0, :1], a[1, -1:] = np.inf, np.nan
    check(build("float[7,k] a, float[k,19] b", "y = MatMul(a, b)"), {"a": a, "b": b})


@pytest.mark.parametrize(("channels", "groups", "window"), [(1, 1, (1, TERMS)), (8, 8, (512, 512))])
def test_a_long_filter_does_not_drift(channels, groups, window):
    x = np.full((1, channels, window[0], window[1] + 2), TENTH)
    w = np.ones((8, channels // groups, *window), np.float32)
    model = build(
        f"float{list(x.shape)} x, float{list(w.shape)} w", f"y = Conv<group = {groups}>(x, w)"
    )
    assert_sum(model, {"x": x, "w": w}, np.prod(window) * float(TENTH))


def test_a_large_window_does_not_drift():
    model = build("float[1,1,1000,1000] x", "y = AveragePool<kernel_shape = [1000, 1000]>(x)")
    assert_sum(model, {"x": np.full((1, 1, 1000, 1000), TENTH)}, TENTH)


@pytest.mark.parametrize("columns", [1, 3])
def test_a_cumulative_sum_does_not_drift(columns):
    model = build(f"float[n,{columns}] x", "y = CumSum(x, axis)", axis=np.int64(0))
    exact = np.arange(1, TERMS + 1)[:, None] * float(TENTH)
    assert_sum(model, {"x": np.full((TERMS, columns), TENTH)}, exact)


def attention(keys, queries=2):
    inputs = f"float[2,{queries},4] q, float[2,4,{keys}] k, float[2,{keys},4] v"
    model = build(inputs, "s = MatMul(q, k) p = Softmax(s) y = MatMul(p, v)")
    op = "nn.partial_attention" if queries == 2 else "nn.attention"
    assert op in emit(model, "optimized")
    return model


@pytest.mark.parametrize("queries", [2, 33])
def test_attention_over_many_keys_does_not_drift(queries):
    q, k = np.zeros((2, queries, 4), np.float32), np.zeros((2, 4, TERMS), np.float32)
    feed = {"q": q, "k": k, "v": np.full((2, TERMS, 4), TENTH)}
    assert_sum(attention("n", queries), feed, TENTH)


@pytest.mark.parametrize(
    ("shape", "node", "weights"),
    [
        ((9, 40), "MatMul", (40, 33)),
        ((9, 40), "MatMul", (40, 2)),
        ((1, 5, 9, 9), "Conv", (20, 5, 3, 3)),
        ((1, 16, 9, 9), "Conv<group = 16>", (16, 1, 3, 3)),
        ((1, 32, 18, 18), "Conv", (32, 32, 3, 3)),
    ],
)
def test_denormal_activations_count(shape, node, weights):
    model = build(f"float{list(shape)} x", f"p = {node}(x, w) y = Log(p)", w=abs(random(*weights)))
    feed = {"x": abs(random(*shape)) * np.float32(1e-40)}
    [y] = compiled(model).run(None, feed)
    [scaled] = compiled(model, "-O0").run(None, {"x": feed["x"] * np.float32(2**60)})
    np.testing.assert_allclose(y, scaled - 60 * np.log(2), atol=1e-3)


def test_attention_keeps_denormal_values():
    feed = {"q": random(2, 2, 4), "k": random(2, 4, 9), "v": np.full((2, 9, 4), np.float32(1e-39))}
    np.testing.assert_allclose(compiled(attention(9)).run(None, feed)[0], 1e-39, rtol=1e-3)


def test_only_the_weights_of_products_lose_their_denormals():
    w = np.tile(np.float32([1e-40, 1e-37]), (20, 10))
    model = build("float[20,20] x", "y = MatMul(x, w) z = Mul(x, w)", "y, z", w=w)
    x = np.eye(20, dtype=np.float32)
    assert_same(compiled(model).run(None, {"x": x}), [np.where(w < 1e-38, 0, w), x * w])


@pytest.mark.parametrize("real", [np.float16, np.float32, np.float64])
def test_a_cast_to_an_integer_saturates(real):
    integers = [np.dtype(f"{kind}{size}") for kind in "iu" for size in (1, 2, 4, 8)]
    body = " ".join(f"y{i} = CastLike(x, t{i})" for i in range(8))
    likes = {f"t{i}": integer.type(0) for i, integer in enumerate(integers)}
    model = build(f"{type_name(real)}[n] x", body, ", ".join(f"y{i}" for i in range(8)), **likes)
    edges = [
        2.0**bits * share for bits in (0, 7, 8, 15, 16, 31, 32, 63, 64) for share in (0.999, 1)
    ]
    with np.errstate(over="ignore"):
        x = np.array([np.nan, np.inf, -np.inf, *edges, *np.negative(edges)]).astype(real)

    def saturate(value, limits):
        return 0 if np.isnan(value) else int(min(max(value, limits.min), limits.max))

    def expected(x):
        return [np.array([saturate(v, np.iinfo(t)) for v in x.tolist()], t) for t in integers]

    check(model, {"x": x}, expected=expected, error=0)


ATAN2 = """q = Div(y, x) a = Atan(q) up = Greater(y, zero) p = Add(a, pi) m = Sub(a, pi)
           turned = Where(up, p, m) left = Less(x, zero) angle = Where(left, turned, a)"""


@pytest.mark.parametrize(("real", "error"), [(np.float16, 1e-3), (np.float32, 1e-6)])
def test_pytorchs_atan2_is_atan2(real, error):
    name = type_name(real)
    model = build(f"{name}[n,1] y, {name}[m] x", ATAN2, "angle", zero=real(0), pi=real(np.pi))
    values = np.array([0, -0.0, 1, -1, 0.3, -700, np.inf, -np.inf, np.nan], real)
    feed = {"y": values[:, None], "x": values}
    for flags in (), ("-O0",):
        assert_same(
            compiled(model, *flags).run(None, feed), [np.arctan2(*feed.values())], error, [0]
        )


@pytest.mark.parametrize(
    "change", [("Less(x,", "Less(y,"), ("Greater(y,", "Less(y,"), ("Add(a, pi)", "Add(a, zero)")]
)
def test_a_lookalike_of_atan2_keeps_its_values(change):
    model = build("float[n] y, float[n] x", ATAN2.replace(*change), "angle", zero=0.0, pi=np.pi)
    check(model, {"y": np.float32([0, 1, -1, 2, -2]), "x": np.float32([0, 1, 1, -1, -1])})

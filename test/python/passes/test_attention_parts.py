"""Attention over caches and long masked sequences, whose keys are split or skipped."""

import numpy as np
import pytest

from harness import build, check, emit, library, load, random, type_name

LOWEST = np.finfo(np.float32).min


def grouped(size, dtype=np.float32, attributes=""):
    kind = type_name(dtype)
    return build(
        f"{kind}[b, new, {10 * size}] x, {kind}[b, 2, room, {size}] pk, "
        f"{kind}[b, 2, room, {size}] pv, int32[b] last, int32 total",
        f"""y, k, v = com.microsoft.GroupQueryAttention
            <num_heads = 6, kv_num_heads = 2 {attributes}>(x, "", "", pk, pv, last, total)""",
        "y, k, v",
    )


def step(size, depths, new=1, dtype=np.float32):
    batch, room = len(depths), max(depths)
    cache = random(2, batch, 2, room, size, dtype=dtype)
    return {
        "x": random(batch, new, 10 * size, dtype=dtype),
        "pk": cache[0] * dtype(3),
        "pv": cache[1],
        "last": np.int32(depths) + np.int32(new - 1),
        "total": np.array(room + new, np.int32),
    }


@pytest.mark.parametrize(
    ("size", "attributes"),
    [(64, ""), (8, ", local_window_size = 1300"), (40, ", local_window_size = 9, softcap = 2.0")],
)
def test_long_caches(size, attributes):
    steps = [([2100], 1), ([3, 1600, 255], 1), ([1520], 2), ([1021], 5), ([400], 11), ([0], 300)]
    feeds = (step(size, *sizes) for sizes in steps)
    check(grouped(size, attributes=attributes), *feeds, error=2e-5)


def test_a_cache_of_halves():
    feeds = [step(32, *sizes, dtype=np.float16) for sizes in [([600, 5], 1), ([300], 12)]]
    check(grouped(32, np.float16), *feeds, error=2e-3)


def test_the_same_bits_on_any_threads():
    path, feed = library(grouped(64)), step(64, [3000])
    one, *others = (load(path, threads).run(None, feed)[0] for threads in (1, 2, 5))
    np.testing.assert_array_equal(others, [one, one])


def spelled_out(ending="w = Softmax(s)", size=12):
    """As exporters write it: keys repeated for two heads each, and a factor on both sides."""
    return build(
        f"float[1, 4, m, {size}] q, float[1, 2, n, {size}] k, float[1, 2, n, {size}] v, "
        "float[1, 1, m, n] mask",
        f"""k5 = Unsqueeze(k, two)  kr = Expand(k5, twice)  k4 = Reshape(kr, heads)
            v5 = Unsqueeze(v, two)  vr = Expand(v5, twice)  v4 = Reshape(vr, heads)
            kt = Transpose<perm = [0, 1, 3, 2]>(k4)  ks = Mul(kt, root)  qs = Mul(q, root)
            p = MatMul(qs, ks)  s = Add(p, mask)  {ending}  y = MatMul(w, v4)""",
        two=[2],
        twice=[1, 1, 2, 1, 1],
        heads=[1, 4, -1, size],
        root=0.6,
        zero=0.0,
    )


def masked(queries, keys, hidden):
    """Causal with a window, but for a row with nothing to see, and one with only its first."""
    distance = np.arange(keys - queries, keys)[:, None] - np.arange(keys)
    mask = np.where((distance >= 0) & (distance < 150), random(queries, keys), hidden)
    mask[1:3] = hidden
    mask[2:3, 0] = 0
    k, v = random(2, 1, 2, keys, 12)
    return {"q": random(1, 4, queries, 12), "k": k, "v": v, "mask": np.float32(mask[None, None])}


SIZES = [(1, 1), (1, 2100), (4, 1030), (30, 333), (260, 260)]


@pytest.mark.parametrize("cpu", ["x86-64", "host"])
def test_heads_that_repeat_their_keys_read_them_once(cpu):
    model = spelled_out()
    assert "nn.partial_attention" in emit(model, "optimized")
    assert "-> tensor<1x2x?x?x14xf32" in emit(model, "optimized")
    check(model, *(masked(*sizes, LOWEST) for sizes in SIZES), flags=["--cpu", cpu])


@pytest.mark.parametrize("is_self", [False, True])
@pytest.mark.parametrize("hidden", [-np.inf, LOWEST])
def test_rows_with_nothing_to_see(hidden, is_self):
    model = spelled_out("u = Softmax(s)  bad = IsNaN(u)  w = Where(bad, zero, u)")
    for declared in model.graph.input if is_self else []:
        for axis in declared.type.tensor_type.shape.dim[2:]:
            if axis.dim_param:
                axis.dim_param = "n"
    sizes = [(5, 5), (199, 199), (260, 260)] if is_self else SIZES
    check(model, *(masked(*pair, hidden) for pair in sizes))

"""The attention operators of both domains and their rotations, against ONNX Runtime."""

import numpy as np
import pytest

import onnx_compile
from harness import build, check, compiled, declare, ints, random, refusal, type_name

TABLES = {"cos": random(16, 8), "sin": random(16, 8)[::-1]}
GROUPED = "com.microsoft.GroupQueryAttention<num_heads = 4, kv_num_heads = 2"
LOWEST = np.finfo(np.float32).min


def model_for(node, feeds, outputs="y", opset=25, **weights):
    """Its inputs are those of the feeds that the node names. Sizes that vary are dynamic."""
    used = node[node.rindex("(") + 1 : -1].split(", ")
    feeds = [{name: np.asarray(x) for name, x in feed.items() if name in used} for feed in feeds]

    def declaration(name, x):
        axes = zip(*(feed[name].shape for feed in feeds), strict=True)
        sizes = [str(s[0]) if len(set(s)) == 1 else "n" + "_".join(map(str, s)) for s in axes]
        return f"{type_name(x.dtype)}{'[' + ','.join(sizes) + ']' if sizes else ''} {name}"

    inputs = ", ".join(declaration(*item) for item in feeds[0].items())
    return build(inputs, f"{outputs} = {node}", outputs, opset=opset, **weights), feeds


def check_node(node, feeds, outputs="y", **weights):
    model, feeds = model_for(node, feeds, outputs, **weights)
    check(model, *feeds, error=2e-5)


def step(last, new, room, total, *, is_shared=False):
    """A call of GroupQueryAttention with `room` in its past."""
    batch = len(last)
    keys, cache = random(2, batch, 0 if is_shared else new, 32), random(2, batch, 2, room, 16)
    bias = random(batch, 1, new, total)
    return {
        "q": random(batch, new, 64),
        "k": keys[0],
        "v": keys[1],
        "packed": random(batch, new, 128),
        "pk": cache[0],
        "pv": cache[1],
        "last": np.int32(last),
        "total": np.int32(total),
        "ids": (random(batch, new, dtype=np.uint8) % 9).astype(np.int64),
        "bias": np.where(bias > 0.3, LOWEST, bias),
    }


PROMPTS = [step([4, 1], 5, 0, 5), step([2, 4], 5, 9, 5)]
STEPS = [step([6, 3], 1, 6, 7), step([6, 0], 1, 9, 7), step([6], 3, 4, 7), step([6], 3, 12, 7)]
SHARED = [
    step(*sizes, is_shared=True) for sizes in [([6], 3, 7, 7), ([6, 3], 1, 9, 7), ([4, 2], 5, 5, 5)]
]


@pytest.mark.parametrize(
    ("attributes", "more"),
    [
        ("do_rotary = 1", ", cos, sin"),
        ("do_rotary = 1, rotary_interleaved = 1, scale = 0.4", ", cos, sin, ids"),
        ("local_window_size = 2", ""),
        ("local_window_size = 2, softcap = 1.5", ""),
        ("causal = 0", ""),
        ('causal = 1, k_quant_type = "NONE", qk_norm_epsilon = 1e-6', ', "", "", "", bias'),
    ],
)
def test_grouped_attention(attributes, more):
    node = f"{GROUPED}, {attributes}>(q, k, v, pk, pv, last, total{more})"
    check_node(node, PROMPTS + STEPS + SHARED, "y, keys, values", **TABLES)


@pytest.mark.parametrize(
    ("inputs", "feeds"),
    [
        ('packed, "", "", pk, pv', PROMPTS + STEPS),
        ('q, k, v, "", ""', PROMPTS),
        ("q, k, v, pk, pv", SHARED),
    ],
    ids=["packed", "no past", "never any keys"],
)
def test_forms_of_grouped_attention(inputs, feeds):
    node = f"{GROUPED}, do_rotary = 1>({inputs}, last, total, cos, sin)"
    check_node(node, feeds, "y, keys, values", **TABLES)


def test_grouped_attention_checks_its_lengths():
    node = f"{GROUPED}, do_rotary = 1>(q, k, v, pk, pv, last, total, cos, sin, ids)"
    good = step([4], 1, 4, 5)
    cases = {
        "seqlens_k has the value 6, which is not from 0 to 3": step([6], 1, 3, 7),
        "seqlens_k has the value 1, which is not from 2 to 6": step([1], 3, 4, 7),
        "seqlens_k has the value 4, which is not from 0 to 3": step([4], 1, 4, 5, is_shared=True),
        "1 queries need as many keys or none, but have 2": good
        | {"k": random(1, 2, 32), "v": random(1, 2, 32)},
        "a position has the value -1": good | {"ids": ints(-1)[None]},
    }
    model, feeds = model_for(node, cases.values(), **TABLES)
    session = compiled(model)
    for message, feed in zip(cases, feeds, strict=True):
        with pytest.raises(onnx_compile.Error, match=message):
            session.run(None, feed)


def sequences(batch, queries, fresh, past=0):
    """Inputs with two heads of keys, and masks of each form that leave the first key."""
    total = past + fresh
    keys, cache = random(2, batch, fresh, 16), random(2, batch, 2, past, 8)
    flags = (random(batch, queries, total) > -0.3) | (np.arange(total) == 0)
    ends = 1 + random(batch, dtype=np.uint8).astype(np.int32) % total
    return {
        "q": random(batch, queries, 16),
        "k": keys[0],
        "v": keys[1],
        "headed": random(batch, 2, fresh, 8),
        "pk": cache[0],
        "pv": cache[1],
        "past": cache,
        "ends": ends,
        "bounds": np.concatenate([ends + 1, ends * 0 + 1]),
        "row": flags[:, 0].astype(np.int32),
        "flags": flags.astype(np.int32),
        "addend": random(1, 2, queries, total),
        "allowed": random(queries, total) > 0.3,
        "lowest": np.where(random(batch, 1, queries, total) > 0.3, 0, LOWEST).astype(np.float32),
        "lengths": (ends - 1).astype(np.int64),
    }


FRESH = [sequences(2, 3, 3), sequences(3, 3, 6), sequences(1, 1, 4), sequences(2, 5, 2)]
CACHED = [sequences(2, 3, 3, 2), sequences(3, 1, 1, 4), sequences(2, 2, 4, 3)]


@pytest.mark.parametrize(
    ("attributes", "inputs", "feeds"),
    [
        ("unidirectional = 1", "k, v", FRESH),
        ("unidirectional = 1", "headed, headed, bias, row", FRESH),
        ("unidirectional = 1", "k, v, bias, flags, addend, pk, pv", CACHED),
        ("mask_filter_value = -2.0, scale = 0.7", 'k, v, "", ends, "", pk, pv', CACHED),
    ],
)
def test_multi_head_attention(attributes, inputs, feeds):
    node = f"com.microsoft.MultiHeadAttention<num_heads = 2, {attributes}>(q, {inputs})"
    check_node(node, feeds, "y, keys, values" if "pk" in inputs else "y", bias=random(48))


@pytest.mark.parametrize("mask", ["bounds", "flags"])
def test_projected_attention_with_a_past(mask):
    node = f"com.microsoft.Attention<num_heads = 2, unidirectional = 1>(q, w, bias, {mask}, past)"
    check_node(node, CACHED[:2], "y, present", w=random(16, 48, scale=0.3), bias=random(48))


@pytest.mark.parametrize(
    ("attributes", "more", "feeds"),
    [
        ("is_causal = 1, softcap = 1.5", "allowed, pk, pv", CACHED),
        ("is_causal = 1", '"", "", "", lengths', FRESH),
        ("left_window_size = 0, right_window_size = 1", '""', FRESH),
        ("left_window_size = 1, is_causal = 1", "addend, pk, pv", CACHED),
    ],
)
def test_standard_attention(attributes, more, feeds):
    node = f"Attention<q_num_heads = 2, kv_num_heads = 2, {attributes}>(q, k, v, {more})"
    check_node(node, feeds, "y, keys, values" if "pk" in more else "y")


@pytest.mark.parametrize("opset", [23, 25])
def test_rows_masked_with_the_lowest_number(opset):
    node = "Attention<q_num_heads = 2, kv_num_heads = 2, is_causal = 1>(q, k, v, lowest)"
    check_node(node, FRESH, opset=opset)


@pytest.mark.parametrize(
    "node",
    [
        "com.microsoft.RotaryEmbedding<num_heads = 2, rotary_embedding_dim = 8>(x, ids, cos, sin)",
        "com.microsoft.RotaryEmbedding<interleaved = 1>(headed, start, cos, sin)",
        "RotaryEmbedding<num_heads = 2, interleaved = 1>(x, cos, sin, ids)",
    ],
)
def test_rotation(node):
    feeds = [
        {"x": random(*ids.shape, 32), "headed": random(len(ids), 2, ids.shape[1], 16), "ids": ids}
        for ids in [np.int64([[3, 0, 15], [7, 7, 1]]), np.int64([[2]])]
    ]
    check_node(node, feeds, start=ints(3), **TABLES)


@pytest.mark.parametrize(
    ("node", "message"),
    [
        (f"{GROUPED}, local_window_size = 0>(q, k, k, c, c, last, n)", "local_window_size is 0"),
        (f"{GROUPED}, do_rotary = 2>(q, k, k, c, c, last, n)", "is 2, but must be 0 or 1"),
        (f'{GROUPED}>(q, k, k, c, "", last, n)', "input 4 is missing"),
        (f'{GROUPED}>(q, k, k, c, c, last, n, "", "", "", short)', "needs four axes and 3 keys"),
        ("com.microsoft.MultiHeadAttention<num_heads = 2>(q, q, q, q)", "vector of length 192"),
        ("com.microsoft.RotaryEmbedding(c, one, narrow, narrow)", "needs rows of 8"),
        ("RotaryEmbedding<rotary_embedding_dim = 9>(c, narrow, narrow)", "rotated in pairs"),
        ("Attention<is_causal = 2>(c, c, c)", "is 2, but must be 0 or 1"),
        ("Attention<scale = -1.0>(c, c, c)", "must not be negative"),
        ("Attention<softmax_precision = 7>(c, c, c)", "no floating-point type"),
        ('Attention(c, c, c, "", c, c, one)', "cannot be combined with a past"),
        ('Attention(c, c, c, "", "", "", three)', "the value 3, which is not from 0 to 2"),
        ('Attention(c, c, c, "", "", "", q)', "must be integers"),
    ],
)
def test_refusals(node, message):
    inputs = declare(q=random(1, 1, 64), k=random(1, 1, 32), c=random(1, 2, 2, 16))
    weights = {"last": np.int32([2]), "n": np.int32(3), "one": ints(1), "three": ints(3)}
    weights |= {"narrow": random(9, 4), "short": random(1, 1, 1, 2)}
    assert message in refusal(build(inputs, f"y = {node}", opset=25, **weights))

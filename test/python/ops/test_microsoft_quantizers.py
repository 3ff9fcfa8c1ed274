"""The operators that ONNX Runtime's dynamic and weight quantizers write, against ONNX Runtime."""

import os

import numpy as np
import pytest
from ml_dtypes import float4_e2m1fn, float8_e4m3fn, int4, uint4

from harness import build_microsoft, check, emit, ints, library, random, refusal

LSTM_INPUTS = "float[t,n,9] x, int32[n] lengths, float[2,n,8] start"


def codes(*shape, dtype):
    return (random(*shape, dtype=np.uint8) % 16).astype(np.int8).astype(dtype)


def seven_bits(*shape, dtype=np.int8):
    """Weights whose products the peer does not saturate on any CPU."""
    return random(*shape, dtype=dtype) // 2


def lstm_weights(dtype, *columns):
    zeros = np.full((2, *columns), 0 if dtype == np.int8 else 61, dtype)
    return {
        "w": seven_bits(2, 9, 32, dtype=dtype),
        "r": seven_bits(2, 8, 32, dtype=dtype),
        "b": random(2, 64),
        "p": random(2, 24),
        "s": 0.002 + abs(random(2, *columns, scale=0.004)),
        "z": zeros,
    }


@pytest.mark.parametrize(
    ("optional", "weights", "has_y"),
    [
        ('"", "", "", "", ""', lstm_weights(np.int8), True),
        ("b, lengths, start, start, p", lstm_weights(np.uint8, 32), True),
        ('b, lengths, start, "", ""', lstm_weights(np.int8, 32), False),
    ],
)
def test_lstm(optional, weights, has_y):
    attributes = 'hidden_size = 8, direction = "bidirectional"'
    node = f"y, h, c = DynamicQuantizeLSTM<{attributes}>(x, w, r, {optional}, s, z, s, z)"
    model = build_microsoft(LSTM_INPUTS, node, **weights)
    if not has_y:
        model.graph.node[0].output[0] = ""
        del model.graph.output[0]
    shortest = 0 if has_y else 1  # Without Y, the peer reads a state that it never wrote.
    growing = random(6, 3, 9) * np.arange(1, 7, dtype=np.float32)[:, None, None]
    check(
        model,
        {"x": growing, "lengths": np.int32([5, 1, 3]), "start": random(2, 3, 8)},
        {"x": random(2, 2, 9), "lengths": np.int32([shortest, 2]), "start": random(2, 2, 8)},
        {"x": random(1, 1, 9), "lengths": np.int32([1]), "start": random(2, 1, 8)},
        terms=0.1,  # The peer's sigmoid is half of 1 + tanh.
    )


def attention():
    nodes = """
        a = QAttention<num_heads = 4>(x, w, bias, s, t, mask, z, middle)
        b, present = QAttention<num_heads = 2, unidirectional = 1>(
            x, w, bias, s, row, "", z, middles, past)
        c = QAttention<num_heads = 1, scale = 0.05>(x, w, bias, s, t, lengths)"""
    weights = {"w": seven_bits(24, 48), "bias": random(48), "s": 0.01, "t": 0.003}
    weights |= {"z": np.uint8(120), "middle": np.int8(3), "row": random(48, scale=0.003)}
    weights |= {"middles": random(48, dtype=np.int8) // 16, "lengths": np.int32([1, 3])}
    return build_microsoft(
        "uint8[2,n,24] x, int32[2,n] mask, float[2,2,2,p,8] past", nodes, **weights
    )


def test_attention():
    feed = {"x": random(2, 5, 24, dtype=np.uint8), "past": random(2, 2, 2, 3, 8)}
    check(attention(), feed | {"mask": np.int32([[1, 1, 1, 0, 0], [1, 1, 1, 1, 1]])}, error=2e-5)


def test_products_are_of_bytes():
    node = 'y = DynamicQuantizeLSTM(x, w, w, "", "", "", "", "", s, z, s, z)'
    weights = {"w": seven_bits(1, 32, 128), "s": random(1, 128), "z": np.zeros((1, 128), np.int8)}
    for model in build_microsoft("float[t,n,32] x", node, **weights), attention():
        products = [line for line in emit(model, "optimized").splitlines() if "nn.matmul" in line]
        assert products and all("ui8" in line for line in products)


@pytest.mark.parametrize("dtype", [np.uint8, np.int8])
def test_embeddings(dtype):
    nodes = """
        a, m = QEmbedLayerNormalization<epsilon = 0.1>(
            x, kinds, words, places, parts, gamma, beta, mask, s, t, s, t, s, z, o, o, z, o)
        b, n = QEmbedLayerNormalization(
            x, "", words, places, "", gamma, beta, "", s, t, "", t, s, z, o, "", z, o)"""
    shapes = {"words": (9, 19), "places": (4, 19), "parts": (2, 19), "gamma": (19,)}
    weights = {name: random(*shape, dtype=dtype) for name, shape in shapes.items()}
    weights |= {
        "beta": weights["gamma"][::-1],
        "s": 0.02,
        "t": 0.03,
        "z": dtype(100),
        "o": dtype(7),
    }
    model = build_microsoft("int32[n,k] x, int32[n,k] kinds, int32[n,k] mask", nodes, **weights)
    flags = np.int32([[1, 1, 0], [1, 0, 0]])
    check(model, {"x": np.int32([[3, 1, 8], [0, 2, 2]]), "kinds": 1 - flags, "mask": flags})


INDICES = [
    {"x": ints(3, -1, 0, 3, 17, -20).reshape(2, 3)},
    {"x": ints(19, 40, -41)[None]},
    {"x": ints()[None]},
]


@pytest.mark.parametrize("dtype", [int4, uint4])
def test_gathering_from_4_bit_integers(dtype):
    nodes = """
        a = GatherBlockQuantized<block_size = 16>(table, x, across, zeros)
        b = GatherBlockQuantized<block_size = 16, quantize_axis = 0>(table, x, down)
        c = GatherBlockQuantized<block_size = 16, gather_axis = 1>(table, x, across, zeros)
        d = GatherBlockQuantized<block_size = 16, gather_axis = -1, quantize_axis = 0>(
            table, x, down)
        e = GatherBlockQuantized(table, x, halves)"""
    weights = {"table": codes(20, 37, dtype=dtype), "zeros": codes(20, 3, dtype=dtype)}
    weights |= {"across": random(20, 3), "down": random(2, 37)}
    weights |= {"halves": random(20, 1, dtype=np.float16)}
    check(build_microsoft("int64[n,k] x", nodes, **weights), *INDICES, error=0)


def test_gathering_from_bytes_and_small_floats():
    nodes = """
        a = GatherBlockQuantized<block_size = 16>(table, x, three, two)
        b = GatherBlockQuantized<block_size = 32, bits = 2>(table, x, three, one)
        c = GatherBlockQuantized<block_size = 32, bits = 8>(table, x, single, one)
        d = GatherBlockQuantized<block_size = 16>(table, x, three)
        e = GatherBlockQuantized<bits = 8>(table, x, single)
        f = GatherBlockQuantized<block_size = 0>(eights, x, single)
        g = GatherBlockQuantized<block_size = 16>(fours, x, shared)"""
    shapes = {"table": 24, "two": 2, "one": 1}
    weights = {name: random(20, width, dtype=np.uint8) for name, width in shapes.items()}
    weights |= {"three": random(20, 3), "single": random(20, 1), "shared": random(1, 2)}
    weights |= {"eights": random(20, 9, dtype=float8_e4m3fn)}
    weights |= {"fours": random(20, 18, dtype=float4_e2m1fn, scale=3)}
    check(build_microsoft("int64[n,k] x", nodes, **weights), *INDICES, error=0)


@pytest.mark.parametrize("table", [codes(4096, 512, dtype=int4), random(4096, 256, dtype=np.uint8)])
def test_a_table_stays_packed(table):
    scales = random(4096, 4)
    model = build_microsoft("int64[n] x", "y = GatherBlockQuantized(t, x, s)", t=table, s=scales)
    assert os.path.getsize(library(model)) < 1.2 * (4096 * 256 + scales.nbytes)


def test_products_with_bitsandbytes_weights():
    nodes = """
        a = MatMulBnb4<K = 37, N = 19, block_size = 16, quant_type = 0>(x, w, fine)
        b = MatMulBnb4<K = 37, N = 19, block_size = 64, quant_type = 1>(x, w, coarse)"""
    weights = {"w": random(352, dtype=np.uint8), "fine": random(44), "coarse": random(11)}
    model = build_microsoft("float[2,n,37] x", nodes, **weights)
    check(model, *({"x": random(2, n, 37)} for n in (0, 1, 19)))


def test_rows_may_name_their_blocks():
    """The peer ignores the zero points here, so the schema's formula is the reference."""
    node = "y = MatMulNBits<K = 40, N = 19, bits = 8, block_size = 16>(x, w, s, z, owners)"
    w, s, z = random(19, 48, dtype=np.uint8), random(19, 3), random(19, 3, dtype=np.uint8)
    owners = random(40, dtype=np.int32) % 3
    model = build_microsoft("float[n,40] x", node, w=w, s=s, z=z, owners=owners)
    weights = (np.float32(w[:, :40]) - z[:, owners]) * s[:, owners]
    check(model, {"x": random(5, 40)}, expected=lambda x: x @ weights.T)


@pytest.mark.parametrize(
    ("node", "message"),
    [
        ("GatherBlockQuantized(x, i, x)", "type f32, which is not quantized"),
        ("GatherBlockQuantized<quantize_axis = 0>(q, i, x)", "along their last axis"),
        ("GatherBlockQuantized<bits = 3>(q, i, x)", "must be 2, 4 or 8"),
        ("GatherBlockQuantized<block_size = 24>(q, i, x)", "must be a power of two"),
        ("GatherBlockQuantized(q, i, x)", "scales has shape [4, 4], but must have shape [4, 1]"),
        ("GatherBlockQuantized(f, i, x, f)", "has no zero points"),
        ("MatMulBnb4<K = 4, N = 9, block_size = 16, quant_type = 1>(x, q, x)", "needs 18 elements"),
        ("MatMulBnb4<K = 4, N = 4, block_size = 16, quant_type = 1>(x, x, x)", "unsigned bytes"),
        ("DynamicQuantizeLSTM(c, q, q)", "need three axes"),
        ("QAttention<num_heads = 1>(q, q, x, s, s)", "need three axes and two"),
        ('QEmbedLayerNormalization(q, "", c, q)', "an embedding has shape [1, 1, 4]"),
    ],
)
def test_refusals(node, message):
    inputs = "float[4,4] x, float[1,1,4] c, uint8[4,4] q, int64[2] i, float8e4m3fn[4,4] f, float s"
    assert message in refusal(build_microsoft(inputs, f"y = {node}"))

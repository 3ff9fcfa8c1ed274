"""The operators of ONNX Runtime's own domain, against ONNX Runtime."""

import os

import numpy as np
import pytest

from harness import build, check, declare, ints, library, random

X = random(2, 5, 32)
BYTES = random(2, 4, 6, 6, dtype=np.uint8)
QUANTIZED = {"s": 0.0473, "z": np.uint8(120), "t": 0.0619}


def check_node(node, feed, outputs="y", error=2e-5, **weights):
    model = build(declare(**feed), f"{outputs} = com.microsoft.{node}", outputs, **weights)
    check(model, feed, error=error, terms=float("Gelu" in node))


@pytest.mark.parametrize(
    "node",
    [
        "Gelu(x)",
        "BiasGelu(x, v)",
        "FastGelu(x, v)",
        "QuickGelu<alpha = 1.5>(x)",
        "SkipLayerNormalization<epsilon = 1e-5>(x, skip, v, v, v)",
        "SkipSimplifiedLayerNormalization<epsilon = 1e-5>(x, skip, v)",
        "FusedMatMul<transB = 1, alpha = 0.5>(x, skip)",
        "RotaryEmbedding<num_heads = 2, rotary_embedding_dim = 8>(x, start, table, table)",
        "RotaryEmbedding<interleaved = 1>(x, start, table, table)",
        "DynamicQuantizeMatMul(x, bytes, scales, middles, v)",
        "MultiHeadAttention<num_heads = 4>(x, skip, skip, bias, mask)",
        "MultiHeadAttention<num_heads = 4, unidirectional = 1>(x, skip, x)",
        "Attention<num_heads = 4>(x, projection, bias, mask)",
        "Attention<num_heads = 2, unidirectional = 1>(x, projection, bias, lengths)",
    ],
)
def test_on_a_sequence(node):
    weights = {
        "v": random(32),
        "skip": X[::-1] * 0.5,
        "start": ints(3),
        "table": random(16, 4),
        "bytes": random(32, 32, dtype=np.uint8),
        "scales": abs(random(32)),
        "middles": np.full(32, 125, np.uint8),
        "bias": random(96),
        "projection": random(32, 96, scale=0.2),
        "mask": np.int32([[1, 1, 1, 0, 0], [1, 1, 1, 1, 1]]),
        "lengths": np.int32([5, 4]),
    }
    check_node(node, {"x": X}, **weights)


def test_simplified_layer_normalization():
    body = "y = SimplifiedLayerNormalization<epsilon = 1e-5>(x, v)"
    check(build(declare(x=X), body, v=random(32)), {"x": X})


def test_embed_layer_normalization():
    feed = {"x": np.int32([[3, 1, 8], [0, 2, 2]])}
    weights = {"words": random(9, 16), "places": random(4, 16), "v": random(16)}
    node = 'EmbedLayerNormalization(x, "", words, places, "", v, v, mask)'
    check_node(node, feed, "y, n", mask=np.int32([[1, 1, 0], [1, 1, 1]]), **weights)


@pytest.mark.parametrize(("new", "past"), [(5, 0), (1, 6)])
def test_group_query_attention(new, past):
    feed = {"q": random(2, new, 64), "k": random(2, new, 32), "cache": random(2, 2, past, 16)}
    weights = {"last": np.full(2, past + new - 1, np.int32), "total": np.int32(past + new)}
    attributes = "num_heads = 4, kv_num_heads = 2, do_rotary = 1, local_window_size = 4"
    node = f"GroupQueryAttention<{attributes}>(q, k, k, cache, cache, last, total, table, table)"
    check_node(node, feed, "y, keys, values", table=random(16, 8), **weights)


def test_fused_convolution_and_gemm():
    node = 'FusedConv<activation = "LeakyRelu", activation_params = [0.2]>(x, w)'
    check_node(node, {"x": random(1, 4, 6, 6)}, w=random(8, 4, 3, 3))
    check_node('FusedGemm<activation = "Relu">(x, w)', {"x": random(3, 4)}, w=random(4, 5))


@pytest.mark.parametrize(
    "node",
    [
        "QLinearAdd(x, s, z, x, t, z, wide, z)",
        "QLinearMul(x, s, z, x, t, z, wide, z)",
        "QLinearSigmoid(x, s, z, fine, z)",
        "QLinearLeakyRelu<alpha = 0.3>(x, s, z, t, z)",
        "QLinearAveragePool<kernel_shape = [3, 3]>(x, s, z, t, z)",
        "QLinearGlobalAveragePool<channels_last = 1>(x, s, z, t, z)",
        "QLinearSoftmax<axis = 1, opset = 13>(x, s, z, unit, none)",
        "QLinearConcat<axis = 1>(t, z, x, s, z, x, t, z)",
        "QLinearWhere(choice, x, s, z, x, t, z, t, z)",
        "MatMulIntegerToFloat(x, w, s, t, z, z)",
        "DequantizeLinear(x, s, z)",
    ],
)
def test_on_bytes(node):
    weights = {"wide": 0.3173, "fine": 0.00813, "unit": 1 / 256, "none": np.uint8(0)}
    weights |= {"w": random(6, 9, dtype=np.uint8), "choice": random(2, 4, 6, 6) > 0}
    check_node(node, {"x": BYTES}, **weights, **QUANTIZED)


def test_quantized_gemm():
    weights = {"w": random(7, 24, dtype=np.uint8), "c": np.arange(7, dtype=np.int32)}
    node = "QGemm<transB = 1>(x, s, z, w, t, z, c)"
    check_node(node, {"x": BYTES.reshape(-1, 24)}, **weights, **QUANTIZED)


@pytest.mark.parametrize(("depth", "zeros"), [(64, ""), (80, ", zeros")])
@pytest.mark.parametrize("rows", [1, 19])
def test_product_with_4_bit_weights(depth, zeros, rows):
    blocks = -(-depth // 32)
    weights = {"w": random(37, blocks, 16, dtype=np.uint8), "scales": random(37 * blocks)}
    node = f"MatMulNBits<K = {depth}, N = 37, bits = 4, block_size = 32>(x, w, scales{zeros})"
    check_node(node, {"x": random(rows, depth)}, zeros=random(37 * 2, dtype=np.uint8), **weights)


def test_4_bit_weights_stay_packed():
    w, scales = random(1024, 32, 16, dtype=np.uint8), random(1024 * 32)
    body = "y = com.microsoft.MatMulNBits<K = 1024, N = 1024, bits = 4, block_size = 32>(x, w, s)"
    size = os.path.getsize(library(build("float[n,1024] x", body, w=w, s=scales)))
    assert size < 1.2 * (w.nbytes + scales.nbytes)

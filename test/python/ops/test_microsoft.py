"""The operators of ONNX Runtime's own domain, against ONNX Runtime."""

import os

import numpy as np
import onnx
import pytest

import onnx_compile
from harness import build, build_microsoft, check, compiled, declare, ints, library, random, refusal

X = random(2, 5, 32)
BYTES = random(2, 4, 6, 6, dtype=np.uint8)
QUANTIZED = {"s": 0.0473, "z": np.uint8(120), "t": 0.0619}
OVERHANGING = "kernel_shape = [3, 3], strides = [2, 2], pads = [1, 0, 1, 0], ceil_mode = 1"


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
        "RotaryEmbedding<is_packed_batching = 1>(x, start, table, table)",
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


def test_attention_gives_its_scores():
    node = 'y, k, v, scores = MultiHeadAttention<num_heads = 2>(x, x, x, "", mask, addend)'
    weights = {"mask": np.int32([[1, 0, 1, 1, 0]] * 2), "addend": random(2, 2, 5, 5)}
    model = build_microsoft(declare(x=X), node, **weights)
    model.graph.output[3].type.tensor_type.elem_type = onnx.TensorProto.FLOAT
    check(model, {"x": X})


@pytest.mark.parametrize("beams", ["beams", '""'])
def test_attention_with_a_buffer_of_fixed_size(beams):
    node = f'y, k, v = MultiHeadAttention<num_heads = 2>(x, x, x, "", "", "", pk, pv, n, {beams})'
    past = random(4, 2, 6, 4)
    feed = {"x": random(4, 1, 8), "pk": past, "pv": past[::-1], "n": np.int32([3])}
    feed["beams"] = random(2, 2, 6, dtype=np.int32) % 2
    model = build_microsoft(declare(**feed), node)
    for output in model.graph.output:
        output.type.tensor_type.elem_type = onnx.TensorProto.FLOAT
    check(model, *(feed | {"n": np.int32([n])} for n in (0, 3, 5)))
    session = compiled(model)
    with pytest.raises(onnx_compile.Error, match="7 rows do not fit"):
        session.run(None, feed | {"n": np.int32([6])})


def test_simplified_layer_normalization():
    body = "y = SimplifiedLayerNormalization<epsilon = 1e-5>(x, v)"
    check(build(declare(x=X), body, v=random(32)), {"x": X})


def test_embed_layer_normalization():
    feed = {"x": np.int32([[3, 1, 8], [0, 2, 2]])}
    weights = {"words": random(9, 16), "places": random(4, 16), "v": random(16)}
    node = 'EmbedLayerNormalization(x, "", words, places, "", v, v, mask)'
    check_node(node, feed, "y, n", mask=np.int32([[1, 1, 0], [1, 1, 1]]), **weights)


def test_embeddings_without_segment_ids_are_of_the_first_segment():
    weights = {"words": random(9, 16), "places": random(4, 16), "v": random(16)}
    node = 'EmbedLayerNormalization(x, "", words, places, places, v, v)'
    check_node(node, {"x": np.int32([[3, 1, 8]])}, "y, n", **weights)


@pytest.mark.parametrize("name", ["SkipLayerNormalization", "SkipSimplifiedLayerNormalization"])
def test_statistics_of_a_normalization(name):
    node = f"{name}<epsilon = 0.1>(x, skip, v)"
    check_node(node, {"x": X}, "y, mean, inverse, sum", skip=random(5, 32), v=random(32))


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


@pytest.mark.parametrize("dtype", [np.uint8, np.int8])
@pytest.mark.parametrize(
    "node",
    [
        "QLinearAdd(x, half, z, other, half, z, one, odd)",
        "QLinearMul(x, half, z, other, half, z, eight, odd)",
        "QLinearAveragePool<kernel_shape = [2, 2]>(x, half, odd, half, odd)",
        "QLinearLeakyRelu<alpha = 0.5>(x, half, z, half, odd)",
        "QLinearSoftmax<opset = 11>(x, s, z, unit, lowest)",
        "QLinearSoftmax<opset = 11, axis = 2>(x, s, z, coarse, lowest)",
        f"QLinearAveragePool<{OVERHANGING}, count_include_pad = 1>(x, s, z, t, z)",
        f"QLinearAveragePool<{OVERHANGING}, channels_last = 1>(x, s, z, t, z)",
    ],
)
def test_ties_defaults_and_divisors(node, dtype):
    x = BYTES.view(dtype)
    weights = {"half": 0.5, "one": 1.0, "eight": 8.0, "unit": 1 / 256, "coarse": 1 / 100.9}
    weights |= {"z": dtype(120), "odd": dtype(77), "lowest": dtype(np.iinfo(dtype).min)}
    check_node(node, {"x": x}, other=x[::-1], **QUANTIZED | weights)


@pytest.mark.parametrize(
    "node",
    [
        "MatMulIntegerToFloat(x, w, row, s, z, z)",
        "MatMulIntegerToFloat(x, w, s, column, z, z)",
        "MatMulIntegerToFloat(x, w, column, row, z, zeros)",
        "MatMulIntegerToFloat(x, w, s, row, z, zeros, row)",
    ],
)
def test_scales_broadcast_onto_the_product(node):
    weights = {"w": random(6, 6, dtype=np.uint8), "zeros": random(6, dtype=np.uint8)}
    check_node(node, {"x": BYTES}, row=random(6), column=random(6, 1), **weights, **QUANTIZED)


@pytest.mark.parametrize(
    ("node", "message"),
    [
        ("SkipLayerNormalization<epsilon = -0.1>(x, x, v)", "must not be negative"),
        ('EmbedLayerNormalization(ids, "", x, x, "", v, v)', "an id has the value -1"),
        ("FusedMatMul<transBatchA = 1>(x, x)", "transBatchA needs a batch"),
        ('FusedGemm<activation = "Elu", activation_beta = 0.5>(x, x)', "'activation_alpha' is"),
        ('FusedConv<activation = "Elu", activation_params = [1.0, 2.0, 3.0]>(c, c)', "3 entries"),
        ('QGemm(q, s, z, q, s, z, "", s)', "input 8 is missing"),
        ("QLinearAdd(q, v, z, q, s, z, s, z)", "must have one element"),
        ("MatMulNBits<K = 4, N = 4, accuracy_level = 5>(x, q, v)", "is 5, but must be from 0 to 4"),
    ],
)
def test_refusals(node, message):
    inputs = "float[4,4] x, float[4] v, float[1,1,4] c, uint8[4,4] q"
    model = build(inputs, f"y = com.microsoft.{node}", ids=np.int32([[0, -1]]), **QUANTIZED)
    assert message in refusal(model)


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

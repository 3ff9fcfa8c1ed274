"""MoE and QMoE, against ONNX Runtime or, in the forms that its CPU lacks, their schemas."""

import re

import ml_dtypes
import numpy as np
import pytest

from harness import (
    assert_same,
    build_microsoft,
    check,
    compiled,
    declare,
    emit,
    library,
    load,
    peer,
    random,
    refusal,
    type_name,
)
from packed_weights import FLOAT4, in_cuda_order, pack, random_codes, spread

EXPERTS = 5
SWIGLU = 'activation_type = "swiglu", swiglu_fusion = 1'
LIMITED = f"{SWIGLU}, activation_alpha = 1.7, activation_beta = 1.0, swiglu_limit = 0.9"
QUANTIZED = 'x, logits, w1, s1, b1, w2, s2, b2, "", "", "", z1, z2'


def calls(width, dtype=np.float32, counts=(1, 37), *, ties=True):
    """In the longer ones, a token's logits are all equal and no other chooses the first expert."""
    for count in counts:
        logits = random(count, EXPERTS)
        logits[1 : 1 + ties], logits[2:, 0] = 0, -9
        yield {"x": random(1, count, width, dtype=dtype), "logits": logits.astype(dtype)}


def mixture(node, width, weights, dtype=np.float32, more=""):
    """The inputs that `weights` lack are left out."""
    node = re.sub(r"\b[bsz][123]\b", lambda name: name[0] if name[0] in weights else '""', node)
    element = type_name(dtype)
    inputs = f"{element}[1,n,{width}] x, {element}[n,{EXPERTS}] logits{more}"
    return build_microsoft(inputs, f"y = {node}", **weights)


def floats(width, inner, fusion=1):
    return {
        "w1": random(EXPERTS, fusion * inner, width, scale=0.2),
        "b1": random(EXPERTS, fusion * inner),
        "w2": random(EXPERTS, width, inner, scale=0.2),
        "b2": random(EXPERTS, width),
    }


def integers(width, inner, bits, block, *, has_zeros=False, dtype=np.float32, order=None):
    """The weights of fused projections, where `bits` has a number for each."""
    weights = {}
    for number, own, columns, depth in (1, bits[0], 2 * inner, width), (2, bits[1], width, inner):
        codes = random_codes(own, EXPERTS, columns, depth)
        blocks = (EXPERTS, columns, -(-depth // block)) if block else (EXPERTS, columns)
        weights[f"w{number}"] = pack(order(codes, own) if order else codes, own)
        weights[f"s{number}"] = random(*blocks, dtype=dtype, scale=0.3 / 2**own)
        weights[f"b{number}"] = random(EXPERTS, columns, dtype=dtype)
        if has_zeros:
            weights[f"z{number}"] = pack(random_codes(own, *blocks), own)
    return weights


def check_tuned(model, feeds, reference=None, error=1e-5):
    session = compiled(model)
    for feed in feeds:
        wanted = reference(**feed) if reference else peer(model).run(None, feed)[0]
        assert_same(session.run(None, feed), [wanted], error, [np.abs(wanted).max(initial=0)])


def assert_copies_no_weights(model):
    """Only they have a fixed size that is so large."""
    results = re.findall(r"nn\.kernel.*-> \(?tensor<([\d?x]+)x[a-z]", emit(model, "fused"))
    assert results
    assert all("?" in shape or np.prod(np.int64(shape.split("x"))) < 256 for shape in results)


def sigmoid(x):
    return 1 / (1 + np.exp(-x))


def gelu(x):
    return x * sigmoid(np.sqrt(8 / np.pi) * (x + 0.044715 * x**3))


def softmax_shares(logits, chosen):
    return np.exp(logits[chosen]) / np.exp(logits).sum()


def by_schema(expert, shares=softmax_shares):
    """A mixture of two of `expert(number, row)`."""

    def mix(x, logits):
        y = np.zeros(x.shape)
        for token, own in enumerate(logits.astype(float)):
            chosen = np.argsort(own, kind="stable")[:-3:-1]
            y[0, token] = shares(own, chosen) @ [expert(number, x[0, token]) for number in chosen]
        return y.astype(x.dtype)

    return mix


def interleaved(w1, w2):
    def expert(number, row):
        gate, linear = (w1[number] @ row).reshape(-1, 2).T
        return w2[number] @ (gate * sigmoid(gate) * linear)

    return by_schema(expert)


def test_floats():
    node = f"MoE<k = 2, normalize_routing_weights = 1, {LIMITED}>(x, logits, w1, b1, w2, b2)"
    model = mixture(node, 21, floats(21, 19, fusion=2))
    check(model, *calls(21))
    assert compiled(model).run(None, next(calls(21, counts=[0])))[0].shape == (1, 0, 21)


@pytest.mark.parametrize(("name", "k"), [("relu", 1), ("gelu", 3), ("silu", 2), ("identity", 5)])
def test_activations(name, k):
    node = f'MoE<k = {k}, activation_type = "{name}">(x, logits, w1, "", w2, b2)'
    check_tuned(mixture(node, 16, floats(16, 32)), calls(16))


@pytest.mark.parametrize(
    ("bits", "block", "has_zeros"), [(4, 32, False), (2, 16, True), (8, 0, True)]
)
def test_integers(bits, block, has_zeros):
    form = f"expert_weight_bits = {bits}" + (f", block_size = {block}" if block else "")
    weights = integers(64, 40, (bits, bits), block, has_zeros=has_zeros)
    check_tuned(mixture(f"QMoE<k = 2, {form}, {LIMITED}>({QUANTIZED})", 64, weights), calls(64))


def test_bits_for_each_projection():
    weights = {k: x for k, x in integers(32, 16, (2, 8), 0).items() if not k.startswith("b")}
    form = f"k = 2, fc1_expert_weight_bits = 2, fc2_expert_weight_bits = 8, {SWIGLU}"
    w1 = (random_codes(2, EXPERTS, 32, 32) - 2.0) * weights["s1"][..., None]
    w2 = (weights["w2"] - 128.0) * weights["s2"][..., None]
    check_tuned(mixture(f"QMoE<{form}>({QUANTIZED})", 32, weights), calls(32), interleaved(w1, w2))


def test_three_bits():
    form = "expert_weight_bits = 3, block_size = 32, weights_prepacked = 0"
    weights = integers(64, 32, (3, 3), 32, dtype=np.float16)
    model = mixture(f"QMoE<k = 2, {form}, {SWIGLU}>({QUANTIZED})", 64, weights, np.float16)
    check_tuned(model, calls(64, np.float16, ties=False), error=2e-3)


def test_the_order_for_cuda():
    weights = integers(128, 64, (4, 4), 64, order=in_cuda_order)
    node = f"QMoE<k = 2, block_size = 64, weights_prepacked = 1, {SWIGLU}>({QUANTIZED})"
    check_tuned(mixture(node, 128, weights), calls(128, ties=False))


def test_weights_and_shares_from_the_call():
    weights = integers(32, 16, (4, 4), 16)
    given = {"w1": weights.pop("w1"), "w2": weights.pop("w2")}
    form = f"k = 2, block_size = 16, normalize_routing_weights = 1, {SWIGLU}"
    more = f", float[n,{EXPERTS}] shares, {declare(**given)}"
    model = mixture(f'QMoE<{form}>({QUANTIZED}, "", shares)', 32, weights, more=more)
    feeds = [feed | given | {"shares": feed["logits"][::-1] + 0.5} for feed in calls(32)]
    check_tuned(model, feeds)


def test_a_third_projection_and_the_sparse_mixer():
    def expert(number, row):
        gate = w["w1"][number] @ row
        return w["w2"][number] @ (gate * sigmoid(gate) * (w["w3"][number] @ row + w["b1"][number]))

    def shares(logits, chosen):
        found = []
        for best in chosen:
            is_near = logits[best] - logits <= 0.02 * np.maximum(abs(logits), logits[best])
            is_near[chosen[: len(found)]] = False
            found.append(1 / np.exp(logits - logits[best])[is_near].sum())
        return np.array(found)

    w = floats(16, 24) | {"w3": random(EXPERTS, 16, 24, scale=0.2).reshape(EXPERTS, 24, 16)}
    form = 'k = 2, activation_type = "silu", use_sparse_mixer = 1'
    model = mixture(f'MoE<{form}>(x, logits, w1, "", w2, "", w3, b1)', 16, w)
    feeds = [feed | {"logits": 5 + feed["logits"] / 9} for feed in calls(16)]
    check_tuned(model, feeds, by_schema(expert, shares))


@pytest.mark.parametrize(
    ("form", "activate"),
    [
        ('"geglu", swiglu_fusion = 2', lambda x: gelu(x[:16]) * x[16:]),
        ('"relu2"', lambda x: np.maximum(x, 0) ** 2),
        (
            '"swiglu", swiglu_fusion = 2, swiglu_limit = 0.5, swiglu_limit_after_activation = 1',
            lambda x: np.minimum(x[:16] * sigmoid(x[:16]), 0.5) * x[16:].clip(-0.5, 0.5),
        ),
    ],
)
def test_activations_of_gpus(form, activate):
    w = floats(24, 16, fusion=2 if "fusion" in form else 1)
    model = mixture(f'MoE<k = 2, activation_type = {form}>(x, logits, w1, "", w2)', 24, w)
    check_tuned(model, calls(24), by_schema(lambda e, x: w["w2"][e] @ activate(w["w1"][e] @ x)))


@pytest.mark.parametrize("kind", ["fp4", "nvfp4", "fp8"])
def test_small_floats(kind):
    weights, values = {}, []
    block = {"fp4": 32, "nvfp4": 16, "fp8": 64}[kind]
    for number, columns, depth in (1, 64, 96), (2, 96, 32):
        if kind == "fp8":
            codes = random(EXPERTS, columns, depth, dtype=ml_dtypes.float8_e4m3fn)
            scales = random(EXPERTS, -(-columns // block), -(-depth // block), scale=0.1)
            values.append(
                np.float32(codes) * spread(spread(scales, block, depth), block, columns, 1)
            )
        else:
            codes, factors = random_codes(4, EXPERTS, columns, depth), random(EXPERTS) / number
            scales = 2.0 ** -random_codes(2, EXPERTS, columns, depth // block).astype(int) / 8
            values.append(FLOAT4[codes] * spread(scales, block, depth) * factors[:, None, None])
            scales = scales.astype(
                ml_dtypes.float8_e8m0fnu if kind == "fp4" else ml_dtypes.float8_e4m3fn
            )
            codes, weights[f"g{number}"] = pack(codes.swapaxes(1, 2), 4), factors
        weights |= {f"w{number}": codes, f"s{number}": scales}
    inputs = QUANTIZED + ("" if kind == "fp8" else ', "", "", g1, g2')
    node = f'QMoE<k = 2, quant_type = "{kind}", block_size = {block}, {SWIGLU}>({inputs})'
    check_tuned(mixture(node, 96, weights), calls(96), interleaved(*values))


@pytest.mark.parametrize(
    ("node", "weights"),
    [
        (f"MoE<k = 2, {SWIGLU}>(x, logits, w1, b1, w2, b2)", floats(256, 128, fusion=2)),
        (f"QMoE<k = 2, block_size = 32, {SWIGLU}>({QUANTIZED})", integers(256, 128, (4, 4), 32)),
    ],
    ids=["floats", "integers"],
)
def test_no_weights_are_copied_and_threads_change_nothing(node, weights):
    model = mixture(node, 256, weights)
    assert_copies_no_weights(model)
    path, feed = library(model), next(calls(256, counts=[150]))
    assert_same(load(path, threads=1).run(None, feed), load(path, threads=3).run(None, feed))


def test_a_large_stack_is_packed_at_compile_time():
    def stack(columns, dtype, size):
        return np.resize(random(999, dtype=dtype), (EXPERTS, columns, size))

    weights = {"w1": stack(4096, np.uint8, 1024), "s1": stack(4096, np.float32, 32)}
    weights |= {"w2": stack(4096, np.uint8, 512), "s2": stack(4096, np.float32, 16)}
    form = f"expert_weight_bits = 2, block_size = 128, weights_prepacked = 1, {SWIGLU}"
    assert_copies_no_weights(mixture(f"QMoE<{form}>({QUANTIZED})", 4096, weights))


@pytest.mark.parametrize(
    ("node", "message"),
    [
        ('MoE<k = 6>(x, logits, w1, "", w2)', "k is 6, but there are only 5 experts"),
        ('MoE<activation_type = "swiglu">(x, logits, w1, "", w2)', "takes its weights for fc3"),
        (f'MoE<{SWIGLU}>(x, logits, w1, "", w2)', "must have shape [5, 64, 16]"),
        ("MoE(x, logits, w1, b2, w2)", "fc1_experts_bias has shape [5, 16]"),
        ('MoE<use_sparse_mixer = 1>(x, logits, w1, "", w2)', "needs a k of 2"),
        ('MoE(x, logits, b1, "", w2)', "needs three axes"),
        ('QMoE(x, logits, w1, b1, "", w2, b2)', "must be unsigned bytes"),
        ('QMoE<expert_weight_bits = 5>(x, logits, q, b1, "", q, b2)', "have 5 bits"),
        ('QMoE(x, logits, q, b1, "", q, b2)', "fc1_scales has shape [5, 32]"),
        ('QMoE<weights_prepacked = 1>(x, logits, q, b2, "", q, b2)', "multiples of 64 and 4"),
    ],
)
def test_refusals(node, message):
    weights = floats(16, 32) | {"q": random(EXPERTS, 16, 8, dtype=np.uint8)}
    assert message in refusal(mixture(node, 16, weights))

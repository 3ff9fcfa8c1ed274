"""What ONNX Runtime's optimizers write gives the results of what they were given."""

import numpy as np
import onnx
import onnxruntime
import pytest

from harness import build, build_microsoft, check, ints, peer, random, refusal


def saved_by_a_session(model):
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_EXTENDED
    options.optimized_model_filepath = "optimized.onnx"
    onnxruntime.InferenceSession(model.SerializeToString(), options)
    return onnx.load("optimized.onnx")


def check_against(original, fused, *feeds, **options):
    """For operators that the peer runs only on a GPU."""
    check(fused, *feeds, expected=lambda **feed: peer(original).run(None, feed), **options)


@pytest.mark.parametrize(
    ("operator", "shape", "activations"),
    [
        ("Gemm", (5, 5), "Elu HardSigmoid Selu Selu<gamma=2.0> Softplus Softsign ThresholdedRelu"),
        ("Conv", (2, 2, 3), "HardSigmoid<alpha=0.3> LeakyRelu Relu Sigmoid Tanh"),
    ],
)
def test_fused_activations(operator, shape, activations):
    body, outputs = "", []
    for k, activation in enumerate(activations.split()):
        body += f"p{k} = {operator}(x, w{k})\ny{k} = {activation}(p{k})\n"
        outputs.append(f"y{k}")
    weights = {f"w{k}": random(*shape) + k / 8 for k in range(len(outputs))}
    model = build(f"float{list(shape)} x", body, ", ".join(outputs), **weights)
    fused = saved_by_a_session(model)
    assert {node.op_type for node in fused.graph.node} == {f"Fused{operator}"}
    check(fused, {"x": random(*shape)[::-1]}, terms=1.0)


def test_a_fused_bias_may_have_leading_axes():
    nodes = 'y = DynamicQuantizeMatMul(x, w, s, "", bias)'
    weights = {"w": random(8, 5, dtype=np.int8) // 2, "s": 0.01, "bias": random(1, 5)}
    check(build_microsoft("float[2,n,8] x", nodes, **weights), {"x": random(2, 3, 8)})


def test_blocks_of_a_diffusion_model():
    nodes = """
        a = NhwcConv<pads = [1, 0, 1, 0], strides = [1, 2]>(x, nhwc, bias)
        b = GroupNorm<groups = 2, activation = 1, epsilon = 0.1>(a, gamma, bias)
        c, s = SkipGroupNorm<groups = 3, activation = 0>(b, gamma, bias, skip, gamma)
        d = BiasAdd(c, bias, s)
        e = BiasSplitGelu(d, gamma)"""
    body = """
        first = Transpose<perm = [0, 3, 1, 2]>(x)
        conv = Conv<pads = [1, 0, 1, 0], strides = [1, 2]>(first, w, bias)
        normal = GroupNormalization<num_groups = 2, epsilon = 0.1>(conv, gamma, bias)
        gate = Sigmoid(normal)
        active = Mul(normal, gate)
        a = Transpose<perm = [0, 2, 3, 1]>(conv)
        b = Transpose<perm = [0, 2, 3, 1]>(active)
        spread = Unsqueeze(skip, middle)
        s = Sum(b, spread, gamma)
        planes = Transpose<perm = [0, 3, 1, 2]>(s)
        again = GroupNormalization<num_groups = 3>(planes, gamma, bias)
        c = Transpose<perm = [0, 2, 3, 1]>(again)
        d = Sum(c, bias, s)
        biased = Add(d, gamma)
        left, right = Split<axis = 3, num_outputs = 2>(biased)
        gelu = Gelu(right)
        e = Mul(left, gelu)"""
    weights = {"w": random(6, 4, 3, 2), "bias": random(6), "gamma": random(6)[::-1]}
    weights |= {"nhwc": np.moveaxis(weights["w"], 1, 3), "skip": random(2, 6), "middle": ints(1, 2)}
    original = build("float[2,h,w,4] x", body, "a, b, c, s, d, e", opset=21, **weights)
    fused = build_microsoft("float[2,h,w,4] x", nodes, **weights)
    check_against(original, fused, {"x": random(2, 5, 7, 4)}, terms=1.0)


def test_packed_attention():
    nodes = """
        a = MultiHeadAttention<num_heads = 2>(three)
        b = MultiHeadAttention<num_heads = 2>(q, two)"""
    inputs = "float[2,n,2,3,4] three, float[2,n,2,2,4] two, float[2,3,8] q"
    plain = peer(
        build_microsoft(
            "float[2,m,8] q, float[2,n,8] k, float[2,n,8] v",
            "y = MultiHeadAttention<num_heads = 2>(q, k, v)",
        )
    )

    def expected(three, two, q):
        def parts(packed):
            return [part.reshape(2, -1, 8) for part in np.moveaxis(packed, 3, 0)]

        feeds = (dict(zip("qkv", qkv, strict=True)) for qkv in (parts(three), [q, *parts(two)]))
        return [plain.run(None, feed)[0] for feed in feeds]

    feed = {"three": random(2, 5, 2, 3, 4), "two": random(2, 5, 2, 2, 4), "q": random(2, 3, 8)}
    check(build_microsoft(inputs, nodes), feed, expected=expected)


def test_relative_position_bias():
    nodes = """
        a = RelativePositionBias<max_distance = 128, is_bidirectional = 1>(table, n, n)
        b = RelativePositionBias<max_distance = 128>(table, n, n)"""
    by_head = random(3, 32)

    def buckets(distances, exact):
        """Bucket `exact + k` starts where (distance / exact) ** exact is (128 / exact) ** k."""
        starts = [
            min(d for d in range(129) if d**exact * exact**k >= 128**k * exact**exact)
            for k in range(exact)
        ]
        return np.searchsorted([*range(exact), *starts], distances, "right") - 1

    def expected(n):
        offsets = np.arange(n) - np.arange(n)[:, None]
        both = buckets(abs(offsets), 8) + 16 * (offsets > 0)
        return [by_head[None][:, :, k] for k in (both, buckets(np.maximum(-offsets, 0), 16))]

    model = build_microsoft("int64 n", nodes, table=by_head.reshape(32, 3))
    check(model, *({"n": np.array(n)} for n in (0, 1, 141)), expected=expected, error=0)


@pytest.mark.parametrize(
    ("node", "message"),
    [
        ("GroupNorm<groups = 3, activation = 0>(x, v, v)", "4 channels cannot be split into 3"),
        ("BiasSplitGelu(odd, odd)", "3 channels cannot be halved"),
        ("MultiHeadAttention<num_heads = 1>(packed)", "axis 3 must have size 3"),
        ("RelativePositionBias<max_distance = 2>(m, n, n)", "4 buckets do not fit"),
        ("RelativePositionBias<max_distance = 9>(v, n, n)", "must be a matrix"),
    ],
)
def test_refusals(node, message):
    inputs = "float[1,2,2,4] x, float[4] v, float[3] odd, float[1,1,1,2,4] packed, float[4,4] m"
    assert message in refusal(build_microsoft(f"{inputs}, int64 n", f"y = {node}"))

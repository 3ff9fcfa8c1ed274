"""ONNX Runtime's linear attention, its gates and its causal convolutions, against ONNX Runtime."""

import numpy as np
import pytest
from test_attention import model_for

import onnx_compile
from harness import assert_same, build_microsoft, check, compiled, declare, peer, random, refusal


def check_node(node, outputs, feeds, **weights):
    model, feeds = model_for(f"com.microsoft.{node}", feeds, outputs, **weights)
    sessions = compiled(model), peer(model)
    for feed in feeds:
        got, wanted = (session.run(None, feed) for session in sessions)
        assert_same(got, wanted, 1e-5, [np.abs(x).max(initial=0) for x in wanted])


def tokens(count, queries=2, keys=2, heads=4, decays=4):
    """Keys of one length, which are so alike that the delta rule has much to correct."""
    key = 1 + random(2, count, keys, 8, scale=0.3)
    decay = -abs(random(2, count, decays, scale=0.1))
    decay[:, 40:41] = -1e6
    return {
        "q": random(2, count, queries * 8),
        "k": (key / np.linalg.norm(key, axis=-1, keepdims=True)).reshape(2, count, -1),
        "v": random(2, count, heads * 5),
        "past": random(2, heads, 8, 5),
        "decay": decay,
        "beta": 1 / (1 + np.exp(random(2, count, heads) - 2)),
    }


@pytest.mark.parametrize(
    ("rule", "inputs", "sizes"),
    [
        ("gated_delta", "past, decay, beta", (2, 2, 4, 4)),
        ("gated_delta", "past, decay, beta", (4, 2, 2, 16)),
        ("linear", '""', (6, 1, 2, 2)),
    ],
)
def test_linear_attention(rule, inputs, sizes):
    form = f'q_num_heads = {sizes[0]}, kv_num_heads = {sizes[2]}, update_rule = "{rule}"'
    feeds = [tokens(count, *sizes) for count in (1, 2, 75)]
    check_node(f"LinearAttention<{form}>(q, k, v, {inputs})", "y, present", feeds)


@pytest.mark.parametrize(
    ("node", "call"),
    [
        (
            "LinearAttention<q_num_heads = 2, kv_num_heads = 4, {}>(q, k, v, past, decay, beta)",
            tokens,
        ),
        (
            'CausalConvWithState<channels_last = 1, {}>(x, w, "", past)',
            lambda count: {"x": random(2, count, 6), "past": random(2, 3, 6)},
        ),
    ],
    ids=["attention", "convolution"],
)
def test_a_window_has_the_states_of_shorter_calls(node, call):
    def open_with(opener, window, feeds):
        form = "com.microsoft." + node.format(f"state_window = {window}")
        return opener(model_for(form, feeds, "y, present", w=random(6, 1, 4))[0])

    def windowed(feed):
        return feed | {"past": np.stack([-feed["past"], -feed["past"], feed["past"]])}

    feeds = [call(count) for count in (1, 2, 7)]
    session, reference = open_with(compiled, 3, map(windowed, feeds)), open_with(peer, 0, feeds)
    for feed in feeds:
        y, states = session.run(None, windowed(feed))
        wanted = np.zeros_like(states)
        for slot, count in zip((2, 1, 0), range(y.shape[1], 0, -1), strict=False):
            start = {name: x if name == "past" else x[:, :count] for name, x in feed.items()}
            wanted[slot] = reference.run(None, start)[1]
        assert_same([y, states], [reference.run(None, feed)[0], wanted], 1e-5, [1.0, 1.0])


def test_gates():
    nodes = """
        decay, beta = LinearAttentionGate(x, bias, scale, y)
        a = GatedRMSNorm<epsilon = 0.01>(x, weights, y)
        b = GatedRMSNorm<activation = "sigmoid">(x, bias, y)
        c = GatedAdd(x, y, gate)"""
    weights = {"bias": random(18), "scale": -abs(random(18)), "weights": random(6)}
    model = build_microsoft("float[2,n,18] x, float[2,n,18] y, float[2,n,1] gate", nodes, **weights)
    check(
        model,
        {"x": random(2, 5, 18, scale=2), "y": random(2, 5, 18)[::-1], "gate": random(2, 5, 1)},
    )


@pytest.mark.parametrize(
    ("form", "shape"),
    [('activation = "silu", ndim = 1', (2, 6, -1)), ("channels_last = 1", (2, -1, 3, 2))],
)
def test_causal_convolution(form, shape):
    feeds = [
        {"x": random(12 * n).reshape(shape), "past": random(48).reshape(shape)} for n in (1, 19)
    ]
    node = f"CausalConvWithState<dilation = 2, {form}>(x, w, bias, past)"
    check_node(node, "y, present", feeds, w=random(6, 1, 3), bias=random(6))


def test_a_convolution_of_some_channels_with_a_longer_state():
    form = "input_channel_offset = 2, input_channels = 3, state_length = 4, state_channels_last = 0"
    feed, w = {"x": random(2, 3, 7), "past": random(2, 3, 4)}, random(3, 1, 2)
    node = (
        f'CausalConvWithState<channels_last = 1, state_update_capacity = 4, {form}>(x, w, "", past)'
    )
    model = build_microsoft(declare(**feed), f"y, present, record = {node}", w=w)
    x = feed["x"][..., 2:5]
    both = np.concatenate([feed["past"].swapaxes(1, 2), x], 1)
    y, record = both[:, 3:-1] * w[:, 0, 0] + x * w[:, 0, 1], np.pad(x, [(0, 0), (0, 1), (0, 0)])
    assert_same(compiled(model).run(None, feed), [y, both[:, 3:].swapaxes(1, 2), record], 1e-6)


def sequences(*lengths):
    batch, count = len(lengths), sum(lengths)
    return {
        "bounds": np.cumsum([0, *lengths], dtype=np.int32),
        "counts": np.int32([2, 9, -1][:batch]),
        "x": random(count, 6),
        "history": random(batch, 6, 4),
        "packed": random(count, 2 * 2 * 8 + 4 * 5),
        "decay": random(count, 4),
        "beta": random(count, 4)[::-1],
        "state": random(batch, 4, 5, 8),
    }


def test_convolution_of_sequences():
    form = 'activation = "silu", dilation = 2, state_update_capacity = 3'
    node = f"VarlenCausalConvWithState<{form}>(x, w, bounds, bias, history, counts)"
    weights = {"w": random(6, 1, 3), "bias": random(6)}
    check_node(node, "y, present, record", [sequences(1), sequences(7, 2, 1)], **weights)


def test_bounds_must_rise():
    node = 'com.microsoft.VarlenCausalConvWithState(x, w, bounds, "", history)'
    model, (feed,) = model_for(node, [sequences(3, 2, 1)], w=random(6, 1, 5))
    session = compiled(model)
    for bounds in [0, 4, 3, 6], [1, 2, 3, 6], [0, 2, 3, 5]:
        with pytest.raises(onnx_compile.Error, match="does not rise from 0 to the 6 tokens"):
            session.run(None, feed | {"bounds": np.int32(bounds)})


GATES = {"log": random(4), "bias": random(4)[::-1]}
SQUASHED = 'beta_activation = "sigmoid", qk_l2_norm = 1'


def test_delta_net_on_sequences():
    form = f'gate_activation = "softplus", state_update_capacity = 3, {SQUASHED}'
    node = f'GatedDeltaNet<{form}>(packed, "", "", bounds, decay, beta, state, log, bias, counts)'
    check_node(node, "y, present, record", [sequences(1), sequences(40, 2, 1)], **GATES)


@pytest.mark.parametrize("leading", [(2, -1), (-1,)])
def test_delta_net_on_a_batch(leading):
    def call(count):
        shapes = {"q": (2, 8), "k": (2, 8), "v": (4, 5), "decay": (4, 8), "beta": (4,)}
        feed = {name: random(2 * count, *s).reshape(*leading, *s) for name, s in shapes.items()}
        return feed | {"k": feed["k"][..., ::-1], "state": random(2, 4, 5, 8)}

    form = f'gate_activation = "kda", gate_lower_bound = -2.0, scale = 0.7, {SQUASHED}'
    node = f'GatedDeltaNet<{form}>(q, k, v, "", decay, beta, state, log, bias)'
    check_node(node, "y, present", [call(1), call(9)], log=random(4), bias=random(32))


@pytest.mark.parametrize(
    ("node", "message"),
    [
        ("LinearAttention<q_num_heads = 3, kv_num_heads = 2>(x, x, x)", "divides the other"),
        ("LinearAttention<q_num_heads = 2, kv_num_heads = 2>(x, x, x)", "takes a decay and a beta"),
        ("LinearAttention<q_num_heads = 1, kv_num_heads = 1>(x, w, x)", "are no heads of size 12"),
        ("CausalConvWithState<ndim = 2>(x, w)", "ndim is 2"),
        ("CausalConvWithState<state_length = 1>(x, w)", "reads 2 positions back"),
        ("CausalConvWithState<input_channels = 2>(x, w)", "has no 2 last channels"),
        ("GatedRMSNorm(x, v, x)", "cannot be split into groups of 5"),
        ("GatedAdd(x, x, x)", "must have shape [1, 4, 1]"),
        ("GatedDeltaNet(x, x, x)", "input 6 is missing"),
    ],
)
def test_refusals(node, message):
    assert message in refusal(
        build_microsoft("float[1,4,12] x, float[4,1,3] w, float[5] v", f"y = {node}")
    )

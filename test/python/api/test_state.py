"""The tensors that `--state` makes a context keep."""

import copy
import json
import pickle
import re
import signal
from functools import partial
from pathlib import Path

import numpy as np
import pytest
from onnx.helper import make_attribute

import onnx_compile
from decoders import STATE, caches, concatenating, grouped, grouped_feed, grouped_session, tokens
from harness import (
    assert_same,
    build,
    compiled,
    emit,
    ints,
    library,
    load,
    peer,
    random,
    save,
    tool,
)
from onnx_compile import Error


class ByHand:
    """Feeds a plain session's presents back as its pasts, and compares a state with that."""

    def __init__(self, session, state, pasts, error=1e-4):
        self.session, self.state, self.pasts, self.error = session, state, pasts, error

    def step(self, feed):
        y, *presents = self.session.run(None, feed | self.pasts)
        self.pasts = dict(zip(self.pasts, presents, strict=True))
        assert_same(self.state.run(None, feed), [y], self.error)
        self.compare()

    def edit(self, change):
        self.pasts = {name: np.ascontiguousarray(change(x)) for name, x in self.pasts.items()}
        self.compare()

    def compare(self):
        assert list(self.state) == list(self.pasts)
        assert_same(list(dict(self.state).values()), list(self.pasts.values()), self.error)


def converse(state, reference, layers, feed, dtype=np.float32, error=1e-4):
    """A prompt, steps, a rewind, beams from one prompt, and a new start with another batch."""
    both = ByHand(reference, state, caches(layers, 1, 0, dtype), error)
    for count in 5, 1, 1, 1, 50, 1:
        both.step(feed(1, count, state.length))
    assert state.length == 59
    state.rewind(6)
    both.edit(lambda x: x[:, :, :6])
    for order in [0, 0, 0], [2, 0, 2], [0, 1, 2], np.array([1, 0]):
        state.reorder(order)
        both.edit(lambda x, order=order: x[order])
        both.step(feed(len(order), 1, state.length))
    state.reset()
    assert state.length == 0
    both.pasts = caches(layers, 4, 0, dtype)
    both.step(feed(4, 2, 0))


@pytest.mark.parametrize(
    ("form", "dtype", "flag"),
    [
        ("spelled", np.float32, "-O3"),
        ("spelled", np.float32, "-O0"),
        ("spelled", np.float16, "-O3"),
        ("Attention", np.float32, "-O3"),
        ("MultiHeadAttention", np.float32, "-O3"),
    ],
)
def test_a_cache_that_grows_by_concatenation(form, dtype, flag):
    model, error = concatenating(form, dtype), 1e-4 if dtype == np.float32 else 1e-2
    session = compiled(model, STATE, flag)
    assert [value.name for value in session.get_inputs() + session.get_outputs()] == ["x", "y"]
    converse(session.create_state(), peer(model), 1, lambda *s: tokens(*s, dtype), dtype, error)


@pytest.mark.parametrize(("flags", "capacity"), [([], None), ([], 59), (["-O0"], None)])
def test_the_cache_of_group_query_attention(flags, capacity):
    def feed(batch, count, length):
        return grouped_feed([length] * batch, count)

    converse(grouped_session(STATE, *flags).create_state(capacity), peer(grouped()), 2, feed)


def test_samples_of_a_batch_may_have_different_lengths():
    state, reference, pasts = (
        grouped_session(STATE).create_state(),
        peer(grouped()),
        caches(2, 2, 0),
    )
    for lengths, count in ([0, 0], 4), ([4, 1], 1), ([5, 2], 1):
        y, *presents = reference.run(None, grouped_feed(lengths, count) | pasts)
        pasts = dict(zip(pasts, presents, strict=True))
        assert_same(state.run(None, grouped_feed(lengths, count)), [y], 1e-4)


def test_sizes_that_have_other_names_are_matched_by_the_models_checks():
    model = concatenating("Attention", batch="other")
    converse(compiled(model, STATE).create_state(), peer(model), 1, tokens)


@pytest.mark.parametrize("dtype", [np.float32, np.float16])
@pytest.mark.parametrize("make", [partial(concatenating, "spelled"), partial(grouped, 1)])
def test_no_kernel_copies_the_state(make, dtype):
    model = make(dtype)
    path = library(model, STATE, "--report=report.json")
    kernels = json.loads(Path("report.json").read_text())["kernels"]
    long = [k["function"] for k in kernels if re.search("(past|rows).*, 24]", str(k["shape"]))]
    assert [name.split("_")[0] for name in long] == ["append"] * 2
    ties = re.search(r"rt.ties = array<i64: (.*?)>", emit(model, "loops", STATE))
    inputs = len(model.graph.input)
    assert ties[1] == f"-1, {inputs - 2}, {inputs - 1}"
    assert (
        f'0: "past_k0", {np.dtype(dtype)} [batch, 2, past, 24]'
        in Path(path).with_suffix(".h").read_text()
    )


def test_whatever_fails_leaves_the_state_as_it_was():
    state = grouped_session(STATE).create_state(capacity=6)
    with pytest.raises(Error, match="would have length 7, but its capacity is 6"):
        state.run(None, grouped_feed([0, 0], 7))
    state.run(None, grouped_feed([0], 4))
    before, stopped = dict(state), onnx_compile.RunOptions()
    stopped.terminate = True
    for mistake, message in [
        (lambda: state.run(None, grouped_feed([4], 3)), "capacity is 6"),
        (lambda: state.run(None, grouped_feed([4, 4], 1)), "axis 0 of state 'past_k0' has size 1"),
        (lambda: state.run(None, grouped_feed([5], 1)), "seqlens_k"),
        (lambda: state.run(None, grouped_feed([4], 1), stopped), "terminate"),
        (lambda: state.run(["present_k0"], grouped_feed([4], 1)), "no output 'present_k0'"),
        (lambda: state.run(None, grouped_feed([4], 1) | before), "no input 'past_k0'"),
        (lambda: state.rewind(5), "length 4 cannot be rewound to 5"),
        (lambda: state.rewind(-1), "cannot be rewound to -1"),
        (lambda: state.reorder([0, 1]), "names sample 1, but state 'past_k0' has 1"),
        (lambda: state.reorder([]), "no samples"),
        (lambda: state["y"], "no state 'y'"),
        (lambda: state.__setitem__("past_k0", random(1, 2, 7, 24)), "capacity is 6"),
        (lambda: state.__setitem__("past_k0", random(1, 3, 4, 24)), r"takes \[batch, 2, past"),
        (lambda: state.__setitem__("past_k0", random(1, 2, 4, 24, dtype=float)), "type float64"),
    ]:
        with pytest.raises(Error, match=message):
            mistake()
        assert state.length == 4
        assert_same(list(dict(state).values()), list(before.values()))
    state.run(None, grouped_feed([4], 2))


def test_states_are_apart_and_can_be_set():
    session = compiled(concatenating(), STATE)
    first, second, pasts = session.create_state(), session.create_state(), caches(1, 2, 3)
    assert first["past_k0"].shape == (0, 2, 0, 24)
    first["past_k0"] = pasts["past_k0"]
    with pytest.raises(Error, match="length 0 and another has 3"):
        first.rewind(0)
    first["past_v0"] = np.asfortranarray(pasts["past_v0"])
    ByHand(peer(concatenating()), first, pasts).step(tokens(2, 1))
    assert (first.length, second.length) == (4, 0)
    with pytest.raises(Error, match="has no samples yet"):
        second.reorder([0])
    with pytest.raises(Error, match=r"create_state\(\).run"):
        session.run(None, tokens(1, 1))
    with pytest.raises(Error, match="has no state; compile it with --state"):
        compiled(build("float x", "y = Neg(x)")).create_state()


def test_a_copy_goes_on_by_itself_even_from_a_new_state():
    state = copy.deepcopy(compiled(concatenating(), STATE).create_state())
    state.run(None, tokens(2, 3))
    twin = copy.copy(state)
    y = twin.run(None, tokens(2, 1))
    assert (state.length, twin.length) == (3, 4)
    assert_same(state.run(None, tokens(2, 1)), y)


@pytest.mark.parametrize("known", [0, 3, 5])
def test_a_total_that_does_not_continue_the_state_is_refused(known):
    state = grouped_session(STATE).create_state()
    state.run(None, grouped_feed([0], 4))
    before = dict(state)
    feed = grouped_feed([min(known, 4)], 1) | {"total": np.int32(known + 1)}
    with pytest.raises(Error, match="the state has 4 rows and gets 1, .* must be 5"):
        state.run(None, feed)
    np.testing.assert_equal(dict(state), before)


def test_a_signal_during_a_short_call_leaves_the_state():
    body = """c = Loop<body = step (int64 i, bool go, float s) => (bool on, float t) {
                  on = Identity(go) t = Cos(s) }>(n, "", past_s)
              y = Identity(c) present_s = Add(past_s, one)"""
    model = build("int64 n, float past_s", body, "y, present_s", one=1.0)
    state = compiled(model, STATE).create_state()
    earlier = signal.signal(signal.SIGVTALRM, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            signal.setitimer(signal.ITIMER_VIRTUAL, 0.002)
            state.run(None, {"n": 1_000_000})
    finally:
        signal.signal(signal.SIGVTALRM, earlier)
    assert state["past_s"] == 0


def test_sizes_need_no_names():
    body = "present_s = Concat<axis = 1>(past_s, x) y = Relu(present_s)"
    model = build("float[?, ?] x, float[?, ?] past_s", body, "y, present_s")
    state = compiled(model, STATE).create_state(capacity=4)
    both = ByHand(peer(model), state, {"past_s": random(7, 0)})
    both.step({"x": random(7, 3)})
    state.rewind(2)
    both.edit(lambda x: x[:, :2])
    both.step({"x": random(7, 2)})
    assert state.length == 4


def test_a_next_value_without_the_samples_is_refused():
    body = "present_s = Compress<axis = 0>(past_s, keeps) y = Add(past_s, x)"
    inputs = "float[batch, 2] x, bool[n] keeps, float[batch, 2] past_s"
    state = compiled(build(inputs, body, "y, present_s"), STATE).create_state()
    state.run(None, {"x": random(1, 2), "keeps": [True]})
    with pytest.raises(Error, match="has 1 samples, but would get 0; .* output 'present_s'"):
        state.run(None, {"x": random(1, 2), "keeps": [False]})
    assert state["past_s"].shape == (1, 2)


RECURRENT = build(
    "float[time, batch, 3] x, float[1, batch, 4] past_h, float[1, batch, 4] past_c, int64 past_n",
    """y, present_h, present_c = LSTM<hidden_size = 4>(x, w, r, "", "", past_h, past_c)
       present_n = Add(past_n, one)""",
    "y, present_h, present_c, present_n",
    w=random(1, 16, 3),
    r=random(1, 16, 4),
    one=np.array(1),
)


@pytest.mark.parametrize("flags", [[], ["-O0"]])
def test_a_recurrent_state_has_its_batch_on_another_axis(flags):
    state = compiled(RECURRENT, STATE, *flags).create_state()
    zeros = np.zeros((1, 2, 4), np.float32)
    pasts = {"past_h": zeros, "past_c": zeros, "past_n": np.array(0)}
    both = ByHand(peer(RECURRENT), state, pasts)
    for time in 3, 1, 2:
        both.step({"x": random(time, 2, 3)})
    state.reorder([1, 1, 0])
    both.pasts = {k: v[:, [1, 1, 0]].copy() if v.ndim else v for k, v in both.pasts.items()}
    both.step({"x": random(2, 3, 3)})
    assert state["past_n"] == 4
    with pytest.raises(Error, match="no axis of this state grows"):
        _ = state.length
    with pytest.raises(Error, match="'past_h' cannot be rewound, since the model does not just"):
        state.rewind(0)


def test_a_fixed_batch_is_found_by_its_name():
    state = compiled(concatenating(), STATE, "--dim=batch=2").create_state()
    both = ByHand(peer(concatenating()), state, caches(1, 2, 0))
    both.step(tokens(2, 3))
    state.reorder([1, 1])
    both.edit(lambda x: x[[1, 1]])
    with pytest.raises(Error, match="the order has 3 samples, but state 'past_k0' always has 2"):
        state.reorder([0, 0, 0])


@pytest.mark.parametrize("shape", ["a, b", "2, 2"])
def test_a_batch_that_could_be_either_axis_is_not_reordered(shape):
    inputs = f"float[{shape}] x, float[{shape}] past_s"
    model = build(inputs, "present_s = Add(past_s, x) y = Neg(past_s)", "y, present_s")
    state = compiled(model, STATE).create_state()
    state.run(None, {"x": random(2, 2)})
    with pytest.raises(Error, match="does not show which axis of state 'past_s' is the batch"):
        state.reorder([1, 0])


JOINED = "all = Concat<axis = 1>(past_s, x) y = ReduceSum(all)"


@pytest.mark.parametrize(
    ("body", "lengths"),
    [
        (f"{JOINED} present_s = Slice(all, window, end, axis)", [2, 4, 5, 5]),
        (
            f"""{JOINED} is_positive = Greater(y, zero)
            present_s = If(is_positive) <
              then_branch = a () => (kept) {{ kept = Identity(all) }},
              else_branch = b () => (flipped) {{ flipped = Neg(all) }}>""",
            [2, 4, 6, 8],
        ),
        ("present_s = Concat<axis = 1>(x, past_s) y = ReduceSum(past_s)", [2, 4, 6, 8]),
    ],
    ids=["window", "branch", "prepended"],
)
def test_a_state_that_grows_in_another_way(body, lengths):
    constants = {"window": ints(-5), "end": ints(99), "axis": ints(1), "zero": 0.0}
    model = build("float[n, 2] x, float[n, past] past_s", body, "y, present_s", **constants)
    state = compiled(model, STATE).create_state(capacity=lengths[-1])
    both = ByHand(peer(model), state, {"past_s": random(3, 0)})
    for step, length in enumerate(lengths):
        both.step({"x": random(3, 2) + 2 - 3 * step})
        assert state.length == length
    if lengths[-1] == 8:
        with pytest.raises(Error, match="capacity is 8"):
            state.run(None, {"x": random(3, 2)})
    state.reorder([2, 0])
    both.edit(lambda x: x[[2, 0]])
    with pytest.raises(Error, match="does not just append"):
        state.rewind(1)


@pytest.mark.parametrize(
    ("shape", "axis"), [("?, batch, 3", 0), ("2, ?, 3, batch", 1), ("batch, 3, ?", 2), ("?", 0)]
)
def test_a_state_may_grow_along_any_axis(shape, axis):
    inputs = f"int8[{shape.replace('?', 'new')}] x, int8[{shape.replace('?', 'past')}] past_s"
    body = f"present_s = Concat<axis = {axis}>(past_s, x, x) y = Neg(present_s)"
    model, names = build(inputs, body, "y, present_s"), shape.split(", ")

    def tensor(count, batch=3):
        return random(*[int({"?": count, "batch": batch}.get(n, n)) for n in names], dtype=np.int8)

    state = compiled(model, STATE).create_state()
    both = ByHand(peer(model), state, {"past_s": tensor(0)}, error=0)
    for count in 2, 0, 45:
        both.step({"x": tensor(count)})
    state["past_s"] = both.pasts["past_s"] = tensor(9)
    state.rewind(7)
    both.edit(lambda x: x.take(range(7), axis))
    if "batch" in names:
        state.reorder([2, 0])
        both.edit(lambda x: x.take([2, 0], names.index("batch")))
    both.step({"x": tensor(1, batch=2)})


def test_a_size_that_the_model_checks_is_known():
    model = grouped(1)
    for past in model.graph.input[-2:]:
        past.type.tensor_type.shape.dim[3].dim_param = "head_size"
    both = ByHand(peer(model), compiled(model, STATE).create_state(), caches(1, 1, 0))
    for length, count in (0, 3), (3, 1):
        both.step(grouped_feed([length], count))
    both.state.rewind(2)


def test_a_sliding_cache_is_no_part_of_the_length():
    model = grouped()
    model.graph.node[1].attribute.extend(
        make_attribute(*pair) for pair in [("sliding_window_cache", 1), ("local_window_size", 4)]
    )
    for past in model.graph.input[5:7]:
        past.name = past.name.replace("past", "recent")
        past.type.tensor_type.shape.dim[2].dim_param = "window"
    model.graph.node[1].input[3:5] = "recent_k0", "recent_v0"
    state = compiled(model, STATE, "--state=present_*=recent_*").create_state(capacity=9)
    pasts = {
        name.replace("past", "recent") if "0" in name else name: x
        for name, x in caches(2, 1, 0).items()
    }
    both = ByHand(compiled(model, "-O0"), state, pasts)
    for count in 6, 1, 2:
        both.step(grouped_feed([state.length], count))
    assert state.length == 9


def test_a_size_that_nothing_gives_is_the_capacity():
    inputs = "float[batch, 1, 4] x, int64[batch] at, float[batch, room, 4] past_s"
    body = "present_s = TensorScatter(past_s, x, at) y = ReduceSum(present_s)"
    session = compiled(build(inputs, body, "y, present_s", opset=24), STATE)
    feed, state = {"x": random(1, 1, 4), "at": ints(2)}, session.create_state(capacity=3)
    state.run(None, feed)
    assert_same([state["past_s"]], [np.pad(feed["x"], [(0, 0), (2, 0), (0, 0)])])
    with pytest.raises(Error, match="no input gives the size room of state 'past_s'"):
        session.create_state().run(None, feed)


def test_it_survives_saved_ir_pickles_and_profiles():
    model, options = concatenating(), onnx_compile.SessionOptions()
    options.compile_flags, options.enable_profiling = ["--state", "present_*=past_*"], True
    sessions = [pickle.loads(pickle.dumps(onnx_compile.InferenceSession(save(model), options)))]
    for stage, flag in ("nn", "-O0"), ("planned", "-O3"):
        tool("onnx-compile", save(model), STATE, f"--emit={stage}", "-o", "saved.mlir")
        tool("onnx-compile", "saved.mlir", "-o", f"{stage}.so", flag)
        sessions.append(load(f"{stage}.so"))
    for session in sessions:
        converse(session.create_state(), peer(model), 1, tokens)
    assert "append" in Path(sessions[0].end_profiling()).read_text()


def test_onnx_run_repeats_a_call_from_one_state():
    source = save(concatenating())
    assert "y: float32 [1, 2, 3, 24]" in tool("onnx-run", source, STATE, "--dim=new=3", "-O0")
    path = library(concatenating(), STATE)
    tool("onnx-run", path, "--dim=past=50", "--trace=trace.json", "--bench-time=0")
    assert len(re.findall("append_", Path("trace.json").read_text())) == 2


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["z=a"], "--state names 'z', but there is no such output"),
        (["y*=a"], "as many * in both"),
        (["y*=q*"], "pairs output 'y' with 'q', but there is no such input"),
        (["y=a", "y=b"], "pairs output 'y' with two inputs"),
        (["y=a", "t=a"], "pairs input 'a' with two outputs"),
        (["y=b"], "output 'y' is f32 [2], so it cannot be the next value of state 'b', which is"),
        (["y=i"], "which is i64 [2]"),
        (["y=s"], "input 's' is not a tensor"),
        (["t=a"], "a sequence, an optional or a map cannot be"),
        (["y=d"], "input 'd' has a default"),
    ],
)
def test_a_pair_that_cannot_be_a_state_is_refused(flags, message):
    inputs = "float[2] a, float[3] b, int64[2] i, seq(float[2]) s, float[2] d"
    model = build(inputs, "y = Add(a, d) t = Identity(s)", "y, t", d=random(2))
    flags = [f"--state={flag}" for flag in flags]
    assert message in tool("onnx-compile", save(model), "--check", *flags, status=1)

"""Concatenations, scatters and loops copy nothing that could have been written in place."""

import collections
import json
import re
from pathlib import Path

import numpy as np
import pytest

import zoo
from harness import build, check, emit, ints, random, save, tool

CONV = "Conv<pads = [1,1,1,1]>"
FILTERS = {
    "u": random(16, 16, 3, 3),
    "v": random(16, 32, 3, 3),
    "w": random(8, 48, 1, 1),
    "line": random(8, 32, 1),
}
PICTURES = [{"x": random(n, 16, h, w)} for n, h, w in [(1, 5, 9), (2, 1, 3), (0, 4, 4)]]


@pytest.mark.parametrize(
    "body",
    [
        # Each part is also read by the next.
        f"a = {CONV}(x, u) b = {CONV}(a, u) c = {CONV}(b, u) d = Add(c, b) "
        "j = Concat<axis = 1>(a, b, d) y = Conv(j, w)",
        # As in DenseNet, a whole is a part of the next one.
        f"a = {CONV}(x, u) b = {CONV}(a, u) i = Concat<axis = 1>(a, b) c = {CONV}(i, v) "
        "j = Concat<axis = 1>(i, c) y = Conv(j, w)",
        # One part is an input, and another is computed on the spot.
        f"a = {CONV}(x, u) t = Tanh(x) j = Concat<axis = 1>(x, a, t) y = Conv(j, w)",
        # As in a detector's head, the parts are reshaped on their way.
        f"a = {CONV}(x, u) b = {CONV}(a, u) i = Concat<axis = 1>(a, b) c = {CONV}(i, v) "
        f"d = {CONV}(c, u) k = Concat<axis = 1>(c, d) p = Reshape(i, flat) q = Reshape(k, flat) "
        "j = Concat<axis = 2>(p, q) y = Conv(j, line)",
        f"a = {CONV}(x, u) p = Pad(a, pads) y = MaxPool<kernel_shape = [2,2]>(p)",
    ],
)
def test_parts_are_written_into_the_whole(body):
    lists = {"pads": ints(0, 0, 1, 2, 0, 0, 3, 1), "flat": ints(0, 32, -1)}
    model = build("float[n,16,h,w] x", body, **lists, **FILTERS)
    assert "nn.concat" not in emit(model, "planned")
    check(model, *PICTURES[: 3 if "y = Conv(j, w)" in body else 2])


@pytest.mark.parametrize(
    ("body", "outputs"),
    [
        ("y = Concat<axis = 1>(a, b, a)", "y"),
        ("y = Concat<axis = 0>(a, b) z = Concat<axis = 1>(b, a)", "y, z"),
        ("y = Concat<axis = 1>(a, b)", "y, a"),
        (
            "j = Concat<axis = 1>(a, b) y = Reshape(j, flat) f = Reshape(a, flat) z = Softmax(f)",
            "y, z",
        ),
        (
            "i = NonZero(a) c = Cast<to = 1>(i) t = Transpose(c) p = MatMul(t, two) "
            "y = Concat<axis = 0>(a, p)",
            "y",
        ),
    ],
)
def test_parts_that_must_be_copied(body, outputs):
    weights = {"w": random(20, 20), "two": random(2, 20), "flat": ints(-1)}
    body = f"a = MatMul(x, w) b = MatMul(a, w) {body}"
    check(build("float[n,20] x", body, outputs, **weights), {"x": random(7, 20)})


@pytest.mark.parametrize("name", ["yolov8n", "diffusion_unet"])
def test_no_kernel_of_a_real_network_only_concatenates(name):
    kernels = re.findall(r"\^bb0.*?nn\.yield", emit(zoo.load(name), "planned"), re.S)
    used = [set(re.findall(r"= nn\.(\w+)", kernel)) for kernel in kernels]
    assert any("insert" in ops for ops in used)
    assert not [ops for ops in used if "concat" in ops and ops <= {"concat", "slice", "reshape"}]


@pytest.mark.parametrize(("outputs", "is_in_place"), [("y", True), ("y, a", False)])
def test_a_scatter_overwrites_what_is_no_longer_needed(outputs, is_in_place):
    body = 'a = MatMul(x, w) s = ScatterND<reduction = "add">(a, i, x) y = ScatterND(s, j, u)'
    weights = {"w": random(20, 20), "j": ints(1)[None], "u": random(1, 20)}
    model = build("float[4,20] x, int64[4,1] i", body, outputs, **weights)
    assert emit(model, "planned").count("reuses") == 1 + is_in_place
    check(model, {"x": random(4, 20), "i": ints(3, 0, 3, -1)[:, None]})


def loop(body, outputs="y", state="x, x", results="s2, t2", **weights):
    """A loop of `steps` iterations over the tensors `s` and `t`."""
    graph = f"b(int64 i, bool c, s, t) => (c, {results}) {{ {body} }}"
    text = f'{outputs} = Loop(steps, "", {state}) <body = {graph}>'
    return build("float[3,20] x, int64 steps", text, outputs, **weights)


STEPS = [{"x": random(3, 20), "steps": np.array(steps)} for steps in (1, 40, 2)]
ROW = "k = Mod(i, three) r = Reshape(k, one) q = Unsqueeze(r, zero)"
INDICES = {"three": np.int64(3), "one": ints(1), "zero": ints(0)}


@pytest.mark.parametrize(
    "body",
    [
        "s2 = Identity(s) t2 = Add(t, s)",
        "s2 = Identity(t) t2 = Identity(s)",
        "s2 = Tanh(t) t2 = Identity(s2)",
        "s2 = Concat<axis = 0>(s, t) t2 = Tanh(t)",
        "s2 = Concat<axis = 0>(s, x) t2 = Identity(s)",
        "s2 = Concat<axis = 0>(t, s) t2 = Tanh(t)",
        "s2 = Concat<axis = 1>(s, t) t2 = Tanh(t)",
        "s2 = Concat<axis = 0>(s, t) t2 = ReduceMean(s2, zero)",
        "m = ReduceMean(s, zero) a = Concat<axis = 0>(s, m) s2 = Concat<axis = 0>(a, t) "
        "t2 = Neg(t)",
        f"{ROW} u = Gather(t, r) s2 = ScatterND(s, q, u) t2 = Tanh(s2)",
        f"{ROW} u = Gather(t, r) s2 = ScatterND(s, q, u) t2 = Tanh(s)",
        f"{ROW} u = Gather(s, zero) s2 = ScatterND(s, q, u) t2 = Identity(t)",
    ],
)
def test_state_that_is_passed_on_grown_or_updated(body):
    check(loop(body, "y, z", **INDICES), *STEPS, STEPS[0] | {"steps": np.array(0)})


def test_collected_results_beside_state():
    model = loop("s2 = Add(s, t) o = Tanh(s2)", "y, z, a, b, d", results="s2, t, o, s2, s")
    check(model, *STEPS)


def profile(model, steps):
    """The table, and the bytes that each kind of kernel or copy reads and writes in a call."""
    np.save("steps.npy", np.array(steps))
    flags = ["--input=steps=steps.npy", "--profile", "--trace=trace.json", "--bench-time=0.001"]
    table, traffic = tool("onnx-run", save(model), *flags), collections.Counter()
    for event in json.loads(Path("trace.json").read_text())["traceEvents"]:
        traffic[event["name"]] += event["args"]["bytes"]
    return table, traffic


@pytest.mark.parametrize(
    "body",
    [
        "s2 = Identity(s) t2 = Add(t, s)",
        "s2 = Concat<axis = 0>(s, t) t2 = Tanh(t)",
        f"{ROW} u = Gather(t, r) s2 = ScatterND(s, q, u) t2 = Tanh(t)",
    ],
)
def test_an_iteration_copies_no_state(body):
    model = loop(body, "y, z", **INDICES)
    assert 0 < profile(model, 2)[1]["copy"] == profile(model, 50)[1]["copy"]


def test_a_sequence_costs_only_its_elements():
    body = """e = SequenceEmpty()
        q = Loop(steps, "", e) <body = b(int64 i, bool c, s) => (c, t) {
            f = Cast<to = 1>(i) m = Mul(x, f) t = SequenceInsert(s, m) }>
        y = Loop(steps, "", x) <body = b(int64 i, bool c, s) => (c, t) {
            a = SequenceAt(q, i) t = Add(s, a) }>
        z = ConcatFromSequence<axis = 1, new_axis = 1>(q)"""
    model = build("float[3,20] x, int64 steps", body, "y, z")
    check(model, *STEPS)
    assert profile(model, 1000)[1].total() < 11 * profile(model, 100)[1].total()


def test_the_profile_has_all_of_a_calls_time():
    model = loop("s2 = Identity(t) t2 = Identity(s)", "y, z")
    table, _ = profile(model, 9)
    assert re.search(r"memory +copy +y\n", table) and re.search(r" entry +\(checks", table)

"""Calls of the partitions that the provider has compiled, and its options."""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from onnxruntime import OrtValue
from onnxruntime.capi.onnxruntime_pybind11_state import InvalidArgument

from decoders import HEADS, SIZE, grouped_feed
from harness import assert_same, build, compiled, ints, peer, random
from plugin import OURS, lacking, layers, open_session, place


def test_calls_at_the_same_time():
    session, reference = open_session(lacking()), peer(lacking())
    feeds = [{"x": random(200 + rows, 24)} for rows in range(8)] * 20
    with ThreadPoolExecutor(4) as threads:
        results = list(threads.map(lambda feed: session.run(None, feed), feeds))
    for feed, result in zip(feeds, results, strict=True):
        assert_same(result, reference.run(None, feed), 1e-4)


def test_it_starts_no_threads_of_its_own():
    session, feed = open_session(lacking(), session_threads=3), {"x": random(5000, 24)}
    threads = set(Path("/proc/self/task").iterdir())
    result = session.run(None, feed)
    assert set(Path("/proc/self/task").iterdir()) <= threads
    assert_same(result, peer(lacking()).run(None, feed), 1e-4)


@pytest.mark.parametrize("shares", [0, 1, 16])
def test_the_shares_need_not_match_the_threads(shares):
    assert place(layers(), {"x": random(5000, 24)}, threads=shares) == [OURS]


def test_an_error_has_our_message_and_leaves_the_session_usable():
    session = open_session(build("float[n] x, int64[1] i", "y = Gather(x, i)", "float[1] y"))
    x = random(3)
    with pytest.raises(InvalidArgument, match=r"node 'y' \(Gather\).*out of range"):
        session.run(None, {"x": x, "i": ints(3)})
    assert session.run(None, {"x": x, "i": ints(2)})[0] == x[2]


def test_shapes_that_are_formulas():
    body = """pooled = MaxPool<kernel_shape = [3], strides = [2], ceil_mode = 1>(x)
              joined = Concat<axis = 2>(x, pooled, z) flat = Flatten<axis = 0>(joined)
              start = Slice(x, zero, five, two) sum = Add(start, z)"""
    outputs = "float[] pooled, float[] flat, float[] sum"
    weights = {"zero": ints(0), "five": ints(5), "two": ints(2)}
    model = build('float[n, 2, "the size"] x, float[n, 2, "a + b"] z', body, outputs, **weights)
    sizes = [(1, 3, 3), (2, 8, 1), (3, 9, 5)]
    feeds = [{"x": random(n, 2, size), "z": random(n, 2, other)} for n, size, other in sizes]
    assert place(model, *feeds) == [OURS]


def test_sizes_of_one_name_that_differ():
    inputs, feed = "float[n] x, float[n] z", {"x": random(4), "z": random(1)}
    assert place(build(inputs, "y = Concat<axis = 0>(x, z)", "float[?] y"), feed) == [OURS]
    adding = build(inputs, "y = Add(x, z)", "float[?] y")
    with pytest.raises(InvalidArgument):
        open_session(adding).run(None, feed)
    assert place(adding, feed, size_names=0) == [OURS]


def run_bound(session, feed, outputs):
    """`outputs` has for each output the input whose memory it is given, or None."""
    values = {name: OrtValue.ortvalue_from_numpy(x.copy()) for name, x in feed.items()}
    binding = session.io_binding()
    for name, value in values.items():
        binding.bind_ortvalue_input(name, value)
    for name, shared in outputs.items():
        if shared:
            binding.bind_ortvalue_output(name, values[shared])
        else:
            binding.bind_output(name)
    session.run_with_iobinding(binding)
    return binding.copy_outputs_to_cpu()


def test_an_output_over_an_input():
    model = build("float[n, n] x", "y = MatMul(x, x)", "float[n, n] y")
    feed = {"x": random(70, 70)}
    assert_same(run_bound(open_session(model), feed, {"y": "x"}), [feed["x"] @ feed["x"]], 1e-4)


@pytest.mark.parametrize("total_is_a_size", [True, False])
def test_one_buffer_as_past_and_present(total_is_a_size):
    """Only a cache in place leaves alone the rows after the new ones."""
    width, cache = HEADS * SIZE, f"float[1, {HEADS}, past, {SIZE}]"
    inputs = f"""float[1, new, {2 * width}] q, float[1, new, {width}] k, float[1, new, {width}] v,
                 int32[1] lasts, {cache} keys, {cache} values, """
    body = f"""y, next_keys, next_values = com.microsoft.GroupQueryAttention
        <num_heads = {2 * HEADS}, kv_num_heads = {HEADS}>(q, k, v, keys, values, lasts, total)"""
    feed = grouped_feed([5], 1)
    feed |= {"keys": random(1, HEADS, 16, SIZE), "values": random(1, HEADS, 16, SIZE, scale=2)}
    if total_is_a_size:
        inputs += "float[length] mask"
        body = "s = Shape(mask) n = Squeeze(s) total = Cast<to = 6>(n) " + body
        feed["mask"] = np.ones(feed.pop("total"), np.float32)
    else:
        inputs += "int32 total"
    model = build(inputs, body, "float[] y, float[] next_keys, float[] next_values")
    outputs = {"y": None, "next_keys": "keys", "next_values": "values"}
    y, *caches = run_bound(open_session(model), feed, outputs)
    expected_y, *expected = run_bound(peer(model), feed, outputs)
    assert_same([y], [expected_y], 1e-5)
    rows = 16 if total_is_a_size else 6
    assert_same([x[:, :, :rows] for x in caches], [x[:, :, :rows] for x in expected])


def test_options_reach_the_compiler():
    weights = {"w": random(64, 64, 3, 3, scale=0.05), "v": random(32, 32)}
    model = build(
        "float[1, 64, 32, 32] x",
        "a = Conv<pads = [1, 1, 1, 1]>(x, w) y = MatMul(a, v)",
        "float[] y",
        **weights,
    )
    feed = {"x": random(1, 64, 32, 32)}
    for options, flag in (
        ({"winograd": 0}, "--no-winograd"),
        ({"precision": "bf16"}, "--precision=bf16"),
    ):
        result = open_session(model, **options).run(None, feed)
        assert_same(result, compiled(model, flag).run(None, feed))
        assert not np.array_equal(result, open_session(model).run(None, feed))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"thread": 1}, "has no option 'thread'"),
        ({"threads": "-1"}, "'threads' is '-1', but must be a number"),
        ({"precision": "f16"}, "'precision' is 'f16', but must be f32 or bf16"),
    ],
)
def test_a_wrong_option(options, message):
    with pytest.raises(Exception, match=message):
        open_session(layers(), **options)

"""A cache that the caller passes from call to call: bound in place, or as new arrays."""

import resource
import sys

import numpy as np
import pytest

from decoders import caches, grouped, grouped_feed, grouped_session
from harness import assert_same, build, compiled, library, load, peer, random
from onnx_compile import Error, OrtValue

wrap = OrtValue.ortvalue_from_numpy


def bind(session, feed, pasts, presents=None):
    binding = session.io_binding()
    binding.bind_output("y")
    for name, value in (feed | pasts).items():
        binding.bind_cpu_input(name, value)
    for name, value in (presents or pasts).items():
        binding.bind_ortvalue_output(name.replace("past", "present"), wrap(value))
    return binding


def copies(arrays):
    return {name: array.copy() for name, array in arrays.items()}


@pytest.mark.parametrize(("dtype", "checks"), [(np.float32, "0"), (np.float16, "1")])
def test_a_bound_cache_gets_only_its_new_rows(dtype, checks, monkeypatch):
    monkeypatch.setenv("ONNX_COMPILE_CHECK_MEMORY", checks)
    model = grouped(dtype=dtype)
    session, reference = load(library(model), threads=2), peer(model)
    for lengths, count in [([0], 300), ([5], 3), ([7, 399, 2], 1)]:
        feed, before = grouped_feed(lengths, count, dtype), caches(2, len(lengths), 400, dtype)
        y, *presents = reference.run(None, feed | before)
        pasts = copies(before)
        session.run_with_iobinding(binding := bind(session, feed, pasts))
        assert_same(binding.copy_outputs_to_cpu()[:1], [y], 1e-4 if dtype == np.float32 else 2e-2)
        for (name, past), present in zip(pasts.items(), presents, strict=True):
            for sample, length in enumerate(lengths):
                end = length + count
                assert (past[sample, :, :end] == present[sample, :, :end]).all()
                assert (past[sample, :, end:] == before[name][sample, :, end:]).all()


@pytest.mark.parametrize("flags", [[], ["-O0"]])
def test_any_other_overlap_gives_what_a_plain_call_does(flags):
    session, feed, before = grouped_session(*flags), grouped_feed([3], 2), caches(2, 1, 6)
    y, *expected = session.run(None, feed | before)
    # Each present goes to another layer's past, and the keys and values of one share a buffer.
    pasts = copies(before)
    presents = dict(zip(pasts, reversed(pasts.values()), strict=True))
    session.run_with_iobinding(binding := bind(session, feed, pasts, presents))
    assert_same(binding.copy_outputs_to_cpu(), [y, *expected])

    # A longer present starts where its past does.
    feed = grouped_feed([6], 2)
    y, *expected = session.run(None, feed | before)
    presents = caches(2, 1, 8)
    pasts = {k: v.ravel()[: before[k].size].reshape(before[k].shape) for k, v in presents.items()}
    for name, past in pasts.items():
        past[...] = before[name]
    session.run_with_iobinding(binding := bind(session, feed, pasts, presents))
    assert_same(binding.copy_outputs_to_cpu(), [y, *expected])


def test_a_cache_whose_sizes_have_no_names_stays_in_place_too():
    model, before = grouped(1), caches(1, 1, 6)
    for past in model.graph.input[-2:]:
        for size in past.type.tensor_type.shape.dim:
            size.Clear()
    session, pasts, feed = compiled(model), copies(before), grouped_feed([3], 1)
    session.run_with_iobinding(bind(session, feed, pasts))
    for name, past in pasts.items():
        before[name][0, :, 3] = feed[name[-2]].reshape(2, -1)
        assert_same([past], [before[name]])


def test_a_full_cache_or_a_wrong_binding_changes_nothing():
    session, before = grouped_session(), caches(2, 1, 6)
    pasts, fitting = copies(before), grouped_feed([3], 2)

    def rebound(name, array):
        binding = bind(session, fitting, pasts)
        binding.bind_ortvalue_output(name, wrap(array))
        return binding

    late = grouped_feed([5], 2) | {"total": np.array(6, np.int32)}
    last = pasts["past_v1"]
    for binding, message in [
        (bind(session, grouped_feed([5], 2), pasts), r"\[1, 2, 7, 24\], but its buffer is"),
        (bind(session, late, pasts), "seqlens_k"),
        (rebound("present_v1", random(1, 2, 9, 24)), r"'present_v1' is float32 \[1, 2, 6, 24\]"),
        (rebound("present_v1", last.reshape(1, 6, 2, 24)), r"buffer is float32 \[1, 6, 2, 24\]"),
        (rebound("present_v1", last.view(np.int32)), "buffer is int32"),
        (rebound("y", random(1, 3, 96)), r"'y' is float32 \[1, 2, 96\]"),
    ]:
        with pytest.raises(Error, match=message):
            session.run_with_iobinding(binding)
        assert_same(list(pasts.values()), list(before.values()))


@pytest.mark.parametrize("checks", ["0", "1"])
def test_a_bound_cache_that_is_scattered_into_is_not_copied(checks, monkeypatch):
    monkeypatch.setenv("ONNX_COMPILE_CHECK_MEMORY", checks)
    inputs = "float[2, 3, n, 8] past, float[2, 3, 1, 8] x, int64[2] at"
    body = "present = TensorScatter(past, x, at) y = ReduceMax<keepdims = 0>(present)"
    session = compiled(build(inputs, body, "y, present", opset=24))
    feed, past = {"x": random(2, 3, 1, 8) + 9, "at": np.array([4, 0])}, random(2, 3, 50, 8)
    expected = session.run(None, feed | {"past": past})
    session.run_with_iobinding(binding := bind(session, feed, {"past": past}))
    assert_same(binding.copy_outputs_to_cpu(), expected)


def test_a_cache_that_is_read_afterwards_keeps_its_values_until_then():
    inputs = "float[2, 3, n, 8] past, float[2, 3, 1, 8] x, int64[2] at"
    body = "present = TensorScatter(past, x, at) y = Sub(present, past)"
    session = compiled(build(inputs, body, "y, present", opset=24))
    feed, past = {"x": random(2, 3, 1, 8), "at": np.array([4, 0])}, random(2, 3, 50, 8)
    expected = session.run(None, feed | {"past": past})
    session.run_with_iobinding(binding := bind(session, feed, {"past": past}))
    assert_same(binding.copy_outputs_to_cpu(), expected)


def test_a_bound_call_runs_no_python_for_each_buffer():
    def count_calls(session, layers):
        events = []
        binding = bind(session, grouped_feed([3], 1), caches(layers, 1, 6))
        session.run_with_iobinding(binding)
        sys.setprofile(lambda *_: events.append(None))
        session.run_with_iobinding(binding)
        sys.setprofile(None)
        return len(events)

    assert count_calls(grouped_session(), 2) == count_calls(compiled(grouped(1)), 1)


def test_plain_calls_on_a_growing_cache_take_no_page_faults():
    session, pasts, faults = grouped_session(), caches(2, 1, 9000), []
    for length in range(9000, 9040):
        feed = grouped_feed([length], 1) | pasts
        before = resource.getrusage(resource.RUSAGE_SELF).ru_minflt
        pasts = dict(zip(pasts, session.run(None, feed)[1:], strict=True))
        faults.append(resource.getrusage(resource.RUSAGE_SELF).ru_minflt - before)
    # One cache alone has 420 pages.
    assert np.median(faults[5:]) == 0 and sum(faults[5:]) < 420

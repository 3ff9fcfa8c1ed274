"""What `--emit=linalg` gives has the right values after upstream's own passes."""

import os
import signal
import subprocess
from random import Random

import numpy as np
import onnx
import pytest

import stock_mlir
from harness import assert_same, build, emit, ints, peer, random, save, tool
from networks import NETWORKS
from node_cases import assert_close, node_cases, reasons_to_fail, tolerances
from onnx_compile._values import Value

BATCH = 40
SAMPLE = 8 * BATCH
STRICT_PIPELINE = [
    flag.replace(
        "allow-return-allocs-from-loops", "function-boundary-type-conversion=identity-layout-map"
    )
    for flag in stock_mlir.PIPELINE
]


def node_batches():
    cases = [case for case in node_cases().values() if not reasons_to_fail(case)]
    if not os.environ.get("ONNX_COMPILE_ALL_NODE_TESTS"):
        cases = Random(0).sample(cases, SAMPLE)
    return [cases[first : first + BATCH] for first in range(0, len(cases), BATCH)]


def describe(declared):
    kind = declared.type
    if is_optional := kind.HasField("optional_type"):
        kind = kind.optional_type.elem_type
    if is_sequence := kind.HasField("sequence_type"):
        kind = kind.sequence_type.elem_type
    dtype = onnx.helper.tensor_dtype_to_np_dtype(kind.tensor_type.elem_type)
    shape = [size.dim_value for size in kind.tensor_type.shape.dim]
    return Value(declared.name, dtype.name, shape, is_sequence, is_optional)


def as_tensors(declared, values):
    pairs = zip(map(describe, declared), values, strict=True)
    return [tensor for form, value in pairs for tensor in form.pack(value).values()]


@pytest.mark.parametrize("cases", node_batches(), ids=lambda cases: cases[0].name)
def test_nodes(cases):
    calls, expectations = [], []
    for case in cases:
        command = "onnx-compile", save(case.model), "--emit=linalg"
        done = subprocess.run(command, capture_output=True, text=True, check=False)
        if case.name.startswith("test_training_dropout") and done.returncode:
            assert "random draws" in done.stderr
            continue
        if "of strings cannot be exported" in done.stderr:
            continue
        assert done.returncode == 0, f"{case.name}: {done.stderr}"
        graph = case.model.graph
        for inputs, outputs in case.data_sets:
            expected = as_tensors(graph.output, outputs)
            dtypes = [tensor.dtype for tensor in expected]
            calls.append((done.stdout, as_tensors(graph.input, inputs), dtypes))
            expectations.append((case, expected))
    problems = []
    for actual, (case, expected) in zip(stock_mlir.run(calls), expectations, strict=True):
        try:
            assert_close(actual, expected, *tolerances(case))
        except AssertionError as problem:
            problems.append(f"{case.name}: {problem}")
    assert not problems, "\n".join(problems)


def check_export(model, module, feeds, pipeline=STRICT_PIPELINE):
    expected = [peer(model).run(None, feed) for feed in feeds]
    calls = [
        (module, list(feed.values()), [tensor.dtype for tensor in wanted])
        for feed, wanted in zip(feeds, expected, strict=True)
    ]
    for actual, wanted in zip(stock_mlir.run(calls, pipeline), expected, strict=True):
        assert_same(actual, wanted, 1e-4)


def export_stage(model, stage):
    tool("onnx-compile", save(model), f"--emit={stage}", "-o", "saved.mlir")
    return tool("onnx-opt", "saved.mlir", "--nn-to-linalg")


@pytest.mark.parametrize("network", NETWORKS)
@pytest.mark.parametrize("stage", ["linalg", "nn", "optimized"])
def test_networks_at_two_sizes(network, stage):
    model, feed = network()
    module = emit(model, stage) if stage == "linalg" else export_stage(model, stage)
    assert "nn." not in module
    sizes = model.graph.input[0].type.tensor_type.shape.dim
    smaller = feed["x"][tuple(slice(size.dim_value or 7) for size in sizes)][:1]
    check_export(model, module, [feed, {"x": smaller}])


def test_winograd_becomes_its_convolution():
    model = build(
        "float[1,64,h,28] x", "y = Conv<pads = [1, 1, 1, 1]>(x, w)", w=random(64, 64, 3, 3)
    )
    assert "nn.winograd" in emit(model, "optimized")
    check_export(model, export_stage(model, "optimized"), [{"x": random(1, 64, 5, 28)}])


@pytest.mark.parametrize(
    "body",
    [
        "y = Conv<group = 2, strides = [2, 1], dilations = [1, 2], pads = [0, 3, 2, 1]>(x, halves)",
        "y = ConvTranspose<strides = [2, 3], pads = [1, 0, 3, 4], dilations = [2, 1]>(x, w)",
        "y = AveragePool<kernel_shape = [3, 2], pads = [1, 1, 1, 0], strides = [2, 2]>(x)",
        "v, y = MaxPool<kernel_shape = [2, 3], pads = [1, 1, 0, 1], ceil_mode = 1>(x)",
        "r = Round(x) v, y = TopK<axis = 3>(r, three)",
        "r = Round(x) u, first, y = Unique<sorted = 0>(r)",
        "r = Relu(x) y = NonZero(r)",
        "y = CumSum<reverse = 1>(x, axis)",
        "y = Slice(x, three, before, three, back)",
        "s = Shape<start = 3>(x) t = Concat<axis = 0>(back, s) r = Reshape(x, t) y = Softmax(r)",
        "a = ArgMax<axis = 3>(x) v = GatherElements<axis = 3>(x, a)"
        ' y = ScatterElements<axis = 3, reduction = "add">(x, a, v)',
    ],
)
def test_operators_on_dynamic_sizes(body):
    weights = {
        "halves": random(6, 2, 3, 2),
        "w": random(4, 3, 3, 3),
        "three": ints(3),
        "axis": np.int64(2),
        "before": ints(-100),
        "back": ints(-1),
    }
    model = build("float[n,4,rows,columns] x", body, opset=19, **weights)
    feeds = [{"x": random(1, 4, 6, 7)}, {"x": random(2, 4, 9, 21)}]
    check_export(model, emit(model, "linalg"), feeds)


@pytest.mark.parametrize("stage", ["nn", "optimized"])
def test_weights_of_four_bits(stage):
    body = "y = com.microsoft.MatMulNBits<K = 64, N = 24, bits = 4, block_size = 32>(x, w, scales)"
    weights = {"w": random(24, 2, 16, dtype=np.uint8), "scales": random(48)}
    model = build("float[n,64] x", body, **weights)
    check_export(model, export_stage(model, stage), [{"x": random(3, 64)}])


def test_an_axis_that_only_some_calls_broadcast():
    model = build("float[a,3] x, float[b,3] z", "y = Sub(x, z)")
    sizes = (1, 4), (4, 1), (4, 4), (0, 1)
    feeds = [{"x": random(a, 3), "z": random(b, 3) + 1} for a, b in sizes]
    check_export(model, emit(model, "linalg"), feeds)


def test_suppression_of_no_boxes():
    model = build(
        "float[1,0,4] b, float[1,2,0] s", "y = NonMaxSuppression(b, s, most)", most=ints(5)
    )
    feeds = [{"b": random(1, 0, 4), "s": random(1, 2, 0)}]
    check_export(model, emit(model, "linalg"), feeds, stock_mlir.PIPELINE)


def test_a_counted_loop_swaps_and_collects_in_place():
    body = """y, z, all = Loop<body = step (int64 i, bool c, float[n] a, float[n] b)
                                        => (bool d, float[n] b2, float[n] a2, float[n] sum) {
        d = Identity(c) b2 = Identity(b) a2 = Identity(a) sum = Sub(a, b)
    }>(count, yes, x, w)"""
    model = build("int64 count, float[n] x, float[n] w", body, "y, z, all", yes=np.True_)
    feeds = [{"count": np.array(n), "x": random(5), "w": random(5) + 1} for n in (1, 2, 7)]
    check_export(model, emit(model, "linalg"), feeds)


def test_a_loop_that_grows_until_its_data_ends_it():
    body = """y, all = Loop<body = step (int64 i, bool c, float[] a)
                                   => (bool d, float[] b, float s) {
        b = Concat<axis = 0>(a, x) s = ReduceL1<keepdims = 0>(b) d = Less(s, limit)
    }>(count, yes, x)"""
    model = build("float[n] x", body, "y, all", count=np.int64(100), yes=np.True_, limit=40.0)
    feeds = [{"x": random(3)}, {"x": random(80)}]
    check_export(model, emit(model, "linalg"), feeds, stock_mlir.PIPELINE)


def test_sizes_that_disagree_end_the_program():
    module = emit(build("float[n] x, float[n] z", "y = Add(x, z)"), "linalg")
    for size, status in (2, 0), (3, -signal.SIGABRT):
        stock_mlir.lower([(module, [random(2), random(size)], [np.dtype(np.float32)])])
        tool(*stock_mlir.RUNNER, status=status)

"""Tensors whose rank, and lists whose length, only a call shows."""

import numpy as np
import pytest

import onnx_compile
from harness import build, check, compiled, emit, ints, random, save, tool

LISTS = {"zero": ints(0), "one": ints(1), "last": ints(-1), "rows": ints(-1, 4)}


def squeeze_if(source, result):
    """`source.squeeze(0)`, as PyTorch exports it for a dynamic size."""
    return f"""{result}_n = Shape<end = 1>({source}) {result}_c = Equal({result}_n, one)
        {result} = If<then_branch = t () => (a) {{ a = Squeeze({source}, zero) }},
                      else_branch = e () => (b) {{ b = Identity({source}) }}>({result}_c) """


def batches(*shapes):
    return [{"x": random(*shape)} for shape in shapes]


@pytest.mark.parametrize(
    "rest",
    [
        "y = Identity(s)",
        "y = Softmax<axis = 0>(s)",
        "y = Shape(s)",
        "t = Shape(s) u = ConstantOfShape(t) y = Add(u, s)",
        "t = Tanh(s) u = Reshape(t, last) y = ReduceSum(u)",
        "t = Unsqueeze(s, zero) u = Squeeze(t) y = Sub(u, s)",
        "t = Neg(s) u = SequenceConstruct(t, s) y = ConcatFromSequence<axis = 0, new_axis = 1>(u)",
    ],
)
def test_squeeze_without_axes(rest):
    model = build("float[a,1,b,3,c] x", "s = Squeeze(x) " + rest, **LISTS)
    sizes = [(2, 4, 5), (1, 4, 5), (2, 1, 5), (2, 4, 1), (1, 4, 1), (1, 1, 1)]
    check(model, *batches(*((a, 1, b, 3, c) for a, b, c in sizes)))


def test_a_squeezed_scalar_can_be_reduced():
    body = (
        "s = Squeeze(x) a = ReduceL2(s, last) b = ReduceMean<keepdims = 0>(s, zero) c = ArgMax(s)"
    )
    check(build("float[n] x", body, "a, b, c", **LISTS), *batches((1,), (3,)))


def test_a_rank_that_later_nodes_cannot_take_fails_only_its_calls():
    model = build("float[n,1,4] x", "s = Squeeze(x) y = Transpose<perm = [1,0]>(s)")
    assert "nn.if" not in emit(model, "nn")
    session = compiled(model)
    with pytest.raises(onnx_compile.Error, match=r"cannot run: node 'y' \(Transpose"):
        session.run(None, {"x": random(1, 1, 4)})
    assert session.run(None, {"x": random(3, 1, 4)})[0].shape == (4, 3)


def test_gemm_takes_the_vector_that_a_squeeze_leaves():
    model = build("float[n,1,4] x", "s = Squeeze(x) y = Gemm(s, w)", w=random(4, 2))
    check(model, *batches((1, 1, 4), (3, 1, 4)))


def test_an_empty_part_of_a_concatenation_may_have_any_rank():
    model = build("float[k,1] e, float[n,3] x", "s = Squeeze(e) y = Concat<axis = 0>(s, x)")
    check(model, {"e": random(2, 1), "x": random(0, 3)})


def test_an_optional_output_varies_in_rank():
    session = compiled(build("float[n,2] x", "s = Squeeze(x) y = Optional(s)"))
    for x in random(1, 2), random(3, 2):
        np.testing.assert_array_equal(session.run(None, {"x": x})[0], x.squeeze(), strict=True)


def test_what_follows_a_common_rank_is_imported_once_with_its_named_size():
    body = squeeze_if("x", "s") + "r = Reshape(s, rows) y = MatMul(r, w)"
    model = build("float[n,4] x", body, w=random(4, 4), **LISTS)
    text = emit(model, "nn")
    assert text.count("nn.matmul") == 1
    assert "data(" not in text
    check(model, *batches((1, 4), (3, 4)))


@pytest.mark.parametrize(
    "step",
    [
        lambda i: (
            squeeze_if(f"x{i}", f"s{i}") + f"t{i} = Tanh(s{i}) x{i + 1} = Reshape(t{i}, rows) "
        ),
        # The ranks never meet again.
        lambda i: (
            f"m{i} = ReduceSum<keepdims = 0>(x{i}) c{i} = Less(m{i}, half) "
            f"u{i} = If<then_branch = t () => (a) {{ a = Reshape(x{i}, last) }},"
            f"else_branch = e () => (b) {{ b = Reshape(x{i}, rows) }}>(c{i}) x{i + 1} = Cos(u{i}) "
        ),
    ],
)
def test_a_chain_of_rank_changes_grows_linearly(step):
    def chain(count):
        body = "".join(map(step, range(count)))
        return build("float[n,4] x0", body, f"x{count}", half=0.5, **LISTS)

    short, long = (emit(chain(count), "nn").count("\n") for count in (10, 40))
    assert long < 4.5 * short
    check(chain(3), {"x0": random(1, 4)}, {"x0": random(3, 4)}, {"x0": -abs(random(2, 4))})


@pytest.mark.parametrize("op", ["Concat<axis = -1>", "Sum", "Mean"])
def test_many_independent_ranks_meet_in_one_node(op):
    count = 12
    body = "".join(f"s{i} = Squeeze(x{i}) " for i in range(count))
    body += f"y = {op}({', '.join(f's{i}' for i in range(count))})"
    model = build(", ".join(f"float[n{i},2] x{i}" for i in range(count)), body)
    check(model, *({f"x{i}": random(n, 2) + i for i in range(count)} for n in (1, 3)))


def loop(start, step, collected=""):
    names = "total, each" if collected else "total"
    return build(
        "float[n,3] x, int64 steps",
        f"""{names} = Loop<body = b (int64 i, bool go, float[] s)
                => (bool more, float[] next{", float[] own" if collected else ""}) {{
                more = Identity(go) row = Gather(x, i) {step} {collected}
            }}>(steps, , start)""",
        names,
        start=start,
        **LISTS,
    )


@pytest.mark.parametrize(
    "step",
    [
        "next = Add(s, row)",
        "wide = Unsqueeze(s, last) next = Add(wide, row)",
        "t = Add(s, x) u = ReduceSum(t, last) next = Squeeze(u)",
    ],
)
def test_a_loops_state_changes_rank(step):
    feeds = [{"x": random(3, 3), "steps": np.array(steps)} for steps in (0, 1, 3)]
    check(loop(np.float32(0.5), step), *feeds)


def test_a_loop_collects_a_tensor_of_varying_rank():
    model = loop(random(3), "next = Add(s, row)", "t = Add(x, s) own = Squeeze(t)")
    check(model, *({"x": random(n, 3), "steps": np.array(n)} for n in (1, 2)))


def test_a_short_loop_that_adds_an_axis_in_each_step_is_unrolled():
    model = build(
        "float[12] x",
        """index = Loop<body = b (int64 i, bool go, int64[] s) => (bool more, int64[] next) {
               more = Identity(go) size = Gather(sizes, i) stride = Gather(strides, i)
               all = Range(origin, size, unit) offsets = Mul(all, stride)
               wide = Unsqueeze(s, last) next = Add(wide, offsets)
           }>(three, , origin) y = Gather(x, index)""",
        sizes=ints(2, 3, 2),
        strides=ints(6, 2, 1),
        origin=np.int64(0),
        unit=np.int64(1),
        three=np.int64(3),
        **LISTS,
    )
    assert "nn.loop" not in emit(model, "nn")
    check(model, {"x": random(12)})


def test_a_sequence_holds_several_ranks():
    model = build(
        "float[n,3] x, int64 i",
        "r = ReduceSum<keepdims = 0>(x) v = Reshape(x, last) s = SequenceConstruct(x, r, v) "
        "t = SequenceAt(s, i) y = Neg(t)",
        **LISTS,
    )
    check(model, *({"x": random(2, 3), "i": np.array(i)} for i in range(3)))


@pytest.mark.parametrize(
    ("body", "lists"),
    [
        ("t = Reshape(x, l) y = Softmax(t)", [[24], [4, -1], [2, 1, 3, 2, 2]]),
        ("y = Expand(x, l)", [[], [4], [5, 1, 1, 1]]),
        ("y = ConstantOfShape(l)", [[], [2], [1, 0, 3]]),
        ("y = ReduceSum(x, l)", [[], [1], [2, 0]]),
        ("y = ReduceMax<keepdims = 0>(x, l)", [[], [-1], [0, 1, 2]]),
        ("y = Unsqueeze(x, l)", [[0], [4, 1]]),
        ("e = Add(l, one) y = Slice(x, l, e)", [[1], [0, 2], [1, 1, 3]]),
        ("y = GatherND(x, l)", [[1], [0, 2], [1, 1, 3]]),
        ("y = Pad(x, l)", [[0, 1, 0, 2, 0, 1]]),
    ],
)
def test_a_list_of_unknown_length(body, lists):
    model = build("float[2,3,4] x, int64[k] l", body, **LISTS)
    check(model, *({"x": random(2, 3, 4), "l": ints(*entries)} for entries in lists))


def test_too_long_a_list_is_an_error_in_the_call():
    session = compiled(build("float[1] x, int64[k] l", "y = Reshape(x, l)"))
    with pytest.raises(onnx_compile.Error, match="a list has 9 entries, but at most 8"):
        session.run(None, {"x": random(1), "l": np.ones(9, np.int64)})


def test_a_slice_of_one_element_serves_as_a_size():
    model = build(
        "float[12] x, int64[k] sizes, int64[1] i",
        "j = Add(i, one) size = Slice(sizes, i, j) both = Concat<axis = 0>(size, last) "
        "t = Reshape(x, both) y = Softmax<axis = 0>(t)",
        **LISTS,
    )
    assert emit(model, "nn").count("nn.softmax") == 2
    check(model, *({"x": random(12), "sizes": ints(2, 3), "i": ints(i)} for i in range(3)))


def test_the_tools_show_the_rank_of_the_call():
    path = save(build("float[n,2] x", "y = Squeeze(x)"))
    assert "y: float32 [2] =" in tool("onnx-run", path)
    assert "its rank varies" in tool("onnx-compile", path, "--emit=linalg", status=1)

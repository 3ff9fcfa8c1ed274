"""Operators that rearrange elements, each on dynamic sizes."""

import numpy as np
import pytest

from harness import build, check, ints, random, refusal, type_name

FEEDS = [{"x": random(*shape)} for shape in [(1, 8, 1, 1), (2, 8, 5, 19), (3, 8, 16, 4)]]
INPUT = "float[n,8,h,w] x"


@pytest.mark.parametrize(
    ("body", "weights"),
    [
        ("y = Transpose<perm = [3, 0, 2, 1]>(x)", {}),
        ("y = Reshape(x, s)", {"s": ints(0, -1, 4)}),
        ("y = Flatten<axis = -1>(x)", {}),
        ("y = Concat<axis = 3>(x, x, x)", {}),
        ("y = DepthToSpace<blocksize = 2>(x)", {}),
        ('y = DepthToSpace<blocksize = 2, mode = "CRD">(x)', {}),
        ("y = Gather<axis = 1>(x, i)", {"i": ints(7, -8, 2, 2).reshape(2, 2)}),
        ("y = Expand(x, s)", {"s": ints(2, 1, 1, 1, 1)}),
        ("u = Unsqueeze(x, a) y = Squeeze(u, b)", {"a": ints(-1, 1), "b": ints(1)}),
        ("y = Slice(x, s, e, a)", {"s": ints(1, -3), "e": ints(2**62, -1), "a": ints(2, 3)}),
        (
            "y = Slice(x, s, e, a, t)",
            {"s": ints(-1), "e": ints(-(2**63)), "a": ints(3), "t": ints(-2)},
        ),
    ],
)
def test_matches_the_peer_exactly(body, weights):
    check(build(INPUT, body, **weights), *FEEDS, error=0)


@pytest.mark.parametrize("mode", ["nearest", "linear"])
@pytest.mark.parametrize("transform", ["half_pixel", "asymmetric", "align_corners"])
def test_resize(mode, transform):
    attributes = f'mode = "{mode}", coordinate_transformation_mode = "{transform}"'
    scales = np.array([1, 1, 2, 1.7], np.float32)
    check(build(INPUT, f'y = Resize<{attributes}>(x, "", s)', s=scales), *FEEDS)


@pytest.mark.parametrize("operator", ["ReduceSum", "ReduceMean", "ReduceMax", "ReduceMin"])
@pytest.mark.parametrize("axes", [(1,), (2, 3), (0, 2)])
def test_reductions(operator, axes):
    check(build(INPUT, f"y = {operator}<keepdims = 0>(x, a)", a=ints(*axes)), *FEEDS)


def test_sizes_may_depend_on_data():
    model = build("float[n] x, int64[1] e", "p = Slice(x, s, e) y = Softmax(p)", s=ints(1))
    check(model, *({"x": random(40), "e": ints(end)} for end in (2, 35, -3)))


def test_refuses_an_impossible_reshape():
    message = refusal(build("float[2,3] x", "y = Reshape(x, s)", s=ints(4, -1)))
    assert "the elements of shape [2, 3] do not fit shape [4, -1]" in message


@pytest.mark.parametrize("dtype", [np.float32, np.float16, np.float64, np.uint8, np.int64])
@pytest.mark.parametrize("order", [[0, 2, 3, 1], [0, 3, 1, 2], [3, 1, 0, 2], [0, 2, 1, 3]])
def test_transposes_in_whole_and_partial_squares(order, dtype):
    body = f"t = Transpose<perm = {order}>(x) y = Max(t, least)"
    model = build(f"{type_name(dtype)}[n,c,h,w] x", body, least=np.ones((), dtype))
    feeds = [
        {"x": random(*s, dtype=dtype)} for s in [(2, 67, 9, 16), (1, 1, 3, 1), (17, 32, 2, 70)]
    ]
    check(model, *feeds, error=0, expected=lambda x: np.maximum(x.transpose(order), dtype(1)))


def test_a_concatenation_of_very_many_tensors():
    body = " ".join(f"p{k} = Add(x, k{k})" for k in range(600))
    body += f" y = Concat<axis = 1>({', '.join(f'p{k}' for k in range(600))})"
    model = build("float[n,3] x", body, **{f"k{k}": np.float32([k, 1, 2]) for k in range(600)})
    check(model, {"x": random(5, 3)}, error=0)


@pytest.mark.parametrize(
    ("shape", "entries"),
    [((0, 8, 17), (0, 1, -1)), ((4, 0, 6), (-1, 0, 2)), ((0, 0, 6), (0, -1, 2))],
)
def test_reshape_infers_a_size_beside_an_allowed_zero(shape, entries):
    model = build("float[a,b,c] x, int64[3] s", "y = Reshape<allowzero = 1>(x, s)")
    check(model, {"x": random(*shape), "s": ints(*entries)})

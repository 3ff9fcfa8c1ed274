"""Corners of operators that exports rely on, or where a value could go wrong unnoticed."""

import numpy as np
import pytest

from harness import build, check, compiled, ints, random, refusal
from onnx_compile import Error

PICTURE = random(2, 3, 5, 4)


@pytest.mark.parametrize("count", ["", "[1]"])
@pytest.mark.parametrize("condition", ["", "[1]"])
def test_a_loop_gives_its_counter_and_condition_as_declared(count, condition):
    body = f"""rows, flags = Loop<body = step (int64{count} i, bool{condition} go)
        => (bool{condition} again, row, flag) {{
            again = Identity(go) row = Gather(x, i) flag = Not(go)
        }}>(n, "")"""
    model = build("float[4,3] x, int64 n", body, "rows, flags")
    check(model, *({"x": random(4, 3), "n": np.array(n)} for n in (1, 4)))


@pytest.mark.parametrize("opset", [10, 16])
@pytest.mark.parametrize("ratio", [0, 2])
def test_roi_align_takes_the_largest_weighted_corner(ratio, opset):
    attributes = f'mode = "max", sampling_ratio = {ratio}, output_height = 2, output_width = 3'
    model = build(
        "float[2,3,h,w] x, float[n,4] rois, int64[n] samples",
        f"y = RoiAlign<{attributes}>(x, rois, samples)",
        opset=opset,
    )
    rois = np.float32([[0, 0, 3, 4], [-3, -2, 9, 9], [2, 2, 2, 2], [0.1, 0.3, 2.2, 2.4]])
    check(
        model, *({"x": x, "rois": rois, "samples": ints(0, 1, 1, 0)} for x in (PICTURE, -PICTURE))
    )


@pytest.mark.parametrize("mode", ["linear", "cubic"])
def test_a_far_grid_point_reads_the_border(mode):
    body = f'y = GridSample<mode = "{mode}", padding_mode = "border">(x, grid)'
    model = build("float[1,1,1,3] x, float[1,1,4,2] grid", body, opset=20)
    grid = np.float32([[[[1e10, 0], [-np.inf, 0], [np.inf, 0], [np.nan, 0]]]])
    wanted = np.float32([[[[3, 1, 3, np.nan]]]])
    check(model, {"x": np.float32([[[[1, 2, 3]]]]), "grid": grid}, expected=lambda x, grid: wanted)


def test_an_infinite_border_stays_infinite():
    body = 'y = GridSample<padding_mode = "border">(x, grid)'
    model = build("float[1,1,1,2] x", body, opset=20, grid=np.float32([[[[-9, 9]]]]))
    check(model, {"x": np.float32([[[[np.inf, 2]]]])}, expected=lambda x: x[..., :1])


def test_a_sample_without_steps_ends_in_zeros():
    body = 'y, h, c = LSTM<hidden_size = 3>(x, w, r, "", lengths, start, start)'
    weights = {"w": random(1, 12, 2), "r": random(1, 12, 3), "start": random(1, 2, 3)}
    model = build("float[3,2,2] x, int32[2] lengths", body, "y, h, c", **weights)
    check(model, {"x": random(3, 2, 2), "lengths": np.int32([0, 2])})


def test_an_affine_grid_of_one_row():
    body = "y = AffineGrid<align_corners = 1>(theta, size)"
    model = build("float[2,2,3] theta, int64[4] size", body, opset=20)
    check(model, *({"theta": random(2, 2, 3), "size": ints(2, 1, n, 4)} for n in (1, 2)))


def test_pytorchs_unbind_drops_the_axis():
    body = "parts = SplitToSequence<keepdims = 0>(x, one) y = SequenceAt(parts, one)"
    check(build("float[n,3] x", body, one=np.array(1)), {"x": random(4, 3)})


@pytest.mark.parametrize("bounds", ["", ", zero", ', "", zero'])
def test_an_omitted_bound_of_clip_is_finite(bounds):
    model = build("float[4] x", f"y = Clip(x{bounds})", zero=0.0)
    check(model, {"x": np.float32([-np.inf, 1, np.nan, np.inf])}, error=0)


def test_hardmax_marks_a_nan_as_argmax_does():
    model = build("float[3] x", "y = Hardmax(x)")
    check(model, {"x": np.float32([1, np.nan, 3])}, expected=lambda x: np.float32([0, 1, 0]))


def test_a_range_of_floats_has_the_peers_length():
    model = build("float start, float limit, float delta", "y = Range(start, limit, delta)")
    cases = np.float32([[0.1, 1.1, 0.1], [-1e-8, 3, 1], [0, 1, 0.1], [1, 0, -0.1]])
    names = ["start", "limit", "delta"]
    check(model, *(dict(zip(names, map(np.array, case), strict=True)) for case in cases))


def test_lrn_takes_a_whole_power_of_a_negative_base():
    model = build("float[2,3,5,4] x", "y = LRN<size = 3, bias = -1.0, beta = 1.0>(x)")
    check(model, {"x": PICTURE})


def test_a_set_of_axes_may_name_one_twice():
    body = """total = ReduceSum<keepdims = 0>(x, ends)
              kept = ReduceMax(x, given)
              squeezed = Squeeze(x, middle)"""
    lists = {"ends": ints(0, -3, 2, 2, -1), "middle": ints(1, -2)}
    model = build("float[n,1,3] x, int64[2] given", body, "total, kept, squeezed", **lists)
    check(model, *({"x": random(2, 1, 3), "given": ints(2, other)} for other in (-1, 0)))


@pytest.mark.parametrize("node", ["Unsqueeze(x, twice)", "Slice(x, twice, twice, twice)"])
def test_a_list_of_axes_may_not(node):
    assert "axis 1 is named twice" in refusal(
        build("float[2,3] x", f"y = {node}", twice=ints(1, 1))
    )


def test_an_empty_part_of_a_concatenation_may_have_other_sizes():
    body = "y = Concat<axis = 0>(a, b) z = Concat<axis = 0>(none, b, a)"
    model = build("float[n,m] a, float[p,q] b", body, "y, z", none=random(0, 0))
    shapes = [((0, 5), (2, 3)), ((2, 19), (0, 1)), ((1, 3), (2, 3)), ((0, 3), (0, 3))]

    def joined(*parts):
        return np.concatenate([x for x in parts if len(x)] or parts)

    feeds = ({"a": random(*a), "b": random(*b)} for a, b in shapes)
    check(model, *feeds, error=0, expected=lambda a, b: [joined(a, b), joined(b, a)])
    with pytest.raises(Error, match=r"shape \[2, 3\], but axis 1 must have size 5"):
        compiled(model).run(None, {"a": random(1, 5), "b": random(2, 3)})


def test_empty_tuples_index_the_whole_tensor():
    body = 'y = GatherND(x, i) z = ScatterND<reduction = "add">(x, i, y)'
    model = build("float[n,3] x, int64[m,0] i", body, "y, z")
    check(model, {"x": random(2, 3), "i": np.zeros((4, 0), np.int64)})


def test_only_the_call_says_whether_a_signal_is_complex():
    body = "y = DFT(x) z = STFT<onesided = 0>(x, two, , four)"
    model = build("float[1,8,parts] x", body, "y, z", two=np.array(2), four=np.array(4))
    check(model, {"x": random(1, 8, 1)}, {"x": random(1, 8, 2)}, terms=1)


@pytest.mark.parametrize("direction", [0, 1])
def test_a_batched_scan_with_lengths(direction):
    step = "step (float[2] p, float[2] e) => (float[2] q, float[2] o) { q = Add(p, e) o = Neg(q) }"
    body = f"s, y = Scan<num_scan_inputs = 1, directions = [{direction}], body = {step}>(n, i, x)"
    model = build("int64[b] n, float[b,2] i, float[b,t,2] x", body, "s, y", opset=8)
    check(model, {"n": ints(1, 4, 3), "i": random(3, 2), "x": random(3, 4, 2)})

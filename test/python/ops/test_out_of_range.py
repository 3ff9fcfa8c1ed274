"""A value outside its range is refused, in the model or else in the call."""

import re

import numpy as np
import pytest

import onnx_compile
from harness import build, compiled, declare, ints, random, refusal

VALID = {
    "x": random(1, 1, 4, 2),
    "boxes": random(1, 2, 4),
    "scores": random(1, 1, 2),
    "rois": np.float32([[0, 0, 1, 1]]),
    "rows": random(2, 1, 1),
    "w": random(1, 1, 1),
    "zero": ints(0),
    "eight": np.array(8),
    "low": np.float32(0),
    "one": np.float32(1),
    "pair": np.float32([0, 1]),
}
SCAN = "num_scan_inputs = 1, body = step (float[1,1] p) => (float[1,1] q) { q = Neg(p) }"


@pytest.mark.parametrize(
    ("node", "bad", "message"),
    [
        *(
            ("NonMaxSuppression(boxes, scores, eight, bad)", np.float32(v), "iou_threshold is not")
            for v in (50, -0.1, np.nan)
        ),
        ("RoiAlign(x, rois, bad)", ints(-1), "batch_indices has the value -1"),
        (
            "RoiAlign(x, rois, bad)",
            ints(1),
            "batch_indices has the value 1, which is not from 0 to 0",
        ),
        (
            "MaxRoiPool<pooled_shape = [1, 1]>(x, bad)",
            np.float32([[-1, 0, 0, 1, 1]]),
            "of rois has",
        ),
        ("TensorScatter(x, x, bad)", ints(-1), "write_indices has the value -1"),
        ("TensorScatter(x, x, bad)", ints(1), "write_indices has the value 1"),
        ('TensorScatter<mode = "circular">(x, x, bad)', ints(-1), "write_indices has the value -1"),
        ("ReverseSequence(rows, bad)", ints(3), "sequence_lens has the value 3"),
        ('RNN(rows, w, w, "", bad)', np.int32([-1]), "sequence_lens has the value -1"),
        ("OneHot(zero, bad, pair)", np.array(0), "depth is 0"),
        ("Range(low, bad, one)", np.float32(np.nan), "length is not finite"),
        ("Range(bad, eight, eight)", np.array(-(2**63)), "does not fit 64 bits"),
        ("HannWindow(bad)", np.array(-1), "has a negative size"),
        ("MelWeightMatrix(eight, eight, eight, low, bad)", np.float32(8), "upper_edge_hertz"),
        ("MelWeightMatrix(eight, eight, eight, bad, one)", np.float32(-1), "lower_edge_hertz"),
        ("Upsample(pair, bad)", np.float32([0.5]), "scales has a value below 1"),
    ],
)
def test_an_input(node, bad, message):
    opset = 9 if node.startswith("Upsample") else 24
    assert message in refusal(build("", f"y = {node}", opset=opset, bad=bad, **VALID))
    session = compiled(build(declare(bad=bad), f"y = {node}", opset=opset, **VALID))
    with pytest.raises(onnx_compile.Error, match=re.escape(message)):
        session.run(None, {"bad": np.asarray(bad)})


@pytest.mark.parametrize(
    ("node", "message"),
    [
        ("NonMaxSuppression<center_point_box = 2>(boxes, scores)", "is 2, but must be 0 or 1"),
        ("CumSum<reverse = 2>(x, zero)", "'reverse' is 2"),
        ("ReduceSum<keepdims = -1>(x)", "'keepdims' is -1"),
        (f"Scan<scan_input_directions = [2], {SCAN}>(rows)", "directions has the value 2"),
        ("RNN<clip = 0.0>(rows, w, w)", "but must be positive"),
        ("RoiAlign<sampling_ratio = -1>(x, rois, zero)", "sampling_ratio is -1"),
        ("RoiAlign<output_height = 0>(x, rois, zero)", "output_height 0"),
        ("MaxRoiPool<pooled_shape = [1, 1], spatial_scale = 0.0>(x, wide)", "spatial_scale is 0"),
        ("DFT<onesided = 1>(x)", "a one-sided transform takes a real signal"),
        ('Einsum<equation = "ii">(rois)', "a diagonal of unequal axes"),
        ("TensorScatter(w, boxes)", "exceeds the cache's shape"),
    ],
)
def test_an_attribute_or_a_shape(node, message):
    assert message in refusal(build("", f"y = {node}", opset=24, wide=random(1, 5), **VALID))


def test_a_split_without_keepdims_must_be_one():
    body = "parts = SplitToSequence<keepdims = 0>(x, split) y = SequenceLength(parts)"
    session = compiled(build("int64 split", body, x=random(4)))
    with pytest.raises(onnx_compile.Error, match="must be 1 without keepdims"):
        session.run(None, {"split": np.array(2)})

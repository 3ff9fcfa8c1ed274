"""The operators that ONNX had only as experiments, against ONNX Runtime."""

import onnx
import pytest

from harness import build, check, ints, random, refusal

NODES = [
    "Affine<alpha = 2.0, beta = -1.0>(x)",
    "Crop<border = [1, 2, 3, 0]>(x)",
    "Crop<border = [1, 2, 0, 0], scale = [2, 3]>(x)",
    "DynamicSlice(x, starts, ends)",
    "DynamicSlice(x, starts, ends, axes)",
    "ImageScaler<scale = 0.5, bias = [1.0, 2.0, 3.0]>(x)",
    "MeanVarianceNormalization(x)",
    "MeanVarianceNormalization<across_channels = 1, normalize_variance = 0>(x)",
    "MemcpyToHost(x)",
    "ParametricSoftplus<alpha = 2.0, beta = -30.0>(x)",
    "Scale<scale = 3.0>(x)",
    "ScaledTanh<alpha = 2.0, beta = 0.5>(x)",
    "ThresholdedRelu<alpha = 0.5>(x)",
]


def test_values():
    body = " ".join(f"y{k} = {node}" for k, node in enumerate(NODES))
    outputs = ", ".join(f"y{k}" for k in range(len(NODES)))
    lists = {"starts": ints(0, 1), "ends": ints(1, -1), "axes": ints(2, 3)}
    model = build("float[n,3,h,w] x", body, outputs, opset=8, **lists)
    check(model, {"x": random(1, 3, 4, 4)}, {"x": random(2, 3, 5, 19)}, terms=1)


@pytest.mark.parametrize(
    ("node", "opset", "message"),
    [
        ("Crop<border = [3, 0, 2, 0]>(x)", 9, "the crop does not fit input shape [1, 3, 4, 4]"),
        ("Crop<border = [0, 1, 0, 0], scale = [4, 4]>(x)", 9, "the crop does not fit"),
        ("Crop<border = [1, 1]>(x)", 9, "needs 4 entries"),
        ("ImageScaler<bias = [1.0]>(x)", 9, "must be a vector of length 3"),
        ("Scale(x)", 10, "unsupported operator Scale (opset 10)"),
    ],
)
def test_refusals(node, opset, message):
    assert message in refusal(build("float[1,3,4,4] x", f"y = {node}", opset=opset))


def test_a_later_model_may_have_a_function_of_such_a_name():
    model = build("float[3] x", "y = Scale(x)")
    text = '<domain: "", opset_import: ["" : 18]> Scale (x) => (y) { y = Neg(x) }'
    model.functions.append(onnx.parser.parse_function(text))
    check(model, {"x": random(3)}, expected=lambda x: -x)

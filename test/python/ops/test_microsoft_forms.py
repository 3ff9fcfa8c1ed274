"""What exporters write in ONNX Runtime's domain where the standard one lacks an operator."""

import numpy as np
import pytest

from harness import build, build_microsoft, check, ints, random, refusal


def test_forms_of_standard_operators():
    nodes = """
        a = Range(start, limit)
        b = Range(limit, start, down)
        c = Pad(x, row, fill)
        d = Pad<mode = "reflect">(x, pads)
        e = GatherND(x, places)
        f = Trilu<upper = 0>(x, one)
        g = Trilu(x)
        h = ExpandDims(x, down)
        i = TransposeMatMul<transB = 1, alpha = 0.5>(x, x)
        j = GridSample<mode = "bicubic", padding_mode = "border">(x, grid)
        k = UnfoldTensor<dim = 2, size = 2, step = 3>(x)
        l = UnfoldTensor<size = 3>(x)"""
    weights = {"start": np.int32(2), "down": np.int32(-2), "one": np.int64(1), "fill": 1.5}
    weights |= {"row": ints(0, 1, 0, 2, 0, 0, -1, 1)[None], "pads": ints(0, 0, 1, 2, 0, 0, 0, 1)}
    weights |= {"places": np.int32([[1, 0], [0, -1]]), "grid": random(2, 3, 4, 2)}
    check(
        build_microsoft("float[2,3,h,w] x, int32 limit", nodes, **weights),
        {"x": random(2, 3, 9, 19), "limit": np.array(21, np.int32)},
        {"x": random(2, 3, 2, 3), "limit": np.array(2, np.int32)},
    )


def test_the_domain_needs_no_import():
    model = build_microsoft("float[n] x", "y = QuickGelu(x)")
    del model.opset_import[1]
    check(model, {"x": random(5)})


def test_a_layout_for_one_machine_is_explained():
    model = build("float[1,8,2,2] x", "y = com.microsoft.nchwc.ReorderInput(x)")
    assert "use the original model" in refusal(model)


def test_bytes_with_their_channels_last():
    nodes = """
        a = NhwcMaxPool<kernel_shape = [3, 2], strides = [2, 1], pads = [1, 0, 1, 1]>(x)
        b = QLinearConv<channels_last = 1, pads = [1, 1, 1, 1]>(x, s, z, w, s, z, t, z, bias)
        c = QLinearConv(x, s, z, w, s, z, t, z)"""
    weights = {"s": 2.0**-5, "t": 0.5, "z": np.uint8(119), "bias": np.int32([900, -70, 3, 0, 1])}
    model = build_microsoft(
        "uint8[n,4,h,4] x", nodes, w=random(5, 4, 3, 3, dtype=np.uint8), **weights
    )
    check(model, {"x": random(2, 4, 7, 4, dtype=np.uint8)})


def test_transposed_convolution_with_pads_from_the_call():
    nodes = "y = ConvTransposeWithDynamicPads<strides = [2, 3]>(x, w, pads, bias)"
    model = build_microsoft(
        "float[n,3,h,5] x, int64[4] pads", nodes, w=random(3, 2, 3, 4), bias=random(2)
    )
    check(
        model, *({"x": random(2, 3, 4, 5), "pads": p} for p in (ints(0, 1, 1, 2), ints(2, 0, 0, 0)))
    )


def test_inverse():
    swapping = np.float32([[[0, 2, 0], [0, 0, 4], [1, 0, 0]]])
    matrices = [swapping, random(3, 9, 9), random(2, 1, 1), random(0, 2, 2)]
    check(build_microsoft("float[n,k,k] x", "y = Inverse(x)"), *({"x": x} for x in matrices))


def test_distances():
    nodes = """
        a = CDist<metric = "euclidean">(x, w)
        b = CDist<metric = "sqeuclidean">(x, w)"""
    check(
        build_microsoft("float[n,19] x", nodes, w=random(7, 19)),
        *({"x": random(n, 19)} for n in (1, 5)),
    )


def test_crop_and_resize():
    nodes = """
        a = CropAndResize<extrapolation_value = 7.0>(x, boxes, samples, size)
        b = CropAndResize<mode = "nearest">(x, boxes, samples, size)"""
    boxes = np.float32([[0, 0, 1, 1], [0.9, 0.13, 0.21, 0.7], [-0.2, 0.4, 0.6, 1.3]])
    model = build_microsoft(
        "float[2,3,h,w] x, int32[2] size", nodes, boxes=boxes, samples=np.int32([1, 0, 1])
    )
    check(model, *({"x": random(2, 3, 8, 11), "size": np.int32(s)} for s in ([4, 7], [1, 2])))


def test_dynamic_time_warping():
    costs = [random(7, 19), random(5, 2), random(1, 1), random(9, 9).round()]
    model = build_microsoft("float[1,m,n] x", "y = DynamicTimeWarping(x)")
    check(model, *({"x": x[None]} for x in costs), error=0)


def test_rotation_by_time_height_and_width():
    nodes = """
        a = MRotaryEmbedding<mrope_section = [3, 1, 2], num_heads = 2>(x, at, cos, sin)
        b = MRotaryEmbedding<mrope_section = [3, 2, 1], mrope_layout = 1, interleaved = 1,
            num_heads = 1, rotary_embedding_dim = 12, scale = 0.5>(x, at, cos, sin)"""
    tables = {"cos": random(9, 6), "sin": random(9, 6)[::-1]}
    model = build_microsoft("float[2,n,24] x, int64[3,2,n] at", nodes, **tables)
    check(model, {"x": random(2, 5, 24), "at": random(3, 2, 5, dtype=np.int64) % 9})


@pytest.mark.parametrize(
    ("node", "message"),
    [
        ("DynamicTimeWarping(c)", "must be one matrix"),
        ("MRotaryEmbedding<mrope_section = [1, 1]>(c, at, x, x)", "must be three sizes"),
        ("MRotaryEmbedding<mrope_section = [1, 1, 1]>(c, at, x, x)", "add up to 4 pairs"),
        ("Inverse(x)", "axis 0 must have size 4"),
        ("CDist(x, v)", "must both be matrices"),
        ("UnfoldTensor<size = 5>(x)", "a window of 5 exceeds an axis of size 4"),
        ("CropAndResize(x, x, v, v)", "needs four axes"),
    ],
)
def test_refusals(node, message):
    inputs = "float[3,4] x, float[4] v, float[2,1,8] c, int64[3,2,1] at"
    assert message in refusal(build_microsoft(inputs, f"y = {node}"))

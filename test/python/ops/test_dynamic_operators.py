"""Operators that are composed of many ops, on dynamic sizes and against the peer."""

import numpy as np
import pytest

from harness import build, check, declare, ints, random

REGIONS = np.float32([[0, 1, 0.5, 6, 4.2], [0, -2, 2, 3, 30], [0, 3, 3, 3, 3]])


@pytest.mark.parametrize(
    "body",
    [
        "y = ConvTranspose<strides = [2, 3], pads = [1, 0, 2, 4], dilations = [2, 1]>(x, w)",
        'y = ConvTranspose<strides = [2, 2], group = 2, auto_pad = "SAME_LOWER">(x, w)',
        "y = AveragePool<kernel_shape = [3, 2], pads = [1, 1, 1, 0], strides = [2, 2]>(x)",
        "y = MaxRoiPool<pooled_shape = [2, 3]>(x, regions)",
        "y = RoiAlign<output_height = 2, output_width = 3>(x, boxes, samples)",
        'y = GridSample<padding_mode = "reflection">(x, grid)',
        "o = Tile(x, twice) y = DeformConv<offset_group = 4>(x, taps, o)",
        "y = LRN<size = 3, alpha = 0.5>(x)",
        'y = Einsum<equation = "bchw,bdhw->cdb">(x, x)',
        "v, y = TopK<axis = 2>(x, three)",
        "r = Round(x) u, first, y = Unique<sorted = 0>(r)",
        "r = Relu(x) y = NonZero(r)",
        "c = Unsqueeze(x, last) y = DFT<axis = 3>(c)",
    ],
)
def test_on_pictures_of_two_sizes(body):
    weights = {
        "w": random(4, 3, 3, 3),
        "regions": REGIONS,
        "boxes": REGIONS[:, 1:],
        "samples": ints(0, 0, 0),
        "grid": random(1, 5, 3, 2),
        "taps": random(5, 4, 1, 1),
        "twice": ints(1, 2, 1, 1),
        "three": ints(3),
        "last": ints(4),
    }
    model = build("float[1,4,rows,columns] x", body, opset=19, **weights)
    feeds = {"x": random(1, 4, 6, 7)}, {"x": random(1, 4, 9, 21)}
    # Some of a spectrum's imaginary parts cancel to zero whatever the input is.
    check(model, *feeds, error=1e-4, terms=float("DFT" in body))


@pytest.mark.parametrize("aligned", [0, 1])
@pytest.mark.parametrize("size", [(1, 3, 5, 7), (2, 1, 2, 3, 4)])
def test_affine_grid(size, aligned):
    theta = random(size[0], len(size) - 2, len(size) - 1)
    body = f"y = AffineGrid<align_corners = {aligned}>(theta, size)"
    check(build(declare(theta=theta), body, opset=20, size=ints(*size)), {"theta": theta})

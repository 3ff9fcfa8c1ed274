"""Which pixels Resize reads, and how precisely it weighs them."""

import itertools
import math
from fractions import Fraction

import numpy as np
import pytest

from harness import build, check, compiled, ints, random, type_name

TRANSFORMS = [
    "half_pixel",
    "half_pixel_symmetric",
    "pytorch_half_pixel",
    "tf_half_pixel_for_nn",
    "asymmetric",
    "align_corners",
]
ROUNDINGS = {
    "round_prefer_floor": lambda at: math.ceil(at - Fraction(1, 2)),
    "round_prefer_ceil": lambda at: math.floor(at + Fraction(1, 2)),
    "floor": math.floor,
    "ceil": math.ceil,
}
PAIRS = list(itertools.product(range(1, 41), repeat=2))


def nearest(inputs, operands, transform, **weights):
    """A model with an output for each rounding."""
    body = " ".join(
        f'{name} = Resize<coordinate_transformation_mode = "{transform}", nearest_mode = "{name}">'
        f"({operands})"
        for name in ROUNDINGS
    )
    return build(inputs, body, ", ".join(ROUNDINGS), opset=19, **weights)


def ramp(size, dtype=np.float32):
    return np.arange(size, dtype=dtype)


@pytest.mark.parametrize("transform", TRANSFORMS)
def test_nearest_by_sizes_picks_the_peers_pixel(transform):
    model = nearest("float[n] x, int64[1] to", 'x, "", "", to', transform)
    check(model, *({"x": ramp(n), "to": ints(to)} for n, to in PAIRS), error=0)


@pytest.mark.parametrize("transform", TRANSFORMS)
def test_nearest_by_scales_picks_the_peers_pixel(transform):
    model = nearest("float[n] x, float[1] scale", 'x, "", scale', transform)
    scales = [tenths / 10 for tenths in range(1, 36)]
    feeds = [{"x": ramp(n), "scale": np.float32([s])} for n in (10, 15, 37) for s in scales]
    check(model, *feeds, error=0)


@pytest.mark.parametrize(("size", "to"), [(14, 19), (20, 6), (14, 2)])
def test_nearest_at_fixed_sizes_picks_the_peers_pixel(size, to):
    model = nearest(f"float[{size}] x", 'x, "", "", to', "half_pixel", to=ints(to))
    check(model, {"x": ramp(size)}, error=0)


@pytest.mark.parametrize(("operator", "opset"), [("Upsample", 9), ("Resize", 10)])
def test_old_nearest_picks_the_peers_pixel(operator, opset):
    model = build("float[n] x, float[1] scale", f"y = {operator}(x, scale)", opset=opset)
    scales = [tenths / 10 for tenths in range(10 if opset == 9 else 1, 36)]
    check(model, *({"x": ramp(30), "scale": np.float32([s])} for s in scales), error=0)


@pytest.mark.parametrize("transform", ["half_pixel", "half_pixel_symmetric"])
def test_nearest_in_f64_has_exact_ties(transform):
    def expected(x, to):
        count = int(to[0])
        places = [Fraction((2 * i + 1) * len(x) - count, 2 * count) for i in range(count)]
        return [x.take(list(map(pick, places)), mode="clip") for pick in ROUNDINGS.values()]

    model = nearest("double[n] x, int64[1] to", 'x, "", "", to', transform)
    feeds = ({"x": ramp(n, np.float64), "to": ints(to)} for n, to in PAIRS[::7])
    check(model, *feeds, error=0, expected=expected)


@pytest.mark.parametrize(
    "mode", ['mode = "linear"', 'mode = "linear", antialias = 1', 'mode = "cubic"']
)
def test_f64_has_coordinates_in_f64(mode):
    """Away from the edges, these filters turn a ramp into the coordinates."""
    body = f'y = Resize<{mode}, cubic_coeff_a = -0.5>(x, "", "", to)'
    session = compiled(build("double[n] x", body, to=ints(4507)))
    (y,) = session.run(None, {"x": ramp(3001, np.float64)})
    places = (np.arange(4507) + 0.5) * 3001 / 4507 - 0.5
    np.testing.assert_allclose(y[3:-3], places[3:-3], rtol=1e-14)


@pytest.mark.parametrize("dtype", [np.uint8, np.int8, np.int32])
def test_linear_truncates_integers(dtype):
    body = 'y = Resize<mode = "linear">(x, "", s)'
    model = build(f"{type_name(dtype)}[1,2,h,w] x", body, s=np.float32([1, 1, 2, 4]))
    check(model, {"x": random(1, 2, 9, 11, dtype=np.int8).astype(dtype)})


def test_linear_keeps_a_flat_picture_of_integers():
    body = 'y = Resize<mode = "linear">(x, "", "", to)'
    model = build("uint8[h,w] x", body, to=ints(67, 71))
    white = np.full((67, 71), 255, np.uint8)
    check(model, {"x": white[:40, :40]}, expected=lambda x: white)


@pytest.mark.parametrize("mode", ["linear", "cubic"])
def test_antialiasing_rounds_integers_after_each_axis(mode):
    body = f'y = Resize<mode = "{mode}", antialias = 1>(x, "", s)'
    model = build("uint8[1,1,h,w] x", body, s=np.float32([1, 1, 2, 0.5]))
    check(model, {"x": random(1, 1, 9, 22, dtype=np.uint8)})


@pytest.mark.parametrize("sizes", ["4,14", "h,w"])
@pytest.mark.parametrize("scales", [(1.1, 1.02), (1.1, 2)])
@pytest.mark.parametrize(
    "mode", ['"nearest", nearest_mode = "floor"', '"linear"', '"cubic", antialias = 1']
)
def test_a_scale_that_changes_no_size(sizes, scales, mode):
    body = f'y = Resize<mode = {mode}>(x, "", s)'
    model = build(f"float[1,1,{sizes}] x", body, s=np.float32([1, 1, *scales]))
    shapes = [(4, 14)] + [(12, 14)] * (sizes == "h,w")
    check(model, *({"x": random(1, 1, *shape)} for shape in shapes))

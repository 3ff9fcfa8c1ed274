"""The forms that awkward shapes take give the values of the plain path and of ONNX Runtime."""

import numpy as np
import pytest

from harness import build, check, compiled, emit, ints, random, runnable_cpus


def floats(*values):
    return np.float32(values)


@pytest.mark.parametrize("dtype", [np.float32, np.int64, np.int8, np.uint64, np.float64])
def test_a_row_is_sorted_by_its_digits(dtype):
    x = random(3, 700, dtype=dtype)
    x[1], x[2] = x[1, 0], np.resize(x[2, :9], 700)
    name = {"float32": "float", "float64": "double"}.get(x.dtype.name, x.dtype.name)
    model = build(f"{name}[r,n] x, int64[1] k", "v, y = TopK<largest = 0>(x, k)")
    feeds = [{"x": x, "k": ints(k)} for k in (0, 5, 87, 88, 700)]
    check(model, *feeds, expected=lambda x, k: [np.argsort(x, kind="stable")[:, : k[0]]])


@pytest.mark.parametrize("cpu", runnable_cpus())
@pytest.mark.parametrize("dtype", [np.float32, np.int64, np.int8, np.uint64])
def test_a_shortlist_keeps_the_first_of_equal_keys(dtype, cpu):
    x = random(6, 3001, dtype=dtype)
    extremes = np.finfo(dtype) if dtype is np.float32 else np.iinfo(dtype)
    x[1], x[2], x[3] = np.sort(x[1]), np.sort(x[2])[::-1], np.resize(x[3, :3], 3001)
    x[4], x[5, ::2], x[5, 1::14] = extremes.max, extremes.max, extremes.min
    name = "float" if dtype is np.float32 else x.dtype.name
    session = compiled(
        build(f"{name}[r,n] x, int64[1] k", "v, y = TopK<largest = 0>(x, k)"), f"--cpu={cpu}"
    )
    for n, k in (
        (3001, 1),
        (3001, 2),
        (3001, 33),
        (3001, 400),
        (3000, 1470),
        (70, 9),
        (49, 1),
        (17, 17),
    ):
        (y,) = session.run(None, {"x": np.ascontiguousarray(x[:, :n]), "k": ints(k)})
        np.testing.assert_array_equal(y, np.argsort(x[:, :n], kind="stable")[:, :k])


@pytest.mark.parametrize("threshold", [", least", ""])
def test_suppression_looks_further_when_the_best_boxes_overlap(threshold):
    corners = np.abs(random(2, 3000, 2, 2, scale=20)).cumsum(2).reshape(2, 3000, 4)
    scores = random(2, 3, 3000)
    corners[0, scores[0, 1] > -0.5] = corners[0, 0]
    body = f"y = NonMaxSuppression(b, s, most, overlap{threshold})"
    model = build("float[m,n,4] b, float[m,c,n] s, int64[1] most", body, overlap=0.4, least=-1.0)
    check(
        model,
        *({"b": corners, "s": scores, "most": ints(most)} for most in (0, 1, 5, 200, 2**63 - 1)),
    )


def test_suppression_with_one_crowded_class():
    corners = np.abs(random(1, 900, 2, 2, scale=20)).cumsum(2).reshape(1, 900, 4)
    scores = random(1, 4, 900) + floats(3, -9, -2, 0)[:, None]
    body = "y = NonMaxSuppression(b, s, most, overlap, least)"
    model = build("float[1,n,4] b, float[1,c,n] s", body, most=ints(40), overlap=0.4, least=0.5)
    check(model, {"b": corners, "s": scores})


@pytest.mark.parametrize("cpu", runnable_cpus())
@pytest.mark.parametrize(
    ("groups", "depth", "features"), [(17, 1, 1), (512, 1, 1), (9, 1, 2), (5, 3, 4), (3, 8, 8)]
)
def test_narrow_groups_share_panels(groups, depth, features, cpu):
    body = f"y = Conv<group = {groups}, pads = [1, 1, 1, 1], strides = [1, 2]>(x, w)"
    model = build(
        f"float[1,{groups * depth},h,v] x", body, w=random(groups * features, depth, 3, 3)
    )
    check(
        model,
        *({"x": random(1, groups * depth, 5, width)} for width in (1, 21)),
        flags=["--cpu", cpu],
    )


@pytest.mark.parametrize("cpu", runnable_cpus())
def test_rows_of_any_length_are_stretched(cpu):
    model = build(
        "float[1,2,h,v] x, int64[4] sizes", 'y = Resize<mode = "nearest">(x, "", "", sizes)'
    )
    widths = [(1, 5), (3, 40), (15, 31), (16, 33), (37, 75), (75, 37)]
    feeds = [{"x": random(1, 2, 3, old), "sizes": ints(1, 2, 5, new)} for old, new in widths]
    check(model, *feeds, flags=["--cpu", cpu])


@pytest.mark.parametrize("mode", ["reflect", "edge", "wrap"])
def test_wide_pads_of_a_dynamic_row(mode):
    model = build("float[3,n] x", f'y = Pad<mode = "{mode}">(x, pads)', pads=ints(0, 40, 0, 19))
    feeds = [{"x": random(3, n)} for n in (2, 17, 41, 300)]
    check(model, *feeds, expected=lambda x: np.pad(x, [(0, 0), (40, 19)], mode))


@pytest.mark.parametrize(
    "attributes",
    ["group = 1", "group = 2, pads = [1, 0, 2, 1]", "strides = [2, 3], output_padding = [1, 2]"],
)
@pytest.mark.parametrize("width", [1, 3])
def test_one_pixel_is_spread_by_a_transposed_filter(attributes, width):
    model = build(
        f"float[n,6,1,{width}] x", f"y = ConvTranspose<{attributes}>(x, w)", w=random(6, 5, 4, 4)
    )
    check(model, {"x": random(2, 6, 1, width)})


def test_true_positions_across_blocks():
    feeds = [{"x": random(n) > share} for n in (0, 1, 63, 64, 65, 1000) for share in (-9, 1, 9)]
    check(build("bool[n] x", "y = NonZero(x)"), *feeds)


@pytest.mark.parametrize("width", [2, 3, 5, 6, 7, 12])
@pytest.mark.parametrize(
    "body",
    [
        "y = Sub(x, w)",
        "y = ReduceMax(x, one)",
        "t = Unsqueeze(x, two) y = Expand(t, three)",
        "y = Gather<axis = 0>(x, order)",
        "y = Slice(x, back, far, one, back)",
    ],
)
def test_short_rows_share_vectors(width, body):
    lists = {"one": ints(1), "two": ints(2), "three": ints(3), "back": ints(-1), "far": ints(-99)}
    model = build(f"float[n,{width}] x", body, w=random(width), order=np.arange(300) % 3, **lists)
    check(model, *({"x": random(n, width)} for n in (3, 8, 61, 3001)))


@pytest.mark.parametrize(
    ("transform", "rounding"),
    [
        ("asymmetric", "floor"),
        ("asymmetric", "round_prefer_floor"),
        ("asymmetric", "ceil"),
        ("half_pixel", "round_prefer_ceil"),
        ("half_pixel", "floor"),
        ("pytorch_half_pixel", "round_prefer_floor"),
    ],
)
def test_nearest_pixels_repeat(transform, rounding):
    how = f'coordinate_transformation_mode = "{transform}", nearest_mode = "{rounding}"'
    body = f'r = Resize<{how}>(x, "", s) y = Add(r, r)'
    model = build("float[1,2,h,w] x", body, s=floats(1, 1, 2, 3))
    check(model, {"x": random(1, 2, 1, 1)}, {"x": random(1, 2, 5, 21)})


@pytest.mark.parametrize("length", [1, 7, 8, 16, 40])
def test_close_indices_are_permuted(length):
    rising = np.arange(200) * length // 200
    orders = [rising, rising[::-1], rising - length, rising * 7 % length]
    model = build("float[r,n] x, int64[m] i", "y = Gather<axis = 1>(x, i)")
    check(model, *({"x": random(3, length), "i": order.copy()} for order in orders))


@pytest.mark.parametrize("mode", ["constant", "reflect", "edge", "wrap"])
@pytest.mark.parametrize("shape", ["2,h,w", "2,90,101"])
def test_padding_is_written_in_parts(mode, shape):
    model = build(f"float[{shape}] x", f'y = Pad<mode = "{mode}">(x, p)', p=ints(0, 2, 3, 0, 1, 5))
    margins = [(0, 0), (2, 1), (3, 5)]
    check(model, {"x": random(2, 90, 101)}, expected=lambda x: [np.pad(x, margins, mode)])


@pytest.mark.parametrize("channels", [1, 3, 9])
@pytest.mark.parametrize("op", ["MaxPool", "AveragePool"])
@pytest.mark.parametrize(
    "window",
    [
        "kernel_shape = [7, 9], pads = [3, 4, 3, 4]",
        "kernel_shape = [3, 3], strides = [2, 2], pads = [1, 0, 1, 1], ceil_mode = 1",
        "kernel_shape = [2, 2], strides = [2, 3]",
        'kernel_shape = [3, 4], strides = [2, 3], auto_pad = "SAME_LOWER"',
    ],
)
def test_planes_are_pooled_along_their_rows(channels, op, window):
    model = build(f"float[n,{channels},h,w] x", f"y = {op}<{window}>(x)")
    check(model, *({"x": random(2, channels, *size)} for size in [(3, 4), (19, 70)]))


@pytest.mark.parametrize(("channels", "features", "groups"), [(1, 1, 1), (3, 3, 3), (2, 4, 2)])
def test_a_picture_is_filtered_along_its_rows(channels, features, groups):
    body = f"y = Conv<group = {groups}, pads = [2, 1, 2, 1], strides = [1, 2]>(x, w, b)"
    weights = {"w": random(features, channels // groups, 5, 3), "b": random(features)}
    model = build(f"float[n,{channels},h,w] x", body, **weights)
    check(model, *({"x": random(2, channels, *size)} for size in [(1, 1), (9, 75)]))


def test_taps_in_the_padding_are_skipped():
    body = "y = Conv<dilations = [9, 9], pads = [9, 9, 9, 9]>(x, w)"
    model = build("float[n,24,13,13] x", body, w=random(32, 24, 3, 3))
    check(model, *({"x": random(n, 24, 13, 13)} for n in (1, 2, 3)))


@pytest.mark.parametrize("turned", [0, 1])
def test_a_large_input_is_the_right_factor(turned):
    model = build("float[m,k] a, float[p,q] b", f"g = Gemm<transB = {turned}>(a, b) y = Neg(g)")
    sizes = [(1, 1, 1), (1, 37, 4200), (5, 64, 300), (7, 0, 9), (40, 700, 35), (2, 33000, 9)]
    feeds = [{"a": random(m, k), "b": random(*((n, k) if turned else (k, n)))} for m, k, n in sizes]
    check(model, *feeds, expected=lambda a, b: [-(a @ (b.T if turned else b))])


def test_weights_on_the_left_are_packed():
    model = build("float[b,130,n] x", "y = MatMul(w, x)", w=random(140, 130))
    assert "nn.unpack" in emit(model, "optimized")
    check(model, {"x": random(2, 130, 1)}, {"x": random(1, 130, 45)})


def test_bytes_that_a_call_gives_are_multiplied_exactly():
    body = "y = MatMulInteger(a, b, za, zb)"
    model = build("uint8[h,m,k] a, int8[h,k,n] b", body, za=np.uint8(3), zb=np.int8(-5))
    feeds = [
        {"a": random(2, m, k, dtype=np.uint8), "b": random(2, k, n, dtype=np.int8)}
        for m, k, n in [(1, 1, 1), (30, 70, 37), (3, 0, 2)]
    ]
    check(model, *feeds, expected=lambda a, b: [(np.int32(a) - 3) @ (np.int32(b) + 5)])


@pytest.mark.parametrize("keys", [0, 300, 2300])
def test_long_attention_takes_blocks_of_keys(keys):
    body = "s = MatMul(q, k) m = Add(s, mask) p = Softmax(m) y = MatMul(p, v)"
    model = build(
        "float[1,1,130,48] q, float[1,1,48,n] k, float[1,1,n,40] v, float[130,n] mask", body
    )
    assert "attention" in emit(model, "optimized")
    # Each query sees a stretch of its own, so whole blocks are hidden from some.
    distance = np.abs(np.arange(keys) - np.linspace(0, keys, 130)[:, None])
    feed = {
        "q": random(1, 1, 130, 48),
        "k": random(1, 1, 48, keys, scale=0.4),
        "v": random(1, 1, keys, 40),
        "mask": np.where(distance < 400, 0, -np.inf).astype(np.float32),
    }
    check(model, feed, expected=None if keys else lambda **_: [np.zeros((1, 1, 130, 40), "f")])


def test_a_dynamic_transform_finds_its_factors():
    session = compiled(build("float[b,n,2] x", "y = DFT(x)"))
    for length in (1, 2, 96, 127, 131, 17 * 19, 1024, 2 * 257):
        x = random(3, length, 2)
        [y] = session.run(None, {"x": x})
        exact = np.fft.fft(x.astype(float) @ [1, 1j])
        np.testing.assert_allclose(y @ [1, 1j], exact, atol=2e-6 * np.abs(exact).max())


@pytest.mark.parametrize(
    ("how", "blocks"),
    [
        ("pads = [1, 2, 0, 1], dilations = [2, 1]", 8 * 11),
        ("strides = [2, 3], pads = [1, 1, 1, 1]", 6 * 4),
        ("strides = [3, 4]", 3 * 2),
    ],
)
def test_windows_are_put_back_as_shifted_sums(how, blocks):
    body = f"y = Col2Im<{how}>(x, size, window)"
    model = build(f"float[n,24,{blocks}] x", body, size=ints(11, 11), window=ints(3, 4))
    assert "nn.scatter" not in emit(model, "nn")
    check(model, {"x": random(2, 24, blocks)})


@pytest.mark.parametrize(
    ("op", "exact", "ulps"),
    [
        ("Exp", np.exp, 1),
        ("Log", np.log, 1),
        ("Tanh", np.tanh, 2.5),
        ("Sin", np.sin, 1),
        ("Cos", np.cos, 1),
    ],
)
def test_functions_of_f64_are_accurate(op, exact, ulps):
    anywhere = random(100_000, dtype=np.int64).view(float)
    special = [0, -0.0, np.inf, -np.inf, np.nan, 5e-324, 709.78, 709.79, -745.1, -745.2, 1]
    turns = np.arange(1, 700_000, 13) * (np.pi / 2)
    x = np.concatenate(
        [special, anywhere, turns, *(random(50_000, dtype=float) * s for s in (1, 300))]
    )
    [y] = compiled(build("double[n] x", f"y = {op}(x)")).run(None, {"x": x})
    with np.errstate(all="ignore"):
        wide = exact(x.astype(np.longdouble))
        nearest = wide.astype(float)
        is_close = np.abs(y - wide) <= ulps * np.spacing(np.abs(nearest))
    assert np.all(is_close | (y == nearest) | (np.isnan(y) & np.isnan(nearest)))
    assert np.array_equal(np.signbit(y[:2]), np.signbit(nearest[:2]))


def test_a_sum_of_many_inputs_broadcasts():
    names = [f"x{i}" for i in range(20)]
    model = build(", ".join(f"float[?,?] {x}" for x in names), f"y = Sum({', '.join(names)})")
    shapes = {"x3": (4, 1), "x17": (1, 9)}
    check(model, {x: random(*shapes.get(x, (1, 1))) + i for i, x in enumerate(names)})


@pytest.mark.parametrize("cpu", runnable_cpus())
def test_indices_at_any_distance_are_gathered(cpu):
    body = "y = Gather<axis = 1>(x, i) z = GatherElements<axis = 1>(x, j)"
    session = compiled(build("float[3,n] x, int64[m] i, int64[3,m] j", body, "y, z"), "--cpu", cpu)
    for size in (1, 15, 16, 17, 95, 96, 97, 192, 193, 1000):
        x, rng = random(3, size), np.random.default_rng(size)
        ascending = [np.linspace(0, size - 1, count).astype(np.int64) for count in (16, 83, 700)]
        scattered = [rng.integers(low, size, 83) for low in (0, -size)]
        for i in (*ascending, ascending[1][::-1], ascending[1] - size, *scattered):
            y, z = session.run(None, {"x": x, "i": i, "j": np.tile(i, (3, 1))})
            np.testing.assert_array_equal(y, x[:, i])
            np.testing.assert_array_equal(z, x[:, i])


def test_a_shrinking_picture_mixes_corners():
    body = 'y = Resize<mode = "linear">(x, "", "", s)'
    model = build("float[1,2,h,w] x", body, s=ints(1, 2, 9, 40))
    sides = [(1, 1), (9, 40), (5, 21), (30, 233), (19, 900)]
    check(model, *({"x": random(1, 2, *side)} for side in sides))


@pytest.mark.parametrize("largest", [0, 1])
def test_the_top_one_is_the_first_of_equals(largest):
    x = random(50, 37).round()
    x[3, 5], x[4], x[5, :2] = np.nan, np.nan, (-0.0, 0.0)
    body = f"v, y = TopK<largest = {largest}>(x, one) w, z = TopK<largest = {largest}>(x, two)"
    model = build("float[n,m] x", body, "y, z", one=ints(1), two=ints(2))
    first, sorted_two = compiled(model).run(None, {"x": x})
    np.testing.assert_array_equal(first, sorted_two[:, :1])


@pytest.mark.parametrize("width", [1, 2, 3, 8])
def test_short_rows_are_normalized_side_by_side(width):
    model = build(
        f"float[n,{width}] x",
        "s = Softmax(x) y = LayerNormalization(x, w)",
        "s, y",
        w=random(width),
    )
    assert "nn.softmax" not in emit(model, "optimized")
    check(model, *({"x": random(n, width)} for n in (1, 61, 3001)), error=1e-4)


def test_groups_are_normalized_in_pictures_of_any_size():
    body = "y = GroupNormalization<num_groups = 2>(x, w, b)"
    model = build("float[1,6,h,v] x", body, opset=21, w=random(6), b=random(6))
    check(model, {"x": random(1, 6, 1, 3)}, {"x": random(1, 6, 9, 11)})


@pytest.mark.parametrize("turned", [0, 1])
def test_many_rows_meet_few_columns(turned):
    right = "2,c,k" if turned else "2,k,c"
    body = f"r = Transpose<perm = [0, {1 + turned}, {2 - turned}]>(w) y = MatMul(x, r)"
    sizes = [(7, 5, 1), (8, 0, 3), (61, 40, 16), (1003, 9, 17), (50, 130, 32), (50, 9, 33)]
    sizes += [(1, 32, 1), (9, 47, 2), (3, 20001, 8), (17, 64, 0)]
    feeds = [
        {"x": random(2, n, k), "w": random(2, *((c, k) if turned else (k, c)))} for n, k, c in sizes
    ]
    check(
        build(f"float[2,n,k] x, float[{right}] w", body),
        *feeds,
        expected=lambda x, w: x @ (w.mT if turned else w),
    )


@pytest.mark.parametrize("width", [8, 9, 13, 30])
def test_a_short_fixed_row_ends_in_a_whole_vector(width):
    body = 'r = Resize(x, "", s) y = Add(r, r)'
    model = build(f"float[n,2,3,{width}] x", body, s=floats(1, 1, 2, 3))
    check(model, {"x": random(2, 2, 3, width)})


@pytest.mark.parametrize("pads", [(0, 16, 0, 0, 16, 0), (5, 0, 0, 7, 0, 0)])
def test_bytes_of_a_picture_are_padded_in_runs(pads):
    model = build("uint8[70,96,3] x", "y = Pad(x, p)", p=ints(*pads))
    check(model, {"x": random(70, 96, 3, dtype=np.uint8)})


def test_a_mask_is_transposed_in_squares():
    model = build("bool[n,m] x", "y = Transpose(x)")
    check(model, {"x": random(1, 3) > 0}, {"x": random(70, 133) > 0})

import ml_dtypes
import numpy as np
import pytest

from harness import build, check, random, refusal, type_name

ERRORS = {np.float16: 1e-3, ml_dtypes.bfloat16: 8e-3, np.float32: 1e-5, np.float64: 1e-13}
EPSILON = float(np.float32(1e-5))
each_type = pytest.mark.parametrize("dtype", ERRORS)


def per_channel(vector):
    return vector.astype(np.float64)[:, None, None]


def standardized(x, groups):
    if x.size == 0:
        return x.astype(np.float64)
    rows = x.astype(np.float64).reshape(len(x), groups, -1)
    rows = (rows - rows.mean(2, keepdims=True)) / np.sqrt(rows.var(2, keepdims=True) + EPSILON)
    return rows.reshape(x.shape)


def check_on_pictures(body, dtype, formula, opset=18, **weights):
    model = build(f"{type_name(dtype)}[n,6,h,w] x", body, opset=opset, **weights)
    shapes = [(2, 6, 5, 7), (1, 6, 1, 19), (0, 6, 2, 2)]
    feeds = [{"x": random(*shape, dtype=dtype)} for shape in shapes]
    check(model, *feeds, error=ERRORS[dtype], expected=lambda x: formula(x).astype(dtype))


@each_type
def test_batch_normalization(dtype):
    s, b, m, v = abs(random(4, 6, dtype=dtype))

    def formula(x):
        centered = x.astype(np.float64) - per_channel(m)
        return centered / np.sqrt(per_channel(v) + EPSILON) * per_channel(s) + per_channel(b)

    check_on_pictures("y = BatchNormalization(x, s, b, m, v)", dtype, formula, s=s, b=b, m=m, v=v)


@each_type
@pytest.mark.parametrize(
    ("operator", "opset", "groups", "parameters"),
    [
        ("InstanceNormalization", 18, 6, 6),
        ("GroupNormalization<num_groups = 2>", 18, 2, 2),
        ("GroupNormalization<num_groups = 2>", 21, 2, 6),
    ],
)
def test_normalization_by_groups(dtype, operator, opset, groups, parameters):
    s, b = random(2, parameters, dtype=dtype)
    scale, bias = (per_channel(np.repeat(vector, 6 // parameters)) for vector in (s, b))

    def formula(x):
        return standardized(x, groups) * scale + bias

    check_on_pictures(f"y = {operator}(x, s, b)", dtype, formula, opset, s=s, b=b)


def test_variance_survives_a_large_mean():
    model = build("float[2,1,500] x", "y = LayerNormalization(x, s)", s=np.ones(500, np.float32))
    feed = {"x": random(2, 1, 500) + 1000}
    check(model, feed, error=1e-3, expected=lambda x: standardized(x, 1).astype(np.float32))


@pytest.mark.parametrize(
    ("opset", "mode", "outputs"),
    [(15, "training_mode = 1,", "y, mean, var"), (9, "", "y, mean, var, own_mean, own_var")],
)
def test_batch_statistics(opset, mode, outputs):
    body = f"{outputs} = BatchNormalization<{mode} momentum = 0.75>(x, s, b, m, v)"
    weights = dict(zip("sbmv", abs(random(4, 6)), strict=True))
    model = build("float[n,6,w] x", body, outputs, opset=opset, **weights)
    check(model, {"x": random(1, 6, 2)}, {"x": random(3, 6, 19) + 5}, terms=1)


def test_a_stash_of_doubles_has_their_range_and_type():
    body = """y, mean, inverse = LayerNormalization<stash_type = 11>(x, s)
              rms, factor = SimplifiedLayerNormalization<stash_type = 11>(x, s)
              group = GroupNormalization<stash_type = 11, num_groups = 1>(x, s, zeros)"""
    weights = {"s": np.ones(6, np.float32), "zeros": np.zeros(6, np.float32)}
    model = build("float[n,6] x", body, "y, group, rms, mean, inverse, factor", opset=21, **weights)

    def formula(x):
        x, rows = x.astype(np.float64), {"axis": 1, "keepdims": True}
        y, factor = standardized(x, 1).astype(np.float32), (x * x).mean(**rows) ** -0.5
        return [y, y, np.float32(x * factor), x.mean(**rows), 1 / x.std(**rows), factor]

    check(model, {"x": random(3, 6, scale=1e30)}, expected=formula)


@pytest.mark.parametrize("stash", [10, 16])
def test_a_stash_of_halves_loses_nothing(stash):
    body = f"y = RMSNormalization<stash_type = {stash}>(x, s)"
    check(build("float[n,6] x", body, opset=23, s=random(6)), {"x": random(3, 6, scale=1e3)})


@pytest.mark.parametrize(
    ("body", "outputs", "problem"),
    [
        ("y, mean, var = BatchNormalization(x, v, v, v, v)", "y, mean", "output 1 ('mean')"),
        ("y = BatchNormalization(x, v, v, short, v)", "y", "the mean has shape [2]"),
        ("y = GroupNormalization(x, v, v)", "y", "'num_groups' is missing"),
        ("y = GroupNormalization<num_groups = 0>(x, v, v)", "y", "must be positive"),
        ("y = GroupNormalization<num_groups = 4>(x, v, v)", "y", "not divisible by num_groups 4"),
        ("y = GroupNormalization<num_groups = 2>(x, short, v)", "y", "vector of length 6"),
        ("y = GroupNormalization<num_groups = 2, stash_type = 7>(x, v, v)", "y", "is i64, but"),
        ("y = InstanceNormalization(v, v, v)", "y", "needs at least 3 axes"),
    ],
)
def test_refusals(body, outputs, problem):
    model = build("float[1,6,4] x, float[6] v, float[2] short", body, outputs, opset=21)
    assert problem in refusal(model)

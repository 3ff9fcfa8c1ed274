"""Composed operators keep their relative accuracy where a plain formula cancels or overflows."""

import numpy as np
import pytest

from harness import build, check, compiled, ints, type_name

ROWS = [[20, 0, 1], [-3, 15, -4], [0, -70, -71], [5, 5, -30], [0, -np.inf, -25], [1, 2, 3]]


def assert_accurate(body, x, wanted, ulps=8, **weights):
    model = build(f"{type_name(x.dtype)}{list(x.shape)} x", body, opset=22, **weights)
    for flags in [(), ("-O0",)]:
        (y,) = compiled(model, *flags).run(None, {"x": x})
        np.testing.assert_allclose(y, wanted, rtol=ulps * np.finfo(x.dtype).eps)


def log_sum_exp(rows):
    """As each row's peak and the rest."""
    ordered = np.sort(np.longdouble(rows))
    peak = ordered[:, -1:]
    return peak, np.log1p(np.exp(ordered[:, :-1] - peak).sum(1, keepdims=True))


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_a_near_certain_class_is_not_rounded_to_certain(dtype):
    x = np.array(ROWS, dtype)
    peak, rest = log_sum_exp(x)
    wanted = x - peak - rest
    assert_accurate("y = LogSoftmax(x)", x, wanted)
    assert_accurate("y = LogSoftmax<axis = 0>(x)", x.T.copy(), wanted.T)
    assert_accurate("y = ReduceLogSumExp(x, axes)", x, peak + rest, axes=ints(1))
    body = 'y = SoftmaxCrossEntropyLoss<reduction = "none">(x, labels)'
    assert_accurate(body, x, -wanted.max(1), labels=x.argmax(1))


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize(
    ("operator", "function"),
    [
        ("Softplus", lambda x: np.logaddexp(x, 0)),
        ("Mish", lambda x: x * np.tanh(np.logaddexp(x, 0))),
        ("Elu", lambda x: np.where(x < 0, np.expm1(x), x)),
        ("Celu<alpha = 2.0>", lambda x: np.where(x < 0, 2 * np.expm1(x / 2), x)),
        ("Selu<alpha = 2.0, gamma = 3.0>", lambda x: 3 * np.where(x < 0, 2 * np.expm1(x), x)),
    ],
)
def test_activations_near_zero_and_in_their_tails(operator, function, dtype):
    magnitudes = np.geomspace(1e-30, 80, 200)
    x = np.concatenate([magnitudes, -magnitudes, [1000]]).astype(dtype)
    assert_accurate(f"y = {operator}(x)", x, function(np.longdouble(x)))


def test_a_mean_of_large_integers_does_not_wrap():
    rows = [[2**62] * 3, [-(2**63), -(2**63), 1], [7, -1, -1], [-7, 1, 1], [2**55 + 1, 2, 2]]
    means = [abs(sum(row)) // 3 * (1 if sum(row) > 0 else -1) for row in rows]
    model = build("int64[n,m] x", "y = ReduceMean<keepdims = 0>(x, axes)", axes=ints(1))
    check(model, {"x": np.array(rows)}, expected=lambda x: ints(*means))


@pytest.mark.parametrize(("name", "window"), [("Hann", np.hanning), ("Blackman", np.blackman)])
def test_a_window_in_f64_is_computed_in_f64(name, window):
    model = build("int64 n", f"y = {name}Window<periodic = 0, output_datatype = 11>(n)")
    check(model, {"n": np.array(401)}, expected=lambda n: window(n), error=1e-14)


def test_an_f64_picture_is_sampled_at_f64_positions():
    model = build("double[1,1,1,w] x, float[1,1,1,2] grid", "y = GridSample(x, grid)", opset=20)
    feed = {"x": np.arange(3001.0).reshape(1, 1, 1, -1), "grid": np.float32([[[[0.1, 0]]]])}
    place = np.full((1, 1, 1, 1), (float(np.float32(0.1)) + 1) / 2 * 3001 - 0.5)
    check(model, feed, expected=lambda x, grid: place, error=1e-14)

import math

import ml_dtypes
import numpy as np
import pytest

from harness import assert_same, build, check, compiled, random, runnable_cpus, type_name
from onnx_compile import Error

SPECIAL = np.array([0, -0.0, np.inf, -np.inf, np.nan, 1e-40, -1e-40, 3e38, -3e38], np.float32)
erf = np.vectorize(math.erf)

# The bounds in docs/numerics.md, in units in the last place.
FUNCTIONS = {
    "Exp": (np.exp, 2),
    "Log": (np.log, 2),
    "Erf": (erf, 2),
    "Tanh": (np.tanh, 3),
    "Sin": (np.sin, 1),
    "Cos": (np.cos, 1),
    "Tan": (np.tan, 3),
    "Atan": (np.arctan, 3),
    "Asin": (np.arcsin, 5),
    "Acos": (np.arccos, 5),
    "Sinh": (np.sinh, 8),
    "Cosh": (np.cosh, 8),
    "Asinh": (np.arcsinh, 5),
    "Acosh": (np.arccosh, 5),
    "Atanh": (np.arctanh, 5),
}


def spread_floats():
    """Evenly spaced bit patterns, and a dense cover of the range where functions bend."""
    patterns = np.arange(0, 2**32, 20011, np.int64).astype(np.uint32).view(np.float32)
    dense = np.linspace(-12, 12, 200_001, dtype=np.float32)
    return np.concatenate([SPECIAL, patterns[np.isfinite(patterns)], dense])


def largest_error(y, function, *arguments):
    """In units in the last place. Values that are not finite, and signs, must be right."""
    with np.errstate(all="ignore"):
        exact = function(*(x.astype(np.float64) for x in arguments))
        rounded = exact.astype(np.float32)
    finite = np.isfinite(rounded)
    np.testing.assert_array_equal(y[~finite], rounded[~finite])
    np.testing.assert_array_equal(np.signbit(y[finite]), np.signbit(rounded[finite]))
    return (abs(y[finite] - exact[finite]) / np.spacing(abs(rounded[finite]))).max()


@pytest.mark.parametrize("cpu", runnable_cpus())
def test_functions_keep_their_error_bounds(cpu):
    x, body = spread_floats(), " ".join(f"y{name} = {name}(x)" for name in FUNCTIONS)
    model = build("float[n] x", body, ", ".join(f"y{name}" for name in FUNCTIONS))
    results = compiled(model, "--cpu", cpu).run(None, {"x": x})
    for y, (name, (function, bound)) in zip(results, FUNCTIONS.items(), strict=True):
        assert largest_error(y, function, x) <= bound, name


@pytest.mark.parametrize("cpu", runnable_cpus())
def test_pow_is_within_an_ulp_and_has_the_special_values_of_c(cpu):
    plain = np.float32([1, -1, 2, -2, 3, -3, 0.5, -0.5, 1e-3, 40.5, 2**24 - 1, 1 + 2**-23])
    x = np.concatenate([plain, SPECIAL, spread_floats()[::100]])[:, None]
    p = np.concatenate([plain, SPECIAL, random(50, scale=5)])
    session = compiled(build("float[n,1] x, float[m] p", "y = Pow(x, p)"), "--cpu", cpu)
    assert largest_error(session.run(None, {"x": x, "p": p})[0], np.power, x, p) <= 1


@pytest.mark.parametrize(("operator", "function"), [("Asinh", np.arcsinh), ("Acosh", np.arccosh)])
def test_area_functions_of_large_doubles(operator, function):
    x = 2.0 ** np.linspace(1, 1023, 4000)
    [y] = compiled(build("double[n] x", f"y = {operator}(x)")).run(None, {"x": x})
    np.testing.assert_array_max_ulp(y, function(x), 3)


@pytest.mark.parametrize("cpu", runnable_cpus())
def test_gelu_keeps_its_error_bound(cpu):
    x = spread_floats()
    x = x[np.isfinite(x) & (abs(x) > 1e-30)]
    session = compiled(build("float[n] x", "y = Gelu(x)", opset=20), "--cpu", cpu)
    exact = x * (1 + erf(x.astype(np.float64) / math.sqrt(2))) / 2
    assert (abs(session.run(None, {"x": x})[0] - exact) <= 2e-7 * abs(x)).all()
    [special] = session.run(None, {"x": np.float32([np.inf, np.nan, 0])})
    np.testing.assert_array_equal(special, [np.inf, np.nan, 0])


@pytest.mark.parametrize("cpu", runnable_cpus())
def test_sigmoid_keeps_its_error_bound(cpu):
    x = spread_floats()
    x = x[~((x < -87) & (x > -104))]
    [y] = compiled(build("float[n] x", "y = Sigmoid(x)"), "--cpu", cpu).run(None, {"x": x})
    assert largest_error(y, lambda x: 1 / (1 + np.exp(-x)), x) <= 3.5


@pytest.mark.parametrize("cpu", runnable_cpus())
def test_a_gate_keeps_the_sigmoids_error_bound(cpu):
    x = spread_floats()
    x = x[~((x < -87) & (x > -1000))]
    [y] = compiled(build("float[n] x", "s = Sigmoid(x) y = Mul(s, x)"), "--cpu", cpu).run(
        None, {"x": x}
    )
    assert largest_error(y, lambda x: x / (1 + np.exp(-x)), x) <= 3.5


@pytest.mark.parametrize("cpu", runnable_cpus())
@pytest.mark.parametrize("half", [np.float16, ml_dtypes.bfloat16])
def test_halves_convert_exactly(half, cpu):
    code = {np.float16: 10, ml_dtypes.bfloat16: 16}[half]
    body = f"y = Cast<to = {code}>(x) z = Cast<to = 1>(h)"
    model = build(f"float[n] x, {type_name(half)}[m] h", body, "y, z")
    x, h = spread_floats(), np.arange(2**16, dtype=np.uint16).view(half)
    with np.errstate(all="ignore"):
        expected = [x.astype(half), h.astype(np.float32)]
        assert_same(compiled(model, "--cpu", cpu).run(None, {"x": x, "h": h}), expected)


@pytest.mark.parametrize(("operator", "function"), [("Max", np.maximum), ("Min", np.minimum)])
def test_extremes_pass_on_nan(operator, function):
    model = build("float[9,1] a, float[9] b", f"y = {operator}(a, b)")
    feed = {"a": SPECIAL[:, None], "b": SPECIAL}
    check(model, feed, error=0, expected=lambda a, b: function(a, b))


def test_any_dynamic_size_may_broadcast():
    model = build("bool[p,1] c, float[q,r] a, float[s] b", "y = Where(c, a, b)")
    sizes = [(3, 3, 37, 37), (1, 3, 1, 37), (3, 1, 37, 1), (1, 1, 1, 1), (0, 1, 5, 5)]
    feeds = [{"c": random(p, 1) > 0, "a": random(q, r), "b": random(s)} for p, q, r, s in sizes]
    check(model, *feeds, error=0, expected=lambda c, a, b: np.where(c, a, b))


def test_sizes_that_do_not_broadcast_are_an_error():
    session = compiled(build("float[n] a, float[m] b", "[sum] y = Add(a, b)"))
    with pytest.raises(Error, match=r"node 'sum' \(Add\): shapes \[2\] and \[3\] do not broadcast"):
        session.run(None, {"a": random(2), "b": random(3)})


def test_integer_division_truncates_and_reports_zero():
    session = compiled(build("int32[3] a, int32[3] b", "y = Div(a, b)"))
    a = np.array([-7, 7, -(2**31)], np.int32)
    quotients = session.run(None, {"a": a, "b": np.array([2, -2, -1], np.int32)})
    assert quotients[0].tolist() == [-3, -3, -(2**31)]
    with pytest.raises(Error, match="integer division by zero"):
        session.run(None, {"a": a, "b": np.array([2, 0, 1], np.int32)})


@pytest.mark.parametrize("length", [1, 2, 5, 64, 2000])
def test_boolean_constants_keep_their_values(length):
    truths = np.arange(length) % 3 == 1
    model = build(
        f"float[{length}] x", "y = Where(c, x, zero) z = Not(c)", "y, z", c=truths, zero=0.0
    )
    check(model, {"x": random(length)}, error=0, expected=lambda x: [x * truths, ~truths])

"""Products after a ReLU leave out the terms of its zeros, and give the same sums."""

import numpy as np
import pytest

from harness import build, check, compiled, emit, library, load, random, runnable_cpus

CPUS = [cpu for cpu in ("x86-64-v3", "x86-64-v4") if cpu in runnable_cpus()]


def layers(depth, columns, dtype=np.float32, w=None):
    """A ReLU between two products."""
    w = random(depth, columns) if w is None else w
    body = "h = MatMul(x, v) r = Relu(h) wide = Cast<to = 1>(w) y = MatMul(r, wide)"
    return build("float[n, 9] x", body, v=random(9, depth), w=w.astype(dtype))


def is_sparse(model, cpu):
    return "#nn.schedule<sparse" in emit(model, "scheduled", f"--cpu={cpu}")


@pytest.mark.parametrize("cpu", CPUS)
@pytest.mark.parametrize("dtype", [np.float32, np.float16])
@pytest.mark.parametrize(("depth", "columns"), [(64, 128), (144, 100), (53, 160), (256, 250)])
def test_a_matmul(cpu, dtype, depth, columns):
    model = layers(depth, columns, dtype)
    assert is_sparse(model, cpu)
    check(model, *({"x": random(rows, 9)} for rows in (0, 1, 7, 431)), flags=[f"--cpu={cpu}"])


@pytest.mark.parametrize("cpu", CPUS)
@pytest.mark.parametrize(
    ("attributes", "window"),
    [("", (1, 1)), ("<strides = [2, 2], pads = [1, 1, 1, 1]>", (3, 3)), ("<group = 2>", (1, 2))],
)
def test_a_convolution(cpu, attributes, window):
    groups = 2 if "group" in attributes else 1
    model = build(
        "float[n, 5, h, 7] x",
        f"c = Conv(x, v, b) r = Clip(c, low, high) y = Conv{attributes}(r, w)",
        v=random(64 * groups, 5, 1, 1),
        b=random(64 * groups),
        w=random(96 * groups, 64, *window),
        low=0.0,
        high=6.0,
    )
    assert is_sparse(model, cpu)
    feeds = [{"x": random(*shape)} for shape in [(1, 5, 1, 7), (3, 5, 12, 7)]]
    check(model, *feeds, flags=[f"--cpu={cpu}"])


@pytest.mark.parametrize("cpu", CPUS)
def test_the_bits_are_those_of_whole_sums_on_any_threads(cpu):
    v, w, x = random(9, 128), random(128, 128), random(500, 9)
    x[3], x[4, 0], x[5, 0] = 0, np.nan, np.inf
    [r] = compiled(build("float[n, 9] x", "h = MatMul(x, v) y = Relu(h)", v=v)).run(None, {"x": x})
    whole = compiled(build("float[n, 128] r", "y = MatMul(r, w)", w=w), f"--cpu={cpu}")
    path = library(layers(128, 128), f"--cpu={cpu}")
    for threads in (1, 3):
        np.testing.assert_array_equal(
            load(path, threads).run(None, {"x": x}), whole.run(None, {"r": r})
        )


@pytest.mark.parametrize("dtype", [np.float32, np.float16])
@pytest.mark.parametrize("weight", [np.inf, np.nan])
def test_a_weight_that_is_not_finite_makes_nan_of_a_zero(dtype, weight):
    w = random(64, 128)
    w[5, 77] = weight
    [y] = compiled(layers(64, 128, dtype, w)).run(None, {"x": np.zeros((20, 9), np.float32)})
    np.testing.assert_array_equal(np.isnan(y), np.broadcast_to(np.arange(128) == 77, y.shape))


def test_few_rows_read_large_weights_in_order():
    model = layers(1024, 1024)
    assert not is_sparse(model, "x86-64-v4")
    assert "schedule<sparse" in emit(model, "scheduled", "--cpu=x86-64-v4", "--typical-dim=n=64")

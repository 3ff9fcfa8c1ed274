"""Products with weights that are quantized in blocks."""

import re

import ml_dtypes
import numpy as np
import pytest

from harness import build, check, compiled, emit, library, load, random, runnable_cpus
from piping import arrays_like, emulate

ROWS = (1, 2, 3, 4, 5, 7, 9, 13, 0, 53, 131)


class Weights:
    """A matrix as MatMulNBits takes it, and its `values`."""

    def __init__(self, depth, columns, bits, block, zeros=None, dtype=np.float32):
        blocks = -(-depth // block)
        codes = random(columns, blocks, block, dtype=np.uint8) >> (8 - bits)
        # The largest codes, whose sums are the first to overflow.
        codes[0] = 2**bits - 1
        scales = (random(columns, blocks) / 2**bits).astype(dtype)
        points = random(columns, blocks, dtype=np.uint8) >> (8 - bits)
        self.arrays = {"b": self.packed(codes, bits), "s": scales}
        if zeros == "integers":
            self.arrays["z"] = self.packed(points, bits)
        elif zeros == "floats":
            points = self.arrays["z"] = (points + 0.25).astype(dtype)
        else:
            points[:] = 2 ** (bits - 1)
        values = (codes - points[..., None].astype(float)) * scales[..., None]
        self.values = values.reshape(columns, -1)[:, :depth].T
        self.form = f"K = {depth}, N = {columns}, bits = {bits}, block_size = {block}"
        self.block, self.dtype = block, dtype

    @staticmethod
    def packed(codes, bits):
        fields = np.unpackbits(codes[..., None], axis=-1, count=bits, bitorder="little")
        return np.packbits(fields.reshape(*codes.shape[:-1], -1), axis=-1, bitorder="little")

    def model(self, level):
        kind = "float16" if self.dtype == np.float16 else "float"
        node = f"com.microsoft.MatMulNBits<{self.form}, accuracy_level = {level}>"
        body = f"y = {node}(x, {', '.join(self.arrays)})"
        return build(f"{kind}[rows, {len(self.values)}] x", body, **self.arrays)


FORMS = [
    (96, 40, 4, 32),
    (1100, 70, 4, 16, "integers"),
    (300, 200, 4, 128, "floats"),
    (128, 16, 2, 32, "integers"),
    (80, 5, 2, 16),
    (192, 33, 8, 64, "integers"),
    (48, 64, 8, 16),
]


def whole_bytes(rows, depth):
    """Rows that 8 bits hold exactly, with another scale for each 32 elements."""
    x = np.maximum(random(rows, -(-depth // 32), 32, dtype=np.int8), -127).astype(np.float32)
    x[:1], x[..., ::16] = 127, -127
    x *= 2.0 ** (random(*x.shape[:2], 1, dtype=np.int8) % 4)
    return x.reshape(rows, x.shape[1] * 32)[:, :depth]


def assert_product(actual, x, weights, error=2e-6):
    assert actual.shape == (len(x), weights.values.shape[1])
    assert (abs(actual - x @ weights.values) <= error * (abs(x) @ abs(weights.values))).all()


@pytest.mark.parametrize("form", FORMS, ids=str)
def test_floats_stay_floats(form):
    weights = Weights(*form)
    for flags in [], ["-O0"]:
        session = compiled(weights.model(level=1), *flags)
        for x in (random(rows, form[0]) for rows in ROWS):
            assert_product(session.run(None, {"x": x})[0], x, weights)


@pytest.mark.parametrize("form", FORMS, ids=str)
def test_bytes_lose_only_their_rounding(form):
    weights = Weights(*form)
    session = compiled(weights.model(level=4))
    for rows in ROWS:
        x = whole_bytes(rows, form[0])
        assert_product(session.run(None, {"x": x})[0], x, weights)
        x = random(rows, form[0])
        assert_product(session.run(None, {"x": x})[0], x, weights, error=1 / 127)


@pytest.mark.parametrize("cpu", runnable_cpus())
def test_each_cpu(cpu):
    weights, x = Weights(*FORMS[3]), whole_bytes(15, FORMS[3][0])
    session = compiled(weights.model(level=4), "--cpu", cpu)
    for rows in 1, 15:
        assert_product(session.run(None, {"x": x[:rows]})[0], x[:rows], weights)


@pytest.mark.parametrize("form", [FORMS[0], FORMS[3], FORMS[5]], ids=str)
@pytest.mark.parametrize("cpu", ["armv8-a", "armv8-a-dotprod", "armv8-a-i8mm"])
def test_each_arm_cpu(cpu, form):
    weights = Weights(*form)
    path = library(weights.model(level=4), "--cpu", cpu)
    for x in (whole_bytes(rows, form[0]) for rows in (1, 11)):
        like = [np.float32(x @ weights.values)]
        assert_product(arrays_like(like, emulate(path, {"x": x}))[0], x, weights)


@pytest.mark.parametrize("level", [1, 4])
def test_rows_do_not_depend_on_threads_or_on_each_other(level):
    path, x = library(Weights(512, 400, 4, 32).model(level)), random(140, 512)
    x[1, 5], x[2, 40], x[3], x[4] = np.nan, np.inf, 0, x[4] * 1e-25
    for rows in 4, 140:
        one, two = (load(path, threads).run(None, {"x": x[:rows]})[0] for threads in (1, 2))
        np.testing.assert_array_equal(one, two)
        assert np.isnan(one[1]).all() and not np.isfinite(one[2]).any() and not one[3].any()
        assert np.isfinite(one[0]).all() and np.isfinite(one[4:]).all() and one[4:].all()


@pytest.mark.parametrize("zeros", [None, "integers"])
def test_floats_of_any_size_meet_the_exact_weights(zeros):
    weights, x = Weights(64, 100, 4, 32, zeros), random(30, 64)
    x[0, 3], x[1, 40], x[2] = 1e30, np.inf, x[2] * 1e-36
    session = compiled(weights.model(level=0))
    for rows in 3, 30:
        y = session.run(None, {"x": x[:rows]})[0]
        assert_product(y[0:3:2], x[0:3:2], weights)
        with np.errstate(invalid="ignore"):
            np.testing.assert_array_equal(y[1], np.inf * weights.values[40])


def test_halves():
    weights = Weights(128, 24, 4, 32, "floats", np.float16)
    x = random(6, 128, dtype=np.float16)
    y = compiled(weights.model(level=0)).run(None, {"x": x})[0]
    np.testing.assert_allclose(y, x @ weights.values, rtol=1e-3, atol=1e-4)


@pytest.mark.parametrize(
    ("dtype", "stored"), [(ml_dtypes.bfloat16, "bf16"), (np.float16, "f16"), (np.float32, "f32")]
)
def test_scales_take_the_bits_that_they_need(dtype, stored):
    weights = Weights(512, 40, 4, 32, dtype=dtype)
    weights.dtype, weights.arrays["s"] = np.float32, np.float32(weights.arrays["s"])
    model, x = weights.model(level=0), random(2, 512)
    assert f"> : tensor<3x16x16x{stored}>" in emit(model, "optimized")
    assert_product(compiled(model).run(None, {"x": x})[0], x, weights)


@pytest.mark.parametrize(
    ("dtype", "bits", "depth", "block", "has_zeros"),
    [
        (ml_dtypes.int4, 4, 128, 32, False),
        (ml_dtypes.int4, 4, 100, 16, True),
        (ml_dtypes.uint4, 4, 96, 48, True),
        (ml_dtypes.uint4, 4, 50, 0, True),
        (ml_dtypes.int2, 2, 64, 32, True),
        (ml_dtypes.uint2, 2, 64, 16, False),
        (np.int8, 8, 64, 32, True),
        (np.uint8, 8, 64, 32, False),
        (ml_dtypes.int4, None, 64, 8, True),
    ],
)
@pytest.mark.parametrize("is_transposed", [False, True])
def test_dequantized_weights_stay_packed(dtype, bits, depth, block, has_zeros, is_transposed):
    def codes(rows):
        limits = ml_dtypes.iinfo(dtype)
        return np.random.default_rng(rows).integers(limits.min, limits.max + 1, (rows, 1400))

    blocks = -(-depth // (block or depth))
    w, s, z = codes(depth), random(blocks, 1400), codes(blocks) * has_zeros
    values = (w - z.repeat(block or depth, 0)[:depth]) * s.repeat(block or depth, 0)[:depth]
    arrays = {"w": w.astype(dtype), "s": s} | ({"z": z.astype(dtype)} if has_zeros else {})
    arrays = {
        name: x[0] if len(x) == 1 else x.T.copy() if is_transposed else x
        for name, x in arrays.items()
    }
    body = f"""
        v = DequantizeLinear<axis = {int(is_transposed == bool(block))}, block_size = {block}>
            ({", ".join(arrays)})
        y = Gemm<transB = {int(is_transposed)}>(x, v)"""
    model = build(f"float[rows, {depth}] x", body, opset=25, **arrays)
    assert re.findall(r"nn.block_matmul.* bits = (\d)", emit(model, "optimized")) == (
        [str(bits)] if bits else []
    )
    feeds = ({"x": random(rows, depth)} for rows in (1, 20))
    check(model, *feeds, expected=lambda x: np.float32(x @ values))

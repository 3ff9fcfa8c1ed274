"""The forms of ONNX Runtime's products with packed weights that only its GPUs have kernels for."""

import ml_dtypes
import numpy as np
import pytest

from harness import assert_same, build_microsoft, check, compiled, peer, random, refusal
from packed_weights import FLOAT4, in_cuda_order, pack, random_codes, spread

X = random(3, 128)


def product(node, **weights):
    return build_microsoft("float[n,128] x", f"y = {node}", **weights)


@pytest.mark.parametrize(("bits", "order"), [(2, 1), (8, 1), (4, 2)])
def test_prepacked_weights(bits, order):
    def model(codes, order):
        form = f"K = 128, N = 24, bits = {bits}, block_size = 64, weight_prepacked = {order}"
        packed = pack(codes, bits).reshape(24, 2, -1)
        return product(f"MatMulNBits<{form}>(x, q, s)", q=packed, s=random(24, 2))

    codes = random_codes(bits, 24, 128)
    session = compiled(model(in_cuda_order(codes, bits, 70 + 10 * order), order))
    assert_same(session.run(None, {"x": X}), peer(model(codes, 0)).run(None, {"x": X}), 1e-5)


def test_prepacked_weights_have_whole_tiles():
    node = "MatMulNBits<K = 128, N = 3, block_size = 128, weight_prepacked = 1>(x, q, s)"
    message = refusal(product(node, q=random(3, 1, 64, dtype=np.uint8), s=random(3, 1)))
    assert "128 rows and 3 columns, but need multiples of 64 and 4" in message


def test_an_adapter_may_be_left_out():
    node = 'y = MatMulNBits<K = 128, N = 5, block_size = 64>(x, q, s, "", "", bias)'
    model = build_microsoft("float[3,128] x, uint8[n,2,32] q, float[n,2] s", node, bias=random(5))
    check(
        model, *({"x": X, "q": random(n, 2, 32, dtype=np.uint8), "s": random(n, 2)} for n in (0, 5))
    )


def test_floats_of_4_bits():
    codes, scales = random_codes(4, 21, 128), random(21, 8, dtype=ml_dtypes.float8_e4m3fn)
    weights = {"q": pack(codes, 4), "s": scales.view(np.uint8), "g": 0.3, "bias": random(21)}
    values = FLOAT4[codes] * spread(np.float32(scales), 16, 128) * np.float32(0.3)
    model = product("MatMulBlockQuantizedFp4Weight(x, q, s, g, g, bias)", **weights)
    check(model, {"x": X}, expected=lambda x: x @ values.T + weights["bias"])


def test_floats_of_8_bits():
    codes, scales = random(21, 128, dtype=ml_dtypes.float8_e4m3fn), random(21, 3)
    model = product(
        "MatMulBlockQuantizedFp8Weight<block_size = 48>(x, q, s, a)", q=codes, s=scales, a=0.25
    )
    rounded = np.float32((X * 4).astype(codes.dtype)) / 4
    wanted = rounded @ (np.float32(codes) * spread(scales, 48, 128)).T
    assert_same(compiled(model).run(None, {"x": X}), [wanted], 1e-5)

"""Inputs that need converting keep their values, or are refused."""

from array import array
from math import inf, nan

import ml_dtypes
import numpy as np
import onnx
import pytest

from harness import assert_same, build, compiled, save, tool, type_name
from onnx_compile import Error
from onnx_compile.__main__ import main


class Foreign:
    """Like another library's tensor, which casts to whatever type numpy asks for."""

    def __array__(self, dtype=None, copy=None):
        return np.array([2.5], dtype)


CASES = {
    np.int64: (
        [[2.0, -3], [True], (2**63 - 1, 1.0), range(3), array("i", [1]), [np.uint8(7)], []],
        [[2.7], [nan], [inf], [2**63], [np.uint64(2**63)], [None], ["3"], [1j], Foreign()],
    ),
    np.uint64: ([[2**64 - 1, 1]], [[-1], [np.int64(-1)]]),
    np.uint8: ([[0, 255]], [[256], [np.int64(300)], [np.float32(0.5)], array("i", [-1])]),
    ml_dtypes.int4: ([[-8, 7]], [[8], [0.5]]),
    np.bool_: ([[True, False], [0, 1.0]], [[2], [0.5], [nan], [None], ["no"]]),
    np.float32: (
        [[2.7, 1e-50], [nan, -inf], [True, 2**70], [np.float64(0.1)], Foreign()],
        [[1e40], [1.0, None], ["3"], [1j], [np.complex64(1j)], [[1.0], [1.0, 2.0]]],
    ),
    np.float16: ([[65519, 0.1]], [[65520], [np.float32(1e5)]]),
    ml_dtypes.bfloat16: ([[0.1, 1e38, ml_dtypes.bfloat16(3)]], [[1e39]]),
    ml_dtypes.float8_e4m3fn: ([[0.1, 448]], [[500], [inf]]),
}


@pytest.mark.parametrize("dtype", CASES)
def test_a_value_is_kept_or_refused(dtype):
    session = compiled(build(f"{type_name(dtype)}[n] x", "y = Identity(x)", opset=21))
    kept, refused = CASES[dtype]
    for value in kept:
        assert_same(session.run(None, {"x": value}), [np.asarray(value, dtype)])
    for value in refused:
        with pytest.raises(Error, match="input 'x' (has the value|is not an array)"):
            session.run(None, {"x": value})


def test_scalars_sequences_and_optionals():
    inputs = "int64 x, seq(int64[n]) s, optional(int64[n]) o"
    body = "a = ConcatFromSequence<axis=0>(s) b = OptionalGetElement(o) c = Add(a, b) y = Add(c, x)"
    session, feed = compiled(build(inputs, body)), {"x": 2.0, "s": [[1]], "o": [4]}
    assert session.run(None, feed)[0].tolist() == [7]
    for wrong in ({"x": 2.7}, {"x": np.float32(2.7)}, {"s": [[2.7]]}, {"o": [2.7]}):
        with pytest.raises(Error, match=r"has the value 2\.7\d*, which int64 cannot hold"):
            session.run(None, feed | wrong)


def test_any_byte_but_zero_is_true():
    body = "y = Cast<to=1>(x) z = Not(x) e = And(x, t)"
    session = compiled(build("bool[n] x", body, "y, z, e", t=np.True_))
    x = np.arange(256, dtype=np.uint8)
    assert_same(session.run(None, {"x": x.view(bool)}), [np.float32(x > 0), x == 0, x > 0])


@pytest.mark.parametrize(("value", "status"), [(255, 0), (300, 1), (-1, 1), (np.float32(2), 1)])
def test_a_files_value_is_kept_or_refused(value, status):
    model = save(build("uint8[1] x", "y = Identity(x)"))
    if isinstance(value, int):
        tensor = onnx.TensorProto(data_type=onnx.TensorProto.UINT8, dims=[1], int32_data=[value])
        onnx.save_tensor(tensor, path := "x.pb")
    else:
        np.save(path := "x.npy", [value])
    tool("onnx-run", model, "--input", path, status=status)
    assert main(["verify", model, "--input", path]) == status

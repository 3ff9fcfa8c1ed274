"""`OrtValue` and `IOBinding`."""

import ml_dtypes
import numpy as np
import onnx
import onnxruntime
import pytest

import onnx_compile
from harness import assert_same, build, random
from onnx_compile import Error, OrtValue

MODEL = build("float[n,n] x", "y = MatMul(x, x) t = Transpose(x)", "y, t")
X = np.round(random(40, 40) * 4)
wrap = OrtValue.ortvalue_from_numpy


@pytest.fixture(scope="module")
def session(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("ONNX_COMPILE_CACHE", str(tmp_path_factory.mktemp("cache")))
        return onnx_compile.InferenceSession(MODEL.SerializeToString())


def binding_program(engine, session):
    x, y = X.copy(), np.zeros_like(X)
    binding = engine.IOBinding(session)
    binding.bind_input("x", "cpu", 0, onnx.TensorProto.FLOAT, x.shape, x.ctypes.data)
    binding.bind_output("t")
    binding.bind_output("y", "cpu", 0, np.float32, y.shape, y.ctypes.data)
    session.run_with_iobinding(binding)
    (held, own), copies = binding.get_outputs(), binding.copy_outputs_to_cpu()
    x += 1
    session.run_with_iobinding(binding)
    value = engine.OrtValue.ortvalue_from_shape_and_type([40, 40], np.float32)
    value.update_inplace(X)
    [result] = session.run_with_ort_values(["t"], {"x": value})
    arrays = [y, held.numpy(), *copies, np.from_dlpack(result), *session.run(["y"], {"x": value})]
    facts = [own.data_ptr() == y.ctypes.data, own.shape(), own.data_type(), own.element_type()]
    facts += [own.device_name(), own.tensor_size_in_bytes(), own.is_tensor(), own.has_value()]
    return [array.tolist() for array in arrays], facts


def test_a_program_that_binds_sees_no_difference(session):
    peer = onnxruntime.InferenceSession(MODEL.SerializeToString())
    assert binding_program(onnx_compile, session) == binding_program(onnxruntime, peer)


def test_a_library_writes_straight_into_a_buffer_that_no_input_shares(session):
    library, x, y = session._variants.usual.library, X.copy(), np.zeros_like(X)
    first, second = library.run(None, {"x": x}, None, {"y": (y, False), "t": (x, False)})
    assert first is y and not np.shares_memory(second, x)


@pytest.mark.parametrize("name", ["y", "t"])
@pytest.mark.parametrize("shift", [0, 1, 1599, -1599])
def test_an_output_may_overlap_an_input(session, name, shift):
    memory = np.zeros(4800, np.float32)
    x, output = (memory[start : start + 1600].reshape(40, 40) for start in (1600, 1600 + shift))
    x[...] = X
    binding = session.io_binding()
    binding.bind_ortvalue_input("x", wrap(x))
    binding.bind_ortvalue_output(name, wrap(output))
    session.run_with_iobinding(binding)
    assert_same([output], [X @ X if name == "y" else X.T])


def test_an_output_without_a_buffer_follows_the_inputs_shape(session):
    binding = session.io_binding()
    binding.bind_output("t")
    for x in (X, X[:3, :3], X[:0, :0]):
        binding.bind_cpu_input("x", x)
        session.run_with_iobinding(binding)
        assert_same(binding.copy_outputs_to_cpu(), [x.T])


@pytest.mark.parametrize(
    ("shape", "dtype"), [((40, 39), "f"), ((20, 80), "f"), ((41, 40), "f"), ((40, 40), "i")]
)
def test_a_buffer_of_another_form_is_refused_and_not_overrun(session, shape, dtype):
    memory, binding = np.zeros(2000, dtype), session.io_binding()
    binding.bind_cpu_input("x", X)
    binding.bind_output("y", "cpu", 0, memory.dtype, shape, memory.ctypes.data)
    with pytest.raises(Error, match=r"output 'y' is float32 \[40, 40\], but its buffer is"):
        session.run_with_iobinding(binding)
    assert not memory[np.prod(shape) :].any()


def test_mistakes_are_named(session):
    binding, frozen = session.io_binding(), np.frombuffer(bytes(4), np.float32)
    for mistake, message in [
        (lambda: session.run_with_iobinding(binding), "no output is bound"),
        (lambda: binding.bind_cpu_input("w", X), "no input 'w'"),
        (lambda: binding.bind_output("y", "cuda"), "no device 'cuda'"),
        (lambda: binding.bind_output("y", buffer_ptr=8), "needs a type and a shape"),
        (lambda: binding.bind_input("x", "cpu", 0, np.float32, [1, 1], 0), "null"),
        (lambda: binding.bind_input("x", "cpu", 0, onnx.TensorProto.INT4, [2], 8), "packed int4"),
        (lambda: binding.bind_ortvalue_output("y", wrap(frozen)), "read-only"),
        (lambda: wrap(X.copy()).update_inplace(X[0]), "cannot replace"),
        (lambda: session.run(None, {"x": wrap(X.astype(float))}), "has type float64"),
    ]:
        with pytest.raises(Error, match=message):
            mistake()


def test_values_hold_sequences_and_types_that_numpy_lacks():
    model = build("bfloat16[n] x, seq(float[n]) s", "y = Identity(x) t = Identity(s)", "y, t")
    session, x = onnx_compile.InferenceSession(model.SerializeToString()), X[0].astype("bfloat16")
    bits = OrtValue.ortvalue_from_numpy_with_onnx_type(x.view(np.uint16), onnx.TensorProto.BFLOAT16)
    y, t = session.run_with_ort_values(None, {"x": bits, "s": [wrap(X[1])]})
    assert t.is_tensor_sequence() and t.data_type() == "seq(tensor(float))"
    assert y.numpy().dtype == ml_dtypes.bfloat16
    same, [item] = session.run(None, {"x": y, "s": t})
    assert_same([same, item], [x, X[1]])

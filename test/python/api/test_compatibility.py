"""Code that was written for ONNX Runtime, and sessions in other processes."""

import inspect
import multiprocessing
import os
import pickle
import sys

import numpy as np
import onnx
import onnxruntime
import pytest

import onnx_compile.backend
from harness import ROOT, assert_same, build, library, load, random, save, tool

X = random(300, 400)


def scaler():
    model = build("float[n,400] x", "y = Mul(x, w) z = Neg(x)", "y, z", w=X[0])
    for output in model.graph.output:
        output.type.CopyFrom(model.graph.input[0].type)
    return model


def typical_program(engine, source):
    engine.set_default_logger_severity(3)
    engine.disable_telemetry_events()
    options = engine.SessionOptions()
    options.inter_op_num_threads = options.intra_op_num_threads = 1
    options.graph_optimization_level = engine.GraphOptimizationLevel.ORT_ENABLE_ALL
    options.execution_mode = engine.ExecutionMode.ORT_SEQUENTIAL
    options.enable_cpu_mem_arena = False
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    options.add_free_dimension_override_by_name("n", 300)
    options.add_free_dimension_override_by_name("of_another_model", 7)
    providers = [("CPUExecutionProvider", {})]
    session = engine.InferenceSession(source, sess_options=options, providers=providers)
    meta = session.get_modelmeta()
    [z] = session.run(output_names=["z"], input_feed={"x": X}, run_options=engine.RunOptions())
    return (
        [(v.name, v.type, v.shape) for v in session.get_inputs() + session.get_outputs()],
        [getattr(meta, field) for field in onnx_compile.ModelMetadata._fields],
        (session.get_providers(), engine.get_available_providers()[-1], engine.get_device()),
        z.tolist(),
    )


@pytest.mark.parametrize("form", [save, onnx.ModelProto.SerializeToString])
def test_a_typical_program_sees_no_difference(form):
    model = scaler()
    model.producer_name, model.model_version, model.doc_string = "maker", 7, 'a "text"\n'
    onnx.helper.set_model_props(model, {"labels": "{0: 'café'}", "version": "custom"})
    assert typical_program(onnx_compile, form(model)) == typical_program(onnxruntime, form(model))


@pytest.mark.parametrize("kind", ["SessionOptions", "RunOptions"])
def test_options_are_the_peers_and_no_others(kind):
    ours, theirs = getattr(onnx_compile, kind)(), getattr(onnxruntime, kind)()
    names = [name for name, member in vars(type(theirs)).items() if isinstance(member, property)]
    assert "logid" in names
    for name in names:
        setattr(ours, name, getattr(theirs, name))
    with pytest.raises(AttributeError, match="no option 'log_id'; did you mean 'logid'"):
        ours.log_id = "x"


ABSENT = """adapter sparse _ep_ epdevices for_devices selection_policy graph_assignment
captured_graph tuning_results run_with_ortvaluevector set_load_cancellation_flag""".split()  # noqa: SIM905
"""Parts of the names that serve only other providers, sparse inputs, LoRA or cancelling a load."""


@pytest.mark.parametrize(
    "kind", ["InferenceSession", "IOBinding", "OrtValue", "RunOptions", "SessionOptions"]
)
def test_a_class_has_the_peers_methods_with_their_parameters(kind):
    ours, theirs = getattr(onnx_compile, kind), getattr(onnxruntime, kind)
    for name, method in inspect.getmembers(theirs, callable):
        if name.startswith("_") or any(part in name for part in ABSENT):
            continue
        own = inspect.signature(getattr(ours, name)).parameters
        if inspect.isfunction(method) or inspect.ismethod(method):
            assert list(own) == list(inspect.signature(method).parameters), name


def test_keywords_are_the_peers_and_no_others():
    path = library(scaler())
    keywords = {"disabled_optimizers": [], "enable_fallback": 0, "read_config_from_model": 0}
    onnx_compile.InferenceSession(path, **keywords)
    with pytest.raises(TypeError, match="did you mean 'sess_options'"):
        onnx_compile.InferenceSession(path, session_options=None)
    with pytest.raises(AttributeError, match="no option 'threads'"):
        onnx_compile.backend.prepare(scaler(), threads=1)


def test_under_the_peers_name_it_has_its_own_modules_and_the_peers_tools():
    script = """import sys, onnx_compile as ours
sys.modules["onnxruntime"] = ours
from onnxruntime.capi.onnxruntime_pybind11_state import InvalidArgument
from onnxruntime import quantization
from onnxruntime.transformers.fusion_options import FusionOptions
import onnxruntime.backend, onnxruntime.quantization.calibrate
assert InvalidArgument is ours.capi.onnxruntime_pybind11_state.InvalidArgument
assert onnxruntime.backend is sys.modules["onnx_compile.backend"]
assert quantization.calibrate.onnxruntime is ours
assert "onnxruntime_pybind11_state" not in open("/proc/self/maps").read()
print(onnxruntime.__version__)"""
    assert tool(sys.executable, "-c", script) == "1.32.0\n"


def test_a_session_needs_no_onnx_package():
    script = """import sys, numpy, onnx_compile
sys.modules["onnx"] = None
options = onnx_compile.SessionOptions()
options.add_initializer("w", onnx_compile.OrtValue.ortvalue_from_numpy(numpy.ones(400, "f")))
print(onnx_compile.InferenceSession(sys.argv[1], options).get_inputs()[0].shape)"""
    assert tool(sys.executable, "-c", script, save(scaler())) == "['n', 400]\n"


@pytest.mark.parametrize(
    ("inputs", "outputs", "body"),
    [
        ("float[n,?] x", "y", "y = Neg(x)"),
        ("float[n,3] x", "float[a,b] y", "y = Neg(x)"),
        ("float[n,3] x", "float[?,?] y", "y = Neg(x)"),
        ("float[6] x, int64[2] s", "float[2,3] y", "y = Reshape(x, s)"),
        ("float[n] x", "y, z", "y = Concat<axis=0>(x, x) z = NonZero(x)"),
        ("float[] x", "float[] y", "y = Neg(x)"),
        ("seq(float[n]) x, optional(float[n,2]) o", "y", "y = Identity(x)"),
    ],
)
def test_inputs_and_outputs_are_described_as_the_peer_does(inputs, outputs, body):
    model = build(inputs, body, outputs).SerializeToString()
    ours, theirs = (
        [(v.name, v.type, v.shape) for v in session.get_inputs() + session.get_outputs()]
        for session in (onnx_compile.InferenceSession(model), onnxruntime.InferenceSession(model))
    )
    assert ours == theirs


def failures(engine):
    """The exception of each of some mistakes."""
    model = build("float[n] x, float[m] z, int64 i", "s = Add(x, z) y = Gather(s, i)")
    session, good = engine.InferenceSession(save(model)), {"x": X[0], "z": X[1], "i": np.array(0)}
    options = engine.RunOptions()
    options.terminate = True
    for mistake in (
        lambda: engine.InferenceSession("absent.onnx"),
        lambda: engine.InferenceSession(b"\xff" * 40),
        lambda: engine.InferenceSession(save(build("float[2] x", "y = Frobnicate(x)"))),
        lambda: engine.InferenceSession(save(build("float[2] x", "y = Softmax<axis=4>(x)"))),
        lambda: session.run(None, {}),
        lambda: session.run(["w"], good),
        lambda: session.run(None, good | {"x": X}),
        lambda: session.run(None, good | {"z": X[0, :3]}),
        lambda: session.run(None, good | {"i": np.array(400)}),
        lambda: session.run(None, good, options),
    ):
        with pytest.raises(Exception) as raised:  # noqa: B017
            mistake()
        yield raised.type


def test_a_program_catches_each_mistake_by_the_peers_name_for_it():
    ours = list(failures(onnx_compile))
    for kind, theirs in zip(ours, failures(onnxruntime), strict=True):
        assert issubclass(kind, onnx_compile.Error)
        assert theirs.__name__ in [base.__name__ for base in kind.__mro__]
    assert len(set(ours)) == 6


def test_an_option_that_cannot_be_honoured_is_refused():
    path, options = save(scaler()), onnx_compile.SessionOptions()
    options.add_session_config_entry("session.set_denormal_as_zero", "1")
    with pytest.raises(onnx_compile.Error, match="set_denormal_as_zero .* change the results"):
        onnx_compile.InferenceSession(path, options)
    options.add_session_config_entry("session.set_denormal_as_zero", "0")
    options.optimized_model_filepath = "out.onnx"
    with pytest.raises(onnx_compile.Error, match="optimized_model_filepath .* promises a file"):
        onnx_compile.InferenceSession(path, options)
    with pytest.raises(onnx_compile.Error, match="add_operator"):
        options.register_custom_ops_library("ops.so")


def test_the_version_is_the_compilers():
    assert tool("onnx-compile", "--version").split() == ["onnx-compile", onnx_compile.__version__]


def test_another_provider_gives_a_warning():
    with pytest.warns(UserWarning, match="CUDAExecutionProvider is not available"):
        onnx_compile.InferenceSession(library(scaler()), providers=["CUDAExecutionProvider"])


def test_a_fork_starts_threads_of_its_own():
    session = load(library(scaler()), threads=3)
    expected = session.run(None, {"x": X})

    def child():
        assert_same(session.run(None, {"x": X}), expected)
        assert len(os.listdir("/proc/self/task")) == 3

    process = multiprocessing.get_context("fork").Process(target=child)
    process.start()
    process.join()
    assert process.exitcode == 0
    assert_same(session.run(None, {"x": X}), expected)


@pytest.mark.parametrize("path", ["here/m.onnx", "here/m.so"])
def test_a_pickle_needs_neither_the_files_nor_the_cache(path, monkeypatch):
    os.mkdir("here")
    onnx.save(scaler(), "here/m.onnx", save_as_external_data=True, location="data")
    tool("onnx-compile", "here/m.onnx", "-o", "here/m.so")
    session = load(path, threads=1)
    pickled = pickle.dumps(session)
    os.rename("here", "gone")
    monkeypatch.setenv("ONNX_COMPILE_CACHE", "other cache")
    twice = pickle.loads(pickle.dumps(pickle.loads(pickled)))
    assert_same(twice.run(None, {"x": X}), [X * X[0], -X])
    assert twice.get_session_options().intra_op_num_threads == 1


def test_a_session_whose_file_has_changed_does_not_pickle():
    session = load(path := save(scaler()))
    onnx.save(build("float[1] x", "y = Neg(x)"), path)
    with pytest.raises(onnx_compile.Error, match="has changed"):
        pickle.dumps(session)


def test_the_dask_example():
    np.save("x.npy", X)
    tool(sys.executable, ROOT / "examples/dask_batches.py", save(scaler()), "x.npy", "y.npy")
    assert_same([np.load("y.npy")], [X * X[0]])

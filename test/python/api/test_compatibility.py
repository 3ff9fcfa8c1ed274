"""Code that was written for ONNX Runtime, and sessions in other processes."""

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


def test_keywords_are_the_peers_and_no_others():
    path = library(scaler())
    keywords = {"disabled_optimizers": [], "enable_fallback": 0, "read_config_from_model": 0}
    onnx_compile.InferenceSession(path, **keywords)
    with pytest.raises(TypeError, match="did you mean 'sess_options'"):
        onnx_compile.InferenceSession(path, session_options=None)
    with pytest.raises(AttributeError, match="no option 'threads'"):
        onnx_compile.backend.prepare(scaler(), threads=1)


def test_a_call_that_is_terminated_beforehand_fails():
    options = onnx_compile.RunOptions()
    options.terminate = True
    with pytest.raises(onnx_compile.Error, match="terminate"):
        load(library(scaler())).run(None, {"x": X}, options)


def test_the_peers_exceptions_can_be_imported_under_its_name():
    script = """import sys, onnx_compile
sys.modules["onnxruntime"] = onnx_compile
from onnxruntime.capi.onnxruntime_pybind11_state import InvalidArgument
print(InvalidArgument is onnx_compile.Error)"""
    assert tool(sys.executable, "-c", script) == "True\n"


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

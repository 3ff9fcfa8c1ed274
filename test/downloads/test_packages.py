"""Each way to install compiles and runs ResNet-50 in a clean folder."""

import shutil
from pathlib import Path

import numpy as np
import onnx
import pytest

import zoo
from harness import BUILD, ROOT, assert_same, library, peer, tool
from piping import arrays_like, emulate, pipe

SCRIPT = """import numpy, onnx_compile
[y] = onnx_compile.InferenceSession("m.onnx").run(None, {"input": numpy.load("input_0.npy")})
numpy.save("y.npy", y)"""
PROVIDER_SCRIPT = """import numpy, onnxruntime, onnx_compile.provider
options = onnxruntime.SessionOptions()
options.add_session_config_entry("session.disable_cpu_ep_fallback", "1")
onnx_compile.provider.add_to(options)
session = onnxruntime.InferenceSession("m.onnx", options, enable_fallback=False)
numpy.save("y.npy", session.run(None, {"input": numpy.load("input_0.npy")})[0])"""
PROJECT = f"""cmake_minimum_required(VERSION 3.21)
project(User C)
find_package(OnnxCompile REQUIRED)
onnx_compile_model(net m.onnx SHARED)
add_executable(pipe {ROOT}/test/python/programs/pipe.c)
target_link_libraries(pipe OnnxCompile::headers m)
"""


@pytest.fixture
def expected():
    model, feeds = zoo.load("resnet50"), zoo.feeds("resnet50")
    onnx.save(model, "m.onnx")
    np.save("input_0.npy", feeds["input"])
    return peer(model).run(None, feeds)


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_pip(source, wheel, environment_with, expected):
    venv = environment_with("venv", wheel if source == "wheel" else f"git+file://{ROOT}")
    venv.run("onnx-compile", "m.onnx", "-o", "m.so")
    venv.run("onnx-run", "m.so", "--inputs=.", "--save-outputs=.", "--save-format=npy")
    venv.run("python", "-c", SCRIPT)
    assert_same([np.load("output_0.npy"), np.load("y.npy")], expected * 2, 1e-4)
    assert "nn-fuse" in venv.run("onnx-opt", "--help")
    prefix = Path(venv.run("python", "-m", "onnx_compile", "prefix").strip())
    assert (prefix / "lib/cmake/OnnxCompile/OnnxCompileConfig.cmake").exists()


def test_the_wheel_brings_the_provider(wheel, environment_with, expected):
    venv = environment_with("venv", wheel, "onnxruntime")
    venv.run("python", "-c", PROVIDER_SCRIPT)
    assert_same([np.load("y.npy")], expected, 1e-4)


def test_cmake(expected):
    tool("cmake", "--install", BUILD, "--prefix", "prefix")
    Path("CMakeLists.txt").write_text(PROJECT)
    prefix = f"-DCMAKE_PREFIX_PATH={Path('prefix').absolute()}"
    tool("cmake", "-B", "out", "-G", "Ninja", "-DCMAKE_C_COMPILER=clang", prefix)
    tool("cmake", "--build", "out")
    shutil.rmtree("prefix")
    done = pipe("out/net.model/libnet.so", zoo.feeds("resnet50"), command=["out/pipe"])
    assert_same(arrays_like(expected, done), expected, 1e-4)


def test_mobilenet_on_aarch64():
    model, feeds = zoo.load("mobilenet_v2"), zoo.feeds("mobilenet_v2")
    done = emulate(library(model, "--target=aarch64-linux-gnu"), feeds)
    expected = peer(model).run(None, feeds)
    assert_same(arrays_like(expected, done), expected, 1e-4)

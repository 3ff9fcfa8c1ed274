"""The installed CMake package, in a project of its own."""

import shutil
from pathlib import Path

import onnx
import pytest

from harness import BUILD, ROOT, build, random, tool

EXTRA = "onnx_compile_model(extra m.onnx SHARED NAME net FLAGS --dim n=2)\n"


@pytest.mark.parametrize("generator", ["Ninja", "Unix Makefiles"])
def test_a_project_builds_its_models_only_when_they_change(generator):
    tool("cmake", "--install", BUILD, "--strip", "--prefix", "first place")
    Path("first place").rename("moved")
    shutil.copytree(ROOT / "examples", "project")
    with open("project/CMakeLists.txt", "a") as lists:
        lists.write(EXTRA)
    model = build("float[n,500] x", "y = Add(x, w)", w=random(500))
    onnx.save(model, "project/m.onnx", save_as_external_data=True, location="the %data")

    compilers = ["-DCMAKE_C_COMPILER=clang", "-DCMAKE_CXX_COMPILER=clang++"]
    prefix = f"-DCMAKE_PREFIX_PATH={Path('moved').absolute()}"
    tool("cmake", "-S", "project", "-B", "out%2F", "-G", generator, *compilers, prefix)
    assert tool("cmake", "--build", "out%2F").count("Compiling model") == 2
    tool("out%2F/upscale", "picture.bmp")
    assert Path("picture.bmp").read_bytes().startswith(b"BM")
    tool("out%2F/in-process", "project/upscaler.onnxtxt")

    assert "Compiling model" not in tool("cmake", "--build", "out%2F")
    Path("project/the %data").write_bytes(random(500, scale=2).tobytes())
    log = tool("cmake", "--build", "out%2F")
    assert log.count("Compiling model") == 1 and "Compiling model extra" in log

"""Programs for Windows and for musl link and load compiled models."""

import re
import shutil
from pathlib import Path

import numpy as np
import pytest

from harness import BUILD, ROOT, build, peer, random, runnable_cpus, save, tool
from platforms import MINGW, TARGETS, architecture, build_program, command, require

LINKED = ROOT / "test/python/programs/linked.c"
WINDOWS = "--target=x86_64-windows"


def deep(layers):
    body = " ".join(f"m{i} = MatMul(x{i}, w) x{i + 1} = Softmax(m{i})" for i in range(layers))
    return build("float[n,16] x0", body, f"x{layers}", w=random(16, 16))


def check_linked(target, program, model):
    """Returns the CPU that it has used."""
    cpu, threads, last = tool(*command(target, program)).split()[-3:]
    [expected] = peer(model).run(None, {"x0": np.zeros((1, 16), np.float32)})
    assert (int(threads), float(last)) == (3, pytest.approx(expected[0, -1], 1e-5))
    return cpu


def test_a_dll_is_linked_by_its_import_library_and_picks_its_variant():
    tool("onnx-compile", save(model := deep(2)), WINDOWS, "-o", "my net é.dll", "--name=net")
    tool("onnx-compile", save(model), WINDOWS, "-o", "net.dll")
    build_program("windows", "linked.exe", "-include", "net.h", LINKED, "net.lib", "-static")
    usual = [c for c in ("x86-64-v2", "x86-64-v3", "x86-64-v4-vnni") if c in runnable_cpus()]
    assert check_linked("windows", "linked.exe", model) == usual[-1]
    assert "DLL name: my net é.dll" in tool("llvm-objdump", "-p", "my net é.dll")


def test_a_dll_needs_only_the_system():
    model = build("string[n] x", "f = Cast<to = 11>(x) s = Sin(f) y = Cast<to = 8>(s)")
    tool("onnx-compile", save(model), WINDOWS, "-o", "net.dll")
    needed = re.findall(r"DLL Name: (\S+)", tool("llvm-objdump", "-p", "net.dll"))
    assert sorted(needed) == ["api-ms-win-core-synch-l1-2-0.dll", "kernel32.dll", "ucrtbase.dll"]


def test_an_import_library_does_not_replace_another_file():
    Path("net.lib").write_text("mine")
    assert "would replace 'net.lib'" in tool("onnx-compile", "net.onnx", WINDOWS, status=2)


def test_cmake_and_the_cpp_session_serve_windows():
    require(f"{MINGW}-g++", "wine")
    tool("cmake", "--install", BUILD, "--prefix", "prefix")
    shutil.copy(save(build("float[2] x", "y = Neg(x)")), "net.onnx")
    Path("CMakeLists.txt").write_text("""cmake_minimum_required(VERSION 3.21)
        project(App CXX)
        find_package(OnnxCompile REQUIRED)
        onnx_compile_model(net net.onnx CPU x86-64)
        add_executable(app app.cpp)
        target_compile_features(app PRIVATE cxx_std_20)
        target_compile_options(app PRIVATE -Wall -Werror)
        target_link_libraries(app PRIVATE net OnnxCompile::headers -static)
        add_custom_command(TARGET app POST_BUILD
            COMMAND ${CMAKE_COMMAND} -E copy $<TARGET_RUNTIME_DLLS:app> ${CMAKE_SOURCE_DIR})""")
    Path("app.cpp").write_text("""#include <onnx_compile/session.h>
        #include <windows.h>
        #include "net.h"
        #include <cstdio>
        int main() {
          onnx_compile::Session session(onnx_compile::Model::load("net.dll"));
          float x[] = {1, 2};
          int64_t shape[] = {2};
          OcTensor input{OC_FLOAT32, 1, shape, nullptr, x};
          auto *y = static_cast<const float *>(session.run({&input, 1})[0].tensor.data);
          std::printf("%s %g\\n", net_model()->outputs[0].name, y[1]);
          try {
            onnx_compile::Model::load("missing.dll");
          } catch (const onnx_compile::Error &error) {
            std::puts(error.what());
          }
        }""")
    flags = ["-DCMAKE_SYSTEM_NAME=Windows"]
    flags += [f"-DCMAKE_CXX_COMPILER={MINGW}-g++", f"-DCMAKE_PREFIX_PATH={Path.cwd()}/prefix"]
    tool("env", "-u", "LDFLAGS", "cmake", "-S", ".", "-B", "out", "-G", "Ninja", *flags)
    tool("cmake", "--build", "out")
    assert "y -2\nmissing.dll: error: cannot load" in tool(*command("windows", "out/app.exe"))


@pytest.mark.parametrize("target", ["musl", "aarch64-musl"])
@pytest.mark.parametrize(("library", "layers"), [("libnet.so", 2), ("libnet.a", 300)])
def test_musl_runs_a_model_on_small_stacks(target, library, layers):
    layers = layers if architecture(target) == "x86_64" else 2
    tool("onnx-compile", save(model := deep(layers)), *TARGETS[target], "-o", library, "--name=net")
    is_static = library.endswith(".a")
    build_program(target, "linked", LINKED, library, *float128(target), is_static=is_static)
    check_linked(target, "./linked", model)
    if not is_static:
        assert re.findall(r"NEEDED +(\S+)", tool("llvm-objdump", "-p", library)) == ["libc.so"]
        reason = "it is for musl" if target == "musl" else "another architecture"
        assert reason in tool("onnx-run", library, status=1)


def test_the_example_workflow_builds_every_target(monkeypatch):
    workflow = (ROOT / "examples/compile-model.yml").read_text()
    monkeypatch.setenv("MODEL", save(deep(1)))
    for script in re.findall(r"run: \|\n((?: {10}.*\n)+)", workflow)[1:]:
        tool("bash", "-e", "-c", script)
    names = tool("onnx-compile", "net.onnx", "--target=?", status=2).split("choose")[1]
    assert {path.parent.name for path in Path().glob("out/*/*net.*")} == set(
        re.findall(r"[-\w]+", names)
    )


def float128(target):
    """musl's `printf` needs the compiler's library for `long double` on AArch64."""
    if architecture(target) == "x86_64":
        return []
    require(folder := "/usr/lib/gcc/aarch64-linux-gnu")
    return ["-lc", max(Path(folder).glob("*/libgcc.a"))]

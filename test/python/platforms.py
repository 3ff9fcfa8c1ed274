"""Compiles models for other systems, and runs them there: under Wine, musl, qemu or wasmtime."""

import functools
import itertools
import os
import shutil
import struct
import subprocess
import tempfile
from math import prod
from pathlib import Path

import numpy as np
import pytest

from harness import ROOT, save, tool
from onnx_compile._element_types import numpy_type
from onnx_compile._exceptions import Fail
from onnx_compile._guest import GuestSession
from onnx_compile._wasm import WasmFile, WasmInstance
from piping import encode

TARGETS = {
    "wasm": ["--target=wasm32"],
    "relaxed-wasm": ["--target=wasm32", "--cpu=wasm-relaxed-simd"],
    "windows": ["--target=x86_64-windows", "--cpu=x86-64,x86-64-v3"],
    "musl": ["--target=x86_64-linux-musl"],
    "aarch64-musl": ["--target=aarch64-linux-musl"],
}
MINGW = "x86_64-w64-mingw32"
_FOLDER = tempfile.TemporaryDirectory()
_numbers = itertools.count()


def require(*names):
    """Programs or files from the system's packages, which `.ci/run` installs."""
    for name in names:
        if not shutil.which(name) and not Path(name).exists():
            (pytest.fail if os.getenv("CI") else pytest.skip)(f"{name} is not installed")


def ending(target):
    return ".wasm" if "wasm" in target else ".dll" if target == "windows" else ".so"


def architecture(target):
    return "aarch64" if target.startswith("aarch64") else "x86_64"


def build_program(target, output, *arguments, is_static=False):
    """Compiles and links C for Windows or musl."""
    if target == "windows":
        require(f"{MINGW}-gcc", "wine")
        return tool(f"{MINGW}-gcc", f"-I{ROOT}/include", *arguments, "-o", output)
    triple = f"{architecture(target)}-linux-musl"
    require(f"/usr/lib/{triple}/libc.a")
    start, first, last = (f"/usr/lib/{triple}/{name}.o" for name in ("crt1", "crti", "crtn"))
    flags = [f"--target={triple}", "--no-default-config", "-fuse-ld=lld", "-nostdlib"]
    flags += ["-nostdlibinc", f"-isystem/usr/include/{triple}", f"-L/usr/lib/{triple}"]
    flags += ["-static"] if is_static else ["-no-pie", "-Wl,-rpath,$ORIGIN"]
    inputs = [start, first, *arguments, "-lc", last]
    return tool("clang", f"-I{ROOT}/include", *flags, *inputs, "-o", output)


@functools.cache
def _wine():
    """Making its folder takes seconds, so all tests share one, and its server outlives each."""
    cache = Path(os.getenv("XDG_CACHE_HOME") or Path.home() / ".cache", "onnx-compile")
    wine = ["env", f"WINEPREFIX={cache}/wine", "WINEDEBUG=-all", "WINEDLLOVERRIDES=mscoree,mshtml="]
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    subprocess.run(["flock", "-o", cache / "wine.lock", *wine, "wineboot"], check=True, **quiet)
    return [*wine, "wine"]


def command(target, program):
    if target == "windows":
        return [*_wine(), program]
    return ["qemu-execve-aarch64"] * (architecture(target) == "aarch64") + [program]


@functools.cache
def _server(target):
    program = Path(_FOLDER.name, f"{target}.exe")
    build_program(target, program, ROOT / "test/python/programs/serve.c")
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    return subprocess.Popen(command(target, program), cwd=_FOLDER.name, **pipes)


class Served:
    """A library in `programs/serve.c`."""

    def __init__(self, target, path):
        self._target, self._path = target, os.fsencode(path)
        self._request(-1)
        self.inputs, self.outputs = ([self._port() for _ in range(self._number())] for _ in "io")

    def _read(self, count):
        if len(data := _server(self._target).stdout.read(count)) < count:
            _server.cache_clear()
            pytest.fail("the program that runs the library has ended")
        return data

    def _number(self):
        return struct.unpack("q", self._read(8))[0]

    def _text(self):
        return self._read(self._number()).decode()

    def _shape(self):
        return [self._number() for _ in range(self._number())]

    def _port(self):
        name, dtype, shape = self._text(), self._text(), self._shape()
        return name, dtype, ["?" if size < 0 else size for size in shape], self._number()

    def _request(self, count, data=b""):
        pipe = _server(self._target).stdin
        pipe.write(struct.pack("q", len(self._path)) + self._path + struct.pack("q", count) + data)
        pipe.flush()
        if message := self._text():
            raise Fail(message)

    def _array(self, dtype):
        shape = self._shape()
        if dtype.kind == "O":
            return np.array([self._text() for _ in range(prod(shape))], object).reshape(shape)
        return np.frombuffer(self._read(prod(shape) * dtype.itemsize), dtype).reshape(shape).copy()

    def call(self, arrays):
        tensors = (np.int64([x.ndim, *x.shape]).tobytes() + encode(x) for x in arrays)
        self._request(len(arrays), b"".join(tensors))
        return [self._array(numpy_type(port[1])) for port in self.outputs]


def compiled_for(target, model, *flags):
    """A session on one of `TARGETS`."""
    path = Path(f"library{next(_numbers)}{ending(target)}").absolute()
    tool("onnx-compile", save(model), "-o", path, *TARGETS[target], *flags)
    if "wasm" not in target:
        return GuestSession(Served(target, path))
    file = WasmFile(path)
    return GuestSession(WasmInstance(file, file.cpus[0]))

"""Runs a model's WebAssembly with the package `wasmtime`, as `docs/webassembly.md` describes."""

from __future__ import annotations

import io
import json
import random
import time
from collections.abc import Callable
from math import prod
from pathlib import Path
from typing import Any, BinaryIO

import ml_dtypes  # noqa: F401  It teaches numpy the other names.
import numpy as np
import wasmtime

from ._element_types import numpy_type
from ._exceptions import Error, Fail
from ._values import Port

_PREAMBLE, _VERSION = b"\0asm\1\0\0\0", 1


def _read_number(file: BinaryIO) -> int:
    """In LEB128."""
    value = shift = 0
    while byte := file.read(1):
        value |= (byte[0] & 0x7F) << shift
        shift += 7
        if byte[0] < 0x80:
            break
    return value


class WasmFile:
    def __init__(self, path: Path) -> None:
        self.path = path
        parts = self._find_parts()
        if "model" not in parts or "weights" not in parts:
            raise Error(f"{path}: error: this is not a model that onnx-compile wrote for wasm32")
        model = json.loads(bytes(parts["model"][0]))
        if model["version"] > _VERSION:
            raise Error(f"{path}: error: a newer onnx-compile wrote this model")
        self.cpus: list[str] = model["cpus"]
        self.modules = dict(zip(self.cpus, parts["first"] + parts.get("variant", []), strict=True))
        self.weights = parts["weights"][0]
        self.inputs, self.outputs = (
            [(port["name"], port["type"], port["shape"], port["form"]) for port in model[kind]]
            for kind in ("inputs", "outputs")
        )

    def _find_parts(self) -> dict[str, list[Any]]:
        """The contents of our own sections by their names, and the module before them."""
        parts: dict[str, list[Any]] = {}
        with self.path.open("rb") as file:
            if file.read(len(_PREAMBLE)) != _PREAMBLE:
                return parts
            contents = np.memmap(self.path, mode="r")
            while (start := file.tell()) < len(contents):
                is_custom, size = file.read(1) == b"\0", _read_number(file)
                if (end := file.tell() + size) > len(contents):
                    raise Error(f"{self.path}: error: the model is truncated")
                name = file.read(_read_number(file)).decode(errors="replace") if is_custom else ""
                if name.startswith("onnx_compile."):
                    parts.setdefault("first", [contents[:start]])
                    parts.setdefault(name.partition(".")[2], []).append(contents[file.tell() : end])
                file.seek(end, io.SEEK_SET)
        return parts


def _as_in_c(function: np.ufunc) -> Callable[..., float]:
    def compute(*operands: float) -> float:
        with np.errstate(all="ignore"):
            return float(function(*operands))

    return compute


class WasmInstance:
    """One variant of a file, with a memory of its own."""

    def __init__(self, file: WasmFile, cpu: str) -> None:
        self.inputs: list[Port] = file.inputs
        self.outputs: list[Port] = file.outputs
        self._store = wasmtime.Store()
        try:
            module = wasmtime.Module(self._store.engine, bytes(file.modules[cpu]))
            host = self._host_functions()
            imports = [
                wasmtime.Func(self._store, wanted.type, host[wanted.name or ""])
                for wanted in module.imports
                if isinstance(wanted.type, wasmtime.FuncType)
            ]
            self._exports: Any = wasmtime.Instance(self._store, module, imports).exports(
                self._store
            )
        except wasmtime.WasmtimeError as error:
            raise Error(f"{file.path}: error: cannot load the module: {error}") from None
        if not (weights := self._call("open")):
            raise MemoryError(f"{file.path}: error: cannot allocate the weights")
        self._view(weights, np.uint8, len(file.weights))[:] = file.weights

    def _host_functions(self) -> dict[str, Callable[..., float]]:
        def digits(x: float, pointer: int, count: int) -> int:
            significand, exponent = f"{x:.{count - 1}e}".replace(".", "").split("e")
            self._view(pointer, np.uint8, count)[:] = list(significand.encode())
            return int(exponent)

        names = {"atan": "arctan", "pow": "float_power"} | {
            n: n for n in ("cos", "exp", "fmod", "sin")
        }
        return {name: _as_in_c(getattr(np, own)) for name, own in names.items()} | {
            "digits": digits,
            "now": lambda: 1e3 * time.monotonic(),
            "parse": lambda pointer, size: float(self._view(pointer, np.uint8, size).tobytes()),
            "random": random.SystemRandom().random,
        }

    def _call(self, name: str, *arguments: int) -> int:
        try:
            return int(self._exports[name](self._store, *arguments)) % 2**32
        except wasmtime.Trap as trap:
            raise Fail(f"error: the module has trapped: {trap}") from None

    def _view(self, pointer: int, dtype: Any, count: int) -> Any:
        """It is valid until the memory grows."""
        memory = self._exports["memory"].get_buffer_ptr(self._store)
        return np.frombuffer(memory, np.uint8)[pointer % 2**32 :][
            : count * np.dtype(dtype).itemsize
        ].view(dtype)

    def _failure(self) -> Error:
        text = self._view(self._call("message"), np.uint8, 2048).tobytes()
        return Fail(text.partition(b"\0")[0].decode(errors="replace"))

    def _write(self, number: int, array: Any) -> None:
        is_text = array.dtype == object
        texts = [t if isinstance(t, bytes) else t.encode() for t in array.flat] if is_text else []
        sizes = np.array([len(text) for text in texts], np.uint32)
        data = bytes(8 * len(texts)) + b"".join(texts) if is_text else array.tobytes()
        if not (pointer := self._call("input", number, array.ndim, len(data))):
            raise self._failure()
        self._view(pointer - 8 * array.ndim, np.int64, array.ndim)[:] = array.shape
        self._view(pointer, np.uint8, len(data))[:] = np.frombuffer(data, np.uint8)
        starts = pointer + 8 * len(texts) + np.cumsum(sizes) - sizes
        self._view(pointer, np.uint32, 2 * len(texts))[:] = np.stack([starts, sizes], 1).ravel()

    def _read(self, number: int, dtype: str) -> Any:
        rank, pointer = self._call("output_rank", number), self._call("output", number)
        shape = self._view(self._call("output_shape", number), np.int64, rank).tolist()
        if dtype != "string":
            return self._view(pointer, numpy_type(dtype), prod(shape)).reshape(shape).copy()
        pairs = self._view(pointer, np.uint32, 2 * prod(shape)).reshape(-1, 2).tolist()
        texts = [self._view(start, np.uint8, size).tobytes().decode() for start, size in pairs]
        return np.array(texts, object).reshape(shape)

    def call(self, arrays: list[Any]) -> list[Any]:
        for number, array in enumerate(arrays):
            self._write(number, array)
        if self._call("run") != 0:
            raise self._failure()
        return [self._read(number, port[1]) for number, port in enumerate(self.outputs)]

"""Compiles ONNX models into a cache, by running `onnx-compile`.

A separate process keeps LLVM and protobuf out of the user's. The cache holds two kinds of
file. `<key>.json` lists a model's external data, and its key covers the model, the compiler and
the CPU. The key of `<key>.so` covers that data too.
"""

from __future__ import annotations

import hashlib
import json
import os
import re
import subprocess
import tempfile
from pathlib import Path

from ._native import Error

_COMPILER = Path(__file__).parent / "bin" / "onnx-compile"


def _cache_folder() -> Path:
    if chosen := os.environ.get("ONNX_COMPILE_CACHE"):
        return Path(chosen)
    base = os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache"
    return Path(base) / "onnx-compile" / "models"


def _digest(prefix: str, paths: list[Path]) -> str:
    digest = hashlib.sha256(prefix.encode())
    for path in paths:
        with path.open("rb") as file:
            digest.update(hashlib.file_digest(file, "sha256").digest())
    return digest.hexdigest()


def _model_key(model: Path) -> str:
    compiler = _COMPILER.stat()
    cpu = re.findall(r"^(?:flags|Features)\s*:.*", Path("/proc/cpuinfo").read_text(), re.M)[:1]
    return _digest(f"{compiler.st_size} {compiler.st_mtime_ns} {cpu} {model.suffix}", [model])


def _prerequisites(depfile: Path) -> list[str]:
    """The paths in a rule that has one to a line."""
    lines = os.fsdecode(depfile.read_bytes()).removesuffix("\n").split(" \\\n  ")[1:]
    return [re.sub(r"\\([ #])|\$(\$)", r"\1\2", line) for line in lines]


def compile_library(model: Path, library: Path) -> list[str]:
    """Returns the model's external data files, relative to its folder."""
    depfile = library.with_suffix(".d")
    result = subprocess.run(
        [_COMPILER, "-o", library, "--depfile", depfile, "--", model],
        capture_output=True,
        errors="backslashreplace",
        check=False,
    )
    if result.returncode != 0:
        raise Error(result.stderr.strip() or f"onnx-compile ended with {result.returncode}")
    return [os.path.relpath(path, model.parent) for path in _prerequisites(depfile)[1:]]


def cached_library(path: str) -> str:
    """The path of the library for this model, which is compiled if the cache lacks it."""
    model, folder = Path(path), _cache_folder()
    try:
        key = _model_key(model)
    except OSError as error:
        raise Error(f"{error.filename}: error: {error.strerror}") from None
    listing = folder / f"{key}.json"

    def library_for(data: list[str]) -> Path:
        return folder / f"{_digest(key, [model.parent / name for name in data])}.so"

    try:
        if (library := library_for(json.loads(listing.read_text()))).exists():
            return str(library)
    except (OSError, ValueError):
        pass  # Compiling replaces the listing, or says which data is missing.

    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder) as scratch:
        new_library, new_listing = (
            Path(scratch, "model.so"),
            Path(scratch, "model.json"),
        )
        data = compile_library(model, new_library)
        new_listing.write_text(json.dumps(data))
        library = new_library.replace(library_for(data))
        new_listing.replace(listing)
    return str(library)

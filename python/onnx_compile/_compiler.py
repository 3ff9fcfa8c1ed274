"""Runs `onnx-compile`. A separate process keeps LLVM and protobuf out of the user's."""

from __future__ import annotations

import json
import mmap
import os
import subprocess
from collections.abc import Sequence
from pathlib import Path

from ._exceptions import CompilationError, Error, Fail, InvalidArgument, InvalidProtobuf
from ._prefix import PREFIX
from ._source import is_saved_ir


def _run(model: Path, flags: Sequence[str | Path], refusal: type[Error]) -> str:
    result = subprocess.run(
        [PREFIX / "bin/onnx-compile", *flags, "--", model],
        capture_output=True,
        encoding="utf-8",
        errors="backslashreplace",
        check=False,
    )
    if result.returncode != 0:
        kind = {1: refusal, 2: InvalidArgument}.get(result.returncode, Fail)
        raise kind(result.stderr.strip() or f"onnx-compile ended with {result.returncode}")
    return result.stdout


def _compile(model: Path, output: Path, report: Path, flags: Sequence[str]) -> list[str]:
    _run(model, [*flags, "-o", output, "--report", report], CompilationError)
    return list(json.loads(report.read_bytes())["data_files"])


def list_declarations(model: Path) -> str:
    """The JSON of `--list-inputs`."""
    return _run(model, ["--list-inputs"], InvalidProtobuf)


def compile_library(model: Path, library: Path, flags: Sequence[str] = ()) -> list[str]:
    """Returns the model's external data files, relative to its folder."""
    return _compile(model, library, library.with_suffix(".json"), flags)


def list_data_files(model: Path, scratch: Path, flags: Sequence[str]) -> list[str]:
    """What `compile_library` would return, for the cost of an import at most."""
    if model.stat().st_size and not is_saved_ir(model.name):
        with model.open("rb") as file, mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ) as contents:
            if contents.find(b"location") < 0:  # The key that names external data.
                return []
    return _compile(model, Path(os.devnull), scratch / "import.json", [*flags, "--emit=nn"])

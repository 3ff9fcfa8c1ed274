"""Runs `onnx-compile`. A separate process keeps LLVM and protobuf out of the user's."""

from __future__ import annotations

import json
import subprocess
from collections.abc import Sequence
from pathlib import Path

from ._native import Error
from ._prefix import PREFIX


def compile_library(model: Path, library: Path, flags: Sequence[str] = ()) -> list[str]:
    """Returns the model's external data files, relative to its folder."""
    report = library.with_suffix(".json")
    result = subprocess.run(
        [PREFIX / "bin/onnx-compile", *flags, "-o", library, "--report", report, "--", model],
        capture_output=True,
        errors="backslashreplace",
        check=False,
    )
    if result.returncode != 0:
        raise Error(result.stderr.strip() or f"onnx-compile ended with {result.returncode}")
    return list(json.loads(report.read_bytes())["data_files"])

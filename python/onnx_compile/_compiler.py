"""Runs `onnx-compile`. A separate process keeps LLVM and protobuf out of the user's."""

from __future__ import annotations

import os
import re
import subprocess
from collections.abc import Sequence
from pathlib import Path

from ._native import Error

PREFIX = Path(__file__).parent
"""The package holds an installed tree."""


def _prerequisites(depfile: Path) -> list[str]:
    """The paths in a rule that has one to a line."""
    lines = os.fsdecode(depfile.read_bytes()).removesuffix("\n").split(" \\\n  ")[1:]
    return [re.sub(r"\\([ #])|\$(\$)", r"\1\2", line) for line in lines]


def compile_library(model: Path, library: Path, flags: Sequence[str] = ()) -> list[str]:
    """Returns the model's external data files, relative to its folder."""
    depfile = library.with_suffix(".d")
    result = subprocess.run(
        [PREFIX / "bin/onnx-compile", *flags, "-o", library, "--depfile", depfile, "--", model],
        capture_output=True,
        errors="backslashreplace",
        check=False,
    )
    if result.returncode != 0:
        raise Error(result.stderr.strip() or f"onnx-compile ended with {result.returncode}")
    return [os.path.relpath(path, model.parent) for path in _prerequisites(depfile)[1:]]

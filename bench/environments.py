"""Virtual environments for the packages that the project's own environment lacks."""

import os
import subprocess
from pathlib import Path

SCRIPT = Path(__file__).parents[1] / "cmake" / "environment.sh"
NO_TELEMETRY = {"ORT_DISABLE_TELEMETRY": "1"}
"""Without this, onnxruntime-genai reports its use to its makers."""


def cache_folder() -> Path:
    """Where `./dev` keeps what all checkouts share."""
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "onnx-compile"


def module_path() -> dict[str, str]:
    """The variable with which another interpreter finds the benchmark's modules."""
    paths = str(Path(__file__).parent), *os.environ.get("PYTHONPATH", "").split(os.pathsep)
    return {"PYTHONPATH": os.pathsep.join(filter(None, paths))}


def python_with(requirements: Path, variant: str = "", **variables: str) -> str:
    """The interpreter of an environment that is installed on first use, with `variables` set."""
    command = 'source "$0" && python_with "$@"'
    return subprocess.check_output(
        ["bash", "-c", command, SCRIPT, requirements, variant],
        env={k: v for k, v in os.environ.items() if k != "PYTHONPATH"} | variables,
        text=True,
    ).strip()

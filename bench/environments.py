"""Virtual environments for the packages that the project's own environment lacks."""

import os
import subprocess
from pathlib import Path

SCRIPT = Path(__file__).parents[1] / "cmake" / "environment.sh"
NO_TELEMETRY = {"ORT_DISABLE_TELEMETRY": "1"}
"""Without this, onnxruntime-genai reports its use to its makers."""


def python_with(requirements: Path, variant: str = "", **variables: str) -> str:
    """The interpreter of an environment that is installed on first use, with `variables` set."""
    command = 'source "$0" && python_with "$@"'
    return subprocess.check_output(
        ["bash", "-c", command, SCRIPT, requirements, variant],
        env={k: v for k, v in os.environ.items() if k != "PYTHONPATH"} | variables,
        text=True,
    ).strip()

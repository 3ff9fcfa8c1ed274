"""Lets pip build the project from source, by `./dev package`, which sets up its own toolchain."""

import os
import subprocess
import tempfile
from pathlib import Path


def build_wheel(
    wheel_directory: str, config_settings: object = None, metadata_directory: object = None
) -> str:
    # pip isolates this interpreter by variables that would hide the toolchain's own packages.
    environment = {k: v for k, v in os.environ.items() if not k.startswith("PYTHON")}
    with tempfile.TemporaryDirectory(dir=wheel_directory) as scratch:
        subprocess.run(["./dev", "package", scratch], check=True, env=environment)
        [wheel] = Path(scratch).iterdir()
        return wheel.replace(Path(wheel_directory, wheel.name)).name


def build_sdist(sdist_directory: str, config_settings: object = None) -> str:
    raise NotImplementedError("the source is installed from its git repository")

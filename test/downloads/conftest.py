import os
import subprocess
import sys
from pathlib import Path

import pytest

from harness import ROOT, tool


@pytest.fixture(autouse=True)
def own_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("ONNX_COMPILE_CHECK_MEMORY", "1")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("ONNX_COMPILE_CACHE", str(tmp_path / "cache"))


@pytest.fixture(scope="session")
def wheel(tmp_path_factory):
    return Path(tool(ROOT / "dev", "package", tmp_path_factory.mktemp("dist")).split("\n")[0])


class VirtualEnvironment:
    """Has nothing on its paths but what is installed in it."""

    def __init__(self, folder, *requirements):
        self.bin = Path(folder, "bin").absolute()
        self.variables = {k: v for k, v in os.environ.items() if k != "PYTHONPATH"}
        subprocess.run([sys.executable, "-m", "venv", folder], check=True)
        install = [self.bin / "pip", "install", "--quiet", *requirements]
        subprocess.run(install, check=True, env=self.variables)

    def run(self, *command):
        return tool("env", "-u", "PYTHONPATH", "-u", "CONDA_PREFIX", f"PATH={self.bin}", *command)


@pytest.fixture(scope="session")
def environment_with():
    return VirtualEnvironment

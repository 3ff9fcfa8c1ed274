import os
import subprocess
import sys
from pathlib import Path

import pytest
from huggingface_hub import cached_assets_path

from harness import ROOT, tool

CLIENTS = "optimum-onnx==0.1.0", "sentence-transformers==5.7.0", "torch==2.8.0", "onnxruntime"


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
        if not self.bin.exists():
            subprocess.run([sys.executable, "-m", "venv", folder], check=True)
        install = [self.bin / "pip", "install", "--quiet", *requirements]
        subprocess.run(install, check=True, env=self.variables)

    def run(self, *command):
        return tool("env", "-u", "PYTHONPATH", "-u", "CONDA_PREFIX", f"PATH={self.bin}", *command)


@pytest.fixture(scope="session")
def environment_with():
    return VirtualEnvironment


@pytest.fixture(scope="session")
def clients():
    """It is kept, since it takes gigabytes to install."""
    return VirtualEnvironment(cached_assets_path("onnx-compile", "exporter"), *CLIENTS)


@pytest.fixture(scope="session")
def export(request):
    """Gives the folder of a model as optimum exports it. Exports are kept too."""

    def export_once(model, task):
        folder = cached_assets_path("onnx-compile", model, task)
        if not (folder / "done").exists():
            command = "optimum-cli", "export", "onnx", "--model", model, "--task", task, folder
            request.getfixturevalue("clients").run(*command)
            (folder / "done").touch()
        return folder

    return export_once

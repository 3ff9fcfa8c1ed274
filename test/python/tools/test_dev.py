"""How ./dev finds a package manager."""

import os
import shutil
from pathlib import Path

import pytest

from harness import ROOT, tool

PROGRAMS = [
    "bash",
    "chmod",
    "curl",
    "cut",
    "flock",
    "mkdir",
    "mv",
    "rm",
    "sed",
    "sha256sum",
    "touch",
    "uname",
]

# Stands in for a package manager: makes the prefix, and notes how it was called.
MANAGER = '#!/bin/sh\nmkdir -p "$6"\necho "$0 $1 $2" >> "$HOME/calls"\n'


@pytest.fixture
def enter():
    """Enters the environment on a machine that has only the basic programs."""
    os.mkdir("bin")
    for name in PROGRAMS:
        os.symlink(shutil.which(name), f"bin/{name}")
    here = Path.cwd()
    settings = [f"PATH={here}/bin", f"HOME={here}", f"MICROMAMBA_URL=file://{here}/release"]
    script = f"set -e; . {ROOT}/cmake/environment.sh; enter_environment {ROOT}/environment.yml"
    return lambda status=0: tool("env", "-i", *settings, "bash", "-c", script, status=status)


def test_downloads_micromamba_once_if_there_is_no_manager(enter):
    Path("release").write_text(MANAGER)
    enter()
    enter()
    expected = f"{Path.cwd()}/.cache/onnx-compile/bin/micromamba env create\n"
    assert Path("calls").read_text() == expected


@pytest.mark.parametrize("name", ["micromamba", "mamba", "conda"])
def test_uses_the_manager_on_the_path(enter, name):
    Path("bin", name).write_text(MANAGER)
    Path("bin", name).chmod(0o755)
    enter()
    assert Path("calls").read_text() == f"{Path.cwd()}/bin/{name} env create\n"


def test_a_failed_download_says_what_to_do(enter):
    assert "put micromamba, mamba or conda on PATH" in enter(status=1)

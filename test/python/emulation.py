"""Runs AArch64 libraries under qemu."""

import os
import subprocess
from pathlib import Path

import numpy as np

from harness import ROOT, tool

SYSROOT = Path(os.environ["CONDA_PREFIX"], "aarch64-conda-linux-gnu/sysroot")


def emulate(library, x, machine="max"):
    """The finished process, whose output is that of `programs/pipe.c`."""
    if not Path("pipe").exists():
        flags = ["--target=aarch64-linux-gnu", f"--sysroot={SYSROOT}", "-fuse-ld=lld", "-nostdlib"]
        startup = [SYSROOT / f"usr/lib64/{name}.o" for name in ("Scrt1", "crti", "crtn")]
        source = ROOT / "test/python/programs/pipe.c"
        tool("clang", *flags, f"-I{ROOT}/include", source, *startup, "-lc", "-ldl", "-o", "pipe")
    qemu = ["qemu-execve-aarch64", "-L", SYSROOT, "-cpu", machine]
    command = [*qemu, "./pipe", Path(library).absolute(), *map(str, x.shape)]
    return subprocess.run(command, input=x.tobytes(), capture_output=True, check=False)


def arrays_like(expected, done):
    assert done.returncode == 0, done.stderr
    assert len(done.stdout) == sum(y.nbytes for y in expected)
    starts = np.cumsum([0] + [y.nbytes for y in expected])
    return [
        np.frombuffer(done.stdout, y.dtype, y.size, start).reshape(y.shape)
        for y, start in zip(expected, starts, strict=False)
    ]

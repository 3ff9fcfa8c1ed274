"""Runs a library in `programs/pipe.c`: between guard pages, and for AArch64 under qemu."""

import functools
import os
import subprocess
import tempfile
from pathlib import Path

import numpy as np

from harness import ROOT, tool

SYSROOT = Path(os.environ["CONDA_PREFIX"], "aarch64-conda-linux-gnu/sysroot")
_PROGRAMS = tempfile.TemporaryDirectory()


@functools.cache
def program(for_aarch64=False):
    path, flags = Path(_PROGRAMS.name, f"pipe{for_aarch64}"), ["-ldl", "-rdynamic"]
    if for_aarch64:
        flags += ["--target=aarch64-linux-gnu", f"--sysroot={SYSROOT}", "-fuse-ld=lld", "-nostdlib"]
        flags += [*(SYSROOT / f"usr/lib64/{name}.o" for name in ("Scrt1", "crti", "crtn")), "-lc"]
    tool("clang", f"-I{ROOT}/include", ROOT / "test/python/programs/pipe.c", *flags, "-o", path)
    return path


def encode(array):
    """The elements as the program reads and writes them."""
    if array.dtype != object:
        return array.tobytes()
    return b"".join(np.int64(len(text)).tobytes() + text for text in map(str.encode, array.flat))


def pipe(library, feed, guard="after", command=None):
    """The finished process."""
    data = b"".join(np.array(x.shape, np.int64).tobytes() + encode(x) for x in feed.values())
    command = [*(command or [program()]), Path(library).absolute(), guard]
    return subprocess.run(command, input=data, capture_output=True, check=False)


def emulate(library, feed, machine="max"):
    qemu = ["qemu-execve-aarch64", "-L", SYSROOT, "-cpu", machine]
    return pipe(library, feed, command=[*qemu, program(for_aarch64=True)])


def arrays_like(expected, done):
    assert done.returncode == 0, (done.returncode, done.stderr)
    assert len(done.stdout) == sum(y.nbytes for y in expected)
    starts = np.cumsum([0] + [y.nbytes for y in expected])
    return [
        np.frombuffer(done.stdout, y.dtype, y.size, start).reshape(y.shape)
        for y, start in zip(expected, starts, strict=False)
    ]

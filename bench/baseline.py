"""Another build of the product, to measure this one against."""

import os
import subprocess
import sys
from pathlib import Path


def prepare(build: Path, scratch: Path) -> dict[str, str]:
    """The variables under which `onnx-compile` and `onnx_compile` are that build's.

    It is a build folder, a virtual environment or a wheel. Only its package is borrowed, so that
    both builds are called by the same Python and numpy.
    """
    build = build.resolve()
    if build.suffix == ".whl" and build.is_file():
        pip = [sys.executable, "-m", "pip", "install", "--quiet", "--no-deps", "--no-index"]
        subprocess.run([*pip, "--target", scratch, build], check=True)
        tools = scratch / "onnx_compile/bin"
    else:
        tools, places = build / "bin", ("python", "lib/python*/site-packages")
        packages = [found for place in places for found in build.glob(f"{place}/onnx_compile")]
        if not packages or not (tools / "onnx-compile").exists():
            sys.exit(f"{build} is no build folder, virtual environment or wheel of onnx-compile")
        (scratch / "onnx_compile").symlink_to(packages[0])
    return {
        "PATH": f"{tools}{os.pathsep}{os.environ['PATH']}",
        "PYTHONPATH": str(scratch),
        "ONNX_COMPILE_CACHE": str(scratch / "cache"),
    }

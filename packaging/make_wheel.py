"""usage: make_wheel.py BUILD_FOLDER OUTPUT_FOLDER

The wheel's package holds the whole installed tree: the tools, the headers and the CMake files.
"""

import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import onnx_compile
from symbol_versions import make_private

ROOT = Path(__file__).parents[1]
PLATFORM = "manylinux_2_28_x86_64"
MOST_BYTES = 100_000_000

METADATA = f"""Metadata-Version: 2.4
Name: onnx-compile
Version: {onnx_compile.__version__}
Summary: Compiles ONNX models into fast, self-contained libraries for CPUs
License-Expression: Apache-2.0
License-File: LICENSE
License-File: NOTICE
Requires-Python: >=3.11
Requires-Dist: numpy>=1.23
Requires-Dist: ml_dtypes>=0.5
Provides-Extra: verify
Requires-Dist: onnx; extra == "verify"
Requires-Dist: wasmtime; extra == "verify"
Description-Content-Type: text/markdown

"""
WHEEL = f"""Wheel-Version: 1.0
Generator: onnx-compile
Root-Is-Purelib: false
Tag: cp311-abi3-{PLATFORM}
"""


def lay_out(build: Path, tree: Path) -> None:
    package, info = (
        tree / "onnx_compile",
        tree / f"onnx_compile-{onnx_compile.__version__}.dist-info",
    )
    ignored = shutil.ignore_patterns("bin", "lib", "__pycache__")
    shutil.copytree(
        build / "python/onnx_compile", package, ignore=ignored, ignore_dangling_symlinks=True
    )
    install = ["cmake", "--install", str(build), "--strip", "--prefix", str(package)]
    subprocess.run(install, check=True, stdout=subprocess.DEVNULL)
    subprocess.run(["patchelf", "--remove-rpath", *package.glob("_native*.so")], check=True)
    for library in package.glob("lib/**/*.so*"):
        make_private(library)
    shutil.copy(ROOT / "packaging/_onnx_compile_tools.py", tree)
    shutil.copytree(package / "share/licenses/onnx-compile", info / "licenses")
    (info / "METADATA").write_text(METADATA + (ROOT / "README.md").read_text("utf-8"), "utf-8")
    (info / "WHEEL").write_text(WHEEL)
    scripts = [
        f"{tool.name} = _onnx_compile_tools:main\n" for tool in sorted(package.glob("bin/*"))
    ]
    (info / "entry_points.txt").write_text("".join(["[console_scripts]\n", *scripts]))


def audit(wheel: Path) -> None:
    report = " ".join(subprocess.check_output(["auditwheel", "show", wheel], text=True).split())
    glibc = re.search(r'consistent with the following platform tag: "manylinux_2_(\d+)_', report)
    if not glibc or int(glibc[1]) > 28:
        sys.exit(f"the wheel is not fit for {PLATFORM}: {report}")
    if wheel.stat().st_size > MOST_BYTES:
        sys.exit(f"the wheel has {wheel.stat().st_size} bytes, more than {MOST_BYTES}")


def main(build: Path, output: Path) -> None:
    output.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as tree, tempfile.TemporaryDirectory() as packed:
        lay_out(build, Path(tree))
        subprocess.run(["wheel", "pack", tree, "-d", packed], check=True, stdout=subprocess.DEVNULL)
        [wheel] = Path(packed).iterdir()
        audit(wheel)
        print(shutil.copy(wheel, output))


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]))

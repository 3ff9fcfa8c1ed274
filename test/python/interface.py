"""Lists the names that programs and scripts can rely on, one in each line."""

import inspect
import json
import re
import sys
from pathlib import Path

import onnx_compile.backend
import onnx_compile.provider
from harness import BUILD, ROOT, build, save, tool


def symbols(path):
    listing = tool("llvm-nm", "--dynamic", "--defined-only", "--demangle", "-j", path)
    return [name for name in listing.splitlines() if not name.endswith("_main")]


def flags(*command):
    """With the values that they list. MLIR's own flags are not ours to keep."""
    flag = ""
    for name, value in re.findall(r"^  (?:(-[-\w]+)|  (=\S+))", tool(*command, "--help"), re.M):
        flag = name or flag
        if not flag.startswith("--mlir"):
            yield flag + value


def passes():
    pattern = r"^ {6}(--(?:nn|rt|loops)-\S+).*\n((?: {8,}\S.*\n)*)"
    for name, options in re.findall(pattern, tool("onnx-opt", "--help"), re.M):
        yield name
        yield from (f"{name}={option}" for option in re.findall(r"^ +--([-\w]+)", options, re.M))


def members(prefix, value):
    yield prefix
    if inspect.isfunction(value):
        for number, name in enumerate(inspect.signature(value).parameters):
            yield f"{prefix}({number}: {name})"
    elif inspect.isclass(value) and value.__module__.startswith("onnx_compile"):
        for name, member in vars(value).items():
            if not name.startswith("_") or (name == "__init__" and inspect.isfunction(member)):
                yield from members(f"{prefix}.{name}", member)


def python_names():
    for name in onnx_compile.__all__:
        yield from members(name, getattr(onnx_compile, name))
    for name in ("prepare", "run_model", "supports_device"):
        yield from members(f"backend.{name}", getattr(onnx_compile.backend, name))
    for name in ("add_to", "LIBRARY", "NAME"):
        yield from members(f"provider.{name}", getattr(onnx_compile.provider, name))


def cmake_names():
    """The installed package's targets and functions."""
    [targets] = BUILD.glob("CMakeFiles/Export/*/OnnxCompileTargets.cmake")
    yield from re.findall(r"^add_(?:library|executable)\((\S+)", targets.read_text(), re.M)
    model = (ROOT / "cmake/OnnxCompileModel.cmake").read_text()
    yield from re.findall(r"^function\((\w+)", model, re.M)


def variables():
    sources = [*(ROOT / "python/onnx_compile").glob("*.py"), *(ROOT / "runtime").glob("*.c")]
    return re.findall(r'"(ONNX_COMPILE_\w+)"', "".join(path.read_text() for path in sources))


def attributes():
    """Those of instances, which their classes do not show."""
    for value in onnx_compile.SessionOptions(), onnx_compile.InferenceSession("net.so"):
        yield from (f"{type(value).__name__}.{name}" for name in dir(value) if name[0] != "_")


def list_interface():
    """It writes into the current folder."""
    model = save(build("float[2] x", "y = Neg(x)"))
    tool("onnx-compile", model, "-o", "net.so", "--report", "report.json")
    header = (ROOT / "include/onnx_compile/model.h").read_text()
    cpus = tool("onnx-compile", model, "--cpu=?", status=2).split("choose")[1]
    targets = tool("onnx-compile", model, "--target=?", status=2).split("choose")[1]
    kinds = {
        "model-symbol": symbols("net.so"),
        "compiler-symbol": symbols(BUILD / "lib/libonnx_compile.so"),
        "c": re.findall(r"\b(?:oc_|Oc|OC_)\w+", header),
        "onnx-compile": flags("onnx-compile"),
        "onnx-run": flags("onnx-run"),
        "verify": flags(sys.executable, "-m", "onnx_compile", "verify"),
        "target": re.findall(r"[-\w]+", targets),
        "cpu": re.findall(r"[-\w]+", cpus),
        "report": json.loads(Path("report.json").read_text()),
        "pass": passes(),
        "python": [*python_names(), *attributes()],
        "cmake": cmake_names(),
        "variable": variables(),
    }
    return sorted({f"{kind} {name}" for kind, names in kinds.items() for name in names})

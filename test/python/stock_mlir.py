"""Runs exported models with upstream's mlir-opt and mlir-runner, many in one process."""

import os
import re
import shlex
from math import prod
from pathlib import Path

import numpy as np

from harness import ROOT, tool

_COMMAND = re.search(r"mlir-opt model.*?(--.*?)```", (ROOT / "docs/linalg.md").read_text(), re.S)
PIPELINE = shlex.split(_COMMAND[1].replace("\\\n", ""))
"""The one that the manual gives."""
_UTILITIES = next(Path(os.environ["CONDA_PREFIX"], "lib").glob("libmlir_c_runner_utils.so*"))
RUNNER = "mlir-runner", "lowered.mlir", "--entry-point-result=void", f"--shared-libs={_UTILITIES}"
_FLOATS = {"float16": "f16", "bfloat16": "bf16", "float32": "f32", "float64": "f64"}


def _element(dtype):
    return "i1" if dtype.kind == "b" else _FLOATS.get(dtype.name, f"i{8 * dtype.itemsize}")


def _argument(name, array, wanted):
    given = f"tensor<{''.join(f'{size}x' for size in array.shape)}{_element(array.dtype)}>"
    is_bool = array.dtype.kind == "b"
    data = str(array.tolist()).lower() if is_bool else f'"0x{array.tobytes().hex()}"'
    source = f"arith.constant dense<{data}> :" if array.size else "tensor.empty() :"
    return f"{name}_ = {source} {given}\n{name} = tensor.cast {name}_ : {given} to {wanted}\n"


def _printer(name, tensor):
    """A function that prints a line with the sizes of a tensor and the bits of its elements."""
    *sizes, element = re.findall(r"(?:\d+|\?)x|\w+", tensor.removeprefix("tensor<"))
    axes, bits = range(len(sizes)), "i" + element.lstrip("bfi")
    show = "func.call @printI64({}) : (i64) -> ()\nfunc.call @printComma() : () -> ()\n".format
    text = f"func.func private @{name}(%x: {tensor}) {{\n"
    text += "".join(f"%c{i} = arith.constant {i} : index\n" for i in range(len(sizes) + 2))
    for i in axes:
        text += f"%n{i} = tensor.dim %x, %c{i} : {tensor}\n"
        text += f"%s{i} = arith.index_cast %n{i} : index to i64\n{show(f'%s{i}')}"
    text += "".join(f"scf.for %i{i} = %c0 to %n{i} step %c1 {{\n" for i in axes)
    text += f"%e = tensor.extract %x[{', '.join(f'%i{i}' for i in axes)}] : {tensor}\n"
    text += f"%b = arith.bitcast %e : {element} to {bits}\n"
    text += f"%w = arith.{'bitcast' if bits == 'i64' else 'extui'} %b : {bits} to i64\n{show('%w')}"
    return text + "}\n" * len(sizes) + "call @printNewline() : () -> ()\nreturn\n}\n"


def _parse(line, tensor, dtype):
    assert re.search(rf"[<x]{_element(dtype)}>", tensor), f"{tensor} does not hold {dtype}"
    numbers, rank = np.array(re.findall(r"-?\d+", line), np.int64), tensor.count("x")
    shape, bits = numbers[:rank].tolist(), numbers[rank:]
    assert bits.size == prod(shape)
    return bits.astype(f"u{dtype.itemsize}").view(dtype).reshape(shape)


def lower(calls, pipeline=PIPELINE):
    """Writes the program that `RUNNER` runs, and returns the types of each call's results."""
    modules, main, printers, results = "", "", {}, []
    for n, (module, arguments, _) in enumerate(calls):
        signature = re.search(r"func\.func @main(.*)", module)[1]
        takes, gives = (re.findall(r"tensor<\w*(?:\?\w*)*>", s) for s in signature.split(") -> "))
        module = re.sub(r"(?m)^(module \{|\}( loc.*)?)$", "", module)
        modules += re.sub(r"(@main|#map|#loc)(\d*)", rf"\1\2_{n}", module)
        names = [f"%a{n}_{i}" for i in range(len(takes))]
        for name, array, wanted in zip(names, arguments, takes, strict=True):
            main += _argument(name, array, wanted)
        main += f"%r{n}:{len(gives)} = call @main_{n}({', '.join(names)}) : "
        main += f"({', '.join(takes)}) -> ({', '.join(gives)})\n"
        for i, tensor in enumerate(gives):
            printer = printers.setdefault(tensor, f"print{len(printers)}")
            main += f"call @{printer}(%r{n}#{i}) : ({tensor}) -> ()\n"
        results.append(gives)
    Path("calls.mlir").write_text(
        f"{modules}{''.join(_printer(name, tensor) for tensor, name in printers.items())}"
        "func.func private @printI64(i64)\n"
        "func.func private @printComma()\n"
        "func.func private @printNewline()\n"
        f"func.func @main() {{\n{main}return\n}}\n"
    )
    tool("mlir-opt", "calls.mlir", "--mlir-disable-threading", *pipeline, "-o", "lowered.mlir")
    return results


def run(calls, pipeline=PIPELINE):
    """Each call is an exported module, its arguments, and the dtypes of its results."""
    results = lower(calls, pipeline)
    lines = iter(tool(*RUNNER).splitlines())
    return [
        [_parse(next(lines), *pair) for pair in zip(tensors, dtypes, strict=True)]
        for tensors, (_, _, dtypes) in zip(results, calls, strict=True)
    ]

"""`python -m onnx_compile verify`: compares a compiled model with a reference."""

from __future__ import annotations

import importlib.util
import shlex
import tempfile
from argparse import ArgumentError, ArgumentParser, Namespace
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnx.external_data_helper import load_external_data_for_tensor

from ._compiler import compile_library
from ._divergence import Parts, Trial
from ._element_types import type_name
from ._error import BF16_TOLERANCE, Judge, tolerance_for
from ._exceptions import Error
from ._feeds import gather_feeds
from ._guest import GuestSession
from ._reference import Reference, saved
from ._session import InferenceSession
from ._source import flag_values, is_library, may_read


def _load(path: Path, flags: list[str]) -> onnx.ModelProto:
    try:
        if path.suffix.lower() in (".onnxtxt", ".onnxtext"):
            return onnx.parser.parse_model(path.read_text("utf-8-sig"))
        model = onnx.load(path, load_external_data=False)
        # ONNX refuses data behind a link, as in a download cache.
        for tensor in model.graph.initializer:
            for entry in [entry for entry in tensor.external_data if entry.key == "location"]:
                if may_read(path, entry.value, flags):
                    data = (path.parent / entry.value).resolve()
                    entry.value = data.name
                    load_external_data_for_tensor(tensor, str(data.parent))
                    tensor.ClearField("data_location")
                    tensor.ClearField("external_data")
        onnx.load_external_data_for_model(model, str(path.parent))
        return model
    except Exception as error:  # protobuf's and ONNX's have no other common base.
        raise Error(f"{path}: error: cannot read the model: {error}") from None


def _ending(flags: list[str]) -> str:
    """That of the library which these flags make."""
    names = flag_values(flags, "target") + flag_values(flags, "cpu")
    if any("windows" in name for name in names):
        raise ArgumentError(None, "verify cannot run a DLL; give its --cpu without its --target")
    return ".wasm" if any(name.startswith("wasm") for name in names) else ".so"


def _open(library: Path, cpu: str = "") -> tuple[InferenceSession | GuestSession, list[str]]:
    """A session for that variant or for any, and the names of all."""
    if library.suffix.lower() != ".wasm":
        session = InferenceSession(library, cpu=cpu)
        return session, list(session.cpus)
    if not importlib.util.find_spec("wasmtime"):
        raise Error("error: verify needs the package wasmtime for WebAssembly")
    from ._wasm import WasmFile, WasmInstance

    file = WasmFile(library)
    return GuestSession(WasmInstance(file, cpu or file.cpus[0])), file.cpus


def _tolerance(options: Namespace, expected: Any) -> float:
    """Floats that come from products of bf16 are held to that type's tolerance."""
    limit = tolerance_for(expected, options.tolerance)
    known = ArgumentParser(add_help=False, allow_abbrev=False)
    known.add_argument("--precision")
    rounds = known.parse_known_args(options.flags)[0].precision == "bf16"
    return max(limit, BF16_TOLERANCE) if rounds and limit and options.tolerance is None else limit


def _judge(
    options: Namespace, judge: Judge, name: str, actual: Any, expected: Any
) -> tuple[float, float]:
    """The error and the tolerance."""
    limit = _tolerance(options, expected)
    return judge.error(name, actual, expected, limit, options.floor), limit


def _explain(options: Namespace, parts: Parts, output: str, cpu: str) -> None:
    # A part has other inputs and outputs than the flags name, and needs code for one CPU.
    dropped = ArgumentParser(add_help=False, allow_abbrev=False)
    for flag in ("--cpu", "--dim", "--outputs", "--shape"):
        dropped.add_argument(flag)
    flags = [*dropped.parse_known_args(options.flags)[1], f"--cpu={cpu}"]

    def differs(trial: Trial) -> bool:
        with saved(trial.model) as path:
            compile_library(path, library := path.with_suffix(_ending(flags)), flags)
            [actual] = _open(library, cpu)[0].run(None, trial.feeds)
        judge, [result] = Judge(parts.reference, trial.model, trial.feeds), trial.model.graph.output
        error, limit = _judge(options, judge, result.name, actual, trial.expected)
        return error > limit

    if not (found := parts.find_divergence(output, differs)):
        print(
            f"{output!r} is right when it is compiled again alone. The library may be of another"
            " version of the model, or have had flags that --flags must repeat."
        )
        return
    node, trial = found
    print(f"the first node that diverges is {node.name or node.output[0]!r} ({node.op_type})")
    if node.op_type.startswith(("Random", "Bernoulli", "Multinomial")):
        print("it draws random values, which differ between any two engines")
        return
    folder = options.reproducer or Path(f"{options.model.stem}.mismatch")
    trial.save(folder)
    command = ["onnx-run", str(folder / "model.onnx"), "--test-data", str(folder), *flags]
    limit = _tolerance(options, trial.expected)
    command += [f"--rtol={limit / 2:g}", f"--atol={limit / 2 * options.floor:g}"]
    if _ending(flags) == ".wasm":
        command = ["python", "-m", "onnx_compile", "verify", str(folder / "model.onnx")]
        command += [f"--inputs={folder}", f"--tolerance={limit:g}", f"--floor={options.floor:g}"]
        command += [f"--flags={shlex.join(flags)}"]
    print(f"{len(trial.model.graph.node)} node(s) reproduce it: {shlex.join(command)}")


def _note_gaps(model: onnx.ModelProto, expected: dict[str, Any]) -> None:
    for output in model.graph.output:
        if output.name not in expected:
            print(f"note: {output.name!r} is not compared, since the library has no such output")
    for name, value in expected.items():
        is_numeric = isinstance(value, np.ndarray) and type_name(value.dtype) != "string"
        if is_numeric and not np.isfinite(value.astype(float)).any():
            print(f"note: {name!r} has no finite value on these inputs, so a match says little")


def verify(options: Namespace) -> bool:
    """Tries each of the library's variants that this machine can run."""
    with tempfile.TemporaryDirectory() as scratch:
        library = options.library or Path(scratch, "model" + _ending(options.flags))
        if not options.library:
            shapes = [f"--shape={shape}" for shape in options.shape]
            compile_library(options.model, library, options.flags + shapes)
        elif not is_library(library.name) and library.suffix.lower() != ".wasm":
            raise ArgumentError(None, f"{library} is not a shared library for Linux or a .wasm")
        (best, cpus), model = _open(library), _load(options.model, options.flags)
        feeds = gather_feeds(options, best.get_inputs(), model)
        parts = Parts(model, feeds, Reference(options.reference))
        names = [port.name for port in best.get_outputs()]
        judge = parts.compute(names)
        print(f"comparing with {parts.reference.names[0]}")
        _note_gaps(model, {name: parts.values[name] for name in names})
        for cpu in reversed(cpus):
            try:
                session = _open(library, cpu)[0]
            except Error:
                print(f"{cpu}: not tried, since this machine cannot run it")
                continue
            wrong = []
            for name, actual in zip(names, session.run(None, feeds), strict=True):
                error, limit = _judge(options, judge, name, actual, parts.values[name])
                wrong += [] if error <= limit else [name]
                verdict = "MISMATCH" if name in wrong else "ok"
                print(
                    f"{cpu}: {name!r}: error {error:.2e}, tolerance {limit:.0e}: {verdict}",
                    flush=True,
                )
            if wrong:
                _explain(options, parts, wrong[0], cpu)
                return False
    return True

"""`python -m onnx_compile verify`: compares a compiled model with a reference."""

from __future__ import annotations

import shlex
import sys
import tempfile
from argparse import Namespace
from pathlib import Path
from typing import Any

import onnx
from onnx.external_data_helper import load_external_data_for_tensor

from ._compiler import compile_library
from ._divergence import Search, Trial
from ._feeds import gather_feeds
from ._native import Error
from ._reference import NAME, error_of, run_reference, saved, tolerance_for
from ._session import InferenceSession


def _load(path: Path) -> onnx.ModelProto:
    try:
        if path.suffix.lower() in (".onnxtxt", ".onnxtext"):
            return onnx.parser.parse_model(path.read_text("utf-8-sig"))
        model = onnx.load(path, load_external_data=False)
        # ONNX refuses data behind a link, as in a download cache. This is the compiler's rule.
        folders = path.parent.resolve(), path.resolve().parent
        for tensor in model.graph.initializer:
            for entry in [entry for entry in tensor.external_data if entry.key == "location"]:
                data = (path.parent / entry.value).resolve()
                if any(map(data.is_relative_to, folders)):
                    entry.value = data.name
                    load_external_data_for_tensor(tensor, str(data.parent))
                    tensor.ClearField("data_location")
                    tensor.ClearField("external_data")
        onnx.load_external_data_for_model(model, str(path.parent))
        return model
    except Exception as error:  # protobuf's and ONNX's have no other common base.
        raise Error(f"{path}: error: cannot read the model: {error}") from None


def _compare(
    session: InferenceSession, feeds: dict[str, Any], expected: dict[str, Any], given: float | None
) -> list[str]:
    """Prints each output's error, and returns those that are wrong."""
    wrong = []
    for port, actual in zip(session.get_outputs(), session.run(None, feeds), strict=True):
        if port.name not in expected:
            raise Error(
                f"error: the library is not of this model, which has no output {port.name!r}"
            )
        error, limit = (
            error_of(actual, expected[port.name]),
            tolerance_for(expected[port.name], given),
        )
        verdict = "ok" if error <= limit else "MISMATCH"
        print(f"{session.cpu}: {port.name!r}: error {error:.2e}, tolerance {limit:.0e}: {verdict}")
        if error > limit:
            wrong.append(port.name)
    return wrong


def _explain(
    options: Namespace, model: onnx.ModelProto, feeds: dict[str, Any], output: str, cpu: str
) -> None:
    flags = shlex.split(options.flags)
    if not any(flag.startswith("--cpu") for flag in flags):
        flags.append(f"--cpu={cpu}")

    def differs(trial: Trial) -> bool:
        with saved(trial.model) as path:
            compile_library(path, path.with_suffix(".so"), flags)
            [actual] = InferenceSession(path.with_suffix(".so"), cpu=cpu).run(None, trial.feeds)
        return error_of(actual, trial.expected) > tolerance_for(trial.expected, options.tolerance)

    if not (found := Search(model, feeds, differs).find(output)):
        print(
            f"{output!r} is right when it is compiled again alone. The library may be of another"
            " version of the model, or have had flags that --flags must repeat."
        )
        return
    node, trial = found
    folder = options.reproducer or Path(f"{options.model.stem}.mismatch")
    trial.save(folder)
    command = ["onnx-run", str(folder / "model.onnx"), "--test-data", str(folder), *flags]
    print(f"the first node that diverges is {node.name or node.output[0]!r} ({node.op_type})")
    print(f"{len(trial.model.graph.node)} node(s) reproduce it: {shlex.join(command)}")


def verify(options: Namespace) -> bool:
    """Tries each of the library's variants that this machine can run."""
    with tempfile.TemporaryDirectory() as scratch:
        library = options.library or Path(scratch, "model.so")
        if not options.library:
            compile_library(options.model, library, shlex.split(options.flags))
        best, model = InferenceSession(library), _load(options.model)
        feeds = gather_feeds(options, best.get_inputs(), model)
        declared = {output.name for output in model.graph.output}
        made = {name for node in model.graph.node for name in node.output}
        cut = [port.name for port in best.get_outputs() if port.name in made - declared]
        model.graph.output.extend(onnx.ValueInfoProto(name=name) for name in cut)
        expected = run_reference(model, feeds)
        print(f"comparing with {NAME}")
        for cpu in reversed(best.cpus):
            try:
                session = InferenceSession(library, cpu=cpu)
            except Error:
                print(f"{cpu}: not tried, since this machine cannot run it")
                continue
            if wrong := _compare(session, feeds, expected, options.tolerance):
                sys.stdout.flush()
                _explain(options, model, feeds, wrong[0], cpu)
                return False
    return True

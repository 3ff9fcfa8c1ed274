"""Measures what compiling the zoo and the trained models costs, and prints a Markdown table."""

import argparse
import shutil
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

from arguments import positive
from suites import SUITES

MODELS = {name: SUITES[suite] for suite in ("zoo", "trained") for name in SUITES[suite].names}


class Cost(NamedTuple):
    seconds: float
    peak_mib: float
    library_mib: float


_MEASURE = """
import resource, subprocess, sys, time
start = time.perf_counter()
subprocess.run(sys.argv[1:], check=True)
print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""
"""It runs in a small process, since a child's peak starts at its parent's memory."""


def _compile(compiler: Path | str, model: Path) -> Cost:
    library = model.with_suffix(".so")
    command = [sys.executable, "-c", _MEASURE, str(compiler), str(model), "-o", str(library)]
    seconds, kib = map(float, subprocess.check_output(command).split())
    size = library.stat().st_size
    library.unlink()
    return Cost(seconds, kib / 2**10, size / 2**20)


def _parse(words: list[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="./dev bench --suite compile", description=__doc__, allow_abbrev=False
    )
    add = parser.add_argument
    add("models", nargs="*", help="the default is all")
    add("--rounds", type=positive, default=3, help="the turns of which the quickest counts")
    add("--against", type=Path, metavar="COMPILER", help="measure another onnx-compile too")
    arguments = parser.parse_args(words)
    if unknown := set(arguments.models) - set(MODELS):
        parser.error(f"unknown models {sorted(unknown)}; choose from {', '.join(MODELS)}")
    if arguments.against and not shutil.which(arguments.against):
        parser.error(f"{arguments.against} is no program")
    return arguments


def main(words: list[str]) -> None:
    arguments = _parse(words)
    compilers = ["onnx-compile", *filter(None, [arguments.against])]
    columns = ["Seconds", "Peak MiB", "Library MiB"]
    columns += ["Time beside baseline", "Its peak MiB"] * bool(arguments.against)
    print("| Model |", " | ".join(columns), "|\n|---|" + "--:|" * len(columns))
    shares = []
    for name in arguments.models or MODELS:
        with tempfile.TemporaryDirectory() as scratch:
            model = Path(scratch, "model.onnx")
            try:
                MODELS[name].prepare(name, model)
                turns = [[_compile(c, model) for c in compilers] for _ in range(arguments.rounds)]
            except (OSError, subprocess.CalledProcessError) as error:
                print(f"{name} is left out: {error}", file=sys.stderr)
                continue
        ours, *others = map(min, zip(*turns, strict=True))
        cells = [f"{ours.seconds:.2f}", f"{ours.peak_mib:.0f}", f"{ours.library_mib:.1f}"]
        for theirs in others:
            shares.append(ours.seconds / theirs.seconds)
            cells += [f"{shares[-1]:.0%}", f"{theirs.peak_mib:.0f}"]
        print(f"| {name} |", " | ".join(cells), "|", flush=True)
    if shares:
        print(f"\nThe geometric mean of the time is {statistics.geometric_mean(shares):.0%}.")

"""Measures models as WebAssembly in Node, beside a library for x86-64-v2 on one thread."""

import argparse
import json
import subprocess
import tempfile
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import onnx

import worker
import zoo
from arguments import positive
from engines import onnx_compile_session
from race import QUANTILE, Runner

CPUS = ["wasm-simd", "wasm-relaxed-simd"]
WORKER = Path(__file__).with_name("worker.mjs")


def _measure(name: str, folder: Path, rounds: int) -> list[float]:
    """The seconds of the library, and then of each of `CPUS`."""
    model, feeds = folder / "model.onnx", zoo.feeds(name)
    onnx.save(zoo.load(name), model)
    session = onnx_compile_session(model, folder / "model.so", 1, "--cpu=x86-64-v2")
    subprocess.run(
        ["onnx-compile", model, "-o", folder / "model.wasm", f"--cpu={','.join(CPUS)}"], check=True
    )
    tensors = {k: [x.dtype.name, x.ravel().tolist(), x.shape] for k, x in feeds.items()}
    (folder / "feeds.json").write_text(json.dumps(tensors))
    seconds: list[list[float]] = [[] for _ in range(1 + len(CPUS))]
    with ExitStack() as stack:
        runners = [Runner(["node", str(WORKER), str(folder), c], {}, folder / c) for c in CPUS]
        for runner in runners:
            stack.callback(runner.stop)
            if problem := runner.wait_until_ready(300):
                raise ChildProcessError(f"{name} has {problem} in Node")
        for _ in range(rounds):
            seconds[0] += worker.time_calls(lambda: session.run(None, feeds))
            for samples, runner in zip(seconds[1:], runners, strict=True):
                samples += runner.take_turn(seconds=worker.TURN_SECONDS)
    return [float(np.quantile(samples, QUANTILE)) for samples in seconds]


def main(words: list[str]) -> None:
    parser = argparse.ArgumentParser(
        prog="./dev bench --suite wasm", description=__doc__, allow_abbrev=False
    )
    parser.add_argument("models", nargs="*", help="of the zoo; the default is two")
    parser.add_argument("--rounds", type=positive, default=12, help="the turns that each gets")
    arguments = parser.parse_args(words)
    if unknown := set(arguments.models) - set(zoo.MODELS):
        parser.error(f"unknown models {sorted(unknown)}; choose from {', '.join(zoo.MODELS)}")
    print("| Model | x86-64-v2 |", " | ".join(CPUS), "|\n|---|" + "--:|" * (1 + len(CPUS)))
    for name in arguments.models or ["mobilenet_v2", "minilm"]:
        with tempfile.TemporaryDirectory() as scratch:
            native, *others = _measure(name, Path(scratch), arguments.rounds)
        cells = [f"{1e3 * seconds:.4g} ({native / seconds:.0%})" for seconds in others]
        print(f"| {name} | {1e3 * native:.4g} |", " | ".join(cells), "|", flush=True)

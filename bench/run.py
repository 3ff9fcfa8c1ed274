"""Measures models beside other engines, and prints a Markdown table."""

import argparse
import os
import re
import sys
import tempfile
from pathlib import Path

import numpy as np

import chart
from engines import ENGINES
from race import OURS, PEER, Rules, race
from suites import SUITES


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="./dev bench", description=__doc__)
    parser.add_argument("models", nargs="*", help="the default is all")
    parser.add_argument("--suite", choices=SUITES, default="zoo", help="the default is zoo")
    parser.add_argument("--threads", type=int, nargs="+", default=[1, 2])
    parser.add_argument("--rounds", type=int, default=8, help="the turns that each engine gets")
    parser.add_argument("--patience", type=float, default=300, help="seconds to a first result")
    parser.add_argument("--peer-only", action="store_true", help="leave out OpenVINO and IREE")
    parser.add_argument("--chart", type=Path, help="draw the first thread count in this SVG file")
    arguments = parser.parse_args()
    names = SUITES[arguments.suite].names
    if unknown := set(arguments.models) - set(names):
        parser.error(f"unknown models {sorted(unknown)}; choose from {', '.join(names)}")
    return arguments


def cell(result: float | str, peer: float | str) -> str:
    if isinstance(result, str):
        return result
    ratio = f" ({peer / result:.2f}×)" if isinstance(peer, float) and peer is not result else ""
    return f"{1e3 * result:.4g}{ratio}"


def main() -> None:
    arguments = parse_arguments()
    engines = [OURS, PEER] if arguments.peer_only else list(ENGINES)
    pythons = {
        engine: sys.executable if engine in (OURS, PEER) else os.environ["BENCH_PYTHON"]
        for engine in engines
    }
    rules = Rules(pythons, arguments.rounds, arguments.patience)
    charted: chart.Results = {}
    print("| Model | Threads |", " | ".join(engines), "|\n|---|" + "--:|" * (len(engines) + 1))
    suite = SUITES[arguments.suite]
    for name in arguments.models or suite.names:
        with tempfile.TemporaryDirectory() as scratch:
            folder = Path(scratch)
            try:
                feeds, tolerance = suite.prepare(name, folder / "model.onnx")
            except OSError as error:
                print(f"{name} is left out: {error}", file=sys.stderr)
                continue
            np.savez(folder / "feeds.npz", allow_pickle=False, **feeds)
            results: dict[str, float | str] = {}
            for threads in arguments.threads:
                left = [engine for engine in engines if not isinstance(results.get(engine), str)]
                results = results | race(folder, left, threads, tolerance, rules)
                charted.setdefault(name, results)
                cells = (cell(results[engine], results[PEER]) for engine in engines)
                print(f"| {name} | {threads} |", " | ".join(cells), "|", flush=True)
    if arguments.chart:
        [cpu, *_] = re.findall(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text()) or ["CPU"]
        title = f"Speed beside {PEER}, {arguments.threads[0]} thread(s), {cpu}"
        arguments.chart.write_text(chart.draw(charted, title))


if __name__ == "__main__":
    main()

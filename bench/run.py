"""Measures models beside other engines, and prints a Markdown table."""

import argparse
import sys
import tempfile
from pathlib import Path

import numpy as np

import baseline
import chart
import compilation
import generation.command
import trees.command
import webassembly
from engines import ENGINES, LOSSY
from environments import python_with
from machine import cpu_name
from race import BASELINE, OURS, PEER, Rules, error_of, race
from suites import SUITES

COMMANDS = {
    "compile": compilation.main,
    "generation": generation.command.main,
    "trees": trees.command.main,
    "wasm": webassembly.main,
}
"""The suites that have options of their own."""


def suite_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="./dev bench", add_help=False, allow_abbrev=False)
    parser.add_argument(
        "--suite",
        choices=[*SUITES, *COMMANDS],
        default="zoo",
        help="the default is zoo; compile, generation, trees and wasm have options of their own",
    )
    return parser


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="./dev bench", description=__doc__, parents=[suite_parser()], allow_abbrev=False
    )
    parser.add_argument("models", nargs="*", help="the default is all")
    parser.add_argument("--threads", type=int, nargs="+", default=[1, 2])
    parser.add_argument("--rounds", type=int, default=8, help="the turns that each engine gets")
    parser.add_argument("--patience", type=float, default=300, help="seconds to a first result")
    parser.add_argument(
        "--against",
        type=Path,
        metavar="BUILD",
        help="measure another build too: its build folder, virtual environment or wheel",
    )
    fewer = parser.add_mutually_exclusive_group().add_argument
    fewer("--peer-only", action="store_true", help="leave out OpenVINO and IREE")
    fewer("--builds-only", action="store_true", help="leave out ONNX Runtime too")
    parser.add_argument(
        "--bf16", action="store_true", help="add --precision bf16, and OpenVINO at its default"
    )
    parser.add_argument("--provider", action="store_true", help="add our plugin in ONNX Runtime")
    parser.add_argument(
        "--without",
        nargs="+",
        default=[],
        choices=ENGINES,
        metavar="ENGINE",
        help="leave these out",
    )
    parser.add_argument("--chart", type=Path, help="draw the first thread count in this SVG file")
    arguments = parser.parse_args()
    names = SUITES[arguments.suite].names
    if unknown := set(arguments.models) - set(names):
        parser.error(f"unknown models {sorted(unknown)}; choose from {', '.join(names)}")
    if arguments.builds_only and (arguments.chart or not arguments.against):
        parser.error("--builds-only needs --against, and leaves nothing for --chart to draw")
    return arguments


def choose_engines(arguments: argparse.Namespace) -> list[str]:
    builds = [OURS, BASELINE] if arguments.against else [OURS]
    builds += ["provider"] * arguments.provider
    if arguments.builds_only:
        return builds
    others = [PEER] if arguments.peer_only else [PEER, "OpenVINO", "IREE"]
    lossy = LOSSY[: 1 if arguments.peer_only else None] if arguments.bf16 else []
    return builds + [engine for engine in others + lossy if engine not in arguments.without]


def cell(result: float | str, peer: float | str | None) -> str:
    if isinstance(result, str):
        return result
    ratio = f" ({peer / result:.2f}×)" if isinstance(peer, float) and peer is not result else ""
    return f"{1e3 * result:.4g}{ratio}"


def row(engines: list[str], results: dict[str, float | str], folder: Path) -> list[str]:
    cells = [cell(results[engine], results.get(PEER)) for engine in engines]
    for number, engine in enumerate(engines):
        if engine in LOSSY and all(isinstance(results.get(e), float) for e in (engine, PEER)):
            cells[number] += f", error {error_of(folder, engine):.1%}"
    if BASELINE in engines:
        ours, theirs = results[OURS], results[BASELINE]
        are_timed = isinstance(ours, float) and isinstance(theirs, float)
        cells.append(f"{float(ours) / float(theirs) - 1:+.1%}" if are_timed else "")
    return cells


def measure(arguments: argparse.Namespace, variables: dict[str, dict[str, str]]) -> None:
    engines = choose_engines(arguments)
    requirements = Path(__file__).with_name("requirements.txt")
    pythons = {
        engine: python_with(requirements)
        if engine.startswith(("OpenVINO", "IREE"))
        else sys.executable
        for engine in engines
    }
    rules = Rules(pythons, variables, arguments.rounds, arguments.patience)
    charted: chart.Results = {}
    columns = engines + ["Time beside baseline"] * (BASELINE in engines)
    print("| Model | Threads |", " | ".join(columns), "|\n|---|" + "--:|" * (len(columns) + 1))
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
                cells = " | ".join(row(engines, results, folder))
                print(f"| {name} | {threads} | {cells} |", flush=True)
    if arguments.chart:
        title = f"Speed beside {PEER}, {arguments.threads[0]} thread(s), {cpu_name()}"
        arguments.chart.write_text(chart.draw(charted, title))


def main() -> None:
    chosen, rest = suite_parser().parse_known_args()
    if chosen.suite in COMMANDS:
        return COMMANDS[chosen.suite](rest)
    arguments = parse_arguments()
    with tempfile.TemporaryDirectory() as scratch:
        other = arguments.against
        measure(arguments, {BASELINE: baseline.prepare(other, Path(scratch))} if other else {})


if __name__ == "__main__":
    main()

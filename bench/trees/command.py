"""Measures trained tree ensembles beside other engines, and prints a Markdown table.

The first run trains the models and compiles two with lleaves, which takes some minutes. The exit
status is 1 if an engine fails, or disagrees with the training library.
"""

import argparse
import sys
from pathlib import Path

from arguments import positive
from environments import python_with
from machine import cpu_description
from race import OURS, PEER
from trees import table
from trees.engines import LLEAVES
from trees.models import BATCH, MODELS, build
from trees.race import Task, race


def _parse(words: list[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="./dev bench --suite trees", description=__doc__, allow_abbrev=False
    )
    add = parser.add_argument
    add("models", nargs="*", help=f"any of {', '.join(MODELS)}; the default is all")
    add("--rows", nargs="+", type=int, choices=[BATCH, 1], default=[BATCH, 1], help="in a call")
    add("--threads", nargs="+", type=positive, default=[1, 2], help="the default is 1 and 2")
    add("--rounds", type=positive, default=5, help="the turns that each engine gets")
    add("--peer-only", action="store_true", help="leave out the training library and lleaves")
    arguments = parser.parse_args(words)
    if unknown := set(arguments.models) - set(MODELS):
        parser.error(f"unknown models {sorted(unknown)}; choose from {', '.join(MODELS)}")
    return arguments


def _pythons(library: str, is_peer_only: bool) -> dict[str, str]:
    pythons = dict.fromkeys([OURS, PEER] + [library] * (not is_peer_only), sys.executable)
    if "LightGBM" in pythons:
        pythons[LLEAVES] = python_with(Path(__file__).absolute().with_name("peers.txt"))
    return pythons


def main(words: list[str]) -> None:
    arguments, races = _parse(words), {}
    tasks = [Task(rows, threads) for rows in arguments.rows for threads in arguments.threads]
    for name in arguments.models or MODELS:
        folder, pythons = build(name), _pythons(MODELS[name].library, arguments.peer_only)
        print(f"measuring {name}", file=sys.stderr)
        races[name] = race(folder, pythons, tasks, arguments.rounds)
    print(table.render(cpu_description(), races))
    timings = [t for results in races.values() for row in results.values() for t in row.values()]
    if any(isinstance(timing.result, str) for timing in timings):
        sys.exit(1)

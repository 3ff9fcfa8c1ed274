"""Runs one engine on one model, in a process of its own.

usage: python -m trees.worker ENGINE FOLDER SCRATCH
"""

import sys
import time
from collections.abc import Iterator
from functools import cache
from importlib import import_module, metadata
from itertools import cycle
from pathlib import Path
from typing import Any

import numpy as np

from trees.engines import ENGINES, Job, Predict
from trees.models import Rows
from worker import TURN_SECONDS, serve

SAMPLE_SECONDS = 0.005
"""A sample is the mean of this long a run of calls, so that the easiest rows do not decide it."""
CHECKED_CALLS = 50


def largest_error(predict: Predict, batches: list[Rows], expected: Any) -> float:
    """As a share of the largest result."""
    results = [np.reshape(predict(x), (len(x), -1)) for x in batches[:CHECKED_CALLS]]
    actual = np.concatenate(results)
    expected = expected.reshape(len(expected), -1)[: len(actual)]
    return float(np.abs(actual[:, -expected.shape[1] :] - expected).max() / np.abs(expected).max())


def _sample(predict: Predict, batches: Iterator[Rows]) -> float:
    start, calls = time.perf_counter(), 0
    while (seconds := time.perf_counter() - start) < SAMPLE_SECONDS or not calls:
        predict(next(batches))
        calls += 1
    return seconds / calls


def main(name: str, folder: Path, scratch: Path) -> None:
    engine, table = ENGINES[name], np.load(folder / "rows.npy")
    package = import_module(engine.package)
    version = getattr(package, "__version__", None) or metadata.version(engine.package)

    @cache
    def prepare(rows: int, threads: int) -> tuple[Predict, Iterator[Rows], float]:
        """A single row differs from call to call, or the CPU would learn its branches."""
        predict = engine.open(Job(folder, scratch, rows, threads))
        batches = np.split(table, len(table) // rows)
        error = largest_error(predict, batches, np.load(folder / "expected.npy"))
        return predict, cycle(batches), error

    def take_turn(rows: int, threads: int) -> dict[str, Any]:
        predict, batches, error = prepare(rows, threads)
        seconds, end = [], time.perf_counter() + TURN_SECONDS
        while time.perf_counter() < end:
            seconds.append(_sample(predict, batches))
        return {"seconds": seconds, "error": error, "version": version}

    serve(take_turn)


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]), Path(sys.argv[3]))

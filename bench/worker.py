"""Runs one engine on one model, in a process of its own.

usage: worker.py ENGINE FOLDER THREADS, where FOLDER has `model.onnx` and `feeds.npz`.

It saves its first output and prints a line. For each line that it then reads, it times calls for
a moment and prints their seconds.
"""

import json
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from engines import ENGINES, Call

TURN_SECONDS = 0.1
REST_SECONDS, MOST_RESTS = 0.01, 100


def wait_for_spinning_threads() -> None:
    """So that they take no core from the next engine."""
    for _ in range(MOST_RESTS):
        before = time.process_time()
        time.sleep(REST_SECONDS)
        if time.process_time() - before < REST_SECONDS / 10:
            return


def serve(take_turn: Callable[..., Any]) -> None:
    """Each line of input has the keywords of a turn, and is answered by its result, in JSON."""
    print("ready", flush=True)
    for line in sys.stdin:
        result = take_turn(**json.loads(line))
        wait_for_spinning_threads()
        print(json.dumps(result), flush=True)


def time_calls(call: Call) -> list[float]:
    seconds: list[float] = []
    end = time.perf_counter() + TURN_SECONDS
    while (start := time.perf_counter()) < end:
        call()
        seconds.append(time.perf_counter() - start)
    return seconds


def main(engine: str, folder: Path, threads: int) -> None:
    call = ENGINES[engine](folder / "model.onnx", dict(np.load(folder / "feeds.npz")), threads)
    np.save(folder / f"{engine}.npy", np.asarray(call()[0]))
    serve(lambda: time_calls(call))


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]), int(sys.argv[3]))

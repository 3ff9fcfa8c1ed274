"""Runs one engine on one model, in a process of its own.

usage: worker.py ENGINE FOLDER THREADS, where FOLDER has `model.onnx` and `feeds.npz`.

It saves its first output and prints a line. For each line that it then reads, it times calls for
a moment and prints their seconds.
"""

import json
import sys
import time
from pathlib import Path

import numpy as np

from engines import ENGINES, Call

TURN_SECONDS = 0.1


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
    print("ready", flush=True)
    for _ in sys.stdin:
        print(json.dumps(time_calls(call)), flush=True)


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]), int(sys.argv[3]))

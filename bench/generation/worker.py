"""Runs one engine, in a process of its own.

usage: python -m generation.worker ENGINE FOLDER THREADS, where FOLDER is the builder's.
"""

import sys
import time
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np

from generation import architecture
from generation.decoders import Decoder
from generation.engines import ENGINES, SCALE_SIZES
from generation.tasks import Task, text
from worker import serve


def main(name: str, folder: Path, threads: int) -> None:
    engine, sizes = ENGINES[name], architecture.read(folder)
    tokens, version = text(sizes.vocabulary), import_module(engine.package).__version__

    @cache
    def decoder_for(task: Task, **setting: Any) -> Decoder:
        decoder = engine.open(folder, threads, **setting)
        if task.depth:
            decoder.fill(tokens[: task.depth])
        return decoder

    def take_turn(work: list[int], setting: dict[str, Any], logits_file: str) -> dict[str, Any]:
        task = Task(*work)
        decoder, seconds = decoder_for(task, **setting), []
        for start in range(task.depth, task.end, task.tokens):
            before = time.perf_counter()
            logits = decoder.append(tokens[start : start + task.tokens], start)
            seconds.append(time.perf_counter() - before)
        np.save(logits_file, logits.ravel())
        decoder.rewind(task.depth)
        size = sizes.bytes_for_a_token(
            task.depth, SCALE_SIZES[engine.package], decoder.cache_element_size
        )
        return {"seconds": seconds, "bytes": size, "version": version}

    serve(take_turn)


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]), int(sys.argv[3]))

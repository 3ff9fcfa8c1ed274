"""Times engines on one model. They take turns, so that the machine's moods affect all alike."""

import json
import os
import select
import signal
import subprocess
import sys
import time
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np

OURS, BASELINE, PEER = "onnx-compile", "baseline", "ONNX Runtime"
QUANTILE = 0.1
"""Other users of the machine only ever add time."""
SETTLE_SECONDS = 0.1
"""Lets the last engine's spinning threads fall asleep."""


@dataclass(frozen=True)
class Rules:
    pythons: dict[str, str]
    """The interpreter for each engine."""
    variables: dict[str, dict[str, str]]
    """For some engines, what to change in the environment."""
    rounds: int
    patience: float
    """The seconds that an engine gets to compile a model and give a first result."""


class Runner:
    def __init__(self, engine: str, folder: Path, threads: int, rules: Rules) -> None:
        worker = Path(__file__).with_name("worker.py")
        self.log = folder / f"{engine}.log"
        with self.log.open("w") as log:
            self.process = subprocess.Popen(
                [rules.pythons[engine], worker, engine, folder, str(threads)],
                env=os.environ | rules.variables.get(engine, {}),
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=log,
                text=True,
                start_new_session=True,
            )

    def wait_until_ready(self, patience: float) -> str | None:
        """Returns why it is not."""
        assert self.process.stdout
        if not select.select([self.process.stdout], [], [], patience)[0]:
            return "timed out"
        if self.process.stdout.readline() == "ready\n":
            return None
        print(self.log.read_text(errors="replace")[-400:], file=sys.stderr)
        return "failed"

    def take_turn(self) -> list[float]:
        assert self.process.stdin and self.process.stdout
        print(file=self.process.stdin, flush=True)
        return list(json.loads(self.process.stdout.readline()))

    def stop(self) -> None:
        with suppress(ProcessLookupError):
            os.killpg(self.process.pid, signal.SIGKILL)
        self.process.communicate()


def _agrees(folder: Path, engine: str, tolerance: float) -> bool:
    actual, expected = (np.load(folder / f"{name}.npy").astype(float) for name in (engine, PEER))
    return actual.shape == expected.shape and bool(
        np.abs(actual - expected).max() <= tolerance * np.abs(expected).max()
    )


def race(
    folder: Path, engines: list[str], threads: int, tolerance: float, rules: Rules
) -> dict[str, float | str]:
    """Each engine's seconds for a call, or why there are none."""
    results: dict[str, float | str] = {}
    runners: dict[str, Runner] = {}
    with ExitStack() as stack:
        for engine in engines:
            runner = Runner(engine, folder, threads, rules)
            stack.callback(runner.stop)
            if problem := runner.wait_until_ready(rules.patience):
                results[engine] = problem
                runner.stop()
            else:
                runners[engine] = runner
        seconds: dict[str, list[float]] = {engine: [] for engine in runners}
        for _ in range(rules.rounds):
            for engine, runner in runners.items():
                time.sleep(SETTLE_SECONDS if threads > 1 else 0)
                seconds[engine] += runner.take_turn()
    for engine, samples in seconds.items():
        is_right = PEER not in seconds or _agrees(folder, engine, tolerance)
        results[engine] = float(np.quantile(samples, QUANTILE)) if is_right else "differs"
    return results

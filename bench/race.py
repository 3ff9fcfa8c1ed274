"""Times engines on one model. They take turns, so that the machine's moods affect all alike."""

import json
import os
import select
import signal
import subprocess
import sys
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

import worker
from engines import LOSSY

OURS, BASELINE, PEER = "onnx-compile", "baseline", "ONNX Runtime"
QUANTILE = 0.1
"""Other users of the machine only ever add time."""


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
    """A worker's process, which answers as `worker.serve` does."""

    def __init__(self, command: list[str], variables: dict[str, str], log: Path) -> None:
        self.log = log
        with self.log.open("w") as errors:
            self.process = subprocess.Popen(
                command,
                env=os.environ | variables,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=errors,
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
        print(self.last_words(), file=sys.stderr)
        return "failed"

    def last_words(self) -> str:
        return self.log.read_text(errors="replace")[-400:]

    def take_turn(self, **request: Any) -> Any:
        assert self.process.stdin and self.process.stdout
        print(json.dumps(request), file=self.process.stdin, flush=True)
        if not (answer := self.process.stdout.readline()):
            raise ChildProcessError(self.last_words())
        return json.loads(answer)

    def stop(self) -> None:
        with suppress(ProcessLookupError):
            os.killpg(self.process.pid, signal.SIGKILL)
        self.process.communicate()


def error_of(folder: Path, engine: str) -> float:
    """The largest difference from the peer's first output, as a share of its largest element."""
    actual, expected = (np.load(folder / f"{name}.npy").astype(float) for name in (engine, PEER))
    if actual.shape != expected.shape:
        return float("nan")
    difference = np.abs(actual - expected).max(initial=0)
    return float(difference and difference / np.abs(expected).max())


def race(
    folder: Path, engines: list[str], threads: int, tolerance: float, rules: Rules
) -> dict[str, float | str]:
    """Each engine's seconds for a call, or why there are none."""
    results: dict[str, float | str] = {}
    runners: dict[str, Runner] = {}
    with ExitStack() as stack:
        for engine in engines:
            command = [rules.pythons[engine], worker.__file__, engine, str(folder), str(threads)]
            runner = Runner(command, rules.variables.get(engine, {}), folder / f"{engine}.log")
            stack.callback(runner.stop)
            if problem := runner.wait_until_ready(rules.patience):
                results[engine] = problem
                runner.stop()
            else:
                runners[engine] = runner
        seconds: dict[str, list[float]] = {engine: [] for engine in runners}
        for _ in range(rules.rounds):
            for engine, runner in runners.items():
                seconds[engine] += runner.take_turn()
    for engine, samples in seconds.items():
        is_right = PEER not in seconds or engine in LOSSY or error_of(folder, engine) <= tolerance
        results[engine] = float(np.quantile(samples, QUANTILE)) if is_right else "differs"
    return results

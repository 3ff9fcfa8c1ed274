"""Times the engines and the memory in turns, each at its best setting."""

import sys
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from environments import NO_TELEMETRY, module_path
from generation import reference
from generation.engines import ENGINES
from generation.memory import WAYS, Memory
from generation.tasks import Task
from race import QUANTILE, Runner

MARGINS = 1.2, 1.1
"""After each round, a setting drops out if it takes this many times as long as the best."""
PATIENCE = 60


@dataclass
class Trial:
    """What one setting has given so far."""

    setting: dict[str, Any]
    samples: list[float] = field(default_factory=list)
    bytes_for_a_token: int = 0
    error: float = 0
    version: str = ""

    @property
    def seconds(self) -> float:
        return float(np.quantile(self.samples, QUANTILE))

    @property
    def is_right(self) -> bool:
        return self.error <= reference.TOLERANCE


class Contestant:
    """One engine on one task, or the memory."""

    def __init__(self, settings: list[dict[str, Any]], measure: Callable[[Trial], None]) -> None:
        self.trials, self.measure = [Trial(setting) for setting in settings], measure

    @property
    def best(self) -> Trial:
        return min(self.trials, key=lambda trial: (not trial.is_right, trial.seconds))

    def take_turn(self, round_number: int) -> None:
        for trial in self.trials:
            self.measure(trial)
        slowest = self.best.seconds * MARGINS[min(round_number, len(MARGINS) - 1)]
        self.trials = [trial for trial in self.trials if trial.seconds <= slowest]


@dataclass
class Results:
    threads: int
    memory: Trial
    """Its sample is the seconds for a byte."""
    engines: dict[str, dict[Task, Trial]]
    """One that has failed has no tasks."""


@dataclass
class Race:
    folder: Path
    scratch: Path
    pythons: dict[str, str]
    """The interpreter for each engine that takes part."""
    tasks: list[Task]
    memory: Memory
    rounds: int

    def run(self, threads: int) -> Results:
        def read(trial: Trial) -> None:
            """A limit is the best that has been seen, so only that sample is kept."""
            reads = [self.memory.seconds_for_a_byte(threads, **trial.setting) for _ in range(3)]
            trial.samples = [min(trial.samples + reads)]

        memory = Contestant(WAYS, read)
        with ExitStack() as stack:
            engines = {name: self._enter(name, threads, stack) for name in self.pythons}
            for round_number in range(self.rounds):
                for task in self.tasks:
                    memory.take_turn(round_number)
                    for name in [name for name in engines if engines[name]]:
                        try:
                            engines[name][task].take_turn(round_number)
                        except ChildProcessError as error:
                            print(f"{name} has failed: {error}", file=sys.stderr)
                            engines[name].clear()
        best = {name: {t: c.best for t, c in cells.items()} for name, cells in engines.items()}
        return Results(threads, memory.best, best)

    def _enter(self, name: str, threads: int, stack: ExitStack) -> dict[Task, Contestant]:
        command = [self.pythons[name], "-m", "generation.worker"]
        runner = Runner(
            [*command, name, str(self.folder), str(threads)],
            NO_TELEMETRY | module_path(),
            self.scratch / f"{name}.log",
        )
        stack.callback(runner.stop)
        if runner.wait_until_ready(PATIENCE):
            return {}
        return {
            task: Contestant(ENGINES[name].settings(task), partial(self._measure, runner, task))
            for task in self.tasks
        }

    def _measure(self, runner: Runner, task: Task, trial: Trial) -> None:
        path = self.scratch / "logits.npy"
        answer = runner.take_turn(work=task, setting=trial.setting, logits_file=str(path))
        trial.samples += answer["seconds"]
        trial.bytes_for_a_token, trial.version = answer["bytes"], answer["version"]
        error = reference.error(np.load(path), reference.logits(self.folder, task))
        trial.error = float(np.maximum(trial.error, error))  # Unlike `max`, it keeps a NaN.

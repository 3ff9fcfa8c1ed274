"""Times engines on one model. They take turns, so that the machine's moods affect all alike."""

import sys
import tempfile
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import numpy as np

from environments import module_path
from race import QUANTILE, Runner

TOLERANCE = 1e-4
"""As a share of the largest result. It allows for sums in f32, but not for another leaf."""
PATIENCE = 60


class Task(NamedTuple):
    rows: int
    threads: int


@dataclass
class Timing:
    samples: list[float] = field(default_factory=list)
    """None if the engine has failed."""
    error: float = 0
    version: str = ""

    @property
    def result(self) -> float | str:
        """The seconds for a call, or why there are none."""
        if not self.samples:
            return "failed"
        return float(np.quantile(self.samples, QUANTILE)) if self.error <= TOLERANCE else "differs"


Results = dict[Task, dict[str, Timing]]


def race(folder: Path, pythons: dict[str, str], tasks: list[Task], rounds: int) -> Results:
    """`pythons` has the interpreter for each engine that takes part."""
    results = {task: {name: Timing() for name in pythons} for task in tasks}
    with ExitStack() as stack:
        scratch, runners = stack.enter_context(tempfile.TemporaryDirectory()), {}
        for name, python in pythons.items():
            command = [python, "-m", "trees.worker", name, str(folder), scratch]
            runners[name] = Runner(command, module_path(), Path(scratch, f"{name}.log"))
            stack.callback(runners[name].stop)
        running = [name for name in runners if not runners[name].wait_until_ready(PATIENCE)]
        for task in tasks * rounds:
            for name in list(running):
                try:
                    answer = runners[name].take_turn(**task._asdict())
                except ChildProcessError as error:
                    print(f"{name} has failed: {error}", file=sys.stderr)
                    running.remove(name)
                    continue
                timing = results[task][name]
                timing.samples += answer["seconds"]
                timing.error, timing.version = answer["error"], answer["version"]
    return results

"""The benchmark of trees, on small models. Its figures are not judged."""

import sys
from pathlib import Path

import numpy as np
import pytest

from race import OURS, PEER
from trees import models, table
from trees.engines import ENGINES, Job
from trees.race import TOLERANCE, Task, Timing, race
from trees.worker import largest_error


def train(name):
    models.train(models.MODELS[name]._replace(trees=6), Path.cwd(), count=500)
    return Path.cwd()


@pytest.mark.parametrize("name", models.MODELS)
def test_each_engine_agrees_with_the_training_library(name):
    folder = train(name)
    x, expected = np.load("rows.npy")[:20], np.load("expected.npy")
    for engine in OURS, PEER, models.MODELS[name].library:
        for batches in [x], np.split(x, 20):
            predict = ENGINES[engine].open(Job(folder, folder, len(batches[0]), threads=2))
            assert largest_error(predict, batches, expected) <= TOLERANCE, engine
    assert largest_error(predict, batches, expected[1:]) > TOLERANCE


def test_a_race_tells_failures_and_wrong_results_from_times():
    folder, task = train("lightgbm"), Task(rows=1, threads=1)
    pythons = {PEER: sys.executable, "XGBoost": sys.executable}
    timings = race(folder, pythons, [task], rounds=1)[task]
    assert timings[PEER].result > 0 and timings["XGBoost"].result == "failed"
    np.save("expected.npy", np.load("expected.npy") + 1)
    assert race(folder, {PEER: sys.executable}, [task], 1)[task][PEER].result == "differs"


def test_the_table_has_units_and_ratios():
    timings = {OURS: Timing([4e-6]), PEER: Timing([0.25], version="1"), "XGBoost": Timing([1], 1)}
    text = table.render("CPU", {"xgboost": {Task(10000, 2): timings}})
    assert "| xgboost | 10,000 | 2 | 4.00 µs | 250 ms (62,500.0×) | differs |  |" in text
    assert "Trees on CPU, with ONNX Runtime 1." in text

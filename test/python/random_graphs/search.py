"""Tries one graph, and shrinks it if it fails."""

import multiprocessing
import tempfile
from concurrent.futures.process import BrokenProcessPool, ProcessPoolExecutor
from contextlib import chdir, suppress

import numpy as np
import onnx
from onnx.reference import ReferenceEvaluator

import onnx_compile
from harness import assert_same, library, load, runnable_cpus
from piping import arrays_like, pipe, program

from .graph import FEEDS, Graph, free_values, to_model
from .recipes import RECIPES

ERROR, MARGIN = 1e-3, 20
"""An element may differ by that share of itself, or by that many times its slack."""


def isolated(function, *arguments, if_crashed):
    with ProcessPoolExecutor(1, multiprocessing.get_context("fork")) as pool:
        try:
            return pool.submit(function, *arguments).result()
        except BrokenProcessPool:
            return if_crashed


def generate(seed):
    """Steps and outputs: all that nothing reads, and a few more."""
    graph = Graph(seed)
    length = graph.randint(3, 14)
    while len(graph.steps) < length:
        graph.add(*graph.choice(RECIPES))
    read = {value for step in graph.steps for value in step.reads}
    results = [step.result for step in graph.steps]
    return graph.steps, [v for v in results if v not in read or graph.random() < 0.1]


def judge(model, feed, actual, expected, slacks):
    terms = [slack * MARGIN / ERROR for slack in slacks]
    try:
        assert_same(actual, expected, ERROR, terms)
    except AssertionError:
        # The peer has faults of its own, so ONNX's reference gets a vote.
        with suppress(Exception), np.errstate(all="ignore"):
            return assert_same(actual, ReferenceEvaluator(model).run(None, feed), ERROR, terms)
        raise


def compare(steps, outputs, level):
    """How the graph goes wrong with that flag, or None. It also runs between guard pages."""
    model = to_model(steps, outputs)
    with tempfile.TemporaryDirectory() as scratch, chdir(scratch):
        try:
            session = load(path := library(model, level))
            for run in range(FEEDS):
                feed = {value.name: value.arrays[run] for value in free_values(steps)}
                expected = [value.arrays[run] for value in outputs]
                actual = session.run(None, feed)
                judge(model, feed, actual, expected, [value.slacks[run] for value in outputs])
                guarded = pipe(path, feed, "after" if run else "before")
                assert_same(arrays_like(actual, guarded), actual)
        except (AssertionError, onnx_compile.Error) as problem:
            return str(problem)
    return None


def find_problem(steps, outputs, level):
    return isolated(compare, steps, outputs, level, if_crashed="the call crashed")


def needed(steps, outputs):
    kept, wanted = [], set(outputs)
    for step in reversed(steps):
        if step.result in wanted:
            kept.insert(0, step)
            wanted.update(step.reads)
    return kept


def shrink(steps, outputs, fails):
    """Takes the earliest value that fails alone, and then turns steps into inputs."""
    alone = ([step.result] for step in steps)
    outputs = next((one for one in alone if fails(needed(steps, one), one)), outputs)
    steps = needed(steps, outputs)
    for dropped in reversed(steps):
        rest = [value for value in outputs if value is not dropped.result]
        fewer = needed([step for step in steps if step is not dropped], rest)
        if 0 < len(fewer) < len(steps) and fails(fewer, rest):
            steps, outputs = fewer, rest
    return steps, outputs


def try_seed(seed):
    """A report of the failure, if there is one. Its smallest model is saved, with its feeds."""
    while not (graph := isolated(generate, seed, if_crashed=None)):
        seed += 2**32  # The peer has crashed.
    program()  # Built once, before the forks.
    cpus = runnable_cpus()
    levels = f"--cpu={cpus[-1 - seed % 2 * (seed // 2 % len(cpus))]}", "-O0"
    level = next((level for level in levels if find_problem(*graph, level)), None)
    if not level:
        return None
    steps, outputs = shrink(*graph, lambda *smaller: find_problem(*smaller, level))
    model = to_model(steps, outputs)
    onnx.save(model, f"seed{seed}.onnx")
    for run in range(FEEDS):
        feed = {value.name: value.arrays[run] for value in free_values(steps)}
        np.savez(f"seed{seed}.feed{run}.npz", **feed)
    inputs = ", ".join(value.declare() for value in free_values(steps))
    constants = {
        name: array.tolist() if array.size < 9 else array.shape
        for step in steps
        for name, array in step.constants.items()
    }
    body = "\n".join(step.text for step in steps)
    message = find_problem(steps, outputs, level) or "it does not fail every time"
    return f"seed {seed} at {level}: {inputs}\n{constants}\n{body}\n{message[:600]}\n"

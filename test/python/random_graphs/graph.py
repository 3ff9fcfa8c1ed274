"""Grows a graph a step at a time, and has the peer compute each step as it is added.

A step that the peer refuses is dropped. So is one that would magnify rounding errors: beside its
true arrays each value has two sets that are perturbed in opposite directions, and all must agree.
"""

import random
import re
from dataclasses import dataclass

import numpy as np

from harness import build, peer, type_name

FEEDS = 3
NOISE, MOST_DRIFT, MOST_ELEMENTS = 3e-6, 2e-4, 100_000
SIZES = [1, 1, 2, 2, 3, 3, 4, 5, 7, 8, 9, 15, 16, 17, 24, 32, 33, 48, 64, 70]


class Unfit(Exception):
    """The step cannot be added to this graph."""


@dataclass(eq=False)
class Value:
    name: str
    arrays: list
    """One for each feed, then the same twice over with noise."""
    shares_symbols: bool = True

    def __str__(self):
        return self.name

    @property
    def dtype(self):
        return self.arrays[0].dtype

    @property
    def rank(self):
        return self.arrays[0].ndim

    @property
    def shape(self):
        """For each axis, its size in each feed."""
        return list(zip(*(array.shape for array in self.arrays[:FEEDS]), strict=True))

    def size(self, axis):
        """The size of an axis that must be static."""
        if len(set(sizes := self.shape[axis])) > 1:
            raise Unfit
        return sizes[0]

    def declare(self):
        own = "" if self.shares_symbols else self.name
        dims = [
            str(sizes[0]) if len(set(sizes)) == 1 else f"s{'_'.join(map(str, sizes))}{own}"
            for sizes in self.shape
        ]
        return f"{type_name(self.dtype)}{f'[{chr(44).join(dims)}]' if dims else ''} {self.name}"


@dataclass(eq=False)
class Step:
    text: str
    constants: dict
    reads: list
    result: Value


def free_values(steps):
    made = {step.result for step in steps}
    return list(dict.fromkeys(v for step in steps for v in step.reads if v not in made))


def to_model(steps, outputs):
    """What the steps read and do not make becomes an input."""
    return build(
        ", ".join(value.declare() for value in free_values(steps)),
        "\n".join(step.text for step in steps),
        ", ".join(value.name for value in outputs),
        opset=21,
        **{name: array for step in steps for name, array in step.constants.items()},
    )


def peak(array):
    return np.abs(array.astype(float)).max(initial=0)


class Graph(random.Random):
    def __init__(self, seed):
        super().__init__(seed)
        self.numbers = np.random.default_rng(seed)
        self.values, self.steps, self.constants, self.count = {}, [], {}, 0
        sizes = SIZES + [0] * 3 * (self.random() < 0.15)
        self.symbols = [tuple(self.choices(sizes, k=FEEDS)) for _ in range(3)]
        self.fresh(self.random_shape(self.choice([2, 3, 3, 4, 4, 4])))

    def flip(self):
        return self.randint(0, 1)

    def axis(self, x):
        return self.randrange(-x.rank, x.rank)

    def random_shape(self, rank):
        while True:
            shape = [
                self.choice(self.symbols) if self.random() < 0.4 else (self.choice(SIZES),) * FEEDS
                for _ in range(rank)
            ]
            if np.prod(shape, axis=0).max(initial=0) < MOST_ELEMENTS / 4:
                return shape

    def draw(self, shape, dtype):
        """Floats are multiples of a quarter, so that there are ties and exact sums."""
        whole = self.numbers.integers(0 if np.dtype(dtype).kind in "ub" else -8, 9, shape)
        scaled = {"f": whole / 4, "b": whole % 2}.get(np.dtype(dtype).kind, whole)
        return np.asarray(scaled).astype(dtype)

    def new_name(self, prefix):
        self.count += 1
        return f"{prefix}{self.count}"

    def given(self, arrays):
        """A new input of the model."""
        value = Value(self.new_name("v"), list(arrays) * 3, self.random() < 0.8)
        self.values[value.name] = value
        return value

    def fresh(self, shape, dtype=np.float32):
        shapes = [[sizes[feed] for sizes in shape] for feed in range(FEEDS)]
        return self.given(self.draw(sizes, dtype) for sizes in shapes)

    def constant(self, values, dtype=np.int64):
        self.constants[name := self.new_name("k")] = np.asarray(values, dtype)
        return name

    def integers(self, values):
        """A constant, or now and then an input."""
        array = np.asarray(values, np.int64)
        return self.given([array] * FEEDS) if self.random() < 0.1 else self.constant(array)

    def weights(self, *shape, dtype=np.float32):
        if self.random() < 0.15:
            return self.fresh([(size,) * FEEDS for size in shape], dtype)
        return self.constant(self.draw(shape, dtype), dtype)

    def pick(self, kinds="f", ranks=range(1, 7)):
        """Mostly one of the latest values that fit."""
        fits = [v for v in self.values.values() if v.dtype.kind in kinds and v.rank in ranks]
        if not fits:
            raise Unfit
        return fits[-1 - min(int(self.expovariate(0.8)), len(fits) - 1)]

    def beside(self, x, dtype=None):
        """Something that broadcasts onto `x`."""
        dtype, ones = dtype or x.dtype, (1,) * FEEDS
        twins = [v for v in self.values.values() if (v.dtype, v.shape) == (dtype, x.shape)]
        if twins and self.flip():
            return self.choice(twins)
        shape = [
            self.choice([sizes, sizes, ones, tuple(self.choice([n, 1]) for n in sizes)])
            for sizes in x.shape[self.randint(0, x.rank) * self.flip() :]
        ]
        if self.flip():
            return self.fresh(shape, dtype)
        return self.weights(*(n[0] if len(set(n)) == 1 else 1 for n in shape), dtype=dtype)

    def add(self, recipe, is_exact):
        """`recipe` gives ONNX text whose own names start with `$`. It ends with the result."""
        self.constants, known = {}, dict(self.values)
        try:
            text = recipe(self)
            name = self.new_name("v")
            *before, last = text.split(";")
            text = "\n".join([*before, last if " = " in last[:12] else f"$ = {last}"])
            text = re.sub(r"\$(\w*)", lambda own: f"t{name[1:]}{own[1]}" if own[1] else name, text)
            names = dict.fromkeys(re.findall(r"\bv\d+\b", text))
            reads = [self.values[read] for read in names if read != name]
            step = Step(text, self.constants, reads, Value(name, []))
            self.compute(step, is_exact)
        except Unfit:
            self.values = known
            return
        self.values[name] = step.result
        self.steps.append(step)

    def compute(self, step, is_exact):
        model, arrays = to_model([step], [step.result]), step.result.arrays
        try:
            session = peer(model)
            for run in range(3 * FEEDS):
                arrays += session.run(None, {v.name: v.arrays[run] for v in step.reads})
        except Exception as refusal:  # The peer's errors have no common base.
            raise Unfit from refusal
        if len({array.ndim for array in arrays}) > 1 or arrays[0].ndim > 6:
            raise Unfit
        for feed, true in enumerate(arrays[:FEEDS]):
            if true.size > MOST_ELEMENTS or not peak(true) < 1e4:
                raise Unfit
            is_float = true.dtype.kind == "f"
            scale = max([peak(true)] + [peak(v.arrays[feed]) for v in step.reads])
            level = 0 if is_exact else max(NOISE, np.finfo(true.dtype).eps if is_float else 0)
            noise = self.numbers.choice([-level, level], true.shape) * scale
            for sign, run in ((1, feed + FEEDS), (-1, feed + 2 * FEEDS)):
                if arrays[run].shape != true.shape:
                    raise Unfit
                if is_float:
                    arrays[run] = np.asarray(arrays[run] + sign * noise, true.dtype)
                if not peak(arrays[run].astype(float) - true) <= is_float * MOST_DRIFT * peak(true):
                    raise Unfit

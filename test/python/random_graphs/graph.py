"""Grows a graph a step at a time, and has the peer compute each step as it is added.

A step that the peer refuses is dropped. So is one that would magnify rounding errors, which the
slack of its result shows.
"""

import random
import re
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np

from harness import build, peer, type_name

from .slack import magnitudes, measure_slack

FEEDS = 3
MOST_DRIFT, MOST_ELEMENTS = 2e-4, 100_000
LARGEST_INTEGER, LARGEST_FLOAT = 1e4, 2.0**54
"""No sum of squares overflows."""
PATCHES = {"zeros": [0], "NaN": [np.nan], "wide": [2.0**n for n in (-70, -20, -10, 10, 20, 50)]}
"""What a hostile graph multiplies parts of its inputs by."""
UNSURE_OF_NAN = re.compile("Max|Min|max|min|TopK|Unique|Quantize|Resize|RNN|GRU|LSTM")
"""ONNX does not say what these make of NaN, and the peer's result depends on where it lies."""
SIZES = [1, 1, 2, 2, 3, 3, 4, 5, 7, 8, 9, 15, 16, 17, 24, 32, 33, 48, 64, 70]


class Unfit(Exception):
    """The step cannot be added to this graph."""


@contextmanager
def refusal_is_unfit():
    try:
        yield
    except Exception as refusal:  # The peer's errors have no common base.
        raise Unfit from refusal


@dataclass(eq=False)
class Value:
    name: str
    arrays: list
    """One for each feed."""
    slacks: list
    """For each of those, how far rounding may have moved each element."""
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
        return list(zip(*(array.shape for array in self.arrays), strict=True))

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


class Graph(random.Random):
    def __init__(self, seed):
        super().__init__(seed)
        self.numbers = np.random.default_rng(seed)
        self.values, self.steps, self.constants, self.count = {}, [], {}, 0
        sizes = SIZES + [0] * 3 * (self.random() < 0.15)
        self.symbols = [tuple(self.choices(sizes, k=FEEDS)) for _ in range(4)]
        self.dynamic_share = self.choice([0.4, 0.4, 0.8])
        self.patches = self.choice([[], [], *PATCHES.values()])
        self.fresh(self.random_shape(self.choice([2, 3, 3, 4, 4, 4])))

    def flip(self):
        return self.randint(0, 1)

    def axis(self, x):
        return self.randrange(-x.rank, x.rank)

    def random_shape(self, rank):
        while True:
            shape = [
                self.choice(self.symbols)
                if self.random() < self.dynamic_share
                else (self.choice(SIZES),) * FEEDS
                for _ in range(rank)
            ]
            if np.prod(shape, axis=0).max(initial=0) < MOST_ELEMENTS / 4:
                return shape

    def draw(self, shape, dtype):
        """Floats are multiples of a quarter, so that there are ties and exact sums."""
        whole = self.numbers.integers(0 if np.dtype(dtype).kind in "ub" else -8, 9, shape)
        scaled = {"f": whole / 4, "b": whole % 2}.get(np.dtype(dtype).kind, whole)
        return np.asarray(scaled).astype(dtype)

    def spoil(self, array):
        """Multiplies a few boxes of it by the graph's patches."""
        if self.patches and array.dtype == np.float32 and array.size > 1:
            plain = array.copy()
            for _ in range(self.randint(0, 2)):
                box = [
                    slice(start := self.randrange(size), start + self.choice([1, 4, 8]))
                    if self.random() < 0.7
                    else slice(None)
                    for size in array.shape
                ]
                array[tuple(box)] = plain[tuple(box)] * self.choice(self.patches)
        return array

    def new_name(self, prefix):
        self.count += 1
        return f"{prefix}{self.count}"

    def given(self, arrays):
        """A new input of the model."""
        arrays = list(arrays)
        slacks = [np.zeros(array.shape) for array in arrays]
        value = Value(self.new_name("v"), arrays, slacks, self.random() < 0.8)
        self.values[value.name] = value
        return value

    def fresh(self, shape, dtype=np.float32):
        shapes = [[sizes[feed] for sizes in shape] for feed in range(FEEDS)]
        return self.given(self.spoil(self.draw(sizes, dtype)) for sizes in shapes)

    def constant(self, values, dtype=np.int64):
        self.constants[name := self.new_name("k")] = np.asarray(values, dtype)
        return name

    def integers(self, values):
        """A constant, or now and then an input."""
        array = np.asarray(values, np.int64)
        return self.given([array] * FEEDS) if self.random() < 0.1 else self.constant(array)

    def weights(self, *shape, dtype=np.float32):
        if self.random() < 0.15:
            return self.given(self.draw(shape, dtype) for _ in range(FEEDS))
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

    def add(self, recipe, accuracy):
        """`recipe` gives ONNX text whose own names start with `$`. It ends with the result."""
        self.constants, known = {}, dict(self.values)
        try:
            text = recipe(self)
            name = self.new_name("v")
            *before, last = text.split(";")
            text = "\n".join([*before, last if " = " in last[:18] else f"$ = {last}"])
            text = re.sub(r"\$(\w*)", lambda own: f"t{name[1:]}{own[1]}" if own[1] else name, text)
            names = dict.fromkeys(re.findall(r"\bv\d+\b", text))
            reads = [self.values[read] for read in names if read != name]
            step = Step(text, self.constants, reads, Value(name, [], []))
            self.compute(step, accuracy)
        except Unfit:
            self.values = known
            return
        self.values[name] = step.result
        self.steps.append(step)

    def compute(self, step, accuracy):
        model, result = to_model([step], [step.result]), step.result
        arrays = [array for value in step.reads for array in value.arrays]
        if UNSURE_OF_NAN.search(step.text) and any(np.isnan(array).any() for array in arrays):
            raise Unfit
        with refusal_is_unfit():
            session = peer(model)

        def run(inputs):
            with refusal_is_unfit():
                return session.run(None, inputs)[0]

        for feed in range(FEEDS):
            inputs = {value.name: value.arrays[feed] for value in step.reads}
            slacks = {value.name: value.slacks[feed] for value in step.reads}
            true = run(inputs)
            peak = magnitudes(true).max(initial=0)
            largest = LARGEST_FLOAT if true.dtype.kind == "f" else LARGEST_INTEGER
            if true.size > MOST_ELEMENTS or true.ndim > 6 or peak >= largest:
                raise Unfit
            with np.errstate(all="ignore"):
                slack = measure_slack(run, inputs, slacks, true, accuracy, self.numbers)
            if slack.max(initial=0) > MOST_DRIFT * peak:
                raise Unfit
            result.arrays.append(true)
            result.slacks.append(slack)
        if len({array.ndim for array in result.arrays}) > 1:
            raise Unfit

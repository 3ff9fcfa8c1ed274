"""How far rounding may move each element of a step's result: its slack.

The peer computes the step again from inputs that are moved at random within their own slack, so an
element gets slack only from the elements that it depends on.
"""

import enum

import numpy as np

NOISE = 3e-6
"""The share of its terms that a step's own rounding may cost an element."""
PAIRS = 6


class Accuracy(enum.Enum):
    EXACT = enum.auto()
    """Every engine gives the same bits, unless it fuses a rounding away."""
    ROUNDED = enum.auto()
    """The error is a share of the terms."""
    FLUSHED = enum.auto()
    """As rounded, but a denormal result may be zero, as in the peer's Softmax."""
    APPROXIMATE = enum.auto()
    """The error is a share of 1 too, as in `1 + erf(x)` or the peer's Sigmoid."""


def magnitudes(array):
    return np.nan_to_num(np.abs(array.astype(float)), nan=0, posinf=np.inf)


def _level(dtype):
    return max(NOISE, float(np.finfo(dtype).eps))


def _own_slack(result, accuracy):
    limits = np.finfo(result.dtype)
    sizes = np.maximum(magnitudes(result), float(limits.smallest_normal) * (result != 0))
    if accuracy == Accuracy.EXACT:
        # A result that needs only half of the bits was hardly rounded.
        sizes = sizes * (np.frexp(sizes)[0] * 2 ** (limits.nmant // 2) % 1 != 0)
    slack = _level(result.dtype) * np.maximum(sizes, accuracy == Accuracy.APPROXIMATE)
    return slack + float(limits.smallest_normal) * (accuracy == Accuracy.FLUSHED)


def measure_slack(run, inputs, slacks, result, accuracy, rng):
    """It is infinite where a NaN, an integer or the shape is not certain."""
    is_float = result.dtype.kind == "f"
    slack = _own_slack(result, accuracy) if is_float else np.zeros(result.shape)
    reaches = {
        name: slacks[name] + (accuracy != Accuracy.EXACT) * _level(x.dtype) * magnitudes(x)
        for name, x in inputs.items()
        if x.dtype.kind == "f"
    }
    for _ in range(PAIRS if any(reach.any() for reach in reaches.values()) else 0):
        # Moves of unequal sizes seldom cancel. Opposite ones find a jump on either side.
        moves = {
            name: reach * rng.choice([-1, 1], reach.shape) * rng.uniform(0.7, 1.2, reach.shape)
            for name, reach in reaches.items()
        }
        for sign in (1, -1):
            moved = {n: np.asarray(inputs[n] + sign * m, inputs[n].dtype) for n, m in moves.items()}
            other = run(inputs | moved)
            if other.shape != result.shape:
                return np.array(np.inf)
            is_certain = np.isnan(other) == np.isnan(result) if is_float else other == result
            change = magnitudes(other.astype(float) - result)
            slack = np.maximum(slack, np.where(is_certain, change, np.inf))
    return slack

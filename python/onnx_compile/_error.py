"""How far a result is from the reference's, element by element.

An element's error is a share of its own size. One that is small because larger terms cancel cannot
be that exact, so its size is that of the terms. Those show in how far the reference moves it when
inputs and weights are each changed by a small random share.
"""

from __future__ import annotations

import math
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import numpy as np
import onnx
from onnx import numpy_helper

from ._element_types import type_name
from ._exceptions import Error
from ._reference import Reference

BF16_TOLERANCE = 5e-2
_TOLERANCES = {"float16": 1e-2, "bfloat16": BF16_TOLERANCE}
_TRIALS = 12
"""Random changes can cancel too, but hardly this often."""
_TERMS_PER_MOVE = 4
"""Terms with random signs add up to less than their magnitudes do."""
_LARGEST_SETTING = 8
"""A float constant this short may be an exponent or Resize's scales, and is not changed."""


def _values_of(mapping: dict[Any, Any]) -> Any:
    """In the order of their keys."""
    return np.array([mapping[key] for key in sorted(mapping)])


def tolerance_for(expected: Any, given: float | None = None) -> float:
    if given is not None:
        return given
    if isinstance(expected, list):
        return max(map(tolerance_for, expected), default=0.0)
    if isinstance(expected, dict):
        expected = _values_of(expected)
    name = "" if expected is None else expected.dtype.name
    return _TOLERANCES.get(name, 1e-3 if "float" in name else 0.0)


def shaken(value: Any, share: float, rng: np.random.Generator) -> Any:
    """With each float changed by up to that share, which may be negative, of itself."""
    if isinstance(value, list):
        return [shaken(item, share, rng) for item in value]
    if isinstance(value, dict):
        return dict(zip(sorted(value), shaken(_values_of(value), share, rng).tolist(), strict=True))
    if value is None or "float" not in value.dtype.name:
        return value
    wide = np.float64 if value.dtype == np.float64 else np.float32
    factors = 1 + share * (2 * rng.random(value.shape, wide) - 1)
    with np.errstate(all="ignore"):
        return np.asarray(value.astype(wide) * factors).astype(value.dtype)


def shaken_weights(
    model: onnx.ModelProto, share: float, rng: np.random.Generator
) -> onnx.ModelProto:
    copy = onnx.ModelProto()
    copy.CopyFrom(model)
    constants = [a.t for node in copy.graph.node for a in node.attribute if a.HasField("t")]
    for tensor in [*copy.graph.initializer, *constants]:
        if math.prod(tensor.dims) > _LARGEST_SETTING:
            values = shaken(numpy_helper.to_array(tensor), share, rng)
            tensor.CopyFrom(numpy_helper.from_array(values, tensor.name))
    return copy


def _error_of(actual: Any, expected: Any, moved: list[Any], share: float, floor: float) -> float:
    """`moved` has the reference's results after changes of that share."""
    if isinstance(expected, list) and isinstance(actual, list) and len(actual) == len(expected):
        moved = [items for items in moved if items and len(items) == len(expected)]
        errors = [
            _error_of(got, wanted, others, share, floor)
            for got, wanted, *others in zip(actual, expected, *moved, strict=True)
        ]
        return max(errors, default=0.0)
    if isinstance(expected, dict) and isinstance(actual, dict) and actual.keys() == expected.keys():
        moved = [_values_of(other) for other in moved]
        return _error_of(_values_of(actual), _values_of(expected), moved, share, floor)
    if any(value is None or isinstance(value, list | dict) for value in (actual, expected)):
        return 0.0 if actual is expected else math.inf
    if type_name(expected.dtype) == "string":
        return 0.0 if np.array_equal(actual, expected.astype(object)) else math.inf
    if (actual.dtype, actual.shape) != (expected.dtype, expected.shape):
        return math.inf
    is_float = "float" in expected.dtype.name
    actual, expected = actual.astype(np.longdouble), expected.astype(np.longdouble)
    finite = np.isfinite(expected) & np.isfinite(actual)
    if not np.array_equal(actual[~finite], expected[~finite], equal_nan=True):
        return math.inf
    actual, expected = actual[finite], expected[finite]
    sizes = np.maximum(np.abs(expected), floor)
    largest = sizes.max(initial=0) or 1
    for other in moved:
        if is_float and np.shape(other) == finite.shape:
            move = np.abs(other.astype(np.longdouble)[finite] - expected)
            sizes = np.fmax(sizes, move * _TERMS_PER_MOVE / share)
    # The steps of integers are of one size everywhere. A float can move by a jump, as at a Floor.
    sizes = np.minimum(sizes, largest) if is_float else largest
    with np.errstate(all="ignore"):
        return float(np.fmax.reduce(np.abs(actual - expected) / sizes, initial=0))


class Judge:
    """Measures results against the reference's for one model and its inputs."""

    def __init__(self, reference: Reference, model: onnx.ModelProto, feeds: dict[str, Any]) -> None:
        self.reference, self.model, self.feeds = reference, model, feeds
        self._runs: dict[tuple[int, float], dict[str, Any]] = {}

    def error(self, name: str, actual: Any, expected: Any, limit: float, floor: float) -> float:
        """That of the worst element. It runs the reference only while that is over `limit`."""
        share, moved = tolerance_for(expected), []
        error = _error_of(actual, expected, [], share, floor)
        runs = self._shaken_runs(share)
        while share and limit < error < math.inf and (run := next(runs, None)) is not None:
            moved.append(run[name])
            error = _error_of(actual, expected, moved, share, floor)
        return error

    def _shaken_runs(self, share: float) -> Iterator[dict[str, Any]]:
        """In opposite pairs, since a value at a Relu's corner moves only one way."""
        for trial in range(_TRIALS):
            if (trial, share) not in self._runs:
                rng, signed = np.random.default_rng(trial // 2), share * (-1) ** trial
                feeds = {name: shaken(value, signed, rng) for name, value in self.feeds.items()}
                self._runs[trial, share] = {}
                with suppress(Error):  # Sizes that come from data may no longer agree.
                    model = shaken_weights(self.model, signed, rng)
                    self._runs[trial, share] = self.reference.run(model, feeds)
            if self._runs[trial, share]:
                yield self._runs[trial, share]

"""The sets of models that can be measured."""

import shutil
from collections.abc import Callable, Collection
from pathlib import Path
from typing import NamedTuple

import onnx

import awkward
import trained
import zoo

TOLERANCE, QUANTIZED_TOLERANCE = 1e-3, 0.2
"""As shares of the largest output. Without VNNI, the other engines' 8-bit sums saturate."""


class Suite(NamedTuple):
    names: Collection[str]
    prepare: Callable[[str, Path], tuple[zoo.Feeds, float]]
    """Writes the model of that name to a file, and gives its inputs and tolerance."""


def _prepare_zoo(name: str, path: Path) -> tuple[zoo.Feeds, float]:
    onnx.save(zoo.load(name), path)
    is_quantized = zoo.MODELS[name]["family"] == "quantized"
    return zoo.feeds(name), QUANTIZED_TOLERANCE if is_quantized else TOLERANCE


def _prepare_operator(name: str, path: Path) -> tuple[zoo.Feeds, float]:
    model, feeds = awkward.load(name)
    onnx.save(model, path)
    if name.startswith(("Random", "Bernoulli", "Multinomial")):
        return feeds, float("inf")
    return feeds, QUANTIZED_TOLERANCE if "QLinear" in name else TOLERANCE


def _prepare_trained(name: str, path: Path) -> tuple[zoo.Feeds, float]:
    shutil.copy(trained.download(name), path)
    return trained.feeds(name, long=True), QUANTIZED_TOLERANCE if "8bit" in name else TOLERANCE


SUITES = {
    "zoo": Suite(zoo.MODELS, _prepare_zoo),
    "operators": Suite(awkward.names(), _prepare_operator),
    "trained": Suite(trained.MODELS, _prepare_trained),
}

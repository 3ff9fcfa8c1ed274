"""The steps that a random graph is made of. Each returns ONNX text, with `;` between its nodes."""

from . import control, movement, pointwise, sizes, sums, windows
from .recipe import RECIPES

__all__ = ["RECIPES", "control", "movement", "pointwise", "sizes", "sums", "windows"]

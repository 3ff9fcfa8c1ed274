"""Operators that the program supplies as Python functions."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np

from ._conversion import convert
from ._element_types import numpy_type, type_name
from ._exceptions import Fail


class Operator(NamedTuple):
    declaration: str
    """As `--operator` takes it."""
    function: Callable[..., Any]

    @property
    def name(self) -> str:
        return re.split(r"\(|->", self.declaration, maxsplit=1)[0].strip()


def compute_node(
    operators: Mapping[str, Operator],
    operator: str,
    node: str,
    inputs: list[Any],
    attributes: list[tuple[str, Any]],
    types: list[str],
) -> list[Any]:
    """Returns a contiguous array of each type. The function may give more than are declared."""
    place = f"node '{node}' ({operator})"
    try:
        results = operators[operator].function(*inputs, **dict(attributes))
    except Exception as error:
        raise Fail(f"{place}: its function raised {error!r}") from error
    if not isinstance(results, tuple) and not (isinstance(results, list) and len(types) > 1):
        results = (results,)
    if len(results) < len(types):
        raise Fail(f"{place}: its function gave {len(results)} of {len(types)} results")
    arrays = []
    for number, (result, dtype) in enumerate(zip(results, types, strict=False)):
        what = f"{place}: result {number}"
        if not isinstance(result, np.ndarray):
            result = convert(what, result, numpy_type(dtype))
        if type_name(result.dtype) != dtype:
            raise Fail(f"{what} has type {result.dtype}, but is declared as {dtype}")
        if dtype == "bool":  # An array may have any byte for true, and the model counts on 1.
            result = result.view(np.uint8) != 0
        arrays.append(np.require(result, numpy_type(dtype), ["C", "A"]))
    return arrays

"""Makes an array of an input that is given as something else, such as a list or a number."""

from __future__ import annotations

from typing import Any

import numpy as np

from ._element_types import type_name
from ._exceptions import InvalidArgument
from ._ort_value import OrtValue, unwrap


def _is_rounded(given: Any, converted: Any) -> Any:
    """For each element, whether its float is within one step of it."""
    import ml_dtypes

    limits = ml_dtypes.finfo(converted.dtype)
    # The sum refuses None and text, which a cast would take for numbers.
    exact, near = np.asarray(given + 0, np.float64), converted.astype(np.float64)
    step = float(limits.eps) * np.abs(near) + float(limits.smallest_subnormal)
    is_close = np.isfinite(near) & (np.abs(near - exact) <= step)
    return is_close | (near == exact) | (np.isnan(near) & np.isnan(exact))


def to_strings(what: str, value: Any) -> Any:
    """An array of objects, which the extension spells. One of numbers is refused."""
    is_list = isinstance(value, list | tuple | str | bytes)
    try:
        # numpy's own types of text would drop a NUL at the end.
        array = np.asarray(value, object if is_list else None)
    except ValueError as error:
        raise InvalidArgument(f"{what} is not an array of strings: {error}") from None
    if type_name(array.dtype) != "string":
        raise InvalidArgument(f"{what} has type {array.dtype}, but the model takes string")
    return array.astype(object, copy=False)


def convert(what: str, value: Any, dtype: np.dtype[Any]) -> Any:
    """Rounds numbers to a float type, and refuses any other change to them."""
    if value is None:
        raise InvalidArgument(f"{what} is None")
    if dtype.kind == "O":
        return to_strings(what, value)
    try:
        with np.errstate(all="ignore"):
            # Only Python's own numbers hold every mixture of integers and floats exactly.
            given = np.asarray(value, object if isinstance(value, list | tuple) else None)
            if given.dtype == dtype:
                return np.require(given, requirements="A")
            if np.iscomplexobj(value):
                raise TypeError("it is complex")
            converted = given.astype(dtype)
            if "float" in dtype.name:
                is_kept = _is_rounded(given, converted)
            else:
                is_kept = converted.astype(object) == given.astype(object)
    except (ArithmeticError, TypeError, ValueError) as error:
        raise InvalidArgument(f"{what} is not an array of {dtype}: {error}") from None
    if not np.all(is_kept):
        lost = given.item(int(np.argmin(is_kept)))
        raise InvalidArgument(f"{what} has the value {lost!r}, which {dtype} cannot hold")
    return converted


def to_array(name: str, value: Any, dtype: np.dtype[Any]) -> Any:
    """An input as an array. One that has a type of its own must have this one."""
    what = f"input '{name}'"
    if not isinstance(value, np.ndarray | OrtValue):
        return convert(what, value, dtype)
    if not isinstance(array := unwrap(value), np.ndarray):
        raise InvalidArgument(f"{what} holds no tensor")
    if dtype.kind == "O":
        return to_strings(what, array)
    if array.dtype != dtype and array.dtype.name != dtype.name:
        raise InvalidArgument(f"{what} has type {array.dtype}, but the model takes {dtype}")
    return np.require(array, dtype, "A")

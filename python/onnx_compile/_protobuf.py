"""Protobuf's wire format, as far as editing a model needs it. The package does not need `onnx`."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from typing import Any

from ._exceptions import InvalidProtobuf

Bytes = bytes | memoryview
_VARINT, _LENGTH_DELIMITED = 0, 2
_FIXED_SIZES = {1: 8, 5: 4}


def _corrupt() -> InvalidProtobuf:
    return InvalidProtobuf("error: this is not an ONNX model, or it is corrupt")


def _read_varint(message: Bytes, at: int) -> tuple[int, int]:
    """The number, and where it ends."""
    value = 0
    for count, byte in enumerate(message[at : at + 10]):
        value |= (byte & 0x7F) << 7 * count
        if byte < 0x80:
            return value, at + count + 1
    raise _corrupt()


def _varint(value: int) -> bytes:
    return bytes([value]) if value < 0x80 else bytes([value & 0x7F | 0x80]) + _varint(value >> 7)


def _split(message: Bytes) -> Iterator[tuple[int, int | memoryview, memoryview]]:
    """Each field's number, its value and all its bytes."""
    view, at = memoryview(message), 0
    while (start := at) < len(view):
        tag, at = _read_varint(view, at)
        value: int | memoryview
        if tag & 7 == _VARINT:
            value, at = _read_varint(view, at)
        else:
            size = _FIXED_SIZES.get(tag & 7)
            if tag & 7 == _LENGTH_DELIMITED:
                size, at = _read_varint(view, at)
            if size is None or at + size > len(view):
                raise _corrupt()
            value, at = view[at : at + size], at + size
        yield tag >> 3, value, view[start:at]


def fields(message: Bytes, number: int) -> list[Any]:
    return [value for own, value, _ in _split(message) if own == number]


def last(message: Bytes, number: int) -> Bytes:
    """The value of a field that holds one text or message."""
    values = [value for value in fields(message, number) if not isinstance(value, int)]
    return values[-1] if values else b""


def integers(message: Bytes, number: int) -> list[int]:
    """Packed or not."""
    numbers = []
    for value in fields(message, number):
        at = 0
        if isinstance(value, int):
            numbers.append(value)
        while not isinstance(value, int) and at < len(value):
            item, at = _read_varint(value, at)
            numbers.append(item)
    return numbers


def field(number: int, value: int | Bytes) -> bytes:
    """An integer must not be negative."""
    if isinstance(value, int):
        return _varint(number << 3 | _VARINT) + _varint(value)
    return _varint(number << 3 | _LENGTH_DELIMITED) + _varint(len(value)) + value


def rewrite(message: Bytes, edits: Mapping[int, Callable[[Bytes], Bytes]]) -> bytes:
    """With each message in a field of those numbers replaced by what its edit makes of it."""
    return b"".join(
        field(number, edits[number](value))
        if number in edits and not isinstance(value, int)
        else whole
        for number, value, whole in _split(message)
    )

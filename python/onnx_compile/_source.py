"""Where a session's model or library comes from: a file, or bytes."""

from __future__ import annotations

import hashlib
import os
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from ._native import Error
from ._stamps import stamp_of


class InMemory(NamedTuple):
    name: str
    files: dict[str, bytes]
    """The one of that name, and its external data."""

    def write(self, folder: Path) -> Path:
        for name, contents in self.files.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(contents)
        return folder / self.name


class OnDisk:
    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path = Path(path).absolute()
        self.name = self.path.name
        self.digests: dict[str, str] = {}
        """Of the model and its external data, as the session was made from them."""
        try:
            self._stamp = stamp_of(self.path)
        except OSError as error:
            raise Error(f"{self.path}: error: {error.strerror}") from None

    def note(self, name: str, digest: str) -> None:
        """A file that the session is made from, which must not have changed since its last note."""
        if self.digests.setdefault(name, digest) != digest:
            raise self._changed(name)

    def read(self) -> InMemory:
        for name in self.digests:
            if Path(name).is_absolute() or ".." in Path(name).parts:
                raise Error(
                    f"external data '{name}' cannot move with the model;"
                    " pickle a session of the compiled library"
                )
        try:
            return InMemory(self.name, {n: self._read(n) for n in [*self.digests] or [self.name]})
        except OSError as error:
            raise Error(f"{error.filename}: error: {error.strerror}") from None

    def _read(self, name: str) -> bytes:
        contents = (self.path.parent / name).read_bytes()
        if not is_library(self.name):
            self.note(name, hashlib.sha256(contents).hexdigest())
        # A library is mapped, so a write that its stamp misses reaches the session too.
        elif stamp_of(self.path)[:-1] != self._stamp[:-1]:
            raise self._changed(name)
        return contents

    def _changed(self, name: str) -> Error:
        return Error(f"{self.path.parent / name}: error: the file has changed since it was read")


Source = OnDisk | InMemory


def is_library(name: str) -> bool:
    return ".so" in Path(name).suffixes and not name.endswith((".onnx", ".onnxtxt"))


def is_saved_ir(name: str) -> bool:
    return name.lower().endswith(".mlir")


def may_read(model: Path, location: str, flags: Sequence[str]) -> bool:
    """The compiler's rule for where a model's external data may lie."""
    folders = [model.parent, model.resolve().parent]
    for flag, following in zip(flags, [*flags[1:], ""], strict=False):
        name, equals, value = str(flag).partition("=")
        if name in ("-data-folder", "--data-folder"):
            folders.append(Path(value if equals else following))
    data = Path(os.path.realpath(model.parent / location))
    return is_saved_ir(model.name) or any(data.is_relative_to(f.resolve()) for f in folders)

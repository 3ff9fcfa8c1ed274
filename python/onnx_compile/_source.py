"""Where a session's model or library comes from: a file, or bytes."""

from __future__ import annotations

import os
from pathlib import Path
from typing import NamedTuple

from ._native import Error

Stamp = tuple[int, ...]


def stamp_of(path: Path) -> Stamp:
    """Changes whenever the file does. The last entry also changes with its permissions."""
    status = path.stat()
    return status.st_dev, status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns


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
        self.stamps: dict[str, Stamp] = {}
        self.note(self.name)

    def note(self, name: str) -> Path:
        """A file that the session is made from, which must not have changed since its last note."""
        path = self.path.parent / name
        try:
            stamp = stamp_of(path)
        except OSError as error:
            raise Error(f"{path}: error: {error.strerror}") from None
        if self.stamps.setdefault(name, stamp)[:-1] != stamp[:-1]:
            raise Error(f"{path}: error: the file has changed since it was read")
        return path

    def read(self) -> InMemory:
        for name in self.stamps:
            if Path(name).is_absolute() or ".." in Path(name).parts:
                raise Error(
                    f"external data '{name}' cannot move with the model;"
                    " pickle a session of the compiled library"
                )
        return InMemory(self.name, {name: self.note(name).read_bytes() for name in self.stamps})


Source = OnDisk | InMemory


def is_library(name: str) -> bool:
    return ".so" in Path(name).suffixes and not name.endswith((".onnx", ".onnxtxt"))

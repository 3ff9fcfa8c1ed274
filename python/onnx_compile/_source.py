"""Where a session's model or library, and its external data, come from: files, memory, or both."""

from __future__ import annotations

import hashlib
import mmap
import os
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from ._exceptions import Error, Fail, InvalidArgument, NoSuchFile
from ._model_edits import find_locations, fix_denoted_sizes, replace_initializers
from ._options import DATA_FOLDER_KEY, SessionOptions
from ._stamps import stamp_of


class InMemory(NamedTuple):
    """A source as a pickle holds it."""

    name: str
    files: dict[str, bytes]
    """The one of that name, and its external data."""


def file_error(path: object, error: OSError) -> Error:
    kind = NoSuchFile if isinstance(error, FileNotFoundError | NotADirectoryError) else Fail
    return kind(f"{path}: error: {error.strerror}")


def _leads_down(name: str) -> bool:
    return not Path(name).is_absolute() and ".." not in Path(name).parts


class Source:
    def __init__(self, given: str | os.PathLike[str] | bytes | InMemory) -> None:
        self.path: Path | None = None
        self.folder: Path | None = None
        """Where the external data lies."""
        self.held: dict[Path, bytes] = {}
        """Contents that stand in for the files of these names."""
        self.digests: dict[str, str] = {}
        """Of the model and its external data, as the session was made from them."""
        if isinstance(given, bytes):
            given = InMemory("model.onnx", {"model.onnx": given})
        if isinstance(given, InMemory):
            self.name, self.held = given.name, {Path(k): v for k, v in given.files.items()}
            return
        self.path = Path(given).absolute()
        self.name, self.folder = self.path.name, self.path.parent
        try:
            self._stamp = stamp_of(self.path)
        except OSError as error:
            raise file_error(self.path, error) from None

    @property
    def is_onnx(self) -> bool:
        return not is_library(self.name) and not is_saved_ir(self.name)

    def apply(self, options: SessionOptions) -> None:
        """Takes on the options that say what the model and its weights are."""
        needs_edit = options._initializers or options._denoted_sizes
        is_text = self.name.lower().endswith((".onnxtxt", ".onnxtext"))
        if (needs_edit and is_text) or ((needs_edit or options._files) and not self.is_onnx):
            raise InvalidArgument("only a binary ONNX model can be given weights or denoted sizes")
        if self.is_onnx and (folder := options._entries.get(DATA_FOLDER_KEY)):
            self.folder = Path(folder).absolute()
        for name, contents in options._files:
            if not _leads_down(name) or Path(name) in (Path(), Path(self.name)):
                raise InvalidArgument(f"'{name}' cannot name external data in memory")
            self.held[Path(name)] = contents
        if needs_edit:
            model = fix_denoted_sizes(self._contents(self.name), dict(options._denoted_sizes))
            model, files = replace_initializers(model, dict(options._initializers))
            self.held |= {Path(k): v for k, v in (files | {self.name: model}).items()}

    def locate(self, name: str) -> Path | None:
        """The file that is read for the model or for its external data, unless that is held."""
        if Path(name) in self.held:
            return None
        if name == self.name:
            return self.path
        if not self.folder:
            raise Fail(f"external data '{name}' has no folder")
        return self.folder / name

    def may_read(self, name: str, flags: Sequence[str]) -> bool:
        if Path(name) in self.held:
            return True
        return self.folder is not None and may_read(self.folder / self.name, name, flags)

    def note(self, name: str, digest: str) -> None:
        """A file that the session is made from, which must not have changed since its last note."""
        if self.digests.setdefault(name, digest) != digest:
            raise self._changed(name)

    def hold(self, flags: Sequence[str]) -> None:
        """Reads the files now, so that the model can be compiled after they are gone."""
        names = [self.name, *self._data_on_disk(flags)]
        # Data that lies elsewhere is found only from the model's own place.
        if all(map(_leads_down, names)):
            self.held |= {Path(name): self._read(name) for name in names}

    def stage(self, scratch: Path, flags: Sequence[str]) -> tuple[Path, list[str]]:
        """A path and flags with which the compiler finds the model and all its data."""
        if self.path and self.folder == self.path.parent and not self.held:
            return self.path, list(flags)
        data = self._data_on_disk(flags)
        links = {Path(name): data[name].resolve() for name in data if _leads_down(name)}
        more = sorted({f"--data-folder={file.parent}" for file in links.values()})
        if model := self.locate(self.name):
            links[Path(self.name)] = model
        for name, contents in (links | self.held).items():
            (scratch / name).parent.mkdir(parents=True, exist_ok=True)
            if isinstance(contents, Path):
                (scratch / name).symlink_to(contents)
            else:
                (scratch / name).write_bytes(contents)
        return scratch / self.name, [*flags, *more]

    def read(self) -> InMemory:
        for name in self.digests:
            if not _leads_down(name):
                raise Fail(
                    f"external data '{name}' cannot move with the model;"
                    " pickle a session of the compiled library"
                )
        names = {self.name, *self.digests, *map(str, self.held)}
        return InMemory(self.name, {name: self._read(name) for name in sorted(names)})

    def _data_on_disk(self, flags: Sequence[str]) -> dict[str, Path]:
        """The files in the folder that the model names and may read."""
        model = self.locate(self.name)
        if not self.folder or (model and not model.stat().st_size):
            return {}
        if model:
            with model.open("rb") as file, mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ) as text:
                names = find_locations(text)
        else:
            names = find_locations(self.held[Path(self.name)])
        files = {name: self.locate(name) for name in names if self.may_read(name, flags)}
        return {name: file for name, file in files.items() if file and os.path.isfile(file)}

    def _contents(self, name: str) -> bytes:
        path = self.locate(name)
        try:
            return path.read_bytes() if path else self.held[Path(name)]
        except OSError as error:
            raise file_error(path, error) from None

    def _read(self, name: str) -> bytes:
        """The contents that the session was made from."""
        contents, path = self._contents(name), self.locate(name)
        if path and not is_library(self.name):
            self.note(name, hashlib.sha256(contents).hexdigest())
        # A library is mapped, so a write that its stamp misses reaches the session too.
        elif path and stamp_of(path)[:-1] != self._stamp[:-1]:
            raise self._changed(name)
        return contents

    def _changed(self, name: str) -> Error:
        return Fail(f"{self.locate(name)}: error: the file has changed since it was read")


def is_library(name: str) -> bool:
    return ".so" in Path(name).suffixes and not name.endswith((".onnx", ".onnxtxt"))


def is_saved_ir(name: str) -> bool:
    return name.lower().endswith(".mlir")


def flag_values(flags: Sequence[str], wanted: str) -> list[str]:
    """What a command line gives to the flag of that name."""
    values = []
    for flag, following in zip(flags, [*flags[1:], ""], strict=False):
        name, equals, value = str(flag).partition("=")
        if name in (f"-{wanted}", f"--{wanted}"):
            values.append(value if equals else str(following))
    return values


def may_read(model: Path, location: str, flags: Sequence[str]) -> bool:
    """The compiler's rule for where a model's external data may lie."""
    folders = [model.parent, model.resolve().parent, *map(Path, flag_values(flags, "data-folder"))]
    data = Path(os.path.realpath(model.parent / location))
    return is_saved_ir(model.name) or any(data.is_relative_to(f.resolve()) for f in folders)

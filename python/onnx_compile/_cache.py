"""Finds models that have been compiled before. `_cache_update` adds them.

Every entry appears whole by a rename and may vanish at any time. Readers take no lock, and treat
whatever is wrong with an entry as a miss.

| Entry | Holds | Its key covers |
|---|---|---|
| `KEY.digest` | a file's digest, to save reading it again | the file's inode, size and times |
| `KEY.inputs` | what a model declares | the model and the compiler |
| `KEY.names` | the names of a model's external data | those, the flags and the CPU |
| `KEY/` | `model.so`, and its digest | those and the external data |
"""

from __future__ import annotations

import hashlib
import json
import os
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cached_property
from pathlib import Path
from typing import Any

from ._cache_folder import cache_folders
from ._cache_size import count
from ._exceptions import Error, Fail, InvalidArgument
from ._native import Library
from ._prefix import PREFIX
from ._source import Source, file_error
from ._stamps import outwait_tick, stamp_of, watch_memory_maps

DEFAULT_BYTES = 4 << 30

Load = Callable[[Path], Library]


def _key(*parts: object) -> str:
    return hashlib.sha256(ascii(parts).encode()).hexdigest()


def _cpu_features() -> str:
    with open("/proc/cpuinfo") as lines:
        return next((line for line in lines if line.startswith("flags")), "")


@contextmanager
def _explaining(folder: object) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        hint = f"the cache is {folder}, which ONNX_COMPILE_CACHE can change"
        raise Fail(f"{error.filename or folder}: error: {error.strerror}; {hint}") from None


class Cache:
    """The cache as one model sees it."""

    def __init__(self, source: Source) -> None:
        self.source = source
        with _explaining("a temporary folder"):
            *self._read_only, self.folder = cache_folders()
        room = os.environ.get("ONNX_COMPILE_CACHE_BYTES", "").strip() or str(DEFAULT_BYTES)
        if not room.isdecimal():
            raise InvalidArgument(
                f"ONNX_COMPILE_CACHE_BYTES is '{room}', but must be a number of bytes"
            )
        self.room = int(room)

    def declarations(self) -> Any:
        """What `--list-inputs` prints."""
        with _explaining(self.folder):
            with suppress(OSError, ValueError):
                return json.loads(self._recall(self._place(self.declarations_name)))
            from ._cache_update import add_declarations

            return json.loads(add_declarations(self))

    def library(self, flags: list[str], load: Load) -> Library:
        with _explaining(self.folder):
            if library := self.find(flags, load):
                return library
            from ._cache_update import add_library  # Its imports take longer than a whole hit.

            return add_library(self, flags, load)

    @property
    def declarations_name(self) -> str:
        return f"{self._model_key}.inputs"

    def key(self, flags: list[str]) -> str:
        # LLVM reads further flags from `@FILE`.
        read = [Path(f[1:]).read_bytes() if str(f).startswith("@") else f for f in flags]
        return _key(self._model_key, read, _cpu_features())

    def entry_name(self, key: str, data: list[str]) -> str:
        return _key(key, [self._digest(name) for name in data])

    def note(self, names: list[str]) -> None:
        """From now on it is an error if one of these files has other contents."""
        for name in names:
            self._digest(name)

    def find(self, flags: list[str], load: Load) -> Library | None:
        key = self.key(flags)
        with suppress(OSError, ValueError, Error):
            data = self._recall(self._place(f"{key}.names")).split("\0")[:-1]
            if not all(self.source.may_read(name, flags) for name in data):
                return None
            entry = self._place(self.entry_name(key, data))
            if self._recall(entry) == self._file_digest(entry / "model.so", is_ours=True):
                return load(entry / "model.so")
        return None

    def add(self, key: str, data: list[str], built: Path, entry: Path) -> None:
        """Moves in a folder that holds `model.so`."""
        (built / "digest").write_text(self._file_digest(built / "model.so", is_ours=True))
        with suppress(OSError):  # The same is there already.
            count(built.rename(entry))
        self.store(f"{key}.names", "".join(f"{name}\0" for name in data))

    def scratch(self) -> Path:
        """Where entries are made."""
        (folder := self.folder / "scratch").mkdir(parents=True, exist_ok=True)
        return folder

    def store(self, name: str, text: str) -> None:
        scratch = self.scratch() / os.urandom(8).hex()
        scratch.write_bytes(text.encode())
        count(scratch.replace(self.folder / name))

    @cached_property
    def _model_key(self) -> str:
        name = self.source.name
        compiler = self._file_digest(PREFIX / "lib/libonnx_compile.so", is_ours=True)
        return _key(self._digest(name), Path(name).suffix, compiler)

    def _place(self, name: str) -> Path:
        """An entry that can be replaced comes before one that cannot."""
        places = [folder / name for folder in (self.folder, *self._read_only)]
        return next(filter(os.path.exists, places), places[0])

    @staticmethod
    def _recall(entry: Path) -> str:
        """Reads an entry, which then counts as recently used."""
        with suppress(OSError):
            os.utime(entry)
        return (entry / "digest" if entry.is_dir() else entry).read_bytes().decode()

    def _file_digest(self, path: Path, is_ours: bool = False) -> str:
        """Nothing writes to our own files through a memory map, so any stamp of theirs holds."""
        stamp = stamp_of(path)
        name = f"{_key(stamp, is_ours)}.digest"
        with suppress(OSError, ValueError):
            if re.fullmatch("[0-9a-f]{64}", digest := self._recall(self._place(name))):
                return digest
        # In this order, a write either is in the digest or changes the stamp.
        outwait_tick(stamp)
        with path.open("rb") as file:
            stamp_holds = is_ours or watch_memory_maps(file)
            digest = hashlib.file_digest(file, "sha256").hexdigest()
        if stamp_holds and stamp_of(path) == stamp:
            with suppress(OSError):
                self.store(name, digest)
        return digest

    def _digest(self, name: str) -> str:
        source = self.source
        if path := source.locate(name):
            try:
                source.note(name, self._file_digest(path))
            except OSError as error:
                raise file_error(path, error) from None
        elif name not in source.digests:
            source.note(name, hashlib.sha256(source.held[Path(name)]).hexdigest())
        return source.digests[name]

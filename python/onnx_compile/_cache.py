"""Finds models that have been compiled before. `_cache_update` adds and removes them.

Every entry appears whole by a rename and may vanish at any time. Readers take no lock, and treat
whatever is wrong with an entry as a miss.

| Entry | Holds | Its key covers |
|---|---|---|
| `KEY.digest` | a file's digest, to save reading it again | the file's inode, size and times |
| `KEY.names` | the names of a model's external data | the model, flags, compiler and CPU |
| `KEY/` | `model.so`, and its digest | those and the external data |
"""

from __future__ import annotations

import hashlib
import os
import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path

from ._native import Error, Library
from ._prefix import PREFIX
from ._source import InMemory, Source, may_read
from ._stamps import outwait_tick, stamp_of, watch_memory_maps

DEFAULT_BYTES = 4 << 30


def _key(*parts: object) -> str:
    return hashlib.sha256(ascii(parts).encode()).hexdigest()


def _recall(entry: Path) -> str:
    """Reads an entry, which then counts as recently used."""
    with suppress(OSError):
        os.utime(entry)
    return (entry / "digest" if entry.is_dir() else entry).read_bytes().decode()


def _cpu_features() -> str:
    with open("/proc/cpuinfo") as lines:
        return next((line for line in lines if line.startswith("flags")), "")


class Cache:
    """The cache as one model sees it."""

    def __init__(self, source: Source, flags: Sequence[str], load: Callable[[Path], Library]):
        base = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
        self.folder = Path(os.environ.get("ONNX_COMPILE_CACHE") or base / "onnx-compile/models")
        self.source, self.flags, self.load = source, flags, load
        room = os.environ.get("ONNX_COMPILE_CACHE_BYTES", "").strip() or str(DEFAULT_BYTES)
        if not room.isdecimal():
            raise Error(f"ONNX_COMPILE_CACHE_BYTES is '{room}', but must be a number of bytes")
        self.room = int(room)

    def key(self) -> str:
        name = self.source.name
        compiler = self._file_digest(PREFIX / "lib/libonnx_compile.so", is_ours=True)
        # LLVM reads further flags from `@FILE`.
        flags = [Path(f[1:]).read_bytes() if str(f).startswith("@") else f for f in self.flags]
        return _key(self._digest(name), Path(name).suffix, flags, compiler, _cpu_features())

    def entry(self, key: str, data: list[str]) -> Path:
        return self.folder / _key(key, [self._digest(name) for name in data])

    def note(self, names: list[str]) -> None:
        """From now on it is an error if one of these files has other contents."""
        for name in names:
            self._digest(name)

    def find(self, key: str) -> Library | None:
        with suppress(OSError, ValueError, KeyError, Error):
            data = _recall(self.folder / f"{key}.names").split("\0")[:-1]
            if not all(map(self._may_read, data)):
                return None
            entry = self.entry(key, data)
            if _recall(entry) == self._file_digest(entry / "model.so", is_ours=True):
                return self.load(entry / "model.so")
        return None

    def add(self, key: str, data: list[str], built: Path, entry: Path) -> None:
        """Moves in a folder that holds `model.so`."""
        (built / "digest").write_text(self._file_digest(built / "model.so", is_ours=True))
        with suppress(OSError):  # Another thread has put the same there.
            built.rename(entry)
        self._store(f"{key}.names", "".join(f"{name}\0" for name in data))

    def _may_read(self, name: str) -> bool:
        return isinstance(self.source, InMemory) or may_read(self.source.path, name, self.flags)

    def _store(self, name: str, text: str) -> None:
        self.folder.mkdir(parents=True, exist_ok=True)
        scratch = self.folder / f"{os.urandom(8).hex()}.scratch"
        scratch.write_bytes(text.encode())
        scratch.replace(self.folder / name)

    def _file_digest(self, path: Path, is_ours: bool = False) -> str:
        """Nothing writes to our own files through a memory map, so any stamp of theirs holds."""
        stamp = stamp_of(path)
        name = f"{_key(stamp, is_ours)}.digest"
        with suppress(OSError, ValueError):
            if re.fullmatch("[0-9a-f]{64}", digest := _recall(self.folder / name)):
                return digest
        # In this order, a write either is in the digest or changes the stamp.
        outwait_tick(stamp)
        with path.open("rb") as file:
            stamp_holds = is_ours or watch_memory_maps(file)
            digest = hashlib.file_digest(file, "sha256").hexdigest()
        if stamp_holds and stamp_of(path) == stamp:
            with suppress(OSError):
                self._store(name, digest)
        return digest

    def _digest(self, name: str) -> str:
        if isinstance(self.source, InMemory):
            return hashlib.sha256(self.source.files[name]).hexdigest()
        path = self.source.path.parent / name
        try:
            digest = self._file_digest(path)
        except OSError as error:
            raise Error(f"{path}: error: {error.strerror}") from None
        self.source.note(name, digest)
        return digest

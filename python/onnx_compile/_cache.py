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
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path

from ._native import Error, Library
from ._prefix import PREFIX
from ._source import InMemory, Source, stamp_of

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
        compiler = self._file_digest(PREFIX / "lib/libonnx_compile.so")
        return _key(self._digest(name), Path(name).suffix, self.flags, compiler, _cpu_features())

    def entry(self, key: str, data: list[str]) -> Path:
        return self.folder / _key(key, [self._digest(name) for name in data])

    def find(self, key: str) -> Library | None:
        with suppress(OSError, ValueError, KeyError, Error):
            entry = self.entry(key, _recall(self.folder / f"{key}.names").split("\0")[:-1])
            if _recall(entry) == self._file_digest(entry / "model.so"):
                return self.load(entry / "model.so")
        return None

    def add(self, key: str, data: list[str], built: Path) -> None:
        """Moves in a folder that holds `model.so`."""
        (built / "digest").write_text(self._file_digest(built / "model.so"))
        with suppress(OSError):  # Another thread has put the same there.
            built.rename(self.entry(key, data))
        self._store(f"{key}.names", "".join(f"{name}\0" for name in data))

    def _store(self, name: str, text: str) -> None:
        self.folder.mkdir(parents=True, exist_ok=True)
        scratch = self.folder / f"{os.urandom(8).hex()}.scratch"
        scratch.write_bytes(text.encode())
        scratch.replace(self.folder / name)

    def _file_digest(self, path: Path) -> str:
        stamp = stamp_of(path)
        name = f"{_key(stamp)}.digest"
        with suppress(OSError, ValueError):
            if re.fullmatch("[0-9a-f]{64}", digest := _recall(self.folder / name)):
                return digest
        # A second change within a tick of the file system's clock would leave the stamp as it is.
        tick = 0.02 if stamp[-1] % 10**9 else 2.0
        time.sleep(min(max(stamp[-1] / 1e9 + tick - time.time(), 0), tick))
        with path.open("rb") as file:
            digest = hashlib.file_digest(file, "sha256").hexdigest()
        with suppress(OSError):
            self._store(name, digest)
        return digest

    def _digest(self, name: str) -> str:
        if isinstance(self.source, InMemory):
            return hashlib.sha256(self.source.files[name]).hexdigest()
        return self._file_digest(self.source.note(name))

"""Keeps compiled models, so that each is compiled once.

Every entry appears whole by a rename and may vanish at any time. Readers take no lock, and treat
whatever is wrong with an entry as a miss.

| Entry | Holds | Its key covers |
|---|---|---|
| `KEY.digest` | a file's digest, to save reading it again | the file's inode, size and times |
| `KEY.json` | the names of a model's external data | the model, flags, compiler and CPU |
| `KEY/` | `model.so`, and its digest | those and the external data |
"""

from __future__ import annotations

import fcntl
import hashlib
import json
import os
import re
import shutil
import tempfile
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path

from ._compiler import PREFIX, compile_library
from ._native import Error, Library
from ._source import InMemory, Source, is_library, stamp_of

DEFAULT_BYTES = 4 << 30
_SCRATCH_SECONDS = 24 * 3600
"""After this long, a scratch folder is taken to be left by a process that was killed."""


def _key(*parts: object) -> str:
    return hashlib.sha256(ascii(parts).encode()).hexdigest()


def _disk_bytes(entry: Path) -> int:
    return sum(max(path.stat().st_size, 4096) for path in [entry, *entry.glob("*")])


def _remove(entry: Path) -> None:
    if entry.is_dir():
        shutil.rmtree(entry, ignore_errors=True)
    else:
        entry.unlink(missing_ok=True)


def _recall(entry: Path) -> str:
    """Reads an entry, which then counts as recently used."""
    with suppress(OSError):
        os.utime(entry)
    return (entry / "digest" if entry.is_dir() else entry).read_text()


class Cache:
    def __init__(self, source: Source, flags: Sequence[str], load: Callable[[Path], Library]):
        base = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
        self.folder = Path(os.environ.get("ONNX_COMPILE_CACHE") or base / "onnx-compile/models")
        self.source, self.flags, self.load = source, flags, load
        room = os.environ.get("ONNX_COMPILE_CACHE_BYTES", "").strip() or str(DEFAULT_BYTES)
        if not room.isdecimal():
            raise Error(f"ONNX_COMPILE_CACHE_BYTES is '{room}', but must be a number of bytes")
        self.room = int(room)

    def open(self) -> Library:
        cpu = re.search(r"^flags\s*:.*", Path("/proc/cpuinfo").read_text(), re.M)
        compiler = self._file_digest(PREFIX / "lib/libonnx_compile.so")
        name = self.source.name
        key = _key(self._digest(name), Path(name).suffix, self.flags, compiler, cpu and cpu[0])
        if library := self._find(key):
            return library
        # One process compiles, and those that want the same model wait for it.
        self.folder.mkdir(parents=True, exist_ok=True)
        with open(self.folder / f"{key[:2]}.lock", "w") as lock:
            fcntl.lockf(lock, fcntl.LOCK_EX)
            library = self._find(key) or self._compile(key)
        self._evict()
        return library

    def _store(self, name: str, text: str) -> None:
        self.folder.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(".scratch", dir=self.folder) as scratch:
            Path(scratch, name).write_text(text)
            Path(scratch, name).replace(self.folder / name)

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

    def _entry(self, key: str, data: list[str]) -> Path:
        return self.folder / _key(key, [self._digest(name) for name in data])

    def _find(self, key: str) -> Library | None:
        with suppress(OSError, ValueError, TypeError, KeyError, Error):
            entry = self._entry(key, json.loads(_recall(self.folder / f"{key}.json")))
            if _recall(entry) == self._file_digest(entry / "model.so"):
                return self.load(entry / "model.so")
        return None

    def _compile(self, key: str) -> Library:
        with tempfile.TemporaryDirectory(".scratch", dir=self.folder) as scratch:
            started, built, data = time.time_ns(), Path(scratch, "built"), []
            built.mkdir()
            source = self.source
            model = (
                source.write(Path(scratch, "source"))
                if isinstance(source, InMemory)
                else source.path
            )
            if is_library(model.name):
                model.replace(built / "model.so")
            else:
                data = compile_library(model, built / "model.so", self.flags)
            library = self.load(built / "model.so")
            entry = self._entry(key, data)
            # What changed during the compilation is not what the key stands for.
            if isinstance(source, InMemory) or all(
                stamp_of(path)[-1] < started
                for path in [source.note(source.name), *map(source.note, data)]
            ):
                (built / "digest").write_text(self._file_digest(built / "model.so"))
                _remove(entry)
                with suppress(OSError):  # Another thread has put the same there.
                    built.rename(entry)
                self._store(f"{key}.json", json.dumps(data))
            return library

    def _evict(self) -> None:
        """Removes what was used least recently. A library that is loaded stays usable."""
        entries = []
        for entry in self.folder.iterdir():
            with suppress(OSError):
                used = entry.stat().st_mtime
                if re.fullmatch(r"[0-9a-f]{64}(\.json|\.digest)?", entry.name):
                    entries.append((used, _disk_bytes(entry), entry))
                elif entry.suffix == ".scratch" and used < time.time() - _SCRATCH_SECONDS:
                    _remove(entry)
        room = self.room
        for _, size, entry in sorted(entries, reverse=True):
            if size > room:
                _remove(entry)
            else:
                room -= size

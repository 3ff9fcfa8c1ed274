"""Compiles a model into the cache, and keeps that within its size."""

from __future__ import annotations

import fcntl
import re
import shutil
import tempfile
import time
from contextlib import suppress
from pathlib import Path

from ._cache import Cache
from ._compiler import compile_library, list_data_files
from ._native import Library
from ._source import InMemory, is_library

_SCRATCH_SECONDS = 24 * 3600
"""After this long, scratch is taken to be left by a process that was killed."""


def _disk_bytes(entry: Path) -> int:
    return sum(max(path.stat().st_size, 4096) for path in [entry, *entry.glob("*")])


def _remove(entry: Path) -> None:
    if entry.is_dir():
        shutil.rmtree(entry, ignore_errors=True)
    else:
        entry.unlink(missing_ok=True)


def _compile(cache: Cache, key: str) -> Library:
    with tempfile.TemporaryDirectory(".scratch", dir=cache.folder) as scratch:
        source, built, data = cache.source, Path(scratch, "built"), []
        built.mkdir()
        if isinstance(source, InMemory):
            model = source.write(Path(scratch, "in"))
        else:
            model = source.path
            cache.note(list_data_files(model, Path(scratch), cache.flags))
        if is_library(model.name):
            model.replace(built / "model.so")
        else:
            data = compile_library(model, built / "model.so", cache.flags)
        # These fail for a file that changed during the compilation, which no key stands for.
        cache.note([source.name])
        entry = cache.entry(key, data)
        library = cache.load(built / "model.so")
        _remove(entry)
        cache.add(key, data, built, entry)
        return library


def _evict(folder: Path, room: int) -> None:
    """Removes what was used least recently. A library that is loaded stays usable."""
    entries = []
    for entry in folder.iterdir():
        with suppress(OSError):
            used = entry.stat().st_mtime
            if re.fullmatch(r"[0-9a-f]{64}(\.names|\.digest)?", entry.name):
                entries.append((used, _disk_bytes(entry), entry))
            elif entry.suffix == ".scratch" and used < time.time() - _SCRATCH_SECONDS:
                _remove(entry)
    for _, size, entry in sorted(entries, reverse=True):
        if size > room:
            _remove(entry)
        else:
            room -= size


def update(cache: Cache, key: str) -> Library:
    """One process compiles, and those that want the same model wait for it."""
    cache.folder.mkdir(parents=True, exist_ok=True)
    with open(cache.folder / f"{key[:2]}.lock", "w") as lock:
        fcntl.lockf(lock, fcntl.LOCK_EX)
        library = cache.find(key) or _compile(cache, key)
    _evict(cache.folder, cache.room)
    return library

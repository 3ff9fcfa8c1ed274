"""Runs the compiler for what the cache lacks."""

from __future__ import annotations

import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from ._cache import Cache, Load
from ._cache_size import locked, make_room, remove
from ._compiler import compile_library, list_data_files, list_declarations
from ._exceptions import Error
from ._native import Library
from ._options import DATA_FOLDER_KEY
from ._source import is_library

_SCRATCH_SECONDS = 24 * 3600
"""After this long, scratch is taken to be left by a process that was killed."""


@contextmanager
def _staged(cache: Cache, flags: list[str]) -> Iterator[tuple[Path, Path, list[str]]]:
    """A scratch folder, and the path and flags for the compiler. Errors name the user's path."""
    source = cache.source
    with tempfile.TemporaryDirectory(dir=cache.scratch()) as scratch:
        model, flags = source.stage(Path(scratch, "in"), flags)
        try:
            yield Path(scratch), model, flags
        except Error as error:
            message = str(error).replace(str(model), str(source.path or source.name))
            if "its external data" in message and not source.folder:
                message += f"; for a model given as bytes, the entry {DATA_FOLDER_KEY} says where"
            raise type(error)(message) from None


def add_declarations(cache: Cache) -> str:
    with _staged(cache, []) as (_, model, _):
        text = list_declarations(model)
    cache.note([cache.source.name])
    cache.store(cache.declarations_name, text)
    return text


def _compile(cache: Cache, flags: list[str], load: Load) -> Library:
    source, key = cache.source, cache.key(flags)
    with _staged(cache, flags) as (scratch, model, all_flags):
        built, data = scratch / "built", []
        built.mkdir()
        if source.folder:
            cache.note(list_data_files(model, scratch, all_flags))
        if is_library(model.name):
            model.replace(built / "model.so")
        else:
            data = compile_library(model, built / "model.so", all_flags)
        # These fail for a file that changed during the compilation, which no key stands for.
        cache.note([source.name])
        entry = cache.folder / cache.entry_name(key, data)
        library = load(built / "model.so")
        remove(entry)
        cache.add(key, data, built, entry)
        return library


def add_library(cache: Cache, flags: list[str], load: Load) -> Library:
    """One thread compiles, and those that want the same model wait for it."""
    for entry in cache.scratch().iterdir():
        with suppress(OSError):
            if entry.stat().st_mtime < time.time() - _SCRATCH_SECONDS:
                remove(entry)
    with locked(cache.folder / f"{cache.key(flags)[:2]}.lock"):
        library = cache.find(flags, load) or _compile(cache, flags, load)
    make_room(cache.folder, cache.room)
    return library

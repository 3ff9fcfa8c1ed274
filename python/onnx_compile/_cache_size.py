"""Keeps the cache within its size. A running total saves a scan until it is full."""

from __future__ import annotations

import fcntl
import os
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

_SHARE_TO_KEEP = 0.9
"""Of the room. The rest lets many entries in before the next scan."""


@contextmanager
def locked(path: Path) -> Iterator[int]:
    """The open file, which other processes and threads wait for."""
    file = os.open(path, os.O_RDWR | os.O_CREAT, 0o666)
    try:
        fcntl.flock(file, fcntl.LOCK_EX)
        try:
            yield file
        finally:
            fcntl.flock(file, fcntl.LOCK_UN)  # Closing is not enough if a fork has the file too.
    finally:
        os.close(file)


def remove(entry: Path) -> None:
    if entry.is_dir():
        import shutil

        shutil.rmtree(entry, ignore_errors=True)
    else:
        entry.unlink(missing_ok=True)


def _disk_bytes(entry: Path) -> int:
    return sum(max(path.stat().st_size, 4096) for path in [entry, *entry.glob("*")])


def _change_total(folder: Path, change: Callable[[int | None], int | None]) -> int | None:
    """The total is None until a scan has found it, and if its file is damaged."""
    with locked(folder / "bytes") as file:
        text = os.read(file, 32)
        total = change(int(text) if text.isdigit() else None)
        if total is not None:
            os.ftruncate(file, os.pwrite(file, b"%d" % total, 0))
        return total


def count(entry: Path) -> None:
    """Adds a new entry to the total."""
    with suppress(FileNotFoundError):
        size = _disk_bytes(entry)
        _change_total(entry.parent, lambda total: None if total is None else total + size)


def make_room(folder: Path, room: int) -> None:
    """Removes what was used least recently. A library that is loaded stays usable."""
    before = _change_total(folder, lambda total: total)
    if before is not None and before <= room:
        return
    entries = []
    for entry in folder.iterdir():
        with suppress(OSError):
            if re.fullmatch(r"[0-9a-f]{64}(\.\w+)?", entry.name):
                entries.append((entry.stat().st_mtime, _disk_bytes(entry), entry))
    is_full, kept, limit = sum(size for _, size, _ in entries) > room, 0, room
    for _, size, entry in sorted(entries, reverse=True):
        if kept + size > limit:
            remove(entry)
            continue
        kept += size
        if is_full and entry.is_dir():  # The newest library could take all the room.
            limit = int(room * _SHARE_TO_KEEP)
    # Others may have added entries during the scan.
    _change_total(folder, lambda total: kept + max((total or 0) - (before or 0), 0))

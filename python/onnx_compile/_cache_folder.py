"""Chooses the cache's folder."""

from __future__ import annotations

import functools
import os
import stat
from contextlib import suppress
from pathlib import Path
from typing import Any


def _is_writable(folder: Path) -> bool:
    with suppress(OSError):
        folder.mkdir(parents=True, exist_ok=True)
        return os.access(folder, os.W_OK | os.X_OK)
    return False


@functools.cache
def _private_folder() -> Any:
    """It goes when the process ends."""
    import tempfile

    return tempfile.TemporaryDirectory(prefix="onnx-compile-", ignore_cleanup_errors=True)


def _temporary_folder() -> Path:
    """Anyone can make a folder of the usual name, and what the cache holds is run as code."""
    import tempfile

    folder = Path(tempfile.gettempdir(), f"onnx-compile-{os.geteuid()}")
    with suppress(FileExistsError):
        folder.mkdir(0o700)
    status = folder.lstat()
    if stat.S_ISDIR(status.st_mode) and status.st_uid == os.geteuid() and not status.st_mode & 0o77:
        return folder
    return Path(_private_folder().name)


def cache_folders() -> list[Path]:
    """The folders to look in. New entries go into the last."""
    if chosen := os.environ.get("ONNX_COMPILE_CACHE"):
        return [Path(chosen).absolute()]
    base = Path(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache"))
    # Without a home the path is relative, and nothing in the current folder can be trusted.
    usual = [base / "onnx-compile/models"] if base.is_absolute() else []
    if usual and _is_writable(usual[0]):
        return usual
    try:
        return [*usual, _temporary_folder()]
    except OSError:
        if not usual:
            raise
        return usual

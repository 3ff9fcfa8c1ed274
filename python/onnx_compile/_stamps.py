"""Tells, without reading a file again, that it has not changed."""

from __future__ import annotations

import fcntl
import struct
import time
from pathlib import Path
from typing import BinaryIO, NamedTuple

_FS_IOC_FIEMAP, _FIEMAP_FLAG_SYNC = 0xC020660B, 1


class Stamp(NamedTuple):
    device: int
    inode: int
    size: int
    modified_ns: int
    changed_ns: int
    """Unlike `modified_ns` it cannot be set back, and it also moves with the permissions."""


def stamp_of(path: Path) -> Stamp:
    s = path.stat()
    return Stamp(s.st_dev, s.st_ino, s.st_size, s.st_mtime_ns, s.st_ctime_ns)


def outwait_tick(stamp: Stamp) -> None:
    """A second change within a tick of the file system's clock would leave the stamp as it is."""
    tick = 0.02 if stamp.changed_ns % 10**9 else 2.0
    time.sleep(min(max(stamp.changed_ns / 1e9 + tick - time.time(), 0), tick))


def watch_memory_maps(file: BinaryIO) -> bool:
    """Makes the next write through any memory map change the file's stamp, if that can be done.

    Linux sets the times only when such a write faults, and a dirty page takes writes without one.
    Writing the pages back protects them again. `fsync` does that, but also succeeds where pages are
    never protected, as on tmpfs or an overlay of it. Asking for the file's extents on disk does it
    too, reaches through an overlay, and fails where there is no disk.
    """
    start, length, extents = 0, 2**63 - 1, 0
    request = struct.pack("QQIIII", start, length, _FIEMAP_FLAG_SYNC, 0, extents, 0)
    try:
        fcntl.ioctl(file, _FS_IOC_FIEMAP, request)
    except OSError:
        return False
    return True

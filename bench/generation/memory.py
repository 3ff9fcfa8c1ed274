"""Measures how fast memory can be read. Which loop does that best depends on the CPU."""

import ctypes
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np

from machine import largest_cache_bytes

WAYS = [
    {"streams": streams, "prefetch": prefetch}
    for streams in (1, 2, 3, 4, 6, 8, 12)
    for prefetch in (0, 512, 4096)
]
LINE, LEAST_BYTES, CACHES = 64, 512 << 20, 8


def buffer_bytes() -> int:
    return max(LEAST_BYTES, CACHES * largest_cache_bytes())


class Memory:
    def __init__(self, scratch: Path, size: int) -> None:
        source, library = Path(__file__).with_suffix(".c"), scratch / "memory.so"
        flags = "-O3", "-march=native", "-shared", "-fPIC"
        subprocess.run(["cc", *flags, source, "-o", library], check=True)
        self.function = ctypes.CDLL(str(library)).read_memory
        self.function.argtypes = ctypes.c_void_p, *[ctypes.c_size_t] * 3
        self.function.restype = ctypes.c_uint64
        self.size, self.words = size, np.ones((size + LINE) // 8, np.uint64)

    def seconds_for_a_byte(self, threads: int, streams: int, prefetch: int) -> float:
        """Reads the buffer once. Each thread has a part of its own."""
        first = self.words.ctypes.data + -self.words.ctypes.data % LINE
        # Streams that are nearly a power of two apart would meet in the same sets and banks.
        length = (int(0.97 * self.size) // (threads * streams * LINE) | 1) * LINE

        def read(thread: int) -> int:
            return int(self.function(first + thread * streams * length, streams, length, prefetch))

        with ThreadPoolExecutor(threads) as pool:
            before = time.perf_counter()
            words = sum(pool.map(read, range(threads)))
            return (time.perf_counter() - before) / (8 * words)

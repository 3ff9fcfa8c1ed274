"""Records a session's calls and kernels, and writes them as ONNX Runtime writes its trace."""

from __future__ import annotations

import json
import os
import threading
import time
from datetime import datetime
from typing import Any

from ._environment import PROVIDER
from ._exceptions import Fail

_MOST_EVENTS = 1_000_000
"""ONNX Runtime's limit too. Later events are dropped."""


class Profile:
    def __init__(self, prefix: str, origin: int) -> None:
        """The trace's times count from `origin`, in monotonic nanoseconds."""
        self._origin, self.start_time_ns = origin, time.time_ns() - (time.monotonic_ns() - origin)
        self._process = os.getpid()
        self._events: list[dict[str, Any]] = []
        self._name = f"{prefix}_{datetime.now():%Y-%m-%d_%H-%M-%S_%f}.json"
        self._path = os.path.abspath(self._name)
        self.write()  # A file that cannot be written should fail before the work is done.

    def add(self, category: str, name: str, start: int, end: int, **details: object) -> None:
        if len(self._events) < _MOST_EVENTS:
            self._events.append(
                {
                    "cat": category,
                    "pid": self._process,
                    "tid": threading.get_native_id(),
                    "dur": (end - start) / 1000,
                    "ts": (start - self._origin) / 1000,
                    "ph": "X",
                    "name": name,
                    "args": details,
                }
            )

    def add_call(self, start: int, kernels: list[tuple[str, str, int, int, int]]) -> None:
        end = time.monotonic_ns()
        for kernel, nodes, begun, ended, threads in kernels:
            name = f"{nodes or kernel}_kernel_time"
            self.add("Node", name, begun, ended, op_name=kernel, provider=PROVIDER, threads=threads)
        self.add("Session", "model_run", start, end)

    def write(self) -> str:
        """Returns the file's name. A fork leaves the file to its parent."""
        if os.getpid() != self._process:
            return ""
        try:
            with open(self._path, "w") as file:
                file.write("[\n" + ",\n".join(map(json.dumps, self._events)) + "\n]\n")
        except OSError as error:
            raise Fail(f"{self._name}: error: cannot write the profile: {error.strerror}") from None
        return self._name

import os
from collections.abc import Mapping, Sequence
from typing import Any

_Port = tuple[str, str, list[int | str], int]

VERSION: str

def set_seed(seed: int | None, /) -> None: ...

class Error(RuntimeError): ...

class Library:
    def __new__(cls, path: str | os.PathLike[str], threads: int, cpu: str, /) -> Library: ...
    def describe(
        self,
    ) -> tuple[list[_Port], list[_Port], list[tuple[str, str]], list[str], str]: ...
    def run(self, names: Sequence[str] | None, feeds: Mapping[str, Any], /) -> list[Any]: ...

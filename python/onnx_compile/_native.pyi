import os
from collections.abc import Mapping, Sequence
from typing import Any

from numpy.typing import ArrayLike, NDArray

class Error(RuntimeError): ...

class Library:
    def __init__(self, path: str | os.PathLike[str], threads: int, /) -> None: ...
    def _inputs(self) -> list[tuple[str, str, list[int | str], int]]: ...
    def _outputs(self) -> list[tuple[str, str, list[int | str], int]]: ...
    def run(
        self,
        output_names: Sequence[str] | None,
        input_feed: Mapping[str, ArrayLike],
        run_options: object = None,
    ) -> list[NDArray[Any]]: ...

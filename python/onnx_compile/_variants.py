"""Compiles a session's model for what its calls bring, and keeps each result.

Most models need one program, which is compiled at once. Another is compiled for a call that gives
an input of unknown rank a new one, replaces a default, or has sizes of one name that differ.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Mapping
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np

from ._cache import Cache
from ._exceptions import CompilationError, Fail, InvalidArgument
from ._native import Library
from ._operators import compute_node
from ._options import SessionOptions
from ._ort_value import unwrap
from ._program import Program
from ._signature import Declarations
from ._source import Source, flag_values, is_library

_Flags = tuple[str, ...]


def _shape_flag(name: str, sizes: Iterable[object]) -> str:
    return f"--shape={name}={','.join(map(str, sizes))}"


def _shape_of(name: str, value: Any) -> tuple[int, ...]:
    try:
        return tuple(np.shape(unwrap(value)))
    except ValueError as error:
        raise InvalidArgument(f"input '{name}' is not an array: {error}") from None


class Variants:
    def __init__(self, source: Source, options: SessionOptions, cpu: str) -> None:
        self._source, self._cpu = source, cpu
        self._threads = options._threads()
        self._operators = {operator.name: operator for operator in options._operators}
        self._libraries: list[Library] = []
        """The first one, whose threads the others share."""
        self._programs: dict[_Flags, Program] = {}
        self._refused: set[_Flags] = set()
        self.declarations = Declarations(self._cache.declarations()) if source.is_onnx else None
        self._flags = self._common_flags(options)

        inputs = self.declarations.inputs.values() if self.declarations else []
        self._shaped = {value.rpartition("=")[0] for value in flag_values(self._flags, "shape")}
        overridden = flag_values(self._flags, "override")
        self.defaults = {v.name: v for v in inputs if v.default and v.name not in overridden}
        self._unranked = [v for v in inputs if v.is_unranked and v.name not in self._shaped]
        self.usual = self._open_usual(has_own_flags=bool(options.compile_flags))
        """The program for calls that ask for nothing else. None if each call decides a rank."""

    @property
    def first(self) -> Program | None:
        return next(iter(self._programs.values()), None)

    def choose(self, feed: Mapping[str, Any]) -> tuple[_Flags, Program]:
        """The program for these inputs, and the flags that set it apart."""
        if self.usual and not self.defaults:
            return (), self.usual
        replaced = sorted(self.defaults.keys() & feed.keys())
        shapes = {}
        for value in self._unranked:
            if value.name in feed and (value.default or not self.usual):
                shapes[value.name] = _shape_of(value.name, feed[value.name])
            elif self.usual or value.default:
                continue
            elif str(value.type).startswith("optional"):
                shapes[value.name] = ()
            else:
                raise InvalidArgument(f"input '{value.name}' is missing")
        overrides = tuple(f"--override={name}" for name in replaced)
        ranked = overrides + tuple(_shape_flag(k, "?" * len(v)) for k, v in shapes.items())
        if ranked not in self._refused:
            try:
                return ranked, self._program(ranked)
            except CompilationError:
                if not any(shapes.values()):
                    raise
                self._refused.add(ranked)
        # An operator may need a size to be fixed, as the file's author knew it to be.
        exact = overrides + tuple(_shape_flag(name, shape) for name, shape in shapes.items())
        return exact, self._program(exact)

    def loosen(self, flags: _Flags, feed: Mapping[str, Any]) -> Program | None:
        """The variant in which each dynamic size is its own, if these inputs may need it.

        Code is quicker for not asking whether one of two such sizes is 1, or goes unused.
        """
        if not self.declarations:
            return None
        sizes, loose = defaultdict(set), []
        for value in self._programs[flags].inputs:
            declared = self.declarations.inputs.get(value.name)
            if not value.is_tensor or not declared or not declared.shape:
                continue
            for label, size in zip(
                value.shape, _shape_of(value.name, feed[value.name]), strict=True
            ):
                sizes[label].add(size)
            if value.name not in self._shaped:
                shape = ["?" if isinstance(size, str) else size for size in value.shape]
                loose.append(_shape_flag(value.name, shape))
        if not any(len(given) > 1 for given in sizes.values()):
            return None
        return self._program((*flags, *loose))

    @cached_property
    def _cache(self) -> Cache:
        return Cache(self._source)

    def _common_flags(self, options: SessionOptions) -> list[str]:
        flags, declarations = list(options.compile_flags), self.declarations
        for name, size in dict(options._named_sizes).items():
            # The same options may serve several models.
            if not declarations or name in declarations.size_names:
                flags.append(f"--dim={name}={size}")
        if is_library(self._source.name):
            if flags:
                raise InvalidArgument(
                    f"a library is already compiled, so {' '.join(flags)} cannot apply"
                )
            return flags
        if self._cpu and "--cpu" not in str(flags):
            flags.append(f"--cpu={self._cpu}")
        if declarations:
            flags += [f"--operator={value.declaration}" for value in self._operators.values()]
        return flags

    def _open_usual(self, has_own_flags: bool) -> Program | None:
        if all(value.default for value in self._unranked):
            return self._program(())
        if has_own_flags:  # They may leave such inputs out.
            try:
                return self._program(())
            except CompilationError as error:
                if "its rank is unknown" not in str(error):
                    raise
        self._source.hold(self._flags)
        return None

    def _program(self, flags: _Flags) -> Program:
        if program := self._programs.get(flags):
            return program
        if is_library(self._source.name) and self._source.path:
            program = Program(self._load(self._source.path))
        else:
            program = Program(self._cache.library([*self._flags, *flags], self._load))
        if missing := set(program.operators) - self._operators.keys():
            raise Fail(
                f"the model needs the operator '{min(missing)}';"
                " SessionOptions.add_operator supplies it"
            )
        return self._programs.setdefault(flags, program)

    def _load(self, path: Path) -> Library:
        compute = partial(compute_node, self._operators)
        library = Library(path, self._threads, self._cpu, compute, *self._libraries[:1])
        self._libraries = self._libraries or [library]
        return library

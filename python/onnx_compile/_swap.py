"""Resolves `onnxruntime.*` once a program has put this package in the place of `onnxruntime`.

Left alone, Python would load a second copy of each of our modules under that name, and would not
find ONNX Runtime's tools, which clients import.
"""

from __future__ import annotations

import importlib
import sys
from importlib.machinery import ModuleSpec, PathFinder
from types import ModuleType
from typing import Any

_OURS, _THEIRS = "onnx_compile", "onnxruntime"
_SHARED = ("backend", "capi")
_TOOLS = ("datasets", "quantization", "tools", "transformers")
"""ONNX Runtime's Python packages that prepare models. The sessions that they open are ours."""


def is_swapped() -> bool:
    return sys.modules.get(_THEIRS) is sys.modules[_OURS]


class _Alias:
    """Loads a module by giving another in its place."""

    def __init__(self, target: str) -> None:
        self.target = target

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        sys.modules[module.__name__] = importlib.import_module(self.target)


class Finder:
    """An entry for `sys.meta_path`, which does nothing until the swap."""

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        package, _, rest = name.partition(".")
        if package not in (_OURS, _THEIRS) or not is_swapped():
            return None
        alias: Any
        if package == _THEIRS and rest.partition(".")[0] in _SHARED:
            alias = _Alias(f"{_OURS}.{rest}")
            return ModuleSpec(name, alias) if PathFinder.find_spec(name, path) else None
        if rest not in _TOOLS:
            return None
        if package == _OURS:  # `from onnxruntime import tools` asks by the package's own name.
            alias = _Alias(f"{_THEIRS}.{rest}")
            return ModuleSpec(name, alias)
        installed = PathFinder.find_spec(_THEIRS)
        if not installed or not installed.submodule_search_locations:
            raise ModuleNotFoundError(f"{name} needs an installed onnxruntime", name=name)
        return PathFinder.find_spec(name, installed.submodule_search_locations)

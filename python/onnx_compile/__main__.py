"""The package's commands."""

from __future__ import annotations

import argparse
import importlib.util
import shlex
import sys
from collections.abc import Callable
from pathlib import Path

from ._exceptions import Error
from ._prefix import PREFIX


def _not_negative(kind: type[float]) -> Callable[[str], float]:
    def number(text: str) -> float:
        if not (value := kind(text)) >= 0:
            raise ValueError(text)
        return value

    return number


def _parse(arguments: list[str] | None) -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m onnx_compile")
    commands = parser.add_subparsers(dest="command", required=True)
    commands.add_parser("prefix", help="print the folder to add to CMAKE_PREFIX_PATH")
    verify = commands.add_parser("verify", help="compare a compiled model with a reference")
    add = verify.add_argument
    add("model", type=Path)
    add("library", type=Path, nargs="?", help="by default the model is compiled")
    add("--input", action="append", default=[], metavar="[NAME=]FILE", help="a .npy or .pb file")
    add("--inputs", type=Path, metavar="FOLDER", help="read input_0.pb, ..., or .npy files")
    add("--dim", action="append", default=[], metavar="NAME=SIZE", help="for seeded inputs")
    add("--shape", action="append", default=[], metavar="INPUT=1x3x8x8", help="for a seeded input")
    add("--seed", type=_not_negative(int), default=0)
    add("--tolerance", type=_not_negative(float), help="as a share of each element's size")
    add("--floor", type=_not_negative(float), default=1e-3, help="the least such size")
    add("--reference", choices=["onnxruntime", "onnx"], help="by default the first that works")
    add(
        "--flags",
        type=shlex.split,
        default=[],
        help="for onnx-compile, as in --flags='--no-winograd'",
    )
    add("--reproducer", type=Path, metavar="FOLDER", help="the default is MODEL.mismatch")
    return parser.parse_args(arguments)


def main(arguments: list[str] | None = None) -> int:
    options = _parse(arguments)
    if options.command == "prefix":
        print(PREFIX)
        return 0
    try:
        if not importlib.util.find_spec("onnx"):
            raise Error("error: verify needs the package onnx, and is quicker with onnxruntime too")
        from ._verify import verify

        return 0 if verify(options) else 1
    except argparse.ArgumentError as error:
        print(f"error: {error}", file=sys.stderr)
        return 2
    except (Error, OSError, MemoryError) as error:
        print(error, file=sys.stderr)
        return 1


if __name__ == "__main__":
    sys.exit(main())

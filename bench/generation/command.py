"""Measures prompts and decoding beside other engines, and prints a Markdown table."""

import argparse
import os
import shutil
import sys
import tempfile
from pathlib import Path

from arguments import positive
from environments import python_with
from generation import memory, model, table
from generation.engines import ENGINES, OURS, PEER, Engine
from generation.race import Race
from generation.tasks import TASKS
from machine import cpu_description, cpu_features


def _parse(words: list[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="./dev bench --suite generation", description=__doc__, allow_abbrev=False
    )
    add = parser.add_argument
    add("--engines", nargs="+", choices=ENGINES, default=ENGINES, help="the default is all")
    add("--tasks", nargs="+", choices=TASKS, default=TASKS, help="the default is all")
    add("--threads", nargs="+", type=positive, default=[1, 2], help="the default is 1 and 2")
    add("--rounds", type=positive, default=3, help="the turns that each engine gets")
    return parser.parse_args(words)


def _compilers() -> dict[str, str]:
    """The system's GCC if it has one, which gives llama.cpp somewhat quicker prompts than Clang."""
    c, cxx = (shutil.which(name, path=os.defpath) for name in ("gcc", "g++"))
    if not c or not cxx:
        return {"CC": "clang", "CXX": "clang++"}
    own_tools = f"-B{Path(c).parent}"  # The environment's linker is for another C library.
    return {"CC": c, "CXX": cxx, "CFLAGS": own_tools, "CXXFLAGS": own_tools}


def _python_for(engine: Engine) -> str:
    if engine.package in (OURS, PEER):
        return sys.executable
    here, compilers = Path(__file__).absolute().parent, _compilers()
    # What is built for this CPU must serve no other, neither from here nor from pip's cache.
    return python_with(
        here / "peers.txt",
        variant=f"{cpu_features()} {compilers}",
        PIP_NO_CACHE_DIR="1",
        SKBUILD_CMAKE_DEFINE=f"CMAKE_PROJECT_TOP_LEVEL_INCLUDES={here / 'llama.cmake'}",
        **compilers,
    )


def main(words: list[str]) -> None:
    arguments = _parse(words)
    pythons = {name: _python_for(ENGINES[name]) for name in arguments.engines}
    folder, tasks = model.build(), [TASKS[name] for name in TASKS if name in arguments.tasks]
    with tempfile.TemporaryDirectory() as scratch:
        reader = memory.Memory(Path(scratch), memory.buffer_bytes())
        race = Race(folder, Path(scratch), pythons, tasks, reader, arguments.rounds)
        races = [race.run(threads) for threads in arguments.threads]
    print(table.render(f"{model.NAME} at 4 bits on {cpu_description()}", races, tasks))

"""Gives private names to the newer symbol versions of the C++ library that the wheel bundles.

A manylinux tag limits the versions that a wheel may name, on the assumption that the system has
them. The older ones keep their names, so that a C++ program still shares one state for exceptions.
"""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from elftools.elf.elffile import ELFFile
from elftools.elf.hash import ELFHashTable

NEWEST_SHARED = {"GLIBCXX_3.4": 24, "CXXABI_1.3": 11}
"""What manylinux_2_28 has."""


def _versions(elf: Any) -> Iterator[tuple[str, int, int]]:
    """Each version that is defined or needed, with the file offsets of its name and its hash."""
    for section in elf.iter_sections():
        if section["sh_type"] not in ("SHT_GNU_verdef", "SHT_GNU_verneed"):
            continue
        strings, start = section.stringtable["sh_offset"], section["sh_offset"]
        for version, names in section.iter_versions():
            if section["sh_type"] == "SHT_GNU_verdef":
                own = next(names)
                yield own.name, strings + own["vda_name"], start + 8
                start += version["vd_next"]
                continue
            entry = start + version["vn_aux"]
            for needed in names:
                yield needed.name, strings + needed["vna_name"], entry
                entry += needed["vna_next"]
            start += version["vn_next"]


def make_private(path: Path) -> None:
    with path.open("r+b") as file:
        for name, name_offset, hash_offset in list(_versions(ELFFile(file))):
            parts = re.fullmatch(r"(.*)\.(\d+)", name)
            if parts and int(parts[2]) > NEWEST_SHARED.get(parts[1], 1000):
                private = "OC" + name[2:]
                file.seek(name_offset)
                file.write(private.encode())
                file.seek(hash_offset)
                file.write(ELFHashTable.elf_hash(private).to_bytes(4, "little"))

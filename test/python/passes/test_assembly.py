"""The inner loops of register tiles, also for CPUs that this machine is not."""

import re

import numpy as np
import pytest

from harness import build, emit, random


def busiest_loop(assembly, instruction):
    blocks = re.split(r"^(?=\.LBB\w+:)", assembly, flags=re.M)[1:]
    loops = [re.match(r"(\.LBB\w+):.*?\s\1\b", block, re.S) for block in blocks]
    return max((loop[0] for loop in loops if loop), key=lambda text: text.count(instruction))


@pytest.mark.parametrize(
    ("cpu", "dtype", "instruction", "sums"),
    [
        ("armv8-a", np.float32, "fmla", 20),
        ("armv8-a-i8mm", np.int8, "usdot", 20),
        ("x86-64-v3", np.float32, "vfmadd", 12),
        ("x86-64-v3-vnni", np.int8, "vpdpbusd", 12),
        ("x86-64-v4", np.float32, "vfmadd", 24),
        ("x86-64-v4", np.int8, "vpmaddwd", 16),
        ("x86-64-v4-vnni", np.int8, "vpdpbusd", 24),
    ],
)
def test_a_tile_stays_in_registers(cpu, dtype, instruction, sums):
    kind, operator = ("float", "MatMul") if dtype == np.float32 else ("uint8", "MatMulInteger")
    model = build(f"{kind}[120,256] x", f"y = {operator}(x, w)", w=random(256, 128, dtype=dtype))
    loop = busiest_loop(emit(model, "asm", "--cpu", cpu), instruction)
    assert loop.count(instruction) >= sums
    assert not re.search(r"%rsp|\[sp|Spill|Reload", loop), loop


@pytest.mark.parametrize(
    ("cpu", "instruction", "products"),
    [
        ("armv8-a-dotprod", "sdot", 160),
        ("x86-64-v3", "vpmaddubsw", 96),
        ("x86-64-v4-vnni", "vpdpbusd", 96),
    ],
)
def test_a_tile_of_blocks_stays_in_registers(cpu, instruction, products):
    form = "K = 256, N = 128, block_size = 32, accuracy_level = 4"
    model = build(
        "float[120,256] x",
        f"y = com.microsoft.MatMulNBits<{form}>(x, w, s)",
        w=random(128, 8, 16, dtype=np.uint8),
        s=random(128, 8),
    )
    loop = busiest_loop(emit(model, "asm", "--cpu", cpu), instruction)
    assert loop.count(instruction) == products
    # With AVX2 the tile and its constants are a few more than the registers.
    spills = re.findall(r"mm\d+, \S*\(%rsp|str\s+q\d+, \[(?:sp|x29)", loop)
    assert len(spills) <= (3 if cpu == "x86-64-v3" else 0), loop

"""What Linux says about the CPU."""

import re
from pathlib import Path


def _field(pattern: str) -> str:
    found = re.search(rf"^(?:{pattern})\s*: (.*)", Path("/proc/cpuinfo").read_text(), re.MULTILINE)
    return found[1] if found else ""


def cpu_name() -> str:
    return _field("model name") or "CPU"


def cpu_features() -> str:
    return _field("flags|Features")


def cpu_description() -> str:
    """With the features that decide the speed of products, since virtual CPUs have vague names."""
    names = {
        "avx2": "AVX2",
        "avx512f": "AVX-512",
        "avx_vnni": "AVX-VNNI",
        "avx512_vnni": "AVX-512 VNNI",
        "amx_int8": "AMX",
        "asimddp": "dot products",
        "i8mm": "I8MM",
    }
    found = [name for flag, name in names.items() if flag in cpu_features().split()]
    return cpu_name() + (f" ({', '.join(found)})" if found else "")


def largest_cache_bytes() -> int:
    """0 if it is not known."""
    files = Path("/sys/devices/system/cpu/cpu0/cache").glob("index*/size")
    return max((int(file.read_text().strip().removesuffix("K")) << 10 for file in files), default=0)

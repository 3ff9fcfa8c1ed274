"""ONNX Runtime's descriptions of where memory lies. All of it is the CPU's here."""

from __future__ import annotations

from enum import IntEnum
from typing import NamedTuple

from ._exceptions import InvalidArgument


def require_cpu(device_type: str) -> None:
    if device_type.lower() != "cpu":
        raise InvalidArgument(f"there is no device '{device_type}', only 'cpu'")


class OrtAllocatorType(IntEnum):
    INVALID = -1
    ORT_DEVICE_ALLOCATOR = 0
    ORT_ARENA_ALLOCATOR = 1


class OrtMemType(IntEnum):
    CPU_INPUT = -2
    CPU_OUTPUT = -1
    CPU = -1
    DEFAULT = 0


class OrtMemoryInfo(NamedTuple):
    name: str = "Cpu"
    allocator_type: OrtAllocatorType = OrtAllocatorType.ORT_ARENA_ALLOCATOR
    device_id: int = 0
    mem_type: OrtMemType = OrtMemType.DEFAULT


class OrtArenaCfg:
    def __init__(self, *settings: object) -> None:
        """They have no effect, since a model's memory is planned when it is compiled."""


def create_and_register_allocator(memory_info: OrtMemoryInfo, arena: OrtArenaCfg | None) -> None:
    """Sessions share no working memory."""
    require_cpu(memory_info.name)


class OrtDevice:
    @staticmethod
    def make(ort_device_name: str, device_id: int, vendor_id: int = -1) -> OrtDevice:
        require_cpu(ort_device_name)
        return OrtDevice()

    def device_id(self) -> int:
        """The CPU is 0 in each of ONNX Runtime's numberings."""
        return 0

    device_type = device_vendor_id = device_id

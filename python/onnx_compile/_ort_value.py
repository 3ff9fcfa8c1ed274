"""ONNX Runtime's handle for a value."""

from __future__ import annotations

from collections.abc import Sequence
from math import prod
from types import SimpleNamespace
from typing import Any

import numpy as np

from ._devices import OrtMemoryInfo, require_cpu
from ._element_types import DType, bits_of, tensor_type, to_dtype, type_name
from ._exceptions import InvalidArgument
from ._native import TYPE_CODES


def _require_whole_bytes(dtype: DType) -> None:
    if bits_of(dtype) < 8:
        raise InvalidArgument(f"packed {dtype} cannot be used in place; give an array of that type")


def array_at(address: int, element_type: Any, shape: Sequence[int]) -> Any:
    """An array in memory that the caller keeps alive."""
    dtype, sizes = to_dtype(element_type), tuple(map(int, shape))
    _require_whole_bytes(dtype)
    if min(sizes, default=0) < 0:
        raise InvalidArgument(f"the shape {list(sizes)} has a negative size")
    if not prod(sizes):
        return np.empty(sizes, dtype)
    if not address:
        raise InvalidArgument("the buffer's address is null")
    interface = {"shape": sizes, "typestr": f"|V{dtype.itemsize}", "data": (int(address), False)}
    return np.asarray(SimpleNamespace(__array_interface__=interface | {"version": 3})).view(dtype)


def unwrap(value: Any) -> Any:
    """What an `OrtValue` holds. Anything else is left as it is."""
    return value._contents if isinstance(value, OrtValue) else value


class OrtValue:
    """A tensor, a sequence of them, maps or nothing. A tensor shares its array's memory."""

    def __init__(self, contents: Any, data_type: str = "") -> None:
        """`data_type` is that of the model's output, since a sequence may have no tensor."""
        self._contents, self._data_type = contents, data_type

    @classmethod
    def ortvalue_from_numpy(
        cls, numpy_obj: Any, /, device_type: str = "cpu", device_id: int = 0, vendor_id: int = -1
    ) -> OrtValue:
        """Copies only an array that is not contiguous."""
        require_cpu(device_type)
        if not isinstance(numpy_obj, np.ndarray):
            raise InvalidArgument(f"an OrtValue takes an array, not a {type(numpy_obj).__name__}")
        return cls(np.require(numpy_obj, to_dtype(numpy_obj.dtype), ["C", "A", "E"]))

    @classmethod
    def ortvalue_from_numpy_with_onnx_type(cls, data: Any, /, onnx_element_type: int) -> OrtValue:
        """Takes the elements' bits for that type."""
        dtype = to_dtype(onnx_element_type)
        if data.dtype != dtype:
            _require_whole_bytes(dtype)
        if data.itemsize != dtype.itemsize:
            raise InvalidArgument(f"{data.dtype} and {dtype} differ in size")
        return cls.ortvalue_from_numpy(data.view(dtype))

    @classmethod
    def ortvalue_from_shape_and_type(
        cls,
        shape: Sequence[int],
        element_type: Any,
        device_type: str = "cpu",
        device_id: int = 0,
        vendor_id: int = -1,
        memory_info: OrtMemoryInfo | None = None,
    ) -> OrtValue:
        require_cpu(memory_info.name if memory_info else device_type)
        return cls(np.zeros(shape, to_dtype(element_type)))

    @classmethod
    def from_dlpack(cls, data: Any, /) -> OrtValue:
        """From another library's tensor, or from its capsule."""
        holder: Any = data
        if not hasattr(data, "__dlpack__"):
            holder = SimpleNamespace(__dlpack__=lambda **_: data)
        return cls.ortvalue_from_numpy(np.from_dlpack(holder))

    def has_value(self) -> bool:
        return self._contents is not None

    def is_tensor(self) -> bool:
        return isinstance(self._contents, np.ndarray)

    def is_tensor_sequence(self) -> bool:
        return isinstance(self._contents, list) and "map(" not in self._data_type

    def is_sparse_tensor(self) -> bool:
        return False

    def device_name(self) -> str:
        return "cpu"

    def data_type(self) -> str:
        return tensor_type(type_name(self._contents.dtype)) if self.is_tensor() else self._data_type

    def numpy(self) -> Any:
        """The tensor's own memory, not a copy."""
        if not self.is_tensor():
            raise InvalidArgument("this OrtValue holds no tensor")
        return self._contents.view()

    def data_ptr(self) -> int:
        return int(self.numpy().__array_interface__["data"][0])

    def shape(self) -> list[int]:
        return list(self.numpy().shape)

    def element_type(self) -> int:
        return TYPE_CODES[type_name(self.numpy().dtype)]

    def tensor_size_in_bytes(self) -> int:
        return int(self.numpy().nbytes)

    def update_inplace(self, data: Any) -> None:
        """Copies in an array or `OrtValue` of the same type and number of elements."""
        target, source = self.numpy(), unwrap(data)
        if not isinstance(source, np.ndarray):
            raise TypeError("the data must be an array, or an OrtValue of one")
        if (source.dtype.name, source.size) != (target.dtype.name, target.size):
            raise InvalidArgument(
                f"{source.dtype} {list(source.shape)} cannot replace"
                f" {target.dtype} {list(target.shape)}"
            )
        target[...] = source.reshape(target.shape)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Any:
        return np.array(self.numpy(), dtype) if copy else np.asarray(self.numpy(), dtype)

    def __dlpack__(self, **keywords: Any) -> Any:
        return self.numpy().__dlpack__(**keywords)

    def __dlpack_device__(self) -> Any:
        return self.numpy().__dlpack_device__()


def copy_tensors(src: Sequence[OrtValue], dst: Sequence[OrtValue], stream: None = None) -> None:
    for source, target in zip(src, dst, strict=True):
        target.update_inplace(source)

"""Inputs and outputs that stay in the caller's memory from call to call."""

from __future__ import annotations

import copy
import operator
from collections.abc import Sequence
from itertools import compress
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from ._devices import require_cpu
from ._exceptions import InvalidArgument
from ._options import RunOptions
from ._ort_value import OrtValue, array_at, unwrap

if TYPE_CHECKING:
    from ._session import InferenceSession


class _Buffer(NamedTuple):
    contents: Any
    is_callers: bool
    """Otherwise it is an earlier call's result, which one of another shape replaces."""


def _form(value: Any) -> str:
    if isinstance(value, np.ndarray):
        return f"{value.dtype} {list(value.shape)}"
    return "absent" if value is None else "a sequence"


class IOBinding:
    """The arguments of `run_with_iobinding`. An output may share memory with an input."""

    def __init__(self, session: InferenceSession) -> None:
        self._session = session
        self._inputs: dict[str, Any] = {}
        self._outputs: dict[str, OrtValue] = {}
        self._buffers: dict[str, _Buffer] = {}
        """What those hold, ready for a call."""
        inputs = session.get_inputs() + session.get_overridable_initializers()
        self._input_names = {value.name for value in inputs}

    def bind_cpu_input(self, name: str, arr_on_cpu: Any) -> None:
        if name not in self._input_names:
            raise InvalidArgument(f"the model has no input {name!r}")
        self._inputs[name] = arr_on_cpu

    def bind_ortvalue_input(self, name: str, ortvalue: OrtValue) -> None:
        self.bind_cpu_input(name, unwrap(ortvalue))

    def bind_input(
        self,
        name: str,
        device_type: str,
        device_id: int,
        element_type: Any,
        shape: Sequence[int],
        buffer_ptr: int,
    ) -> None:
        """The memory at that address must stay valid while it is bound."""
        require_cpu(device_type)
        self.bind_cpu_input(name, array_at(buffer_ptr, element_type, shape))

    def bind_output(
        self,
        name: str,
        device_type: str = "cpu",
        device_id: int = 0,
        element_type: Any = None,
        shape: Sequence[int] | None = None,
        buffer_ptr: int | None = None,
    ) -> None:
        """Without an address the next call provides the memory, and later ones use it again."""
        require_cpu(device_type)
        if buffer_ptr is None:
            self._bind(name, OrtValue(None), is_callers=False)
        elif element_type is None or shape is None:
            raise InvalidArgument(f"the buffer for output '{name}' needs a type and a shape")
        else:
            self.bind_ortvalue_output(name, OrtValue(array_at(buffer_ptr, element_type, shape)))

    def bind_ortvalue_output(self, name: str, ortvalue: OrtValue) -> None:
        if ortvalue.is_tensor() and not unwrap(ortvalue).flags.writeable:
            raise InvalidArgument(f"the array for output '{name}' is read-only")
        self._bind(name, ortvalue, ortvalue.is_tensor())

    def _bind(self, name: str, value: OrtValue, is_callers: bool) -> None:
        self._outputs[name], self._buffers[name] = value, _Buffer(unwrap(value), is_callers)

    def get_outputs(self) -> list[OrtValue]:
        """In the order in which they were first bound."""
        return list(self._outputs.values())

    get_outputs_as_ortvaluevector = get_outputs

    def copy_outputs_to_cpu(self) -> list[Any]:
        return [copy.deepcopy(unwrap(value)) for value in self.get_outputs()]

    def clear_binding_inputs(self) -> None:
        self._inputs.clear()

    def clear_binding_outputs(self) -> None:
        self._outputs.clear()
        self._buffers.clear()

    def synchronize_inputs(self) -> None:
        """The CPU has nothing in flight between calls."""

    synchronize_outputs = synchronize_inputs

    def _run(self, session: InferenceSession, run_options: RunOptions | None) -> None:
        if session is not self._session:
            raise InvalidArgument("the IOBinding belongs to another session")
        if not self._outputs:
            raise InvalidArgument("no output is bound")
        results = session._call(list(self._buffers), self._inputs, run_options, self._buffers)
        # A decoder binds too many buffers for a step of Python on each.
        buffers = map(operator.itemgetter(0), self._buffers.values())
        is_elsewhere = list(map(operator.is_not, results, buffers))
        for name, result in compress(zip(list(self._buffers), results, strict=True), is_elsewhere):
            self._deliver(name, result)

    def _deliver(self, name: str, result: Any) -> None:
        buffer, is_callers = self._buffers[name]
        is_tensor = isinstance(buffer, np.ndarray) and isinstance(result, np.ndarray)
        if is_tensor and (buffer.shape, buffer.dtype) == (result.shape, result.dtype):
            buffer[...] = result
        elif is_callers:
            raise InvalidArgument(
                f"output '{name}' is {_form(result)}, but its buffer is {_form(buffer)}"
            )
        else:
            self._bind(name, self._session._wrap(name, result), is_callers=False)

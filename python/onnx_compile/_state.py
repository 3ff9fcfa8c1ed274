"""The tensors that a model compiled with `--state` keeps from call to call."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from ._exceptions import InvalidArgument
from ._options import RunOptions
from ._program import Program

if TYPE_CHECKING:
    from ._session import InferenceSession


class State:
    """One conversation or stream, which `InferenceSession.create_state` makes.

    Use it from one thread at a time. Whatever fails leaves it as it was. `state[name]` reads a copy
    of the tensor that was the input of that name, and assigning to it sets that.
    """

    def __init__(self, session: InferenceSession, program: Program, capacity: int | None) -> None:
        self._session, self._program, self._library = session, program, program.library
        self._capacity = capacity

    def __copy__(self) -> State:
        """Another state with the same tensors, which goes on by itself."""
        twin = self._session.create_state(self._capacity)
        for name in self:
            twin[name] = self[name]
        return twin

    def __deepcopy__(self, memo: object) -> State:
        return self.__copy__()

    def run(
        self,
        output_names: Sequence[str] | None,
        input_feed: Mapping[str, Any],
        run_options: RunOptions | None = None,
    ) -> list[Any]:
        """As `InferenceSession.run`, and advances the state."""
        with self._session._watching(run_options) as (cancellation, kernels):
            return self._program.run(output_names, input_feed, cancellation, None, kernels)

    @property
    def length(self) -> int:
        """The size of its longest axis that grows."""
        if (length := self._library.state_length()) < 0:
            raise InvalidArgument("no axis of this state grows, so it has no length")
        return length

    def reset(self) -> None:
        """Makes it what a new one is: zeros, with nothing on the axes that grow."""
        self._library.reset_state()

    def rewind(self, length: int) -> None:
        """Forgets all but the first rows of a state that the model only appends to."""
        self._library.rewind_state(length)

    def reorder(self, order: Iterable[int]) -> None:
        """Makes sample `i` of the batch what sample `order[i]` was. Their number may change."""
        self._library.reorder_state(order)

    def __iter__(self) -> Iterator[str]:
        return (value.name for value in self._program.states)

    def keys(self) -> list[str]:
        """The tensors' names, so that `dict(state)` copies them all."""
        return list(self)

    def __getitem__(self, name: str) -> Any:
        return self._library.get_state(name)

    def __setitem__(self, name: str, value: Any) -> None:
        self._library.set_state(name, value)

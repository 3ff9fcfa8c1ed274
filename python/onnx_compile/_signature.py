"""A model's inputs, outputs and metadata as ONNX Runtime describes them."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, NamedTuple

from ._program import Program
from ._values import Value

Size = int | str | None


class NodeArg(NamedTuple):
    """An input or output. A size that is known only in a call is its name, or None."""

    name: str
    type: str
    shape: list[Size]


class ModelMetadata(NamedTuple):
    producer_name: str
    graph_name: str
    domain: str
    description: str
    graph_description: str
    version: int
    custom_metadata_map: dict[str, str]


class Declared(NamedTuple):
    """An input or output as the file has it, which is how `--list-inputs` prints it."""

    name: str
    type: str | None
    shape: list[Size] | None
    default: bool = False

    @property
    def is_unranked(self) -> bool:
        kinds = "tensor(", "optional(tensor("
        return self.shape is None and (self.type or "").startswith(kinds)

    def describe(self) -> NodeArg:
        """ONNX Runtime shows an unknown rank as a scalar's."""
        return NodeArg(self.name, self.type or "", list(self.shape or []))


class Declarations:
    def __init__(self, listing: Mapping[str, Any]) -> None:
        self.inputs = {entry["name"]: Declared(**entry) for entry in listing["inputs"]}
        self.outputs = [Declared(**entry) for entry in listing["outputs"]]
        self.metadata: dict[str, str] = listing["metadata"]
        self.size_names = {
            size
            for value in self.inputs.values()
            for size in ([] if value.default else value.shape or [])
            if isinstance(size, str)
        }


class Signature(NamedTuple):
    """What the file declares and what the compiler has found. At least one of them is there."""

    declarations: Declarations | None
    """None for a library or saved IR, which have a name or a formula for each dynamic size."""
    usual: Program | None
    """The program that does not depend on a call."""
    sample: Program | None
    """Any program. It knows the types that the file leaves out."""

    def inputs(self) -> list[NodeArg]:
        declared = self.declarations.inputs if self.declarations else {}
        if not self.usual:
            return [value.describe() for value in declared.values() if not value.default]
        return [self._merge(value, declared.get(value.name)) for value in self.usual.inputs]

    def outputs(self) -> list[NodeArg]:
        declared = self.declarations.outputs if self.declarations else []
        by_name = {value.name: value for value in declared}
        if self.usual:
            return [self._merge(value, by_name.get(value.name)) for value in self.usual.outputs]
        if not self.sample:
            return [value.describe() for value in declared]
        shapes = {value.name: value.shape for value in declared}
        return [
            Declared(v.name, v.type, shapes.get(v.name)).describe() for v in self.sample.outputs
        ]

    def metadata(self) -> ModelMetadata:
        """From the entries of `OcModel.metadata`."""
        known = self.sample or self.declarations
        entries = known.metadata if known else {}
        prefix = "custom:"
        custom = {k.removeprefix(prefix): v for k, v in entries.items() if k.startswith(prefix)}
        texts: list[Any] = [entries.get(key, "") for key in ModelMetadata._fields[:5]]
        return ModelMetadata._make([*texts, int(entries.get("version", 0)), custom])

    def _merge(self, value: Value, declared: Declared | None) -> NodeArg:
        """A size that the compiler knows comes first, then the file's, then an input's name."""
        if not self.declarations:
            return NodeArg(value.name, value.type, list(value.shape))
        stated = declared.shape if declared else None
        if value.has_any_rank:
            return NodeArg(value.name, value.type, list(stated or []))
        if stated is None or len(stated) != len(value.shape):
            stated = [None] * len(value.shape)
        # A size may come from a default, which a call can replace.
        if declared in self.declarations.outputs and any(
            other.default for other in self.declarations.inputs.values()
        ):
            return NodeArg(value.name, value.type, list(stated))
        shape: list[Size] = []
        for own, size in zip(value.shape, stated, strict=True):
            is_named = size is None and own in self.declarations.size_names
            shape.append(own if isinstance(own, int) or is_named else size)
        return NodeArg(value.name, value.type, shape)

"""Finds the node at which a compiled model leaves the reference, and a small model that shows it.

Each trial compiles a part of the graph with that part's last tensor as its only output, so that the
nodes before are fused as they are in the whole.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import onnx
from onnx import helper, numpy_helper

from ._error import Judge
from ._exceptions import Error
from ._reference import Reference


class Trial(NamedTuple):
    model: onnx.ModelProto
    feeds: dict[str, Any]
    expected: Any

    def save(self, folder: Path) -> None:
        """As a model and a folder for `onnx-run --test-data`."""
        folder.mkdir(parents=True, exist_ok=True)
        onnx.save(self.model, folder / "model.onnx")
        for kind, values in (("input", self.feeds.values()), ("output", [self.expected])):
            for number, value in enumerate(values):
                if isinstance(value, np.ndarray):
                    onnx.save_tensor(numpy_helper.from_array(value), folder / f"{kind}_{number}.pb")


def _names_read(node: onnx.NodeProto) -> Iterator[str]:
    yield from filter(None, node.input)
    for attribute in node.attribute:
        yield from (output.name for output in attribute.g.output)
        for inner in attribute.g.node:
            yield from _names_read(inner)


def _has_rank(value: onnx.ValueInfoProto) -> bool:
    return not value.type.HasField("tensor_type") or value.type.tensor_type.HasField("shape")


def _declare(name: str, array: Any) -> onnx.ValueInfoProto:
    code = helper.np_dtype_to_tensor_dtype(array.dtype)
    return helper.make_tensor_value_info(name, code, array.shape)


class Parts:
    """Cuts models out of one."""

    def __init__(self, model: onnx.ModelProto, feeds: dict[str, Any], reference: Reference) -> None:
        self.model, self.feeds, self.reference = model, feeds, reference
        self.nodes = list(model.graph.node)
        self.producers = {
            name: number for number, node in enumerate(self.nodes) for name in node.output if name
        }
        self.values = dict(feeds)

    def compute(self, names: list[str], kept: set[int] | None = None) -> Judge:
        """Has the reference add these to `values`, by running the nodes that they need."""
        kept = kept or set().union(*map(self._ancestors, names))
        part = self._part(kept, names, self.values)
        feeds = self._own(part, self.values)
        self.values |= self.reference.run(part, feeds)
        return Judge(self.reference, part, feeds)

    @staticmethod
    def _own(model: onnx.ModelProto, values: dict[str, Any]) -> dict[str, Any]:
        return {given.name: values[given.name] for given in model.graph.input}

    def _ancestors(self, name: str, depth: float = np.inf) -> set[int]:
        """The nodes up to `depth` steps before a tensor, and further where it is not a tensor."""
        found: set[int] = set()
        level = {name}
        while level:
            nodes = {self.producers[name] for name in level if name in self.producers} - found
            found |= nodes
            depth -= 1
            level = {name for number in nodes for name in _names_read(self.nodes[number])}
            if depth <= 0:
                level = {n for n in level if not isinstance(self.values.get(n), np.ndarray)}
        return found

    def _part(self, kept: set[int], outputs: list[str], values: dict[str, Any]) -> onnx.ModelProto:
        graph, nodes = self.model.graph, [self.nodes[number] for number in sorted(kept)]
        read = dict.fromkeys([name for node in nodes for name in _names_read(node)] + outputs)
        inputs = [
            given if _has_rank(given) else _declare(given.name, self.feeds[given.name])
            for given in graph.input
            if given.name in read and given.name in self.feeds
        ]
        constants = [tensor for tensor in graph.initializer if tensor.name in read]
        known = {value.name for value in (*inputs, *constants)}
        known |= {tensor.values.name for tensor in graph.sparse_initializer}
        if lacking := [v.name for v in graph.input if v.name in read and v.name not in known]:
            raise Error(
                f"error: the library has no input '{lacking[0]}'. It is of another model, or keeps"
                " that as a state; verify one that is compiled without --state"
            )
        for name in read:
            if name not in self.producers or self.producers[name] in kept:
                continue
            # Small integers are mostly shapes and axes, which must be known to compile the same.
            if (value := values[name]).dtype == np.int64 and value.size <= 64:
                constants.append(numpy_helper.from_array(value, name))
            else:
                inputs.append(_declare(name, value))
        declared = [onnx.ValueInfoProto(name=name) for name in outputs]
        return helper.make_model(
            helper.make_graph(
                nodes,
                graph.name,
                inputs,
                declared,
                constants,
                sparse_initializer=graph.sparse_initializer,
            ),
            opset_imports=self.model.opset_import,
            functions=self.model.functions,
            ir_version=max(self.model.ir_version, 4),
        )

    def _trial(self, name: str, depth: float = np.inf) -> Trial:
        part = self._part(self._ancestors(name, depth), [name], self.values)
        return Trial(part, self._own(part, self.values), self.values[name])

    def find_divergence(
        self, output: str, differs: Callable[[Trial], bool]
    ) -> tuple[onnx.NodeProto, Trial] | None:
        """Nothing if that output is right once it is compiled again."""
        if output not in self.producers or not differs(self._trial(output)):
            return None
        kept = self._ancestors(output)
        self.compute([name for number in kept for name in self.nodes[number].output if name], kept)
        wrong, right = output, {output}
        while suspects := self._suspects(wrong, right):
            right.add(name := suspects[len(suspects) // 2])
            if differs(self._trial(name)):
                wrong = name
            else:
                right.update(n for k in self._ancestors(name) for n in self.nodes[k].output)
        depths = [2**power for power in range(len(self.nodes).bit_length())]
        trials = (self._trial(wrong, depth) for depth in depths)
        trial = next(filter(differs, trials), None) or self._trial(wrong)
        return self.nodes[self.producers[wrong]], trial

    def _suspects(self, wrong: str, cleared: set[str]) -> list[str]:
        before = sorted(self._ancestors(wrong) - {self.producers[wrong]})
        return [n for k in before for n in self.nodes[k].output if n and n not in cleared]

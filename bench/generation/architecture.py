"""The sizes of a decoder that onnxruntime-genai's builder wrote."""

import json
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import onnx


def attributes(node: onnx.NodeProto) -> dict[str, Any]:
    return {entry.name: onnx.helper.get_attribute_value(entry) for entry in node.attribute}


@dataclass(frozen=True)
class Architecture:
    layers: int
    heads: int
    cache_heads: int
    head_size: int
    vocabulary: int
    code_bytes: int
    """Of all the products' weights."""
    blocks: int
    """Of all the products' weights. Each has a scale."""

    def cache_names(self) -> dict[str, str]:
        """The output for each input of the cache."""
        return {
            f"past_key_values.{layer}.{part}": f"present.{layer}.{part}"
            for layer in range(self.layers)
            for part in ("key", "value")
        }

    def cache_shape(self, length: int) -> tuple[int, ...]:
        return 1, self.cache_heads, length, self.head_size

    def bytes_for_a_token(self, length: int, scale_size: int, cache_element_size: int) -> int:
        """The weights and the cache, each read once. The norms' few weights are left out."""
        elements = 2 * self.layers * self.cache_heads * length * self.head_size
        return self.code_bytes + self.blocks * scale_size + elements * cache_element_size


@cache
def read(folder: Path) -> Architecture:
    model = json.loads((folder / "genai_config.json").read_text())["model"]
    nodes = onnx.load(folder / "model.onnx", load_external_data=False).graph.node
    products = [attributes(node) for node in nodes if node.op_type == "MatMulNBits"]
    return Architecture(
        layers=model["decoder"]["num_hidden_layers"],
        heads=model["decoder"]["num_attention_heads"],
        cache_heads=model["decoder"]["num_key_value_heads"],
        head_size=model["decoder"]["head_size"],
        vocabulary=model["vocab_size"],
        code_bytes=sum(p["N"] * p["K"] * p["bits"] // 8 for p in products),
        blocks=sum(p["N"] * p["K"] // p["block_size"] for p in products),
    )

"""Writes the builder's 4-bit Llama for llama.cpp, with the very same weights."""

from pathlib import Path
from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray

from generation import architecture

BLOCK = 32
PRODUCTS = {
    "attn.qkv_proj": "attn_qkv",
    "attn.o_proj": "attn_output",
    "mlp.gate_proj": "ffn_gate",
    "mlp.up_proj": "ffn_up",
    "mlp.down_proj": "ffn_down",
}
NORMS = {"input_layernorm": "attn_norm", "post_attention_layernorm": "ffn_norm"}


def to_q4_0(codes: NDArray[np.uint8], scales: NDArray[Any]) -> NDArray[np.uint8]:
    """The bytes of each row, from MatMulNBits' `[rows, blocks, 16]` codes and their scales.

    Both formats mean `(code - 8) * scale`. A block of Q4_0 is an f16 scale and then 16 bytes, of
    which byte `i` has elements `i` and `i + 16`, where MatMulNBits has `2i` and `2i + 1`.
    """
    rows, blocks, _ = codes.shape
    halves = scales.astype("<f2")
    if (halves != scales).any():
        raise ValueError("Q4_0 cannot hold these weights: a scale is no f16 number")
    low, high = np.split(np.stack([codes & 15, codes >> 4], -1).reshape(rows, blocks, BLOCK), 2, -1)
    parts = halves.reshape(rows, blocks, 1).view(np.uint8), low | high << 4
    return np.concatenate(parts, -1).reshape(rows, -1)


def pair_rotary_rows(rows: NDArray[Any], heads: int, head_size: int) -> NDArray[Any]:
    """Interleaves the halves of the first `heads` heads, since llama.cpp rotates neighbours."""
    order = np.arange(len(rows))
    rotated = order[: heads * head_size]
    rotated[:] = rotated.reshape(heads, 2, -1).swapaxes(1, 2).ravel()
    return rows[order]


def write(folder: Path, target: Path) -> None:
    import gguf

    sizes, graph = architecture.read(folder), onnx.load(folder / "model.onnx").graph
    weights = {tensor.name: onnx.numpy_helper.to_array(tensor) for tensor in graph.initializer}
    final_norm = weights[f"model.layers.{sizes.layers}.final_norm_layernorm.weight"]
    norm = next(node for node in graph.node if node.op_type == "SimplifiedLayerNormalization")
    # Position 1 turns the last pair by `base ** (2 / head_size - 1)`.
    slowest = np.arcsin(float(weights["sin_cache"][1, -1]))

    writer = gguf.GGUFWriter(target, "llama")
    writer.add_tokenizer_model("none")
    writer.add_vocab_size(sizes.vocabulary)
    writer.add_context_length(len(weights["sin_cache"]))
    writer.add_block_count(sizes.layers)
    writer.add_embedding_length(len(final_norm))
    writer.add_feed_forward_length(len(weights["model.layers.0.mlp.up_proj.MatMul.weight_Q4"]))
    writer.add_head_count(sizes.heads)
    writer.add_head_count_kv(sizes.cache_heads)
    writer.add_layer_norm_rms_eps(architecture.attributes(norm)["epsilon"])
    writer.add_rope_freq_base(round(slowest ** (sizes.head_size / (2 - sizes.head_size))))

    def add_product(source: str, name: str, rotated_heads: int = 0) -> None:
        rows = to_q4_0(*(weights[f"{source}.MatMul.weight_{part}"] for part in ("Q4", "scales")))
        rows = pair_rotary_rows(rows, rotated_heads, sizes.head_size) if rotated_heads else rows
        writer.add_tensor(f"{name}.weight", rows, raw_dtype=gguf.GGMLQuantizationType.Q4_0)

    # The builder ties the embeddings to the output layer, as llama.cpp does if there is no other.
    add_product("lm_head", "token_embd")
    writer.add_tensor("output_norm.weight", final_norm)
    for layer in range(sizes.layers):
        for source, name in PRODUCTS.items():
            rotated = sizes.heads + sizes.cache_heads if name == "attn_qkv" else 0
            add_product(f"model.layers.{layer}.{source}", f"blk.{layer}.{name}", rotated)
        for source, name in NORMS.items():
            writer.add_tensor(
                f"blk.{layer}.{name}.weight", weights[f"model.layers.{layer}.{source}.weight"]
            )
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()

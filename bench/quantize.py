"""Makes the 4-bit form of a model, as ONNX Runtime's own quantizer does by default."""

import numpy as np
import onnx
from onnx import helper, numpy_helper

BLOCK = 32


def to_four_bits(model: onnx.ModelProto) -> onnx.ModelProto:
    """Each MatMul by a constant matrix, or by its transpose, becomes a symmetric MatMulNBits."""
    graph = model.graph
    matrices = {t.name: numpy_helper.to_array(t) for t in graph.initializer if len(t.dims) == 2}
    for node in graph.node:
        if node.op_type == "Transpose" and node.input[0] in matrices:
            matrices[node.output[0]] = matrices[node.input[0]].T
        if node.op_type != "MatMul" or node.input[1] not in matrices:
            continue
        depth, columns = matrices[node.input[1]].shape
        blocks = matrices[node.input[1]].T.reshape(columns, -1, BLOCK)
        scales = np.abs(blocks).max(2, keepdims=True) / 7
        codes = (np.round(blocks / scales) + 8).astype(np.uint8)
        parts = {"codes": codes[..., ::2] | codes[..., 1::2] << 4, "scales": scales.ravel()}
        tensors = [numpy_helper.from_array(v, f"{node.output[0]}.{k}") for k, v in parts.items()]
        graph.initializer.extend(tensors)
        inputs = [node.input[0], *(tensor.name for tensor in tensors)]
        replacement = helper.make_node(
            "MatMulNBits", inputs, node.output, node.name, K=depth, N=columns, block_size=BLOCK
        )
        replacement.domain = "com.microsoft"
        node.CopyFrom(replacement)
    model.opset_import.append(helper.make_opsetid("com.microsoft", 1))

    def read() -> set[str]:
        return {name for node in graph.node for name in node.input}

    names = read()
    for node in [n for n in graph.node if n.output[0] in matrices.keys() - names]:
        graph.node.remove(node)
    names = read()
    for number in reversed(range(len(graph.initializer))):
        if graph.initializer[number].name not in names:
            del graph.initializer[number]
    return model

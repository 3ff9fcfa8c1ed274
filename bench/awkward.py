"""The operators' cases again, at shapes that suit vectors badly.

Each case comes with sizes that only a call shows. One whose tensors need not fit any weights also
comes with rows of three elements, or with three channels and odd sides.
"""

import numpy as np
import onnx

import operators
from zoo import Feeds

DYNAMIC, NARROW = ", dynamic", ", narrow"
NARROWER = {operators.ROWS: (1, 32767, 3), operators.MAP: (1, 3, 254, 262)}
_TIED = {"DepthToSpace", "GatherElements", "Reshape", "ScatterElements", "Slice", "Split", "TopK"}
_TIED |= {"com.microsoft.MultiHeadAttention"}
"""These have attributes or indices that must fit their tensors."""


def _can_be_narrow(name: str) -> bool:
    rng = np.random.default_rng(0)
    shapes = {operators.TENSORS[word](rng).shape for word in operators.tensors_of(name)} - {()}
    return bool(shapes) and shapes <= NARROWER.keys() and name.split()[0] not in _TIED


def names() -> list[str]:
    return [
        name + suffix
        for name in operators.CASES
        for suffix in ["", DYNAMIC, *[NARROW] * _can_be_narrow(name)]
    ]


def load(name: str) -> tuple[onnx.ModelProto, Feeds]:
    model, feeds = operators.load(name.removesuffix(DYNAMIC).removesuffix(NARROW))
    for value in model.graph.input:
        array = feeds[value.name]
        if name.endswith(NARROW):
            array = feeds[value.name] = np.resize(array, NARROWER.get(array.shape, array.shape))
        for dim, size in zip(value.type.tensor_type.shape.dim, array.shape, strict=True):
            if name.endswith(DYNAMIC) and size > 4:
                dim.dim_param = f"size_{size}"
            else:
                dim.dim_value = size
    return model, feeds

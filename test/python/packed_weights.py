"""Seeded weights in the packed forms of ONNX Runtime's operators."""

import numpy as np

from harness import random

FLOAT4 = np.float32([0, 0.5, 1, 1.5, 2, 3, 4, 6, -0.0, -0.5, -1, -1.5, -2, -3, -4, -6])


def random_codes(bits, *shape):
    return random(*shape, dtype=np.uint8) >> 8 - bits


def pack(codes, bits):
    """Along the last axis, the first code lowest."""
    digits = np.unpackbits(codes[..., None], -1, bits, "little")
    return np.packbits(digits.reshape(*codes.shape[:-1], -1), -1, "little")


def spread(scales, block, size, axis=-1):
    return np.repeat(scales, block, axis).take(range(size), axis)


def in_cuda_order(codes, bits, generation=80):
    """`[..., columns, depth]` as the kernels for a generation of GPUs read it, step by step."""
    fields, depth = 32 // bits, codes.shape[-1]
    run = [
        8 * pair + 2 * word + i for word in range(4) for pair in range(fields // 2) for i in (0, 1)
    ]
    ordered = codes.reshape(-1, len(run))[:, run]
    if generation == 80:
        ordered = ordered.reshape(-1, 16 // bits, depth // 64, 64).swapaxes(1, 2)
    return ordered.reshape(-1, fields // 2, 2).swapaxes(1, 2).reshape(codes.shape)

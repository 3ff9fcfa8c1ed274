"""Small networks that use most kinds of kernel."""

import numpy as np

from harness import build, ints, random


def cnn():
    body = """
        a = Conv<pads = [1, 1, 1, 1]>(x, stem)
        b = Relu(a)
        c = MaxPool<kernel_shape = [3, 3], strides = [2, 2]>(b)
        d = Conv<pads = [1, 1, 1, 1]>(c, dense)
        e = Conv<pads = [1, 1, 1, 1], group = 48>(d, depthwise)
        f = Conv(e, pointwise)
        g = Add(f, c)
        h = GlobalAveragePool(g)
        i = Flatten(h)
        y = Gemm<transB = 1>(i, head)"""
    weights = {
        "stem": random(40, 3, 3, 3, scale=0.2),
        "dense": random(48, 40, 3, 3, scale=0.05),
        "depthwise": random(48, 1, 3, 3, scale=0.3),
        "pointwise": random(40, 48, 1, 1, scale=0.15),
        "head": random(21, 40),
    }
    return build("float[n,3,h,w] x", body, **weights), {"x": random(2, 3, 61, 75)}


def transformer():
    body = """
        n = LayerNormalization(x, gain)
        p = MatMul(n, project)
        heads = Reshape(p, split)
        q = Transpose<perm = [0, 2, 1, 3]>(heads)
        k = Transpose<perm = [0, 2, 3, 1]>(heads)
        scores = MatMul(q, k)
        weights = Softmax(scores)
        mixed = MatMul(weights, q)
        back = Transpose<perm = [0, 2, 1, 3]>(mixed)
        joined = Reshape(back, join)
        out = MatMul(joined, output)
        active = Gelu(out)
        y = Add(active, x)"""
    weights = {
        "gain": random(72),
        "project": random(72, 96, scale=0.05),
        "output": random(96, 72, scale=0.1),
        "split": ints(0, 0, 3, 32),
        "join": ints(0, 0, 96),
    }
    return build("float[b,s,72] x", body, opset=20, **weights), {"x": random(2, 131, 72)}


def quantized():
    """Its scales are powers of two and its weights unsigned, so that the peer is exact too."""
    body = """
        q = QuantizeLinear(x, step, zero)
        c = QLinearConv<pads = [1, 1, 1, 1]>(q, step, zero, filter, small, mid, coarse, zero)
        p = MaxPool<kernel_shape = [2, 2], strides = [2, 2]>(c)
        t = Transpose<perm = [0, 2, 3, 1]>(p)
        y = MatMulInteger(t, head, zero, mid)"""
    weights = {
        "step": 2.0**-5,
        "small": 2.0**-9,
        "coarse": 2.0**-4,
        "zero": np.uint8(117),
        "mid": np.uint8(128),
        "filter": random(72, 18, 3, 3, dtype=np.uint8),
        "head": random(72, 35, dtype=np.uint8),
    }
    return build("float[n,18,h,w] x", body, **weights), {"x": random(2, 18, 21, 30)}


def recurrent():
    body = 'y, h = LSTM<hidden_size = 24, direction = "bidirectional">(x, w, r)'
    weights = {"w": random(2, 96, 10, scale=0.3), "r": random(2, 96, 24, scale=0.2)}
    return build("float[t,n,10] x", body, "y, h", **weights), {"x": random(9, 7, 10)}


NETWORKS = [cnn, transformer, quantized, recurrent]

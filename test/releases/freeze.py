"""usage: freeze.py FOLDER

Records what a release promises: its names, libraries, a pickle, and IR of many ops.
`test_releases.py` holds all later versions to each such folder, which therefore never changes.
"""

import os
import pickle
import shutil
import sys
import tempfile
from pathlib import Path

import ml_dtypes
import numpy as np
import onnx

from forests import Branch, Leaf, numbered, tree_node
from harness import build, ints, load, random, tool
from interface import list_interface


def small():
    """The programs in a release's folder call this one."""
    w = np.arange(1200, dtype=np.float32).reshape(4, 300)
    model = build(
        "float[batch,4] x, int64 column",
        "p = MatMul(x, w) [pick] y = Gather<axis = 1>(p, column)",
        w=w,
    )
    model.metadata_props.add(key="author", value="onnx-compile")
    return model


def every_op():
    unary = ["Neg", "Abs", "Floor", "Ceil", "Round", "Exp", "Sin", "Cos", "Atan"]
    unary += ["Sigmoid", "Tanh", "Erf", "Gelu", "Softmax"]
    binary = ["Add", "Sub", "Mul", "Div", "Min", "Max"]
    terms = [f"{op.lower()} = {op}(x)" for op in unary]
    terms += [f"{op.lower()} = {op}(x, exp)" for op in binary]
    body = f"""{" ".join(terms)}
        sqrt = Sqrt(abs) log = Log(exp) pow = Pow(exp, x) rem = Mod<fmod = 1>(x, exp)
        prelu = PRelu(x, gain) norm = LayerNormalization(x, gain) sums = CumSum(x, one)
        less = Less(x, sin) most = LessOrEqual(x, cos) same = Equal(floor, round)
        both = And(less, most) either = Or(both, same) other = Xor(either, less) not = Not(other)
        chosen = Where(not, x, neg)
        q = QuantizeLinear(x, step, zero) dq = DequantizeLinear(q, step, zero)
        left = BitShift<direction = "LEFT">(q, two) bytes = BitShift<direction = "RIGHT">(left, two)
        xt = Transpose(x) scores = MatMul(x, xt) weights = Softmax(scores)
        mixed = MatMul(weights, x)
        coded = com.microsoft.MatMulNBits<K = 16, N = 16, bits = 4, block_size = 16>(x, codes, gain)
        long = Concat<axis = 1>(x, exp, sin, cos)
        arithmetic = Concat<axis = 0>({", ".join(op.lower() for op in unary + binary)}, sqrt, log,
            pow, rem, prelu, norm, sums, chosen, dq, mixed, coded)
        c = Conv<pads = [1, 1, 1, 1]>(picture, wide) d = Conv(c, narrow)
        pooled = MaxPool<kernel_shape = [2, 2]>(d)
        best, places = TopK(x, three) rows = NonZero(less) shape = Shape(x)
        boxes = Reshape(x, quads) marks = Slice(boxes, start, stop, last)
        rated = Transpose<perm = [0, 2, 1]>(marks)
        kept = NonMaxSuppression(boxes, rated, three, step)
        total = ReduceSum<keepdims = 0>(x) positive = Greater(total, step)
        branch = If(positive)<then_branch = a () => (float[n,16] r) {{ r = Neg(x) }},
                              else_branch = b () => (float[n,16] r) {{ r = Abs(x) }}>
        blocks = com.microsoft.MatMulNBits<K = 64, N = 32, block_size = 32>(long, many, scales)
        small = DequantizeLinear(nibbles, step) narrowed = MatMul(long, small)
        scattered = ScatterElements<axis = 1>(x, places, best)
        noise = RandomUniformLike(x) drawn = Less(noise, far)
        digits = Cast<to = 8>(places) twice = StringConcat(digits, digits)
        parsed = Cast<to = 7>(twice)
        first = Slice(x, start, stop, start) packed = Concat<axis = 1>(first, first, first)
        token = Reshape(packed, tokens) past = Reshape(x, cache)
        attended, keys, values = com.microsoft.GroupQueryAttention<num_heads = 1, kv_num_heads = 1>
            (token, "", "", past, past, known, length)
        looped = Loop(count, , branch)<body = l (int64 i, bool go, float[n,16] s)
            => (bool on, float[n,16] t) {{ on = Identity(go) t = Add(s, x) }}>"""
    weights = {
        "gain": random(16),
        "codes": random(16, 1, 8, dtype=np.uint8),
        "wide": random(16, 16, 3, 3),
        "narrow": random(8, 16, 1, 1),
        "step": 0.25,
        "zero": np.uint8(100),
        "two": np.uint8(2),
        "one": np.int64(1),
        "count": np.int64(3),
        "three": ints(3),
        "quads": ints(1, -1, 4),
        "start": ints(0),
        "stop": ints(1),
        "last": ints(2),
        "many": random(32, 2, 16, dtype=np.uint8),
        "scales": random(32, 2, scale=0.1),
        "nibbles": (random(64, 32, dtype=np.int8) >> 4).astype(ml_dtypes.int4),
        "far": 2.0,
        "tokens": ints(1, 1, 48),
        "cache": ints(1, 1, -1, 16),
        "known": np.int32([5]),
        "length": np.int32(6),
    }
    outputs = "arithmetic, bytes, pooled, best, places, rows, shape, kept, looped"
    outputs += ", blocks, narrowed, scattered, drawn, parsed, attended, keys, values, leaves"
    model = build("float[n,16] x, float[1,16,h,w] picture", body, outputs, opset=21, **weights)
    trees = [Branch(i, "BRANCH_LEQ", 0.0, Leaf([(0, 1.0)]), Leaf([(0, i)])) for i in range(16)]
    forest = numbered(trees) | {"n_targets": 1}
    model.graph.node.append(tree_node("TreeEnsembleRegressor", forest, outputs=["leaves"]))
    model.opset_import.add(domain="ai.onnx.ml", version=3)
    return model


folder = Path(sys.argv[1]).absolute()
folder.mkdir(exist_ok=True)
onnx.save(small(), folder / "net.onnx")
onnx.save(every_op(), folder / "ops.onnx")
with tempfile.TemporaryDirectory() as scratch:
    os.chdir(scratch)
    (folder / "interface.txt").write_text("".join(f"{line}\n" for line in list_interface()))
    tool("onnx-compile", folder / "net.onnx", "-o", "net.so", "--cpu=x86-64")
    tool("onnx-compile", folder / "net.onnx", "-o", "net.wasm", "--target=wasm32")
    for name in ("net.so", "net.wasm"):
        shutil.copyfile(name, folder / name)
    shutil.copyfile(folder / "net.onnx", "net.onnx")
    (folder / "session.pickle").write_bytes(pickle.dumps(load("net.onnx", threads=1)))
for stage in ("nn", "planned", "scheduled"):
    flags = [f"--emit={stage}", "--cpu=x86-64-v3", "-o", folder / f"{stage}.mlir"]
    tool("onnx-compile", folder / "ops.onnx", *flags)

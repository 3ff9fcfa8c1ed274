"""usage: freeze.py FOLDER

Records what a release promises: its names, a library, and IR that has every op. `test_releases.py`
holds all later versions to each such folder, which therefore never changes.
"""

import os
import shutil
import sys
import tempfile
from pathlib import Path

import numpy as np
import onnx

from harness import build, ints, random, tool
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
    }
    outputs = "arithmetic, bytes, pooled, best, places, rows, shape, kept, looped"
    return build("float[n,16] x, float[1,16,h,w] picture", body, outputs, opset=20, **weights)


folder = Path(sys.argv[1]).absolute()
folder.mkdir(exist_ok=True)
onnx.save(small(), folder / "net.onnx")
onnx.save(every_op(), folder / "ops.onnx")
with tempfile.TemporaryDirectory() as scratch:
    os.chdir(scratch)
    (folder / "interface.txt").write_text("".join(f"{line}\n" for line in list_interface()))
    tool("onnx-compile", folder / "net.onnx", "-o", "net.so", "--cpu=x86-64")
    shutil.copyfile("net.so", folder / "net.so")
for stage in ("nn", "planned"):
    tool("onnx-compile", folder / "ops.onnx", f"--emit={stage}", "-o", folder / f"{stage}.mlir")

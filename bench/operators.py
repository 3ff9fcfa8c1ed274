"""One operator at a time, at the sizes that it has in real models.

Each case is a node in ONNX's text syntax. It reads tensors from `TENSORS`: those with a capital
are constants, and the others are inputs. A list in braces is a constant too.
"""

import re
from collections.abc import Callable
from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray

from zoo import Feeds

Maker = Callable[[np.random.Generator], NDArray[Any]]


def _normal(*shape: int, scale: float = 1) -> Maker:
    return lambda rng: np.asarray(rng.standard_normal(shape) * scale, np.float32)


def _uniform(low: float, high: float, *shape: int, dtype: type = np.float32) -> Maker:
    return lambda rng: np.asarray(rng.uniform(low, high, shape)).astype(dtype)


def _boxes(*shape: int) -> Maker:
    corners = _uniform(0, 28, *shape, 2, 2)
    return lambda rng: corners(rng).cumsum(-2).reshape(*shape, 4)


ROWS, MAP = (1, 128, 768), (1, 64, 56, 56)
TENSORS: dict[str, Maker] = {
    **dict.fromkeys(["x", "x2", "x3"], _normal(*ROWS)),
    **dict.fromkeys(["p", "p2"], _uniform(0.1, 0.9, *ROWS)),
    **dict.fromkeys(["flag", "flag2"], lambda rng: rng.random(ROWS) < 0.5),
    **dict.fromkeys(["n", "n2"], _uniform(1, 1000, *ROWS, dtype=np.int32)),
    **dict.fromkeys(["byte", "byte2"], _uniform(0, 8, *ROWS, dtype=np.uint8)),
    **dict.fromkeys(["head", "head2", "head3"], _normal(1, 12, 128, 64)),
    **dict.fromkeys(["past", "past2"], _normal(1, 4, 127, 64)),
    **dict.fromkeys(["Cos", "Sin"], _normal(256, 32)),
    "large": _uniform(1, 9, *ROWS),
    "map": _normal(*MAP),
    "picture": _normal(1, 3, 224, 224),
    "bytemap": _uniform(0, 128, *MAP, dtype=np.uint8),
    "matrix": _normal(128, 768),
    "token": _normal(1, 1, 768),
    "column": _normal(768, 1),
    "packed": _normal(1, 1, 1280),
    "logits": _normal(8, 32000),
    "labels": _uniform(0, 32000, 8, dtype=np.int64),
    "squares": _normal(256, 4, 4),
    "steps": _normal(100, 1, 256),
    "signal": _normal(1, 48000, 1),
    "frames": _normal(300, 512, 1),
    "columns": _normal(1, 576, 784),
    "ids": _uniform(0, 128, 1, 128, dtype=np.int64),
    "ids32": _uniform(0, 128, 1, 128, dtype=np.int32),
    "places": _uniform(0, 768, *ROWS, dtype=np.int64),
    "rows": lambda rng: np.stack([np.zeros(128, np.int64), rng.permutation(128)], 1)[np.newaxis],
    "unpooled": lambda _: np.arange(0, 4 * 64 * 56 * 56, 4).reshape(MAP),
    "keep": lambda rng: rng.random(128) < 0.5,
    "condition": lambda _: np.array(True),
    "grid": _uniform(-1, 1, 1, 56, 56, 2),
    "theta": _normal(1, 2, 3),
    "offsets": _normal(1, 18, 56, 56),
    "boxes": _boxes(1, 8400),
    "scores": lambda rng: rng.random((1, 80, 8400), np.float32) ** 200,
    "regions": _boxes(100),
    "pooled": lambda rng: np.pad(_boxes(100)(rng), [(0, 0), (1, 0)]),
    "Samples": lambda _: np.zeros(100, np.int64),
    "Length": lambda _: np.array([127], np.int32),
    "Total": lambda _: np.array(128, np.int32),
    "Row": _normal(768),
    "Channel": _uniform(0.5, 1, 64),
    "Slope": _normal(64, 1, 1),
    "Table": _normal(8192, 768),
    "W": _normal(768, 768),
    "Wqkv": _normal(768, 2304, scale=0.03),
    "Bqkv": _normal(2304),
    "Filter": _normal(64, 64, 3, 3),
    "Pointwise": _normal(64, 64, 1, 1),
    "Depthwise": _normal(64, 1, 3, 3),
    "Upsampler": _normal(64, 32, 4, 4),
    "Window": _normal(400),
    **{f"Gates{n}": _normal(1, 256 * n, 256, scale=0.05) for n in (1, 3, 4)},
    "Bytes": _uniform(-64, 64, 768, 768, dtype=np.int8),
    "ByteFilter": _uniform(-64, 64, 64, 64, 3, 3, dtype=np.int8),
    "Nibbles": _uniform(0, 256, 768, 24, 16, dtype=np.uint8),
    "Scales": _normal(768 * 24),
    "S": lambda _: np.array(0.05, np.float32),
    "Z": lambda _: np.array(3, np.uint8),
    "Zs": lambda _: np.array(0, np.int8),
}

SAME, POOL = "pads=[1,1,1,1]", "kernel_shape=[3,3], strides=[2,2], pads=[1,1,1,1]"
MS = "com.microsoft."
_BY_ARGUMENTS = {
    "(x)": "Abs Neg Relu Sigmoid Tanh Exp Erf Gelu Floor Ceil Round Sign Sin Cos Tan Atan Sinh Cosh"
    " Asinh Elu Selu Celu LeakyRelu HardSigmoid HardSwish Mish Softplus Softsign ThresholdedRelu"
    " Shrink IsNaN IsInf Softmax LogSoftmax Hardmax LpNormalization Identity Dropout Flatten Shape"
    f" Size Trilu Unique RandomNormalLike RandomUniformLike {MS}Gelu {MS}QuickGelu",
    "(p)": "Log Sqrt Reciprocal Asin Acos Atanh Bernoulli",
    "(large)": "Acosh",
    "(x, p)": "Add Sub Mul Div Min Max Sum Mean Equal Less LessOrEqual Greater GreaterOrEqual",
    "(p, x)": "Pow",
    "(flag)": "Not NonZero",
    "(flag, flag2)": "And Or Xor",
    "(n)": "BitwiseNot",
    "(n, n2)": "Mod BitwiseAnd BitwiseOr BitwiseXor",
    "(x, {-1})": "ReduceSum ReduceMean ReduceMax ReduceMin ReduceL1 ReduceL2 ReduceSumSquare"
    " ReduceLogSumExp ReduceProd Unsqueeze",
    "(p, {-1})": "ReduceLogSum",
    "<axis=-1>(logits)": "ArgMax ArgMin",
    "(logits, labels)": "SoftmaxCrossEntropyLoss NegativeLogLikelihoodLoss",
    "(map)": "GlobalAveragePool GlobalMaxPool GlobalLpPool MeanVarianceNormalization",
    f"<{POOL}>(map)": "MaxPool AveragePool LpPool",
    "<blocksize=2>(map)": "DepthToSpace SpaceToDepth",
    "(x, Row)": f"RMSNormalization {MS}BiasGelu {MS}FastGelu",
    "(x, W)": f"MatMul {MS}FusedMatMul",
    "(byte, S, Z, byte2, S, Z, S, Z)": f"{MS}QLinearAdd {MS}QLinearMul",
    "(byte, S, Z, S, Z)": f"{MS}QLinearSigmoid {MS}QLinearLeakyRelu",
}
_NODES = f"""
Clip(x, S)
PRelu(map, Slope)
Where(flag, x, p)
Cast<to=10>(x)
Cast<to=6>(x)  # to int32
BitShift<direction="LEFT">(byte, byte2)
ReduceSum(x, {{1}})  # of rows
Softmax<axis=1>(map)  # of channels
CumSum(x, {{2}})
TopK(logits, {{50}}) -> y, i
TopK(x, {{768}}) -> y, i  # of all
Transpose<perm=[0,2,1]>(x)
Transpose<perm=[0,2,1,3]>(head)  # of heads
Transpose<perm=[0,2,3,1]>(picture)  # of a picture
Reshape(x, {{1,128,12,64}})
Squeeze(x, {{0}})
Concat<axis=1>(map, map)
Split<axis=2, num_outputs=3>(x) -> y, b, c
Slice(x, {{0}}, {{384}}, {{2}})
Slice(map, {{0,0}}, {{56,56}}, {{2,3}}, {{2,2}})  # with steps
Pad(map, {{0,0,1,1,0,0,1,1}})
Pad<mode="reflect">(map, {{0,0,1,1,0,0,1,1}})  # by reflection
CenterCropPad<axes=[2,3]>(picture, {{200,200}})
Tile(x, {{1,2,2}})
Expand(token, {{1,128,768}})
ConstantOfShape({{128,768}})
EyeLike(matrix)
OneHot(ids, {{768}}, {{0.,1.}})
Gather(Table, ids)
Gather<axis=2>(x, ids)  # of columns
GatherElements<axis=2>(x, places)
GatherND(x, rows)
ScatterElements<axis=2, reduction="add">(x, places, p)
ScatterND(x, rows, p)
Compress<axis=1>(x, keep)
ReverseSequence<batch_axis=0, time_axis=1>(x, {{100}})
LayerNormalization(x, Row, Row)
BatchNormalization(map, Channel, Channel, Channel, Channel)
InstanceNormalization(map, Channel, Channel)
GroupNormalization<num_groups=8>(map, Channel, Channel)
LRN<size=5>(map)
Gemm<transB=1>(matrix, W, Row)
MatMul(token, W)  # of one row
MatMul(matrix, column)  # by one column
Einsum<equation="bhqd,bhkd->bhqk">(head, head2)
Det(squares)
Conv<{SAME}>(map, Filter)
Conv(map, Pointwise)  # 1x1
Conv<group=64, dilations=[6,6], pads=[6,6,6,6]>(map, Depthwise)  # dilated and depthwise
Conv<group=64, {SAME}>(map, Depthwise)  # depthwise
ConvTranspose<strides=[2,2], {SAME}>(map, Upsampler)
DeformConv<{SAME}>(map, Filter, offsets)
MaxUnpool<kernel_shape=[2,2], strides=[2,2]>(map, unpooled)
Col2Im<{SAME}>(columns, {{28,28}}, {{3,3}})
Resize(map, "", {{1.,1.,2.,2.}})
Resize<mode="linear">(map, "", {{1.,1.,2.,2.}})  # linear
Resize<mode="cubic">(picture, "", {{1.,1.,2.,2.}})  # cubic
Resize<mode="linear", antialias=1>(picture, "", {{1.,1.,0.5,0.5}})  # antialiased
GridSample(map, grid)
AffineGrid(theta, {{1,3,224,224}})
RoiAlign<output_height=7, output_width=7, sampling_ratio=2>(map, regions, Samples)
MaxRoiPool<pooled_shape=[7,7]>(map, pooled)
NonMaxSuppression(boxes, scores, {{100}}, {{0.5}}, {{0.25}})
NonMaxSuppression(boxes, scores, {{10}}, {{0.5}})  # of a few among all
RNN<hidden_size=256>(steps, Gates1, Gates1)
GRU<hidden_size=256>(steps, Gates3, Gates3)
LSTM<hidden_size=256>(steps, Gates4, Gates4)
Attention<is_causal=1>(head, head2, head3)
RotaryEmbedding(head, Cos, Sin, ids)
DFT<onesided=1>(frames)
STFT(signal, {{160}}, Window)
Multinomial(logits)
If<then_branch=a() => (t) {{ t = Neg(x) }}, else_branch=b() => (e) {{ e = Abs(x) }}>(condition)
Loop<body=b(int64 i, bool c, s) => (c, t) {{ t = Tanh(s) }}>({{100}}, condition, token)
Scan<num_scan_inputs=1, body=b(s) => (t) {{ t = Tanh(s) }}>(steps)
QuantizeLinear(x, S, Z)
DequantizeLinear(byte, S, Z)
DynamicQuantizeLinear(x) -> y, s, z
MatMulInteger(byte, Bytes, Z)
QLinearMatMul(byte, S, Z, Bytes, S, Zs, S, Z)
ConvInteger<{SAME}>(bytemap, ByteFilter, Z)
QLinearConv<{SAME}>(bytemap, S, Z, ByteFilter, S, Zs, S, Z)
{MS}DynamicQuantizeMatMul(x, Bytes, S)
{MS}MatMulIntegerToFloat(byte, Bytes, S, S, Z)
{MS}MatMulNBits<K=768, N=768, bits=4, block_size=32>(x, Nibbles, Scales)
{MS}MatMulNBits<K=768, N=768, bits=4, block_size=32>(token, Nibbles, Scales)  # of one row
{MS}QLinearSoftmax<opset=13, axis=-1>(byte, S, Z, S, Z)
{MS}QLinearGlobalAveragePool(bytemap, S, Z, S, Z)
{MS}QLinearAveragePool<{POOL}>(bytemap, S, Z, S, Z)
{MS}QLinearConcat<axis=2>(S, Z, byte, S, Z, byte2, S, Z)
{MS}FusedConv<activation="Relu", {SAME}>(map, Filter)
{MS}SkipLayerNormalization(x, x2, Row, Row)
{MS}SkipSimplifiedLayerNormalization(x, x2, Row)
{MS}EmbedLayerNormalization(ids32, "", Table, W, "", Row, Row) -> y, m
{MS}Attention<num_heads=12>(x, Wqkv, Bqkv)
{MS}MultiHeadAttention<num_heads=12>(x, x2, x3)
{MS}RotaryEmbedding(x, ids, Cos, Sin)
{MS}GroupQueryAttention<num_heads=12, kv_num_heads=4>(packed, "", "", past, past2, Length, Total)\
 -> y, k, v
"""


def _name(line: str) -> str:
    return " ".join([re.split("[<(]", line)[0], *line.split("  # ")[1:]])


_LINES = [op + arguments for arguments, ops in _BY_ARGUMENTS.items() for op in ops.split()]
CASES = {_name(line): line.split("  # ")[0] for line in _LINES + _NODES.strip().splitlines()}


def tensors_of(name: str) -> list[str]:
    return [w for w in re.findall(r"[(,] ?(\w+)(?=[,)])", CASES[name]) if w in TENSORS]


def load(name: str) -> tuple[onnx.ModelProto, Feeds]:
    node, _, outputs = CASES[name].partition(" -> ")
    rng = np.random.default_rng(0)
    tensors = {word: TENSORS[word](rng) for word in tensors_of(name)}

    def add_list(match: re.Match[str]) -> str:
        values = np.array(match[1].split(","), np.float32 if "." in match[1] else np.int64)
        tensors[key := f"List{len(tensors)}"] = values
        return key

    node = re.sub(r"\{([-\d.,]+)\}", add_list, node)
    # The peer lacks some of the older operators at the newest opsets.
    opset = 21 if onnx.defs.has(re.split("[<(]", node)[0], 21) else 23
    model = onnx.parser.parse_model(
        f'<ir_version: 10, opset_import: ["" : {opset}, "com.microsoft" : 1]>'
        f"g () => ({outputs or 'y'}) {{ {outputs or 'y'} = {node} }}"
    )
    feeds = {key: array for key, array in tensors.items() if key.islower()}
    for key, array in tensors.items():
        if key in feeds:
            code = onnx.helper.np_dtype_to_tensor_dtype(array.dtype)
            model.graph.input.append(onnx.helper.make_tensor_value_info(key, code, array.shape))
        else:
            model.graph.initializer.append(onnx.numpy_helper.from_array(array, key))
    return model, feeds

"""What opsets 28 and 29 brought, on dynamic sizes and against ONNX's reference."""

import ml_dtypes
import numpy as np
import pytest
from onnx import defs
from onnx.reference import ReferenceEvaluator

from harness import build, check, compiled, declare, ints, random, refusal, type_name
from onnx_compile import Error

SPECIAL = np.float32([0, -0.0, 1e-45, -1e-8, 1, -1, -2, 90, np.inf, -np.inf, np.nan])


def check_on_reference(inputs, body, outputs, *feeds, error=1e-5, terms=0.0, **weights):
    model = build(inputs, body, outputs, opset=29, **weights)
    reference = ReferenceEvaluator(model)
    with np.errstate(all="ignore"):
        check(model, *feeds, error=error, terms=terms, expected=lambda **x: reference.run(None, x))


def below(limit, *shape, dtype=np.int64):
    return (random(*shape, dtype=np.uint32) % limit).astype(dtype)


def test_signed_shifts():
    body = 'left = BitShift<direction = "LEFT">(x, n) right = BitShift<direction = "RIGHT">(x, n)'
    feed = {"x": random(19, 1, dtype=np.int8), "n": np.int8([-128, -1, 0, 1, 7, 8, 127])}
    check_on_reference("int8[a,1] x, int8[b] n", body, "left, right", feed, error=0)


def test_special_values_and_the_signs_of_zeros():
    body = "grown = Expm1(x) shrunk = Log1p(x) rest = Mod(x, d)"
    model = build("float[n] x, float[m,1] d", body, "grown, shrunk, rest", opset=29)
    results = compiled(model).run(None, {"x": SPECIAL, "d": SPECIAL[:, None]})
    with np.errstate(all="ignore"):
        wanted = np.expm1(SPECIAL), np.log1p(SPECIAL), np.mod(SPECIAL, SPECIAL[:, None])
    for got, want in zip(results, wanted, strict=True):
        np.testing.assert_allclose(got, want, rtol=1e-6)
        np.testing.assert_array_equal(np.signbit(got[want == 0]), np.signbit(want[want == 0]))


def test_log_cum_sum_exp():
    body = "rows = LogCumSumExp<axis = -1>(x) columns = LogCumSumExp(x)"
    odd = np.float32([[-np.inf, -np.inf, 1, np.inf, np.inf, np.nan, 0]])
    pictures = [odd, *(random(*shape, scale=100) for shape in [(0, 3), (1, 1), (9, 65)])]
    check_on_reference("float[n,m] x", body, "rows, columns", *({"x": x} for x in pictures))


@pytest.mark.parametrize("dtype", [np.int8, np.int64, np.uint64, np.float16, np.float64])
def test_a_scattered_mean_does_not_overflow(dtype):
    is_float = np.dtype(dtype).kind == "f"
    scale = np.finfo(dtype).max / 4 if is_float else 1
    x, updates = (random(rows, 5, dtype=dtype, scale=scale) for rows in (4, 19))
    if is_float:
        x, updates = abs(x), abs(updates)
    feed = {"x": x, "updates": updates, "i": below(3, 19, 1, dtype=np.int32)}
    inputs = f"{type_name(dtype)}[n,5] x, {type_name(dtype)}[m,5] updates, int32[m,k] i"
    body = 'y = ScatterND<reduction = "mean">(x, i, updates)'
    check_on_reference(inputs, body, "y", feed, error=1e-3 * is_float)


def test_products_by_groups():
    feeds = [{"x": random(m, 7), "i": below(4, m, s)} for m, s in [(0, 2), (1, 1), (19, 3), (2, 0)]]
    body = "y = GroupedMatMul<transB = 1>(x, w, i, b)"
    weights = {"w": random(5, 21, 7), "b": random(5, 21)}
    check_on_reference("float[m,7] x, int64[m,s] i", body, "y", *feeds, **weights)


@pytest.mark.parametrize("channels", ["5", "c"])
def test_a_dilated_causal_convolution(channels):
    inputs = f"float[2,{channels},n] x, float[{channels},1,3] w, float[2,{channels},4] past"
    body = 'y, present = CausalConvWithState<dilation = 2, activation = "silu">(x, w, , past)'
    rest = {"w": random(5, 1, 3), "past": random(2, 5, 4)}
    check_on_reference(
        inputs, body, "y, present", *({"x": random(2, 5, n), **rest} for n in (0, 1, 19))
    )


def test_linear_attention_with_more_value_heads():
    widths = {"q": 6, "k": 6, "v": 20, "decay": 12, "beta": 1}
    inputs = ", ".join(f"float[2,t,{width}] {name}" for name, width in widths.items())
    heads = "q_num_heads = 2, kv_num_heads = 2, v_num_heads = 4"
    body = f"y, present, states = LinearAttention<{heads}>(q, k, v, past, decay, beta)"
    feeds = [{k: random(2, t, w, scale=0.3) for k, w in widths.items()} for t in (0, 1, 7)]
    check_on_reference(inputs, body, "y, present, states", *feeds, past=random(2, 4, 3, 5))


@pytest.mark.parametrize(
    ("code", "radix", "words"),
    [
        ("bits = 3", 8, 2),
        ("bits = 7", 128, 12),
        ("radix = 3, group_size = 5", 3, 12),
        ("radix = 5, group_size = 27", 5, 2),
    ],
)
def test_packing(code, radix, words):
    body = f"""packed = Pack<{code}, axis = 0, output_type = {words}>(x)
               again = Unpack<{code}, axis = 0>(packed, count)"""
    feeds = [{"x": below(radix, n, 3, dtype=np.uint8), "count": np.array(n)} for n in (0, 1, 59)]
    check_on_reference("uint8[n,3] x, int64 count", body, "packed, again", *feeds, error=0)


def test_every_gguf_format():
    rows = [line.split("|") for line in defs.get_schema("DequantizePacked").doc.splitlines()]
    formats = [(r[1].strip(), int(r[3]), int(r[4])) for r in rows if r[1:] and "gguf:" in r[1]]
    assert formats
    feed, body = {}, ""
    for k, (name, elements, size) in enumerate(formats):
        feed[f"x{k}"] = random(64 * size, dtype=np.uint8)
        body += f'y{k} = DequantizePacked<format = "{name}", shape = [32, {2 * elements}]>(x{k}) '
    model = build(declare(**feed), body, ", ".join(f"y{k}" for k in range(len(feed))), opset=29)
    with np.errstate(all="ignore"):
        wanted = ReferenceEvaluator(model).run(None, feed)
    for (name, *_), got, want in zip(formats, compiled(model).run(None, feed), wanted, strict=True):
        np.testing.assert_array_equal(got, want, err_msg=name)


@pytest.mark.parametrize(
    ("dtype", "code"), [(ml_dtypes.float6_e2m3fn, 27), (ml_dtypes.float6_e3m2fn, 28)]
)
def test_floats_of_six_bits(dtype, code):
    every = np.tile(np.arange(64, dtype=np.uint8).view(dtype), 41)[:-1]
    body = f"narrow = Cast<to = {code}>(x) wide = Cast<to = 1>(w) same = Identity(given)"
    inputs = f"float[n] x, {type_name(dtype)}[m] given"
    session = compiled(build(inputs, body, "narrow, wide, same", opset=28, w=every))
    x = np.arange(-40, 40, 1 / 32, dtype=np.float32)
    results = session.run(None, {"x": x, "given": every})
    assert session.get_outputs()[0].type == f"tensor({type_name(dtype)})"
    for got, want in zip(results, [x.astype(dtype), every.astype(np.float32), every], strict=True):
        assert (got.dtype, got.tobytes()) == (want.dtype, want.tobytes())


HEADS = "q_num_heads = 2, kv_num_heads = 2"


@pytest.mark.parametrize(
    ("node", "message"),
    [
        ("SwiGLU(x, matrix)", "B has shape [2, 2]"),
        ("GroupedMatMul(x, x, pairs)", "must have 2, 3 and 2 axes"),
        ("GroupedMatMul(matrix, x, pairs)", "group_indices has the value 1"),
        ('ScatterElements<reduction = "mean">(flags, pairs, flags)', "booleans have no mean"),
        (f"LinearAttention<{HEADS}, v_num_heads = 3>(x, x, x)", "do not fit kv_num_heads 2"),
        (f"LinearAttention<{HEADS}>(x, x, x)", "'gated_delta' takes a decay and a beta"),
        ("CausalConvWithState(x, none)", "the weight has no taps"),
        ("Pack<bits = 2, radix = 4>(codes)", "either bits, or both"),
        ("Pack<radix = 2, group_size = 63>(codes)", "do not fit 63 bits"),
        ("Pack<bits = 7>(codes)", "a code has the value 255"),
        ("Pack<bits = 8>(x)", "must be ui8"),
        ("Pack<bits = 8, output_type = 6>(codes)", "must be ui8 or ui32"),
        ("Unpack<bits = 1>(codes, five)", "axis 0 must have size 1"),
        ("Unpack<radix = 9, group_size = 4>(codes, four)", "a group has the value 8191"),
        ('DequantizePacked<format = "q4_0", shape = [32]>(codes)', "'q4_0' is unknown"),
        ('DequantizePacked<format = "gguf:q4_0", shape = [2]>(codes)', "whole blocks of 32"),
        ('DequantizePacked<format = "gguf:q4_0", shape = [32]>(codes)', "vector of length 18"),
        (
            'DequantizePacked<format = "gguf:q4_0", shape = [32], output_dtype = 6>(codes)',
            "must be a float",
        ),
    ],
)
def test_refusals(node, message):
    weights = {
        "matrix": random(2, 2),
        "none": random(2, 1, 0),
        "pairs": ints([0, 1], [0, 0]),
        "flags": np.eye(2, dtype=bool),
        "codes": np.uint8([255, 255]),
        "four": np.array(4),
        "five": np.array(5),
    }
    assert message in refusal(build("float[1,2,2] x", f"y = {node}", opset=29, **weights))


def test_a_gate_does_not_broadcast():
    session = compiled(build("float[n] a, float[m] b", "y = GeGLU(a, b)", opset=29))
    with pytest.raises(Error, match=r"B has shape \[1\]"):
        session.run(None, {"a": random(3), "b": random(1)})

"""Small models that pass a cache from call to call, and their inputs."""

import functools

import numpy as np

from harness import build, compiled, ints, random, type_name

HEADS, SIZE = 2, 24
STATE = "--state=present_*=past_*"


def _pasts(layers, dtype=np.float32, batch="batch"):
    names = [f"{kind}{layer}" for layer in range(layers) for kind in "kv"]
    shape = f"{type_name(dtype)}[{batch}, {HEADS}, past, {SIZE}]"
    return ", ".join(f"{shape} past_{n}" for n in names), ", ".join(f"present_{n}" for n in names)


def grouped(layers=2, dtype=np.float32):
    """Layers of GroupQueryAttention, as onnxruntime-genai's builder writes them."""
    pasts, presents = _pasts(layers, dtype)
    width, kind = HEADS * SIZE, type_name(dtype)
    body = "q0 = Identity(q)"
    for i in range(layers):
        body += f"""
          q{i + 1}, present_k{i}, present_v{i} = com.microsoft.GroupQueryAttention
            <num_heads = {2 * HEADS}, kv_num_heads = {HEADS}>
            (q{i}, k, v, past_k{i}, past_v{i}, lasts, total)"""
    inputs = f"""{kind}[batch, new, {2 * width}] q, {kind}[batch, new, {width}] k,
        {kind}[batch, new, {width}] v, int32[batch] lasts, int32 total, {pasts}"""
    return build(inputs, f"{body} y = Identity(q{layers})", f"y, {presents}")


@functools.cache
def grouped_session(*flags):
    """Of `grouped()`. Tests share it, as it takes a second to compile."""
    return compiled(grouped(), *flags)


def grouped_feed(lengths, count, dtype=np.float32):
    """`count` new tokens for samples that have `lengths` of them already."""
    total, width = max(lengths) + count, HEADS * SIZE
    x = np.roll(random(len(lengths), count, 4 * width), total).astype(dtype)
    return {
        "q": x[..., : 2 * width],
        "k": x[..., 2 * width : 3 * width],
        "v": x[..., 3 * width :],
        "lasts": np.array(lengths, np.int32) + np.int32(count - 1),
        "total": np.array(total, np.int32),
    }


def concatenating(form="spelled", dtype=np.float32, batch="batch"):
    """One layer that attends over a cache of `[batch, heads, past, size]`, which grows."""
    pasts, presents = _pasts(1, dtype, batch)
    body = {
        "spelled": """
            heads = Reshape(x, split)
            q = Transpose<perm = [0, 2, 1, 3]>(heads)
            k = Tanh(q)
            v = Neg(q)
            present_k0 = Concat<axis = 2>(past_k0, k)
            present_v0 = Concat<axis = -2>(past_v0, v)
            keys = Transpose<perm = [0, 1, 3, 2]>(present_k0)
            scores = MatMul(q, keys)
            weights = Softmax(scores)
            y = MatMul(weights, present_v0)""",
        "Attention": f"""
            k = Tanh(x)
            y, present_k0, present_v0 = Attention
              <q_num_heads = {HEADS}, kv_num_heads = {HEADS}, is_causal = 1>
              (x, k, x, "", past_k0, past_v0)""",
        "MultiHeadAttention": f"""
            k = Tanh(x)
            y, present_k0, present_v0 = com.microsoft.MultiHeadAttention<num_heads = {HEADS}>
              (x, k, x, "", "", "", past_k0, past_v0)""",
    }[form]
    inputs = f"{type_name(dtype)}[batch, new, {HEADS * SIZE}] x, {pasts}"
    return build(inputs, body, f"y, {presents}", opset=23, split=ints(0, 0, HEADS, SIZE))


def tokens(batch, count, step=0, dtype=np.float32):
    return {"x": np.roll(random(batch, count, HEADS * SIZE, dtype=dtype), step)}


def caches(layers, batch, rows, dtype=np.float32):
    shape = batch, HEADS, rows, SIZE
    names = [f"past_{kind}{layer}" for layer in range(layers) for kind in "kv"]
    return {name: np.roll(random(*shape, dtype=dtype), i) for i, name in enumerate(names)}

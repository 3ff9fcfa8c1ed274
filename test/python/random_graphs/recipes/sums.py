"""Reductions, normalizations and products."""

import numpy as np

from ..graph import SIZES, Unfit
from .recipe import NUMBERS, approximate, flushed, one, rounded, some_axes


@rounded
@rounded
def reduce(g):
    x = g.pick(NUMBERS)
    name = one(g, "Sum Max Min" + " Mean L2 SumSquare" * (x.dtype.kind == "f"))
    # The peer overlooks a negative axis of an empty tensor.
    axes = [axis % x.rank if 0 in np.ravel(x.shape) else axis for axis in some_axes(g, x)]
    if name != "Sum" and any(0 in x.shape[axis] for axis in axes):
        raise Unfit  # The peer gives 0 for the extremes of no integers.
    return f"Reduce{name}<keepdims={g.flip()}>({x}, {g.integers(axes)})"


@rounded
def cumulative(g):
    x = g.pick(NUMBERS)
    return f"CumSum<exclusive={g.flip()}, reverse={g.flip()}>({x}, {g.integers(g.axis(x))})"


@flushed
def softmax(g):
    x = g.pick()
    return f"Softmax<axis={g.choice([-1, g.axis(x)])}>({x})"


@approximate
def logarithm_of_sum(g):
    x = g.pick()
    if 0 in np.ravel(x.shape):
        raise Unfit  # The peer overlooks a negative axis of an empty tensor.
    if g.flip():
        return f"LogSoftmax<axis={g.choice([-1, g.axis(x)])}>({x})"
    return f"ReduceLogSumExp<keepdims={g.flip()}>({x}, {g.integers(some_axes(g, x))})"


@approximate
def normalize(g):
    x = g.pick("f", range(3, 6))
    if g.flip():
        axes, epsilon = g.constant(g.choice([[-1], some_axes(g, x)])), g.constant(0.01, x.dtype)
        return (
            f"$m = ReduceMean({x}, {axes}); $d = Sub({x}, $m); $q = Mul($d, $d);"
            f"$v = ReduceMean($q, {axes}); $e = Add($v, {epsilon}); $r = Sqrt($e); Div($d, $r)"
        )
    scale, bias = g.weights(x.size(1)), g.weights(x.size(1))
    if g.flip():
        name = one(g, "InstanceNormalization< GroupNormalization<num_groups=2,")
        return f"{name} epsilon=0.01>({x}, {scale}, {bias})"
    variance = g.constant(g.numbers.uniform(0.5, 2, x.size(1)), x.dtype)
    return f"BatchNormalization({x}, {scale}, {bias}, {bias}, {variance})"


@rounded
@rounded
def matmul(g):
    x = g.pick()
    if g.flip():
        return f"MatMul({x}, {g.weights(x.size(-1), g.choice(SIZES), dtype=x.dtype)})"
    batch = x.shape[:-2][g.randint(0, 2) :]
    return f"MatMul({x}, {g.fresh(batch + x.shape[-1:] + g.random_shape(1), x.dtype)})"


@flushed
def attention(g):
    query = g.pick("f", [3, 4])
    batch, length = query.shape[:-2], g.random_shape(1)
    key = g.fresh(batch + query.shape[-1:] + length)
    value = g.fresh(batch + length + g.random_shape(1))
    return (
        f"$p = MatMul({query}, {key}); $s = Mul($p, {g.constant(0.125, np.float32)});"
        f"$b = Add($s, {g.fresh(length)}); $w = Softmax<axis={g.choice([-1, -1, -2])}>($b);"
        f"MatMul($w, {value})"
    )

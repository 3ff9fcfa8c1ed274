"""Convolutions, pools and other steps on pictures."""

import numpy as np

from ..graph import FEEDS, SIZES, Unfit
from .recipe import approximate, one, rounded

MANY_CHANNELS = [16, 24, 32, 33, 48, 64]


def window(g, rank, dilates=True):
    """The sizes of a window, and the attributes that place it."""
    if g.random() < 0.4:
        return [3] * rank, f"pads={[1] * 2 * rank}"
    sizes = g.choices([1, 2, 3, 3, 5], k=rank)
    text = f"strides={g.choices([1, 1, 2, 3], k=rank)}, pads={[g.randrange(n) for n in sizes * 2]}"
    return sizes, text + f", dilations={g.choices([1, 1, 2], k=rank)}" * dilates


def image(g, ranks):
    """Few values have room for a window, so this is often a new input."""
    if g.random() < 0.6:
        return g.pick("f", ranks)
    return new_image(g, g.choice(SIZES), g.choice(ranks[:2]))


def new_image(g, channels, rank=4):
    def side():
        return g.choice([(g.randint(9, 20),) * FEEDS, tuple(g.choices(range(9, 21), k=FEEDS))])

    sides = [side()] * (rank - 2) if g.flip() else [side() for _ in range(rank - 2)]
    return g.fresh([g.choice([(1,) * FEEDS, (1, 2, 3)]), (channels,) * FEEDS, *sides])


def fitting(x, sizes):
    """The peer makes empty results of windows that do not fit, where we refuse."""
    if any(min(have) < 2 * size - 1 for have, size in zip(x.shape[2:], sizes, strict=True)):
        raise Unfit
    return x


def convolution(g, x):
    """The shape of a filter for `x`, and its attributes."""
    channels, (sizes, placement) = max(x.size(1), 1), window(g, x.rank - 2)
    groups = g.choice([1, 1, 1, channels, 2 - channels % 2])
    features = groups * g.choice([1, 1, 2] if groups > 2 else SIZES)
    fitting(x, sizes)
    return (features, channels // groups, *sizes), f"group={groups}, {placement}"


@rounded
@rounded
@rounded
def conv(g):
    x = image(g, [4, 3, 5])
    shape, attributes = convolution(g, x)
    return f"Conv<{attributes}>({x}, {g.weights(*shape)}, {g.weights(shape[0])})"


@rounded
@rounded
def conv_for_winograd(g):
    """The filter is of ordinary reals, since one of integers is applied directly."""
    x = g.pick("f", [4]) if g.flip() else new_image(g, g.choice(MANY_CHANNELS))
    if x.size(1) < min(MANY_CHANNELS):
        raise Unfit
    shape = g.choice(MANY_CHANNELS), x.size(1), 3, 3
    weights = g.constant(g.numbers.normal(0, 0.1, shape), np.float32)
    bias = g.choice(['""', g.weights(shape[0])])
    pads = g.choice([[1] * 4, [0] * 4, g.choices([0, 1, 2], k=4)])
    return f"Conv<pads={pads}>({fitting(x, [3, 3])}, {weights}, {bias})"


@rounded
@rounded
def conv_transpose(g):
    x = image(g, [4, 3])
    rank, channels = x.rank - 2, max(x.size(1), 1)
    sizes, placement = window(g, rank)
    if g.flip():  # The ways in which decoders double a picture.
        size, before, extra = g.choice([(2, 0, 0), (3, 1, 1), (4, 1, 0)])
        sizes, placement = [size] * rank, f"strides={[2] * rank}, pads={[before] * 2 * rank}"
        placement += f", output_padding={[extra] * rank}"
    groups = g.choice([1, 1, 1, channels, 2 - channels % 2])
    each = g.choice([1, 2] if groups > 2 else SIZES[:14])
    weights, bias = g.weights(channels, each, *sizes), g.choice(['""', g.weights(groups * each)])
    return f"ConvTranspose<group={groups}, {placement}>({fitting(x, sizes)}, {weights}, {bias})"


@approximate
def quantized(g):
    """A small change of the input is rounded away, so it does not show the terms."""
    x, signed = image(g, [4, 3, 2]), g.choice([np.int8, np.uint8])
    parameters = f"{g.constant(0.125, np.float32)}, {g.constant(g.choice([0, 3, 100]), signed)}"
    text = f"$q = QuantizeLinear({x}, {parameters}); $x = DequantizeLinear($q, {parameters});"
    if x.rank > 2 and g.flip():
        (shape, attributes), axis = convolution(g, x), 0
        product = f"Conv<{attributes}>($x, $w)"
    else:
        shape, axis, product = (x.size(-1), g.choice(SIZES)), 1, "MatMul($x, $w)"
    each, dtype = g.choice([(), (shape[axis],)]), g.choice([np.int8, np.uint8])
    scale = g.constant(g.numbers.uniform(0.1, 0.2, each), np.float32)
    zero = g.constant(g.draw(each, dtype) * g.flip(), dtype)
    weights = g.weights(*shape, dtype=dtype)
    return f"{text} $w = DequantizeLinear<axis={axis}>({weights}, {scale}, {zero}); {product}"


@rounded
def pool(g):
    x, is_max = image(g, [4, 3, 5]), g.flip()
    sizes, placement = window(g, x.rank - 2, dilates=False)
    name = "MaxPool<" if is_max else f"AveragePool<count_include_pad={g.flip()}, "
    return f"{name}kernel_shape={sizes}, ceil_mode={g.flip()}, {placement}>({fitting(x, sizes)})"


@approximate
def resize(g):
    x = image(g, [4])
    scales = g.constant([1, 1, *g.choices([0.5, 1.5, 2, 2, 3], k=2)], np.float32)
    transform = one(g, "half_pixel asymmetric pytorch_half_pixel")
    modes = f'mode="{one(g, "nearest linear cubic")}", coordinate_transformation_mode="{transform}"'
    return f'Resize<{modes}>({fitting(x, [2, 2])}, "", {scales})'

"""The steps that a random graph is made of. Each returns ONNX text, with `;` between its nodes."""

import numpy as np

from .graph import FEEDS, SIZES, Unfit

RECIPES = []
ANY, NUMBERS = "fiub", "fi"


def exact(recipe):
    """Every engine gives the same bits for the same inputs."""
    RECIPES.append((recipe, True))
    return recipe


def rounded(recipe):
    RECIPES.append((recipe, False))
    return recipe


def one(g, names):
    return g.choice(names.split())


def some_axes(g, x):
    return [axis - x.rank * g.flip() for axis in g.sample(range(x.rank), g.randint(1, x.rank))]


@exact
def unary(g):
    return f"{one(g, 'Neg Abs Relu Sign Floor Ceil Round Identity')}({g.pick(NUMBERS)})"


@rounded
def function(g):
    names = "Sigmoid Tanh Erf Gelu Exp Sin Cos Atan Softplus Elu HardSwish LeakyRelu Mish Softsign"
    return f"{one(g, names)}({g.pick()})"


@exact
@exact
@exact
def binary(g):
    x = g.pick("fiu", range(7))
    a, b = g.sample([x, g.beside(x)], 2)
    names = "Add Add Sub Mul Mul Div Min Max Less GreaterOrEqual Equal"
    return f"{one(g, names if x.dtype.kind == 'f' else names + ' Mod BitwiseXor')}({a}, {b})"


@exact
def prelu(g):
    x = g.pick()
    return f"PRelu({x}, {g.beside(x)})"


@exact
def where(g):
    x = g.pick(NUMBERS)
    return f"Where({g.beside(x, np.bool_)}, {x}, {g.beside(x)})"


@exact
def cast(g):
    x = g.pick(ANY)
    return f"Cast<to={g.choice([1, 1, 1, 6, 7, 9, 10, 11] + [2, 3] * (x.dtype.kind != 'f'))}>({x})"


@exact
@exact
def transpose(g):
    x = g.pick(ANY)
    return f"Transpose<perm={g.sample(range(x.rank), x.rank)}>({x})"


@exact
@exact
def reshape(g):
    x = g.pick(ANY)
    first = g.randrange(x.rank)
    end = g.randint(first + 1, x.rank)
    middle = g.choice([[-1], [-1], [1, -1], [-1, 2], [2, -1], [-1, 4], [3, -1], [-1, 16]])
    return (
        f"$a = Shape<end={first}>({x}); $b = Shape<start={end}>({x});"
        f"$s = Concat<axis=0>($a, {g.integers(middle)}, $b); Reshape<allowzero=1>({x}, $s)"
    )


@exact
def unit_axis(g):
    x = g.pick(ANY)
    return f"{one(g, 'Squeeze Unsqueeze')}({x}, {g.integers([g.axis(x)])})"


@exact
@exact
def slice_(g):
    x = g.pick(ANY)
    axes = some_axes(g, x)[:2]
    steps = g.choices([1, 1, 1, 2, 3, -1, -2], k=len(axes))
    bounds = [[g.choice([0, 0, 1, 2, -3, -(2**63)]), g.choice([-1, 3, 16, 2**62])] for _ in axes]
    starts, ends = zip(*(b[:: np.sign(s)] for b, s in zip(bounds, steps, strict=True)), strict=True)
    return f"Slice({x}, {', '.join(str(g.integers(v)) for v in (starts, ends, axes, steps))})"


@exact
def concat(g):
    x = g.pick(ANY)
    axis, shape = g.axis(x), x.shape
    [shape[axis]] = g.random_shape(1)
    parts = g.sample([x, x, g.fresh(shape, x.dtype)], g.randint(2, 3))
    return f"Concat<axis={axis}>({', '.join(map(str, parts))})"


@exact
def gate(g):
    x = g.pick(NUMBERS)
    return f"$a, $b = Split<axis={g.axis(x)}, num_outputs=2>({x}); Mul($a, $b)"


@exact
def pad(g):
    x = g.pick(NUMBERS)
    axes, mode = some_axes(g, x)[:2], one(g, "constant constant edge reflect wrap")
    pads = g.choices([0, 1, 2] + [-1] * (mode == "constant"), k=2 * len(axes))
    if mode != "constant" and min(min(x.shape[axis]) for axis in axes) <= 2:
        raise Unfit
    fill = g.weights(dtype=x.dtype)
    return f'Pad<mode="{mode}">({x}, {g.integers(pads)}, {fill}, {g.integers(axes)})'


@exact
def repeat(g):
    x = g.pick(ANY)
    if g.flip():
        return f"Tile({x}, {g.integers(g.choices([1, 1, 2, 3], k=x.rank))})"
    return f"$s = Shape({g.pick(ANY)}); Expand({x}, $s)"


@exact
def gather(g):
    x = g.pick(ANY)
    axis = g.axis(x)
    if (size := min(x.shape[axis])) == 0:
        raise Unfit
    if g.flip():
        indices = g.numbers.integers(-size, size, g.choices(SIZES[:12], k=g.randint(0, 2)))
        return f"Gather<axis={axis}>({x}, {g.integers(indices)})"
    indices = g.given(g.numbers.integers(-size, size, a.shape) for a in x.arrays[:FEEDS])
    if g.flip():
        return f"GatherElements<axis={axis}>({x}, {indices})"
    kind = one(g, "none max min")
    return f'ScatterElements<axis={axis}, reduction="{kind}">({x}, {indices}, {x})'


@exact
def positions(g):
    x = g.pick(NUMBERS)
    return (
        f"$s = Shape({x}); $n = Gather($s, {g.constant(g.axis(x))});"
        f"$m = {one(g, 'Add Sub Mul Div Mod Max')}($n, {g.constant(g.choice([-3, 2, 5]))});"
        f"Range({g.constant(0)}, $m, {g.constant(g.choice([1, 2, -1]))})"
    )


@exact
def triangle(g):
    x = g.pick(NUMBERS, range(2, 7))
    return f"Trilu<upper={g.flip()}>({x}, {g.integers(g.randint(-2, 2))})"


@exact
def shuffle_pixels(g):
    names = 'SpaceToDepth<blocksize=2> DepthToSpace<blocksize=2,mode="CRD">'
    return f"{one(g, names)}({g.pick('f', [4])})"


@exact
def select(g):
    x = g.pick(NUMBERS)
    if min(x.shape[axis := g.axis(x)]) == 0:
        raise Unfit  # The peer makes up a position of the largest element.
    return g.choice(
        [
            f"Arg{one(g, 'Max Min')}<axis={axis}, select_last_index={g.flip()}>({x})",
            f"NonZero({x})",
            f"Unique({x})",
            f"$, $i = TopK<axis={axis}, largest={g.flip()}>({x}, {g.integers([g.randint(1, 3)])})",
        ]
    )


@rounded
@rounded
def reduce(g):
    x = g.pick(NUMBERS)
    name = one(g, "Sum Max Min" + " Mean L2 LogSumExp SumSquare" * (x.dtype.kind == "f"))
    # The peer overlooks a negative axis of an empty tensor.
    axes = [axis % x.rank if 0 in np.ravel(x.shape) else axis for axis in some_axes(g, x)]
    if name != "Sum" and any(0 in x.shape[axis] for axis in axes):
        raise Unfit  # The peer gives 0 for the extremes of no integers.
    return f"Reduce{name}<keepdims={g.flip()}>({x}, {g.integers(axes)})"


@rounded
def cumulative(g):
    x = g.pick(NUMBERS)
    return f"CumSum<exclusive={g.flip()}, reverse={g.flip()}>({x}, {g.integers(g.axis(x))})"


@rounded
def softmax(g):
    x = g.pick()
    return f"{one(g, 'Softmax LogSoftmax')}<axis={g.choice([-1, g.axis(x)])}>({x})"


@rounded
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


@rounded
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
    side = g.choice([(g.randint(9, 20),) * FEEDS, tuple(g.choices(range(9, 21), k=FEEDS))])
    batch = g.choice([(1,) * FEEDS, (1, 2, 3)])
    return g.fresh([batch, (g.choice(SIZES),) * FEEDS, *[side] * (g.choice(ranks[:2]) - 2)])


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
def conv_transpose(g):
    x = image(g, [4, 3])
    sizes, placement = window(g, x.rank - 2)
    weights = g.weights(x.size(1), g.choice(SIZES[:14]), *sizes)
    return f"ConvTranspose<{placement}>({fitting(x, sizes)}, {weights})"


@rounded
def quantized(g):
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


@rounded
def resize(g):
    x = image(g, [4])
    scales = g.constant([1, 1, *g.choices([0.5, 1.5, 2, 2, 3], k=2)], np.float32)
    transform = one(g, "half_pixel asymmetric pytorch_half_pixel")
    modes = f'mode="{one(g, "nearest linear cubic")}", coordinate_transformation_mode="{transform}"'
    return f'Resize<{modes}>({fitting(x, [2, 2])}, "", {scales})'


@rounded
def recurrent(g):
    x, hidden, directions = g.pick("f", [3]), g.choice(SIZES[:13]), g.randint(1, 2)
    name, gates = g.choice([("RNN", 1), ("GRU", 3), ("LSTM", 4)])
    way = "bidirectional" if directions == 2 else one(g, "forward reverse")
    shapes = [(directions, gates * hidden, size) for size in (x.size(2), hidden)]
    w, r = (g.constant(g.draw(shape, np.float32) / 8, np.float32) for shape in shapes)
    return f'{name}<hidden_size={hidden}, direction="{way}">({x}, {w}, {r})'


@exact
def branch(g):
    x = g.pick(NUMBERS)
    flag = g.given(np.array(bool(g.flip())) for _ in range(FEEDS))
    return (
        f"$ = If({flag}) <then_branch = a() => ($a) {{ $a = Mul({x}, {g.beside(x)}) }},"
        f"else_branch = b() => ($b) {{ $b = Concat<axis={g.axis(x)}>({x}, {x}) }}>"
    )


@exact
def loop(g):
    x = g.pick(NUMBERS)
    count = g.given(np.array(g.randint(1, 3)) for _ in range(FEEDS))
    body = g.choice([f"Add($s, {g.beside(x)})", f"Concat<axis={g.axis(x)}>($s, {x})"])
    return (
        f'$ = Loop({count}, "", {x}) <body = b(int64 $i, bool $c, $s) => (bool $d, $n) {{'
        f"$d = Identity($c) $n = {body} }}>"
    )

"""Steps that move or pick elements."""

import numpy as np

from ..graph import SIZES, Unfit
from .recipe import ANY, NUMBERS, exact, one, some_axes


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
    indices = g.given(g.numbers.integers(-size, size, a.shape) for a in x.arrays)
    if g.flip():
        return f"GatherElements<axis={axis}>({x}, {indices})"
    kind = one(g, "none max min")
    return f'ScatterElements<axis={axis}, reduction="{kind}">({x}, {indices}, {x})'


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

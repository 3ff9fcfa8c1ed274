"""Exporters' idioms for sizes: sentinels, arithmetic on shapes, and sizes that come from data."""

import numpy as np

from .recipe import ANY, NUMBERS, exact, one, some_axes

INT32_MAX, INT64_MAX = 2**31 - 1, 2**63 - 1
PAST_THE_END = [INT32_MAX, INT64_MAX, INT64_MAX, 10**9]
BEFORE_THE_START = [-INT32_MAX - 1, -INT32_MAX, -INT64_MAX - 1, -INT64_MAX]


class Sizes:
    """Writes arithmetic on lists of sizes: in int64 like PyTorch, or in int32 like tf2onnx."""

    def __init__(self, g):
        self.g, self.nodes, self.dtype = g, [], g.choice([np.int32, np.int64])

    def node(self, op, *operands):
        """A number or a list among the operands becomes a constant."""
        names = [
            self.g.constant(np.ravel(x), self.dtype) if isinstance(x, int | list) else str(x)
            for x in operands
        ]
        self.nodes.append(f"$n{len(self.nodes)} = {op}({', '.join(names)})")
        return f"$n{len(self.nodes) - 1}"

    def of(self, x, axis):
        """The size of an axis, as a list of one."""
        shape = self.node("Shape", x)
        shape = self.node("Cast<to=6>", shape) if self.dtype == np.int32 else shape
        if self.g.flip():
            return self.node("Gather", shape, axis)
        return self.node("Slice", shape, axis, axis + 1 or INT32_MAX)

    def formula(self, size):
        """It may be zero or negative."""
        for _ in range(self.g.randint(0, 3)):
            op, other = one(self.g, "Add Sub Mul Div Div Mod Min Max"), self.g.choice([1, 2, 3, 8])
            if op in ("Add", "Sub", "Min", "Max") and self.g.random() < 0.3:
                other = self.of(x := self.g.pick(ANY), self.g.axis(x))
            operands = self.g.sample([size, other], 2) if op == "Sub" else (size, other)
            size = self.node(op, *operands)
        return size

    def join(self, parts):
        """As the int64 that most ops want."""
        joined = self.node("Concat<axis=0>", *parts)
        return self.node("Cast<to=7>", joined) if self.dtype == np.int32 else joined

    def then(self, last):
        return ";".join([*self.nodes, last])


def sliced(g, x, *lists):
    """`lists` are the starts, ends, axes and steps."""
    fits = all(-INT32_MAX - 1 <= value <= INT32_MAX for values in lists for value in values)
    dtype = np.int32 if fits and g.flip() else np.int64
    return f"Slice({x}, {', '.join(g.constant(values, dtype) for values in lists)})"


@exact
@exact
def slice_to_a_sentinel(g):
    """No reversing slice ends at the largest integer, where the peer departs from ONNX."""
    x, bounds = g.pick(ANY), []
    for axis in some_axes(g, x):
        first, last = g.choice(BEFORE_THE_START), g.choice(PAST_THE_END)
        if (step := g.choice([1, 1, 2, 3, -1, -1, -2])) > 0:
            start, end = g.choice([0, 1, 4, -2, first]), g.choice([last, last, -1])
        else:
            start, end = g.choice([-1, -1, -2, 3, last]), g.choice([first, first, 0])
        bounds.append((start, end, axis, step))
    return sliced(g, x, *zip(*bounds, strict=True))


@exact
def slices_that_meet(g):
    """`x[..., :k] * x[..., k:]`, or a rotation, with every axis spelled out as tf2onnx does."""
    x = g.pick(NUMBERS)
    axis, far, is_gate = g.randrange(x.rank), g.choice(PAST_THE_END), g.flip()
    middle = x.size(axis) // 2 if is_gate else g.choice([1, 4, -1, -3])
    starts, ends = [0] * x.rank, [far] * x.rank
    head = sliced(g, x, starts, [*ends[:axis], middle, *ends[axis + 1 :]], range(x.rank))
    starts[axis] = middle
    tail = sliced(g, x, starts, ends, range(x.rank))
    return f"$a = {head}; $b = {tail}; {'Mul' if is_gate else f'Concat<axis={axis}>'}($b, $a)"


@exact
@exact
def slice_by_sizes(g):
    x, s = g.pick(ANY), Sizes(g)
    axis, step = g.axis(x), g.choice([1, 1, 2, -1])
    bounds = [g.choice([0, 1, -INT32_MAX]), g.choice([-1, INT32_MAX])][:: np.sign(step)]
    for end in g.sample([0, 1], g.randint(1, 2)):
        bounds[end] = s.formula(s.of(x, axis))
    return s.then(f"Identity({s.node('Slice', x, *bounds, axis, step)})")


@exact
def merge_axes(g):
    x, s = g.pick(ANY, range(2, 7)), Sizes(g)
    sizes, axis = [s.of(x, axis) for axis in range(x.rank)], g.randrange(x.rank - 1)
    sizes[axis : axis + 2] = [s.node("Mul", *sizes[axis : axis + 2])]
    if g.flip():
        sizes[g.randrange(len(sizes))] = -1
    return s.then(f"Reshape<allowzero=1>({x}, {s.join(sizes)})")


@exact
@exact
def cut_into_blocks(g):
    """Pads or trims an axis to a multiple and splits it, as for windows or dilation."""
    x, s, block = g.pick(NUMBERS), Sizes(g), g.choice([2, 3, 4, 7])
    sizes, axis = [s.of(x, axis) for axis in range(x.rank)], g.randrange(x.rank)
    rest = s.node("Mod", sizes[axis], block)
    if g.flip():
        more = s.node("Mod", s.node("Sub", block, rest), block)
        size, pads = s.node("Add", sizes[axis], more), [0] * 2 * x.rank
        pads[x.rank + axis] = more
        whole = s.node("Pad", x, s.join(pads))
    else:
        size = s.node("Sub", sizes[axis], rest)
        whole = s.node("Slice", x, 0, size, axis)
    sizes[axis : axis + 1] = g.sample([s.node("Div", size, block), block], 2)
    return s.then(f"Reshape<allowzero=1>({whole}, {s.join(sizes)})")


@exact
@exact
def grow_by_sizes(g):
    x, s, other = g.pick(NUMBERS), Sizes(g), g.pick(ANY)
    count = s.node("Min", s.node("Max", s.formula(s.of(other, g.axis(other))), g.flip()), 5)
    op, length, usual = g.choice([("Pad", 2 * x.rank, 0), ("Tile", x.rank, 1), ("Expand", 0, 1)])
    parts = [usual] * (length or x.rank + 1)
    parts[g.randrange(length or 1)] = count
    return s.then(f"{op}({x}, {s.join(parts)})")


@exact
def gather_a_range(g):
    x, s = g.pick(ANY), Sizes(g)
    size = s.of(x, axis := g.axis(x))
    limit = s.node("Min", s.formula(size), size)
    ends = g.choice([(0, limit, 1), (1, limit, 2), (s.node("Sub", limit, 1), -1, -1)])
    indices = s.node("Range", *(s.node("Squeeze", end) for end in ends))
    return s.then(f"Gather<axis={axis}>({x}, {indices})")


@exact
@exact
def size_from_data(g):
    x = g.pick(NUMBERS)
    axis, above = g.axis(x), f"$m = Greater({x}, {g.constant(g.choice([-1, 0, 1, 9]), x.dtype)});"
    match one(g, "NonZero Compress Unique TopK"):
        case "NonZero":
            return f"{above} $n = NonZero($m); $t = Transpose($n); GatherND({x}, $t)"
        case "Compress":
            return f"Compress<axis={axis}>({x}, {g.fresh([x.shape[axis]], np.bool_)})"
        case "Unique":
            outputs = g.choice(["$", "$u, $", "$u, $i, $", "$u, $i, $r, $"])
            return f"{outputs} = Unique<sorted={g.flip()}>({x})"
    s = Sizes(g)
    count = s.of(s.node("NonZero", "$m"), 1)
    k = s.join([s.node("Min", count, s.of(x, axis))])
    return above + s.then(f"$, $i = TopK<axis={axis}>({x}, {k})")


@exact
def positions(g):
    x = g.pick(NUMBERS)
    return (
        f"$s = Shape({x}); $n = Gather($s, {g.constant(g.axis(x))});"
        f"$m = {one(g, 'Add Sub Mul Div Mod Max')}($n, {g.constant(g.choice([-3, 2, 5]))});"
        f"Range({g.constant(0)}, $m, {g.constant(g.choice([1, 2, -1]))})"
    )

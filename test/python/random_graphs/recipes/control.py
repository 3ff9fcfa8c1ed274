"""Steps that branch or repeat."""

import numpy as np

from ..graph import FEEDS, SIZES
from .recipe import NUMBERS, approximate, exact, one


@approximate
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

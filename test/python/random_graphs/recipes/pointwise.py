"""Steps that compute each element by itself."""

import numpy as np

from .recipe import ANY, NUMBERS, approximate, exact, one


@exact
def unary(g):
    return f"{one(g, 'Neg Abs Relu Sign Floor Ceil Round Identity')}({g.pick(NUMBERS)})"


@approximate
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

"""The random operators draw from the right distributions, and repeat for a seed."""

import numpy as np
import pytest

from harness import assert_same, build, compiled

COUNT = 200_000


def draw(body, x, *flags):
    return compiled(build("float[n,m] x", body), *flags).run(None, {"x": np.float32(x)})[0]


@pytest.mark.parametrize(
    ("node", "mean", "deviation"),
    [
        ("RandomNormalLike<mean = 3.0, scale = 2.0>(x)", 3, 2),
        (f"RandomNormal<shape = [{COUNT}], dtype = 11>()", 0, 1),
        ("RandomUniformLike<low = -1.0, high = 5.0>(x)", 2, 3**0.5),
        (f"RandomUniform<shape = [{COUNT}]>()", 0.5, 12**-0.5),
        ("Bernoulli(x)", 0.2, 0.4),
    ],
)
def test_moments(node, mean, deviation):
    y = draw(f"y = {node}", np.full((1, COUNT), 0.2)).ravel()
    assert (y.mean(), y.std()) == pytest.approx((mean, deviation), abs=0.01 * deviation)
    assert abs(np.corrcoef(y[1:], y[:-1])[0, 1]) < 0.01


def test_multinomial_follows_each_rows_chances():
    chances = np.array([[0.1, 0.2, 0.7], [0.5, 1e-30, 0.5]])
    y = draw(f"y = Multinomial<sample_size = {COUNT}>(x)", np.log(chances) + 4)
    np.testing.assert_allclose([np.bincount(row) / COUNT for row in y], chances, atol=0.005)


def test_the_seed_alone_decides_the_draw():
    x, body = np.zeros((3, 50)), "y = RandomUniformLike<seed = {}>(x)"
    first = draw(body.format(1.0), x)
    assert_same([draw(body.format(1.0), x, "-O0")], [first])
    assert not np.isin(draw(body.format(2.0), x), first).any()


def test_each_iteration_and_each_use_draws_anew():
    body = """y = Loop(four, "") <body = b(int64 i, bool c) => (c, d) {
                a = RandomUniformLike(x) b = RandomUniformLike(x) d = Concat<axis = 0>(a, b) }>"""
    [y] = compiled(build("double[5] x", body, four=4)).run(None, {"x": np.zeros(5)})
    assert len(np.unique(y)) == 40

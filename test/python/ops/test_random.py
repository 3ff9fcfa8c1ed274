"""The random operators draw from the right distributions, anew in each call."""

import os
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import onnx_compile
from harness import ROOT, assert_same, build, compiled, library, load, save, tool

COUNT = 200_000
NOISE = build("float[n] x", "y = RandomUniformLike<dtype = 11>(x)")
HALVES = {"x": np.full(50_000, 0.5, np.float32)}


@pytest.fixture(autouse=True)
def seeded():
    onnx_compile.set_seed(1)
    yield
    onnx_compile.set_seed(None)


def calls(session, count=3):
    return [session.run(None, HALVES)[0] for _ in range(count)]


def are_distinct(draws):
    return len({draw.tobytes() for draw in draws}) == len(draws)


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


@pytest.mark.parametrize(
    "body",
    [
        "y = RandomNormal<shape = [40]>()",
        "y = RandomUniform<shape = [40], seed = 3.0>()",
        "y = RandomNormalLike(x)",
        "y = Bernoulli(x)",
        "u = Unsqueeze(x, axes) y = Multinomial<sample_size = 9>(u)",
        "y = Dropout<seed = 2>(x, ratio, training)",
    ],
)
def test_each_call_draws_anew_and_a_seed_repeats_the_calls(body):
    model = build("float[n] x", body, axes=np.array([0]), ratio=0.5, training=True)
    path = library(model)
    draws = calls(load(path, threads=1))
    assert are_distinct(draws)
    assert_same(calls(load(path, threads=3)), draws)
    assert_same(calls(compiled(model, "-O0")), draws, 1e-5)


def test_calls_are_not_correlated():
    assert np.abs(np.corrcoef(calls(compiled(NOISE), 6)) - np.eye(6)).max() < 0.02


def test_set_seed_starts_a_session_again():
    session, draws = compiled(NOISE), []
    for seed in 0, -1, 0:
        onnx_compile.set_seed(seed)
        draws.append(calls(session))
    assert_same(draws[2], draws[0])
    assert are_distinct(draws[0] + draws[1])
    with pytest.raises(TypeError):
        onnx_compile.set_seed(1.5)


def test_a_seed_attribute_alone_decides_the_draws():
    def first_calls(attribute, seed):
        onnx_compile.set_seed(seed)
        return calls(compiled(build("float[n] x", f"y = RandomUniformLike<seed = {attribute}>(x)")))

    draws = first_calls(1.0, seed=None)
    assert_same(first_calls(1.0, seed=7), draws)
    assert are_distinct(draws + first_calls(2.0, seed=7))


def test_sessions_and_forked_processes_differ_without_a_seed():
    onnx_compile.set_seed(None)
    path = library(NOISE)
    session = load(path)
    draws = calls(session) + calls(load(path))
    if not (child := os.fork()):
        np.save("child.npy", calls(session))
        os._exit(0)
    os.waitpid(child, 0)
    assert are_distinct([*draws, *calls(session), *np.load("child.npy")])


def test_threads_that_share_a_session_share_its_sequence():
    path = library(NOISE)
    session = load(path)
    with ThreadPoolExecutor(4) as pool:
        draws = sum(pool.map(calls, [session] * 8), [])
    assert {d.tobytes() for d in draws} == {d.tobytes() for d in calls(load(path), 24)}


def test_onnx_run_repeats_for_a_seed():
    path = save(NOISE)
    runs = [["--seed=0"], ["--seed=0"], ["--seed=1"], [], []]
    printed = [tool("onnx-run", path, "--dim=n=4", *flags) for flags in runs]
    assert printed[0] == printed[1]
    assert len(set(printed)) == 4


def test_a_c_program_chooses_its_draws():
    tool(
        "onnx-compile",
        save(build("", "y = RandomUniform<shape = [1], dtype = 11>()")),
        "-o",
        "n.so",
    )
    source = ROOT / "test/python/programs/draws.c"
    tool("clang", f"-I{ROOT}/include", source, "./n.so", "-Wl,-rpath,$ORIGIN", "-o", "draws")
    first, second = (tool("./draws").split() for _ in range(2))
    assert first[:4] == second[:4] == first[:2] * 2
    assert len({*first, *second}) == 6


@pytest.mark.parametrize("ratio", [1, -0.1, np.nan])
def test_a_dropout_ratio_out_of_range_fails_the_call(ratio):
    session = compiled(build("float[n] x, float r", "y = Dropout(x, r, training)", training=True))
    with pytest.raises(onnx_compile.Error, match="ratio must be at least 0 and below 1"):
        session.run(None, HALVES | {"r": np.array(ratio, np.float32)})


def test_each_iteration_and_each_use_draws_anew():
    body = """y = Loop(four, "") <body = b(int64 i, bool c) => (c, d) {
                a = RandomUniformLike(x) b = RandomUniformLike(x) d = Concat<axis = 0>(a, b) }>"""
    [y] = compiled(build("double[5] x", body, four=4)).run(None, {"x": np.zeros(5)})
    assert len(np.unique(y)) == 40

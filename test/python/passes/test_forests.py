"""Every row reaches the leaf that the definition gives, whether it is walked or sieved."""

import re
from pathlib import Path

import numpy as np
import pytest
from onnx import helper

import piping
from forests import (
    ORDERED,
    TESTS,
    Branch,
    Grower,
    Leaf,
    awkward,
    combine,
    indexed,
    model_of,
    numbered,
    regressor,
    tree_node,
)
from harness import compiled, emit, ints, library, load, peer, runnable_cpus, save, tool

ROWS = 0, 1, 7, 8, 21, 130, 512, 1100
POOL = np.concatenate([awkward(np.float32), np.arange(-4, 9, dtype=np.float32) / 2])
WIDE_POOL = np.random.default_rng(0).standard_normal(9000).astype(np.float32)

# The thresholds, the leaves of each tree, the targets, and those that a leaf of a tree votes for.
FORMS = {
    "stumps": (POOL, [2, 1, 2] * 7, 1, lambda tree, rng: [0]),
    "boosted": (POOL, [30, 9, 1, 17, 32] * 4, 3, lambda tree, rng: [tree % 3]),
    "many_leaves": (POOL, [256, 3, 129], 1, lambda tree, rng: [0]),
    "more_than_a_byte": (POOL, [257, 600], 2, lambda tree, rng: [tree]),
    "all_targets": (POOL, [20] * 9, 23, lambda tree, rng: range(23)),
    "one_of_many_targets": (POOL, [20] * 9, 40, lambda tree, rng: [rng.integers(40)]),
    "many_thresholds": (WIDE_POOL, [16] * 420, 1, lambda tree, rng: [0]),
}


def grow(name):
    pool, sizes, targets, voted = FORMS[name]
    grower = Grower(pool, features=1 if pool is WIDE_POOL else 19, seed=len(name))
    trees = [grower.tree(size, lambda rng, t=t: voted(t, rng)) for t, size in enumerate(sizes)]
    return grower, trees, targets


def sets_in(model):
    return int(re.search(r"sets = (\d+)", emit(model, "optimized"))[1])


def assert_follows(sessions, trees, x, targets, aggregate="SUM", rows=ROWS):
    expected = combine(trees, x, targets, aggregate)
    for session in sessions:
        for count in rows:
            [y] = session.run(None, {"x": x[:count]})
            np.testing.assert_array_equal(y, expected[:count].astype(y.dtype))


@pytest.mark.parametrize("name", FORMS)
def test_each_form_on_each_cpu(name):
    grower, trees, targets = grow(name)
    model = regressor(trees, targets, shape=("n", grower.features))
    assert sets_in(model) > 0
    cpus = [cpu for cpu in runnable_cpus() if cpu in ("x86-64", "x86-64-v3", "x86-64-v4")]
    sessions = [compiled(model, f"--cpu={cpu}") for cpu in cpus] + [compiled(model, "-O0")]
    assert_follows(sessions, trees, grower.rows(max(ROWS)), targets)


def test_aarch64():
    grower, trees, targets = grow("boosted")
    path = library(regressor(trees, targets, shape=("n", 19)), "--target=aarch64-linux-gnu")
    x = grower.rows(515)
    expected = combine(trees, x, targets).astype(np.float32)
    [y] = piping.arrays_like([expected], piping.emulate(path, {"x": x}))
    np.testing.assert_array_equal(y, expected)


@pytest.mark.parametrize("rows", [1, 100, 600])
def test_a_fixed_number_of_rows_stays_within_its_memory(rows):
    grower, trees, targets = grow("boosted")
    x = grower.rows(rows)
    expected = combine(trees, x, targets).astype(np.float32)
    path = library(regressor(trees, targets, shape=x.shape))
    [y] = piping.arrays_like([expected], piping.pipe(path, {"x": x}))
    np.testing.assert_array_equal(y, expected)


@pytest.mark.parametrize("dtype", [np.float16, np.float32, np.float64])
@pytest.mark.parametrize("aggregate", ["SUM", "MIN", "MAX"])
def test_sets_of_values_in_each_type(dtype, aggregate):
    pool = np.concatenate([awkward(dtype), np.arange(20, dtype=dtype)])
    grower = Grower(pool, modes=[*TESTS, "BRANCH_MEMBER"])
    trees = [
        grower.tree(12, lambda rng: [rng.integers(3)])
        for _ in range(2 if dtype == np.float16 else 11)
    ]
    attributes = indexed(trees, dtype) | {"n_targets": 4}
    attributes["aggregate_function"] = ["SUM", "MIN", "MAX"].index(aggregate) + 1
    session = compiled(model_of([tree_node("TreeEnsemble", attributes)], dtype=dtype))
    assert_follows([session], trees, grower.rows(max(ROWS)), 4, aggregate)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("largest", [5, 62, 700])
def test_sets_of_integers_are_tables_of_bits(dtype, largest):
    integers = np.unique(np.linspace(0, largest, 30).round()).astype(dtype)
    grower = Grower(integers, modes=["BRANCH_LEQ", "BRANCH_MEMBER", "BRANCH_MEMBER"])
    trees = [grower.tree(12, lambda rng: [0]) for _ in range(11)]
    model = model_of(
        [tree_node("TreeEnsemble", indexed(trees, dtype) | {"n_targets": 1})], dtype=dtype
    )
    assert not re.search(r"categories = 0\b", emit(model, "optimized"))
    others = [-1, -2, 0.5, 61, 62, 63, 64, 1021, 1022, 1024, 2.0**31, 2.0**32, 2.0**32 + 1]
    near = np.nextafter(integers[:4], dtype(np.inf))
    values = np.concatenate([integers, integers, near, awkward(dtype), others]).astype(dtype)
    x = grower.rng.choice(values, (max(ROWS), 5))
    assert_follows([compiled(model), compiled(model, "-O0")], trees, x, 1)


def test_f64_thresholds_between_the_values_of_an_f32_input():
    values = awkward(np.float32)
    nudged = [np.nextafter(values.astype(np.float64), way) for way in (-np.inf, np.inf)]
    grower = Grower(np.concatenate([values, *nudged, [1e300, -1e300]]))
    trees = [grower.tree(6, lambda rng: [0]) for _ in range(60)]
    session = compiled(regressor(trees, doubles=True))
    assert_follows([session], trees, grower.rng.choice(values, (600, 5)), 1)


def test_a_result_has_the_same_bits_in_any_batch_and_on_any_threads():
    grower = Grower(WIDE_POOL[:200], modes=ORDERED)
    trees = [grower.tree(20, lambda rng: [0]) for _ in range(50)]
    weights = list(np.random.default_rng(1).standard_normal(1000))
    model, x = regressor(trees, target_weights=weights), grower.rows(3000)
    path = library(model)
    [expected] = peer(model).run(None, {"x": x})
    for threads in 1, 2, 5:
        np.testing.assert_array_equal(load(path, threads).run(None, {"x": x})[0], expected)
    np.testing.assert_array_equal(load(path).run(None, {"x": x[77:78]})[0], expected[77:78])


def chain(members, make_yes, no, mode="BRANCH_EQ"):
    for member in members:
        sides = (make_yes(), no) if mode == "BRANCH_EQ" else (no, make_yes())
        no = Branch(0, mode, member, *sides, missing=member == 3)
    return no


@pytest.mark.parametrize("mode", ["BRANCH_EQ", "BRANCH_NEQ"])
@pytest.mark.parametrize("is_copied", [False, True])
def test_a_chain_of_categories_is_one_node(mode, is_copied):
    def subtree():
        return Branch(1, "BRANCH_LEQ", 900.0, Leaf([(0, 1.0)]), Leaf([(0, 2.0)]))

    shared = subtree()
    members = [*range(0, 5000, 3), 4, 5]
    trees = [chain(members, subtree if is_copied else lambda: shared, Leaf([(0, 4.0)]), mode)]
    model = regressor(trees)
    assert "tensor<2x5xi32>" in emit(model, "nn")
    x = Grower(np.float32([*range(-1, 5002), 2.5, *[np.nan] * 99])).rows(1100)
    assert_follows([compiled(model)], trees, x, 1)


def test_nodes_with_two_parents_are_walked_without_being_copied():
    sides = [Leaf([(0, 1.0)]), Leaf([(0, 2.0)])]
    for level in range(60):
        tests = [(level % 5, "BRANCH_LT", cut) for cut in (0.0, 1.0)]
        sides = [Branch(*tests[0], *sides), Branch(*tests[1], *sides[::-1])]
    model = regressor(sides[:1])
    assert sets_in(model) == 0
    assert_follows([compiled(model)], sides[:1], Grower(POOL).rows(40), 1, rows=[1, 40])


def test_a_tree_too_deep_for_recursion_and_too_large_for_short_steps():
    def spine(first):
        node = Leaf([(0, -1.0)])
        for i in reversed(range(first, first + 34000)):
            node = Branch(0, "BRANCH_LEQ", float(i), Leaf([(0, float(i))]), node)
        return node

    model = regressor([Branch(1, "BRANCH_LT", 0.0, spine(0), spine(50000))], shape=("n", 2))
    assert re.search(r"x2xi64>", emit(model, "optimized"))
    x = np.float32([[7, -1], [33999, -1], [34000, -1], [np.nan, 1], [60000.5, np.nan], [0, 0]])
    [y] = compiled(model).run(None, {"x": np.tile(x, (3, 1))})
    assert y.ravel().tolist() == [7, 33999, -1, -1, 60001, 50000] * 3


def test_any_schedule_is_right():
    grower, trees, targets = grow("boosted")
    model = regressor(trees, targets, shape=("n", 19))
    tool("onnx-compile", save(model), "--emit=scheduled", "-o", "saved.mlir")
    text, x = Path("saved.mlir").read_text(), grower.rows(300)
    for lanes, rows, vectors, depth, block in (1, 3, 1, 1, 5), (4, 16, 3, 9, 1), (16, 2, 1, 0, 7):
        sizes = f"{lanes = }, {rows = }, {vectors = }, {depth = }, {block = }"
        Path("edited.mlir").write_text(re.sub("<forest, [^>]*>", f"<forest, {sizes}>", text))
        tool("onnx-compile", "edited.mlir", "-o", f"{lanes}.so")
        assert_follows([load(f"{lanes}.so")], trees, x, targets, rows=[1, 8, 37, 300])


def split_ensemble(count, tail):
    """A node for each tree, on shuffled columns and with work after it, and then `tail`."""
    grower, nodes, weights = Grower(POOL), [], {"zero": ints(0), "stack": ints(1, -1, 3)}
    for i in range(count):
        attributes = numbered([grower.tree(4 + i, lambda rng: range(3))]) | {"n_targets": 3}
        weights |= {f"columns{i}": grower.rng.permutation(5) - 2, f"scale{i}": np.float32(i + 1)}
        nodes += [
            helper.make_node("Gather", ["x", f"columns{i}"], [f"x{i}"], axis=1),
            tree_node("TreeEnsembleRegressor", attributes, [f"x{i}"], [f"votes{i}"]),
            helper.make_node("ArgMax", [f"votes{i}"], [f"best{i}"], axis=1),
            helper.make_node("Cast", [f"best{i}"], [f"number{i}"], to=1),
            helper.make_node("Mul", [f"votes{i}", f"scale{i}"], [f"scaled{i}"]),
            helper.make_node("Add", [f"scaled{i}", f"number{i}"], [f"part{i}"]),
            helper.make_node("Reshape", [f"part{i}", "stack"], [f"layer{i}"]),
            helper.make_node("ReduceMax", [f"part{i}", "zero"], [f"peak{i}"]),
        ]
    for number, node in enumerate(nodes):
        node.name = f"n{number}"
    return grower, nodes + tail(lambda stem: [f"{stem}{i}" for i in range(count)]), weights


TAILS = {
    "sum": (lambda each: [helper.make_node("Sum", each("part"), ["y"])], 3),
    "stacked": (
        lambda each: [
            helper.make_node("Concat", each("layer"), ["all"], axis=0),
            helper.make_node("ReduceSum", ["all", "zero"], ["y"]),
        ],
        3,
    ),
    "side_by_side": (lambda each: [helper.make_node("Concat", each("part"), ["y"], axis=1)], 18),
    "across_rows": (lambda each: [helper.make_node("Sum", each("peak"), ["y"])], 18),
}


@pytest.mark.parametrize("rows", ["n", 1, 3])
@pytest.mark.parametrize("tail", TAILS)
def test_a_node_for_each_tree_becomes_one_forest(tail, rows):
    grower, nodes, weights = split_ensemble(6, TAILS[tail][0])
    model = model_of(nodes, shape=(rows, 5), **weights)
    [forest] = re.findall("nn.packed_forest.*", emit(model, "optimized"))
    if rows == "n":
        assert f"-> tensor<?x{TAILS[tail][1]}xf32" in forest
    feed = {"x": grower.rows(600 if rows == "n" else rows)}
    np.testing.assert_array_equal(compiled(model).run(None, feed), peer(model).run(None, feed))

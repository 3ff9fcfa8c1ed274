"""What the three tree operators make of their attributes, and what they refuse."""

import numpy as np
import pytest
from onnx import numpy_helper

import stock_mlir
from forests import (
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
from harness import compiled, emit, peer, refusal

X = np.float32([[0] * 5, [1] * 5, [np.nan] * 5])
GROWER = Grower(np.float32([*range(-3, 4), np.nan]))


def stump(yes, no, mode="BRANCH_LEQ"):
    return Branch(2, mode, 0.5, Leaf(yes), Leaf(no))


def classifier(trees, labels, **attributes):
    kind = "strings" if isinstance(labels[0], str) else "int64s"
    attributes |= numbered(trees, "class") | {f"classlabels_{kind}": labels}
    node = tree_node("TreeEnsembleClassifier", attributes, outputs=["label", "y"])
    return model_of([node], node.output)


def assert_as_the_peer(model, x):
    actual, expected = (side(model).run(None, {"x": x}) for side in (compiled, peer))
    for ours, theirs in zip(actual, expected, strict=True):
        assert ours.dtype == theirs.dtype
        if ours.dtype.kind == "f":
            np.testing.assert_allclose(ours, theirs, rtol=1e-5, atol=1e-7)
        else:
            np.testing.assert_array_equal(ours, theirs)


@pytest.mark.parametrize("aggregate", ["SUM", "AVERAGE", "MIN", "MAX"])
def test_aggregates_with_targets_that_get_no_vote(aggregate):
    trees = [GROWER.tree(5, lambda rng: rng.permutation(4)[:2]) for _ in range(3)]
    model = regressor(trees, 5, aggregate_function=aggregate, base_values=[1.0, 2.0, 3.0, 4.0, 5.0])
    x = GROWER.rows(50)
    expected = combine(trees, x, 5, aggregate) + np.arange(1, 6)
    np.testing.assert_allclose(compiled(model).run(None, {"x": x})[0], expected, atol=1e-5)


def test_an_infinite_vote_is_a_vote():
    model = regressor([stump([(0, np.inf)], [(1, 2.0)])], 2, aggregate_function="MIN")
    assert compiled(model).run(None, {"x": X[:2]})[0].tolist() == [[np.inf, 0], [0, 2]]


@pytest.mark.parametrize("dtype", [np.int32, np.int64, np.float64])
def test_inputs_of_other_types(dtype):
    trees = [GROWER.tree(9, lambda rng: [0]) for _ in range(4)]
    x = np.nan_to_num(GROWER.rows(20)).astype(dtype)
    [y] = compiled(regressor(trees, dtype=dtype)).run(None, {"x": x})
    np.testing.assert_array_equal(y, combine(trees, x, 1).astype(np.float32), strict=True)


def test_a_vector_is_one_row():
    model = regressor([stump([(0, 1.0)], [(0, 2.0)])], shape=[5])
    assert compiled(model).run(None, {"x": X[1]})[0].tolist() == [[2]]


@pytest.mark.parametrize("transform", ["NONE", "SOFTMAX", "LOGISTIC", "SOFTMAX_ZERO"])
@pytest.mark.parametrize("labels", [[7, -2, 2**40], ["ä", "", "c"]])
def test_classes(transform, labels):
    trees = [GROWER.tree(6, lambda rng: range(3)) for _ in range(3)]
    model = classifier(trees, labels, post_transform=transform, base_values=[0.5, 0.0, -1.0])
    assert_as_the_peer(model, GROWER.rows(50))


@pytest.mark.parametrize(
    ("weights", "attributes"),
    [
        ((0.5, 0.75), {}),
        ((-0.25, 0.25), {}),
        ((-0.25, 0.25), {"post_transform": "LOGISTIC", "base_values": [0.125]}),
    ],
)
def test_two_classes_with_one_score(weights, attributes):
    trees = [stump([(0, weights[0])], [(0, weights[1])])]
    assert_as_the_peer(classifier(trees, ["no", "yes"], **attributes), X)


@pytest.mark.parametrize(
    ("tree", "labels", "attributes", "expected"),
    [
        (stump([(0, 0.25)], [(0, 0.0)]), [5, 7], {"post_transform": "LOGISTIC"}, [7, 5]),
        (stump([(0, 0.75), (1, 0.25)], [(0, 0.25), (1, 0.75)]), [5, 7], {}, [5, 7]),
        (stump([(0, 1.0)], [(0, 1.0)]), [5], {}, [5, 5]),
    ],
)
def test_the_label_is_the_likeliest_class_where_the_peer_has_another(
    tree, labels, attributes, expected
):
    label, y = compiled(classifier([tree], labels, **attributes)).run(None, {"x": X[:2]})
    assert label.tolist() == expected == [labels[best] for best in y.argmax(1)]


def test_one_target_is_transformed_too():
    model = regressor([stump([(0, 0.0)], [(0, 2.0)])], post_transform="LOGISTIC")
    [y] = compiled(model).run(None, {"x": X[:2]})
    np.testing.assert_allclose(y.ravel(), [0.5, 1 / (1 + np.exp(-2))], rtol=1e-6)


def test_too_few_features_are_an_error_in_the_call():
    session = compiled(regressor([stump([(0, 1.0)], [(0, 2.0)])], shape=("n", "f")))
    with pytest.raises(Exception, match=r"'trees'.*tests feature 2, but the input has only 2"):
        session.run(None, {"x": X[:, :2]})
    assert session.run(None, {"x": X[:, :3]})[0].ravel().tolist() == [1, 2, 2]


def test_linalg():
    grower = Grower(awkward(np.float32))
    trees, x = [grower.tree(7, lambda rng, t=t: [t % 2]) for t in range(5)], grower.rows(30)
    [[y]] = stock_mlir.run([(emit(regressor(trees, 2), "linalg"), [x], [np.dtype(np.float32)])])
    np.testing.assert_array_equal(y, combine(trees, x, 2))


TREE = Branch(1, "BRANCH_LT", 0.0, stump([(0, 1.0)], [(0, 2.0)]), Leaf([(0, 3.0)]))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"nodes_truenodeids": [1, 0, 0, 0, 0]}, "cycle: node 0 of tree 0 leads back"),
        ({"nodes_falsenodeids": [9, 3, 0, 0, 0]}, "node 0 of tree 0 has the child 9, which is"),
        ({"nodes_featureids": [1, 5, 0, 0, 0]}, "node 1 of tree 0 tests feature 5, but the input"),
        ({"nodes_featureids": [-1, 2, 0, 0, 0]}, "tests feature -1, which is out of range"),
        ({"nodes_nodeids": [0, 1, 2, 2, 4]}, "tree 0 has two nodes with the number 2"),
        ({"nodes_treeids": [0, 0]}, "'nodes_treeids' has 2 elements, but 'nodes_nodeids' has 5"),
        ({"nodes_modes": ["BRANCH"] * 5}, "unknown mode 'BRANCH'"),
        ({"target_nodeids": [2, 3, 8]}, "a vote is for node 8 of tree 0, which is missing"),
        ({"target_ids": [0, 1, 0]}, "votes for target or class 1, but there are 1"),
        ({"n_targets": 2**40}, "must have from 1 to 1048576"),
        ({"base_values": [1.0, 2.0]}, "2 base values for 1 targets"),
        (
            {"nodes_values_as_tensor": numpy_helper.from_array(np.zeros(5))},
            "both 'nodes_values' and 'nodes_values_as_tensor'",
        ),
    ],
)
def test_broken_regressors(change, message):
    text = refusal(regressor([TREE], **change))
    assert "node 'trees'" in text and message in text


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"nodes_truenodeids": [0, 0]}, "cycle: node 0 leads back"),
        ({"nodes_falsenodeids": [3, 1]}, "node 0 has the child leaf 3, which is missing"),
        ({"tree_roots": [2]}, "the root 2, which is missing"),
        ({"nodes_modes": numpy_helper.from_array(np.uint8([0, 7]))}, "unknown mode 7"),
        ({"nodes_modes": numpy_helper.from_array(np.uint8([0, 6]))}, "no set for node 1"),
        ({"membership_values": numpy_helper.from_array(X[0])}, "more sets than nodes use"),
        ({"aggregate_function": 4}, "is 4, but must be from 0 to 3"),
    ],
)
def test_broken_ensembles(change, message):
    attributes = indexed([TREE], np.float32) | {"n_targets": 1} | change
    text = refusal(model_of([tree_node("TreeEnsemble", attributes)]))
    assert "node 'trees'" in text and message in text

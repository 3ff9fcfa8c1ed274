"""Random decision trees, the models that spell them, and a walk that follows the definition."""

import operator
from dataclasses import dataclass, field

import numpy as np
import onnx
from onnx import helper, numpy_helper

TESTS = {
    "BRANCH_LEQ": operator.le,
    "BRANCH_LT": operator.lt,
    "BRANCH_GTE": operator.ge,
    "BRANCH_GT": operator.gt,
    "BRANCH_EQ": operator.eq,
    "BRANCH_NEQ": operator.ne,
    "BRANCH_MEMBER": np.isin,
}
ORDERED = list(TESTS)[:4]
COMPARISONS = list(TESTS)[:6]


@dataclass(eq=False)
class Leaf:
    votes: list


@dataclass(eq=False)
class Branch:
    feature: int
    mode: str
    operand: object
    yes: object
    no: object
    missing: bool = False


def awkward(dtype):
    """Values at which comparisons go wrong."""
    limits = np.finfo(dtype)
    positive = [0.0, limits.smallest_subnormal, limits.tiny, 1.0, 1 + limits.eps, limits.max]
    return np.array([*positive, *(-x for x in positive), np.inf, -np.inf, np.nan], dtype)


@dataclass
class Grower:
    """Thresholds come from `pool`, and so do the rows, which therefore often equal them."""

    pool: np.ndarray
    features: int = 5
    modes: list = field(default_factory=lambda: COMPARISONS)
    seed: int = 0

    def __post_init__(self):
        self.rng = np.random.default_rng(self.seed)

    def tree(self, leaves, targets):
        """`targets` gives those that a leaf votes for. Weights are exact in any sum."""
        rng = self.rng
        if leaves == 1:
            return Leaf([(target, rng.integers(-999, 999) / 8) for target in targets(rng)])
        left, mode = rng.integers(1, leaves), str(rng.choice(self.modes))
        operand = rng.choice(self.pool)
        if mode == "BRANCH_MEMBER":
            operand = rng.choice(self.pool[~np.isnan(self.pool)], rng.integers(12))
        children = self.tree(left, targets), self.tree(leaves - left, targets)
        return Branch(rng.integers(self.features), mode, operand, *children, rng.random() < 0.5)

    def rows(self, count):
        return self.rng.choice(self.pool, (count, self.features))


def combine(trees, x, targets, aggregate="SUM"):
    """The definition, in f64."""
    x = x.astype(np.float64)
    merge = {"MIN": np.fmin, "MAX": np.fmax}.get(aggregate, lambda a, b: np.nan_to_num(a) + b)
    totals = np.full((len(x), targets), np.nan)
    pending = [(tree, np.arange(len(x))) for tree in trees]
    while pending:
        node, rows = pending.pop()
        if isinstance(node, Leaf):
            for target, weight in node.votes:
                totals[rows, target] = merge(totals[rows, target], weight)
        elif len(rows):
            column = x[rows, node.feature]
            holds = TESTS[node.mode](column, np.float64(node.operand))
            holds |= np.isnan(column) & node.missing
            pending += [(node.yes, rows[holds]), (node.no, rows[~holds])]
    totals[np.isnan(totals)] = 0
    return totals / len(trees) if aggregate == "AVERAGE" else totals


def nodes_of(tree):
    """Each once, with the root first."""
    found, pending = {}, [tree]
    while pending:
        if (node := pending.pop()) not in found:
            found[node] = len(found)
            pending += [node.no, node.yes] if isinstance(node, Branch) else []
    return found


def numbered(trees, prefix="target", doubles=False):
    """The attributes of a regressor or, with the prefix "class", of a classifier."""
    nodes, votes = [], []
    for number, tree in enumerate(trees):
        ids = nodes_of(tree)
        for node, own in ids.items():
            if isinstance(node, Leaf):
                nodes.append((number, own, 0, "LEAF", 0.0, 0, 0, 0))
                votes += [(number, own, int(target), float(w)) for target, w in node.votes]
            else:
                test = int(node.feature), node.mode, float(node.operand)
                nodes.append((number, own, *test, ids[node.yes], ids[node.no], int(node.missing)))
    names = "treeids", "nodeids", "featureids", "modes", "values", "truenodeids", "falsenodeids"
    names = [f"nodes_{name}" for name in (*names, "missing_value_tracks_true")]
    names += [f"{prefix}_{name}" for name in ("treeids", "nodeids", "ids", "weights")]
    columns = [*zip(*nodes, strict=True), *zip(*votes, strict=True)]
    attributes = {name: list(column) for name, column in zip(names, columns, strict=True)}
    for name in ("nodes_values", f"{prefix}_weights") if doubles else ():
        attributes[f"{name}_as_tensor"] = numpy_helper.from_array(np.array(attributes.pop(name)))
    return attributes


def indexed(trees, dtype):
    """The attributes of a TreeEnsemble. Each leaf has one vote, and no root is a leaf."""
    nodes = [node for tree in trees for node in nodes_of(tree)]
    branches = [node for node in nodes if isinstance(node, Branch)]
    leaves = [node for node in nodes if isinstance(node, Leaf)]
    place = {node: i for kind in (branches, leaves) for i, node in enumerate(kind)}
    sets = [node for node in branches if node.mode == "BRANCH_MEMBER"]

    def tensor(values, element=dtype):
        return numpy_helper.from_array(np.array(values, element))

    attributes = {
        "tree_roots": [place[tree] for tree in trees],
        "nodes_featureids": [int(node.feature) for node in branches],
        "nodes_modes": tensor([list(TESTS).index(node.mode) for node in branches], np.uint8),
        "nodes_splits": tensor([0 if np.ndim(n.operand) else n.operand for n in branches]),
        "nodes_missing_value_tracks_true": [int(node.missing) for node in branches],
        "leaf_targetids": [int(leaf.votes[0][0]) for leaf in leaves],
        "leaf_weights": tensor([leaf.votes[0][1] for leaf in leaves]),
    }
    for side, name in ("true", "yes"), ("false", "no"):
        children = [getattr(node, name) for node in branches]
        attributes[f"nodes_{side}nodeids"] = [place[child] for child in children]
        attributes[f"nodes_{side}leafs"] = [int(isinstance(child, Leaf)) for child in children]
    if sets:
        attributes["membership_values"] = tensor([x for n in sets for x in (*n.operand, np.nan)])
    return attributes


def tree_node(kind, attributes, inputs=("x",), outputs=("y",)):
    return helper.make_node(kind, inputs, outputs, name="trees", domain="ai.onnx.ml", **attributes)


def model_of(nodes, outputs=("y",), dtype=np.float32, shape=("n", 5), **weights):
    version = 5 if any(node.op_type == "TreeEnsemble" for node in nodes) else 3
    x = helper.make_tensor_value_info("x", helper.np_dtype_to_tensor_dtype(np.dtype(dtype)), shape)
    results = [onnx.ValueInfoProto(name=name) for name in outputs]
    constants = [numpy_helper.from_array(np.asarray(w), name) for name, w in weights.items()]
    opsets = [helper.make_opsetid("", 18), helper.make_opsetid("ai.onnx.ml", version)]
    graph = helper.make_graph(nodes, "g", [x], results, constants)
    return helper.make_model(graph, opset_imports=opsets, ir_version=10)


def regressor(trees, targets=1, doubles=False, dtype=np.float32, shape=("n", 5), **attributes):
    attributes = numbered(trees, doubles=doubles) | {"n_targets": targets} | attributes
    return model_of([tree_node("TreeEnsembleRegressor", attributes)], dtype=dtype, shape=shape)

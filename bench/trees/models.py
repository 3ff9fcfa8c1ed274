"""The models, which are trained on seeded tables and then kept.

A model's folder has `model.onnx`, the training library's own file, `rows.npy` with rows that
training has not seen, and the library's results for them in `expected.npy`.
"""

import hashlib
import pickle
import sys
from collections.abc import Callable
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from environments import cache_folder

Rows = NDArray[np.float32]
FEATURES, TRAINING_ROWS, BATCH = 40, 20_000, 10_000
CATEGORY_COUNTS = 3, 5, 8, 12, 20, 30, 50, 100
"""Of the first features, in the model that has categories."""
OPSET = 15
"""The newest that onnxmltools writes."""


def _table(count: int) -> tuple[Rows, NDArray[np.float64]]:
    """Rows, and a noisy target with products and waves, to which later features matter less.

    Values are multiples of 2^-10. So a threshold halfway between two is exact in the f32 of an
    ONNX file, and every engine must reach the leaves that the training library does.
    """
    generator = np.random.default_rng(0)
    x = np.round(generator.normal(size=(count, FEATURES)) * 1024) / 1024
    terms = np.sin(2 * x) + x * np.roll(x, 1, axis=1) / 2 + x / 2
    target = terms @ (1 / np.sqrt(np.arange(1, FEATURES + 1))) + generator.normal(0, 0.5, count)
    return x.astype(np.float32), target


def _classes(target: NDArray[np.float64], count: int) -> NDArray[np.int64]:
    return np.digitize(target, np.quantile(target, np.arange(1, count) / count))


def _with_categories_and_gaps(x: Rows) -> Rows:
    generator, x = np.random.default_rng(1), x.copy()
    for feature, count in enumerate(CATEGORY_COUNTS):
        x[:, feature] = generator.permutation(count)[_classes(x[:, feature].astype(float), count)]
    x[generator.random(x.shape) < 0.05] = np.nan
    return x


def _inputs() -> list[tuple[str, Any]]:
    from onnxmltools.convert.common.data_types import FloatTensorType

    return [("X", FloatTensorType([None, FEATURES]))]


class Trained(NamedTuple):
    onnx: Any
    """A classifier's has no ZipMap, since making dictionaries would take most of a call."""
    rows: Rows
    expected: Any


def _lightgbm(folder: Path, trees: int, count: int, *, has_categories: bool) -> Trained:
    import lightgbm
    from onnxmltools import convert_lightgbm

    x, target = _table(count + BATCH)
    settings = {"num_leaves": 63, "learning_rate": 0.05, "objective": "regression"}
    categories = []
    if has_categories:
        x, categories = _with_categories_and_gaps(x), list(range(len(CATEGORY_COUNTS)))
        target, settings["objective"] = _classes(target, 2).astype(float), "binary"
    booster = lightgbm.train(
        settings | {"num_threads": 1, "deterministic": True, "force_col_wise": True, "verbose": -1},
        lightgbm.Dataset(x[:count], target[:count], categorical_feature=categories),
        trees,
    )
    booster.save_model(folder / "model.txt")
    model = convert_lightgbm(booster, initial_types=_inputs(), target_opset=OPSET, zipmap=False)
    return Trained(model, x[count:], booster.predict(x[count:], num_threads=1))


def _xgboost(folder: Path, trees: int, count: int) -> Trained:
    import xgboost
    from onnxmltools import convert_xgboost

    (x, target), classes = _table(count + BATCH), 3
    estimator = xgboost.XGBClassifier(
        n_estimators=trees // classes, max_depth=6, learning_rate=0.1, n_jobs=1
    )
    estimator.fit(x[:count], _classes(target, classes)[:count])
    estimator.get_booster().save_model(folder / "model.ubj")
    model = convert_xgboost(estimator, initial_types=_inputs(), target_opset=OPSET)
    return Trained(model, x[count:], estimator.predict_proba(x[count:]))


def _scikit_learn(folder: Path, estimator: Any, method: str, rows: Rows, **options: Any) -> Trained:
    from skl2onnx import to_onnx

    (folder / "model.pickle").write_bytes(pickle.dumps((estimator, method)))
    opsets = {"": OPSET, "ai.onnx.ml": 3}
    model = to_onnx(estimator, rows, target_opset=opsets, options=options or None)
    return Trained(model, rows, getattr(estimator, method)(rows))


def _random_forest(folder: Path, trees: int, count: int) -> Trained:
    from sklearn.ensemble import RandomForestClassifier

    x, target = _table(count + BATCH)
    forest = RandomForestClassifier(trees, min_samples_leaf=5, random_state=0)
    forest.fit(x[:count], _classes(target, 4)[:count])
    return _scikit_learn(folder, forest, "predict_proba", x[count:], zipmap=False)


def _isolation_forest(folder: Path, trees: int, count: int) -> Trained:
    from sklearn.ensemble import IsolationForest

    x, _ = _table(count + BATCH)
    forest = IsolationForest(n_estimators=trees, random_state=0).fit(x[:count])
    return _scikit_learn(folder, forest, "decision_function", x[count:])


class Recipe(NamedTuple):
    description: str
    library: str
    """The training library, by its name among the engines."""
    trees: int
    fit: Callable[[Path, int, int], Trained]
    """Takes the folder for the library's own file, and the numbers of trees and training rows."""


MODELS = {
    "lightgbm": Recipe(
        "a regression, up to 63 leaves", "LightGBM", 500, partial(_lightgbm, has_categories=False)
    ),
    "lightgbm_categories": Recipe(
        f"2 classes, up to 63 leaves, {len(CATEGORY_COUNTS)} categorical features, 5% gaps",
        "LightGBM",
        300,
        partial(_lightgbm, has_categories=True),
    ),
    "xgboost": Recipe("3 classes, depth 6", "XGBoost", 600, _xgboost),
    "random_forest": Recipe(
        "4 classes, 5 or more rows a leaf", "scikit-learn", 100, _random_forest
    ),
    "isolation_forest": Recipe(
        "depth 8, each in its own operator", "scikit-learn", 100, _isolation_forest
    ),
}


def train(recipe: Recipe, folder: Path, count: int = TRAINING_ROWS) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    trained = recipe.fit(folder, recipe.trees, count)
    (folder / "model.onnx").write_bytes(trained.onnx.SerializeToString())
    np.save(folder / "rows.npy", trained.rows)
    np.save(folder / "expected.npy", trained.expected)


def build(name: str) -> Path:
    """The model's folder. A change to this file or to a library trains it again."""
    packages = "lightgbm", "onnxmltools", "scikit-learn", "skl2onnx", "xgboost-cpu"
    source = Path(__file__).read_text() + " ".join(map(version, packages))
    folder = cache_folder() / "trees" / hashlib.sha256(source.encode()).hexdigest()[:12] / name
    if not (folder / "done").exists():
        print(f"training {name} into {folder}", file=sys.stderr)
        train(MODELS[name], folder)
        (folder / "done").touch()
    return folder

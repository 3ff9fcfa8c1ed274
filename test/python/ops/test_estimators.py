"""Trained scikit-learn models, as skl2onnx writes them, give what ONNX Runtime gives."""

import numpy as np
import pandas as pd
import pytest
from skl2onnx import to_onnx
from sklearn import (
    calibration,
    cluster,
    compose,
    decomposition,
    gaussian_process,
    impute,
    linear_model,
    mixture,
    naive_bayes,
    neighbors,
    preprocessing,
    svm,
)
from sklearn.pipeline import make_pipeline

from bounds import assert_same
from harness import compiled, peer, random

X = random(137, 5) * np.float32([1, 2, 0.5, 1, 3])
TARGET = X[:100, 0] + X[:100, 1] / 2 + random(100) / 2
CLASSES = np.array(["no", "maybe", "sí"])[np.digitize(TARGET, [-0.5, 0.5])]

ESTIMATORS = {
    "logistic": (
        make_pipeline(preprocessing.StandardScaler(), linear_model.LogisticRegression()),
        CLASSES,
    ),
    "ridge": (
        make_pipeline(
            preprocessing.PolynomialFeatures(), decomposition.PCA(4), linear_model.Ridge()
        ),
        TARGET,
    ),
    "support vectors": (svm.SVC(), CLASSES),
    "polynomial kernel": (svm.NuSVR(kernel="poly"), TARGET),
    "calibrated": (calibration.CalibratedClassifierCV(svm.LinearSVC(), cv=2), TARGET > 0),
    "neighbours": (neighbors.KNeighborsClassifier(weights="distance"), CLASSES),
    "naive Bayes": (naive_bayes.GaussianNB(), CLASSES),
    "Gaussian process": (gaussian_process.GaussianProcessRegressor(optimizer=None), TARGET),
    "mixture": (mixture.GaussianMixture(2, random_state=0), None),
    "clusters": (cluster.KMeans(3, random_state=0), None),
    "bins": (preprocessing.KBinsDiscretizer(3, encode="onehot-dense", strategy="uniform"), None),
}


def unzipped(outputs):
    """A sequence of maps becomes its keys and its values."""
    for output in outputs:
        if isinstance(output, list):
            yield np.array([list(row) for row in output], object)
            yield np.float32([list(row.values()) for row in output])
        else:
            yield output


def compare(model, feed):
    ours, theirs = compiled(model), peer(model)
    for count in (1, None):
        rows = {name: column[100:][:count] for name, column in feed.items()}
        assert_same([*unzipped(ours.run(None, rows))], [*unzipped(theirs.run(None, rows))], 1e-4)
    empty = ours.run(None, {name: column[:0] for name, column in feed.items()})
    assert all(len(output) == 0 for output in empty)


@pytest.mark.parametrize("name", ESTIMATORS)
def test_estimator(name):
    estimator, y = ESTIMATORS[name]
    compare(to_onnx(estimator.fit(X[:100], y), X[:1]), {"X": X})


def test_a_gaussian_process_classifier_which_onnx_runtime_refuses():
    x = X.astype(np.float64)
    model = gaussian_process.GaussianProcessClassifier(optimizer=None).fit(x[:100], TARGET > 0)
    session = compiled(to_onnx(model, x[:1], options={"zipmap": False}))
    labels, probabilities = session.run(None, {"X": x[100:]})
    np.testing.assert_array_equal(labels.ravel(), model.predict(x[100:]))
    np.testing.assert_allclose(probabilities, model.predict_proba(x[100:]), atol=1e-5)


def test_a_table_with_gaps_and_categories():
    colors = np.array(["red", "grün", "", "blue"], object)[np.arange(137) % 4]
    colors[-1] = "unseen"
    columns = {"size": np.where(X[:, 2] > 0.5, np.nan, X[:, 0]), "color": colors}
    table = pd.DataFrame(columns).astype({"color": object})[:100]
    steps = compose.make_column_transformer(
        (impute.SimpleImputer(), ["size"]),
        (preprocessing.OneHotEncoder(handle_unknown="ignore"), ["color"]),
        (preprocessing.OrdinalEncoder(), ["color"]),
    )
    pipeline = make_pipeline(steps, linear_model.LogisticRegression()).fit(table, CLASSES)
    compare(to_onnx(pipeline, table), {name: x[:, None] for name, x in columns.items()})

"""How each engine is called at its best. Each imports its package only when it is used."""

import ctypes
import hashlib
import pickle
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from engines import onnx_compile_session, onnxruntime_session
from environments import cache_folder
from machine import cpu_features
from race import OURS, PEER
from trees.models import Rows

LLEAVES = "lleaves"
Predict = Callable[[Rows], Any]
"""Gives scores or probabilities. For two classes it may give only the second's."""


class Job(NamedTuple):
    folder: Path
    scratch: Path
    """For what must not outlast a run of the benchmark."""
    rows: int
    threads: int

    @property
    def useful_threads(self) -> int:
        """For the libraries in which more threads only delay a single row."""
        return min(self.threads, self.rows)


def _last_output(session: Any) -> Predict:
    return lambda x: session.run(None, {"X": x})[-1]


def _onnx_compile(job: Job) -> Predict:
    library = job.scratch / "model.so"
    return _last_output(onnx_compile_session(job.folder / "model.onnx", library, job.threads))


def _onnxruntime(job: Job) -> Predict:
    return _last_output(onnxruntime_session(job.folder / "model.onnx", job.threads))


def _lightgbm_for_one_row(booster: Any) -> Predict:
    """LightGBM's quick call for single rows, which only its C interface has."""
    from lightgbm.basic import _LIB, _safe_call  # type: ignore[attr-defined]

    normal, float32, all_trees = 0, 0, (0, -1)
    settings, count = ctypes.c_void_p(), ctypes.c_int64()
    prepare = _LIB.LGBM_BoosterPredictForMatSingleRowFastInit
    form = normal, *all_trees, float32, booster.num_feature(), b"num_threads=1"
    _safe_call(prepare(booster._handle, *form, ctypes.byref(settings)))
    row = np.empty((1, booster.num_feature()), np.float32)
    result = np.empty(booster.num_model_per_iteration())
    source, target = (ctypes.c_void_p(array.ctypes.data) for array in (row, result))
    call, arguments = _LIB.LGBM_BoosterPredictForMatSingleRowFast, (ctypes.byref(count), target)

    def predict(x: Rows, _kept_alive: Any = booster) -> Any:
        row[...] = x
        _safe_call(call(settings, source, *arguments))
        return result.copy()

    return predict


def _lightgbm(job: Job) -> Predict:
    import lightgbm

    booster = lightgbm.Booster(model_file=job.folder / "model.txt")
    if job.rows == 1:
        return _lightgbm_for_one_row(booster)
    return lambda x: booster.predict(x, num_threads=job.threads)


def _xgboost(job: Job) -> Predict:
    import xgboost

    booster = xgboost.Booster(model_file=job.folder / "model.ubj")
    booster.set_param({"nthread": job.useful_threads})
    return lambda x: booster.inplace_predict(x, validate_features=False)


def _scikit_learn(job: Job) -> Predict:
    import joblib
    import sklearn

    sklearn.set_config(assume_finite=True, skip_parameter_validation=True)
    estimator, method = pickle.loads((job.folder / "model.pickle").read_bytes())

    def predict(x: Rows) -> Any:
        # An isolation forest ignores its own `n_jobs` when it predicts.
        with joblib.parallel_config("threading", n_jobs=job.useful_threads):
            return getattr(estimator, method)(x)

    return predict


def _lleaves(job: Job) -> Predict:
    """In f32, so that it need not copy the rows. Its code takes a minute to make, and is kept."""
    import lleaves

    path = job.folder / "model.txt"
    model = lleaves.Model(str(path))
    settings: dict[str, Any] = {"use_fp64": False, "fcodemodel": "small"}
    key = f"{path.read_text()} {settings} {cpu_features()} {sys.prefix}"
    code = cache_folder() / "trees" / f"{hashlib.sha256(key.encode()).hexdigest()[:12]}.o"
    model.compile(code, **settings)
    return lambda x: model.predict(x, n_jobs=job.useful_threads)


class Engine(NamedTuple):
    package: str
    open: Callable[[Job], Predict]


ENGINES = {
    OURS: Engine("onnx_compile", _onnx_compile),
    PEER: Engine("onnxruntime", _onnxruntime),
    "LightGBM": Engine("lightgbm", _lightgbm),
    "XGBoost": Engine("xgboost", _xgboost),
    "scikit-learn": Engine("sklearn", _scikit_learn),
    LLEAVES: Engine("lleaves", _lleaves),
}

"""Trains a pipeline on a made-up table of customers, and exports it. See docs/classic.md.

It writes `churn.onnx`, and ten customers that training has not seen to `customers.csv`.
"""

from pathlib import Path

import numpy as np
import pandas as pd
from skl2onnx import to_onnx
from sklearn.compose import make_column_transformer
from sklearn.ensemble import RandomForestClassifier
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder


def make_customers(count: int) -> tuple[pd.DataFrame, list[str]]:
    generator = np.random.default_rng(0)
    plan = generator.choice(["basic", "family", "business"], count)
    city = generator.choice(["Lyon", "Zürich", "Porto"], count)
    fee = generator.uniform(10, 90, count).round(2).astype(np.float32)
    months = generator.integers(1, 60, count).astype(np.float32)
    leaves = fee - months + generator.normal(0, 8, count) > 35
    upgrades = (plan == "basic") & (months + 20 * (city == "Zürich") > 30)
    outcome = np.select([leaves, upgrades], ["leaves", "upgrades"], "stays")
    months[7::10] = np.nan
    columns = {"plan": plan, "city": city, "monthly fee": fee, "months": months}
    return pd.DataFrame(columns), list(outcome)


table, outcomes = make_customers(1010)
new, known = table[:10], table[10:]

pipeline = make_pipeline(
    make_column_transformer(
        (OneHotEncoder(handle_unknown="ignore"), ["plan", "city"]),
        (SimpleImputer(), ["monthly fee", "months"]),
    ),
    RandomForestClassifier(50, max_depth=8, random_state=0),
)
pipeline.fit(known, outcomes[10:])
Path("churn.onnx").write_bytes(to_onnx(pipeline, known).SerializeToString())

new.to_csv("customers.csv", index=False)
print("scikit-learn predicts:", *pipeline.predict(new))

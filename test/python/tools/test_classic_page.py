"""docs/classic.md does what it says, and gives what scikit-learn does."""

import re
import runpy
import sys
from pathlib import Path

import numpy as np
import pandas as pd

from harness import ROOT, tool

PAGE = (ROOT / "docs/classic.md").read_text()
BLOCKS = re.findall(r"^```(\w*)\n(.*?)^```", PAGE, re.MULTILINE | re.DOTALL)
"""Those in `sh` and `python` are run, and one without a language is the last one's output."""


def test_the_page_runs_and_agrees_with_scikit_learn():
    Path("examples").symlink_to(ROOT / "examples")
    printed, runners = "", {"sh": ["sh", "-ec"], "python": [sys.executable, "-c"]}
    for language, text in BLOCKS:
        if language in runners:
            printed = tool(*runners[language], text)
        elif not language:
            assert printed.endswith(text)

    example = runpy.run_path("examples/churn.py")
    pipeline, new, scores = example["pipeline"], example["new"], pd.read_csv("scores.csv")
    assert new["months"].isna().any() and scores["output_label"].nunique() == 3
    assert scores["output_label"].tolist() == pipeline.predict(new).tolist()
    np.testing.assert_allclose(scores.iloc[:, 1:], pipeline.predict_proba(new), atol=1e-6)

    [expected] = pipeline.predict_proba(
        pd.DataFrame([["family", "Oslo", 80, np.nan]], None, new.columns)
    )
    _, *lines = tool("./churn", "family", "Oslo", "80", "").splitlines()
    classes, probabilities = zip(*map(str.split, lines), strict=True)
    assert list(classes) == pipeline.classes_.tolist()
    np.testing.assert_allclose(np.float32(probabilities), expected, atol=0.0051)


def test_the_excerpts_are_from_the_examples():
    for language, text in BLOCKS:
        if language in ("py", "c"):
            source = (ROOT / f"examples/churn.{language}").read_text()
            assert " ".join(text.split()) in " ".join(source.split())

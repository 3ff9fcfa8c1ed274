"""Published wrappers of ONNX Runtime give the same results on the wheel."""

from pathlib import Path

import numpy as np
import pytest

import trained
from harness import assert_same


@pytest.mark.parametrize(
    ("wrapper", "package"), [("silero", trained.SILERO), ("fastembed", "fastembed==0.10.0")]
)
def test_same_results(wrapper, package, wheel, environment_with):
    venv = environment_with("venv", wheel, package, "onnxruntime")
    script = Path(__file__).with_name("wrappers.py")
    for engine in ("onnxruntime", "onnx_compile"):
        assert f"{engine}." in venv.run("python", script, engine, wrapper, engine).split("\n")[0]
    # Both give values up to 1, and the peer's Sigmoid is only accurate beside that.
    assert_same([np.load("onnx_compile.npy")], [np.load("onnxruntime.npy")], 1e-4, terms=[1])

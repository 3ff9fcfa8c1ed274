"""The logits that every engine must come near: ONNX Runtime's, with no rounding to 8 bits."""

import shutil
import tempfile
from pathlib import Path

import numpy as np
import onnx

from generation import architecture
from generation.decoders import Logits, PlainCalls
from generation.tasks import Task, fingerprint, text

TOLERANCE = 0.2


def logits(folder: Path, task: Task) -> Logits:
    """Those of the task's last position. They are kept in `folder`."""
    tokens = text(architecture.read(folder).vocabulary)[: task.end]
    path = folder / f"logits-{fingerprint(tokens)}.npy"
    if not path.exists():
        model = onnx.load(folder / "model.onnx")
        for attribute in (attribute for node in model.graph.node for attribute in node.attribute):
            if attribute.name == "accuracy_level":
                attribute.i = 1
        with tempfile.TemporaryDirectory() as scratch:
            onnx.save(model, Path(scratch, "model.onnx"))
            shutil.copy(folder / "genai_config.json", scratch)
            np.save(path, PlainCalls("onnxruntime", Path(scratch), 0).append(tokens, 0).ravel())
    return np.asarray(np.load(path))


def error(actual: Logits, expected: Logits) -> float:
    """Relative to the spread of the logits, since a common offset changes no probability."""
    return float(np.std(actual - expected) / np.std(expected))

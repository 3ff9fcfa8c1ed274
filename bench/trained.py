"""Trained models as their makers publish them. They are downloaded on first use."""

import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
from huggingface_hub import cached_assets_path, hf_hub_download
from numpy.typing import NDArray

from zoo import Feeds

MINILM, PIPER = "Xenova/all-MiniLM-L6-v2", "rhasspy/piper-voices"
SILERO = "silero-vad==6.3"
MODELS = {
    "minilm_f32": (MINILM, "onnx/model.onnx"),
    "minilm_f16": (MINILM, "onnx/model_fp16.onnx"),
    "minilm_8bit": (MINILM, "onnx/model_quantized.onnx"),
    "minilm_4bit": (MINILM, "onnx/model_q4.onnx"),
    "piper": (PIPER, "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx"),
    "silero_vad": (SILERO, "silero_vad.onnx"),
    "silero_vad_16k_op15": (SILERO, "silero_vad_16k_op15.onnx"),
    "silero_vad_16k_sequence": (SILERO, "silero_vad_16k_sequence.onnx"),
}


def download(name: str) -> Path:
    """Raises `OSError` if the model cannot be had."""
    source, file = MODELS[name]
    if source != SILERO:
        return Path(hf_hub_download(source, file))
    folder = cached_assets_path("onnx-compile", SILERO)
    if not (folder / "silero_vad").exists():
        pip = [sys.executable, "-m", "pip", "--quiet"]
        subprocess.run([*pip, "download", "--no-deps", "--dest", str(folder), SILERO], check=True)
        zipfile.ZipFile(next(folder.glob("*.whl"))).extractall(folder)
    return folder / "silero_vad" / "data" / file


def feeds(name: str, long: bool) -> Feeds:
    rng, source = np.random.default_rng(0), MODELS[name][0]
    if source == MINILM:
        words = rng.integers(1000, 30000, (1, 128 if long else 11))
        return {"input_ids": words, "attention_mask": words * 0 + 1, "token_type_ids": words * 0}
    if source == PIPER:
        phonemes = rng.integers(1, 100, (1, 90 if long else 17))
        return {
            "input": phonemes,
            "input_lengths": np.array(phonemes.shape[1:]),
            "scales": np.array([0, 1, 0], np.float32),
        }

    def noise(*shape: int) -> NDArray[np.float32]:
        return rng.uniform(-0.3, 0.3, shape).astype(np.float32)

    if name.endswith("sequence"):
        return {
            "input": noise(100 if long else 3, 576),
            "h": noise(1, 1, 128),
            "c": noise(1, 1, 128),
        }
    # A chunk's length goes with its rate, so the model for one rate varies only the batch.
    rate, batch = 16000 if long or "16k" in name else 8000, 1 if long else 3
    return {
        "input": noise(batch, 576 * rate // 16000),
        "state": noise(2, batch, 128),
        "sr": np.array(rate),
    }

"""The trained model at 4 bits, as onnxruntime-genai's builder writes it for the CPU."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

from huggingface_hub import cached_assets_path, snapshot_download

from environments import NO_TELEMETRY, python_with

NAME = "HuggingFaceTB/SmolLM2-135M-Instruct"


def build(all_logits: bool = False) -> Path:
    """The folder, which is kept. Without `all_logits`, only the last position has logits."""
    folder = cached_assets_path("onnx-compile", NAME, "int4-all-logits" if all_logits else "int4")
    if not (folder / "done").exists():
        source = snapshot_download(NAME, allow_patterns=["*.json", "*.safetensors"])
        python = python_with(Path(__file__).with_name("builder.txt"))
        with tempfile.TemporaryDirectory() as scratch:
            builder = [python, "-I", "-m", "onnxruntime_genai.models.builder"]
            flags = ["-i", source, "-o", str(folder), "-c", scratch, "-p", "int4", "-e", "cpu"]
            flags += ["--extra_options", "hf_token=false", f"prune_lm_head={not all_logits}"]
            subprocess.run(
                builder + flags, check=True, env=os.environ | NO_TELEMETRY, stdout=sys.__stderr__
            )
        (folder / "done").touch()
    return folder

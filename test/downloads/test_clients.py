"""optimum and sentence-transformers give the peer's results with this package in its place."""

import json
from pathlib import Path

import numpy as np
import pytest

from harness import BUILD, assert_same, tool

MERGED = "decoder_model_merged.onnx"
GENERATORS = {
    "causal": ("HuggingFaceTB/SmolLM2-135M-Instruct", "text-generation-with-past", "model.onnx"),
    "translation": ("google-t5/t5-small", "text2text-generation-with-past", MERGED),
    "speech": ("openai/whisper-tiny", "automatic-speech-recognition-with-past", MERGED),
}


@pytest.fixture
def run_client(clients):
    def run(engine, client, model, *decoder):
        """The results, and the methods that ran each file."""
        script, path = Path(__file__).with_name("clients.py"), f"PYTHONPATH={BUILD / 'python'}"
        clients.run(path, "python", script, engine, client, model, "out.json", *decoder)
        results, calls = json.loads(Path("out.json").read_text())
        assert {package for package, _, _ in calls} == {engine}
        return results, {(Path(file).name, method) for _, method, file in calls}

    return run


@pytest.mark.parametrize("client", GENERATORS)
def test_optimum_generates_the_peers_tokens(client, export, run_client):
    model, task, decoder = GENERATORS[client]
    folder = export(model, task)
    expected, _ = run_client("onnxruntime", client, folder)

    def check(file, *library):
        tokens, calls = run_client("onnx_compile", client, folder, *library)
        assert tokens == expected
        assert {(file, "run"), (file, "run_with_iobinding")} <= calls

    check(decoder)
    if decoder == MERGED:
        tool("onnx-compile", folder / decoder, "-o", "decoder.so")
        check("decoder.so", "decoder.so")


def test_sentence_transformers_gives_the_peers_embeddings(run_client):
    ours, theirs = (
        np.float32(run_client(engine, "embedding", "sentence-transformers/all-MiniLM-L6-v2")[0])
        for engine in ("onnx_compile", "onnxruntime")
    )
    assert_same([ours], [theirs], 1e-4, terms=[np.abs(theirs).max()])

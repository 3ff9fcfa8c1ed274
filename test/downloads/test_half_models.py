"""Language models, exported by optimum and converted to f16 by ONNX Runtime's own tool."""

import numpy as np
import onnx
import pytest
from onnxruntime.transformers.float16 import convert_float_to_float16

from harness import assert_same, load, open_peer, random

SMOLLM2 = "HuggingFaceTB/SmolLM2-135M-Instruct", "text-generation-with-past"
T5 = "google-t5/t5-small", "text2text-generation"
TOKENS = np.random.default_rng(0).integers(100, 20000, (2, 9))
ERROR = 1e-2
"""The peer rounds some values to f16 between its operators, and we do not."""


@pytest.fixture(scope="module")
def open_halved(export):
    def open_both(model, task, file):
        onnx.save(convert_float_to_float16(onnx.load(export(model, task) / file)), file)
        return load(file), open_peer(file)

    return open_both


def run_both(sessions, feed):
    ours, theirs = (session.run(None, feed) for session in sessions)
    # Each element is a sum of terms that are about as large as the largest in its row.
    assert_same(ours, theirs, ERROR, [np.abs(y).max(-1, keepdims=True) for y in theirs])
    return ours


def test_smollm2_reads_a_prompt_and_decodes(open_halved):
    sessions = open_halved(*SMOLLM2, "model.onnx")
    names = [value.name for value in sessions[0].get_inputs() if "past" in value.name]
    cache, tokens = [np.zeros((2, 3, 0, 64), np.float16)] * len(names), TOKENS
    for _ in range(3):
        past, length = cache[0].shape[2], cache[0].shape[2] + tokens.shape[1]
        feed = {
            "input_ids": tokens,
            "attention_mask": np.ones((2, length), np.int64),
            "position_ids": np.tile(np.arange(past, length), (2, 1)),
        }
        logits, *cache = run_both(sessions, feed | dict(zip(names, cache, strict=True)))
        tokens = logits[:, -1:].argmax(-1)


def test_t5_encodes(open_halved):
    feed = {"input_ids": TOKENS, "attention_mask": np.int64(TOKENS > 3000)}
    run_both(open_halved(*T5, "encoder_model.onnx"), feed)


def test_t5_decodes(open_halved):
    feed = {
        "input_ids": TOKENS[:, :4],
        "encoder_attention_mask": np.int64(TOKENS > 3000),
        "encoder_hidden_states": random(2, 9, 512, dtype=np.float16, scale=0.2),
    }
    run_both(open_halved(*T5, "decoder_model.onnx"), feed)

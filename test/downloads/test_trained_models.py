"""Published models give the peer's results, or sound ones where those are NaN or random."""

import numpy as np
import pytest
from huggingface_hub import hf_hub_download

import trained
from harness import assert_same, load, open_peer

ERRORS = {"minilm_f16": 1e-2, "minilm_8bit": 5e-2}
"""A last bit that differs can move a value to the next f16 or 8-bit level."""


@pytest.mark.parametrize("name", trained.MODELS)
def test_matches_the_peer(name):
    try:
        path = trained.download(name)
    except OSError as error:
        pytest.skip(f"it cannot be downloaded: {error}")
    ours, theirs = load(path), open_peer(path)
    for long in (False, True):
        feed = trained.feeds(name, long)
        expected = theirs.run(None, feed)
        # An embedding's or a waveform's elements are sums of terms as large as its peak.
        terms = [np.abs(y).max() for y in expected]
        assert_same(ours.run(None, feed), expected, ERRORS.get(name, 1e-3), terms)


def test_kokoro_is_finite_for_any_style():
    session = load(hf_hub_download("onnx-community/Kokoro-82M-v1.0-ONNX", "onnx/model.onnx"))
    for seed in range(20):
        rng = np.random.default_rng(seed)
        feed = {
            "input_ids": np.pad(rng.integers(40, 160, (1, 12)), [(0, 0), (1, 1)]),
            "style": rng.normal(0, 0.2, (1, 256)).astype(np.float32),
            "speed": np.float32([1]),
        }
        [audio] = session.run(None, feed)
        assert np.isfinite(audio).all() and audio.any(), seed


def test_pipers_noise_changes_with_each_call():
    session = load(trained.download("piper"))
    feed = trained.feeds("piper", long=False) | {"scales": np.float32([0.667, 1, 0.8])}
    assert not np.array_equal(*(session.run(None, feed)[0] for _ in range(2)))

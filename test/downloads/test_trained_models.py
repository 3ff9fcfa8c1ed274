"""Published models give the peer's results at two input lengths."""

import pytest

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
        assert_same(ours.run(None, feed), theirs.run(None, feed), ERRORS.get(name, 1e-3))

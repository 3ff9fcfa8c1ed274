"""What the engines are timed on."""

import hashlib
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

CAPACITY = 2048
"""The positions that a cache of fixed size has."""
PASSAGE = 300


class Task(NamedTuple):
    """`calls` calls with `tokens` tokens each, after `depth` tokens that are not timed."""

    depth: int
    tokens: int
    calls: int

    @property
    def is_prompt(self) -> bool:
        return self.tokens > 1

    @property
    def end(self) -> int:
        return self.depth + self.tokens * self.calls

    @property
    def title(self) -> str:
        return f"Prompt of {self.tokens}" if self.is_prompt else f"Decoding at {self.depth:,}"


TASKS = {"prompt": Task(0, 512, 1), "shallow": Task(0, 1, 16), "deep": Task(2000, 1, 16)}


def text(vocabulary: int) -> NDArray[np.int32]:
    """A passage that repeats, so that the logits depend on positions far back in the cache.

    It leaves out the first tokens of the vocabulary, which may end a sequence.
    """
    passage = np.random.default_rng(0).integers(vocabulary // 100, vocabulary // 4, PASSAGE)
    return np.resize(passage, CAPACITY).astype(np.int32)


def fingerprint(tokens: NDArray[np.int32]) -> str:
    """For the name of a file that depends on them."""
    return hashlib.sha256(tokens.tobytes()).hexdigest()[:12]

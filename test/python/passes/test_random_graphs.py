"""About a minute of random graphs. `random_graphs` says how to search for longer."""

import pytest

from random_graphs.search import generate, shrink, try_seed


@pytest.mark.parametrize("seed", range(70))
def test_tuned_and_plain_agree_with_the_peer(seed):
    assert try_seed(seed) is None


def test_a_failure_shrinks_to_the_step_at_fault():
    steps, outputs = generate(1)
    culprit = steps[len(steps) // 2]
    assert shrink(steps, outputs, lambda kept, _: culprit in kept) == ([culprit], [culprit.result])

"""Compares results element by element, each within a bound of its own.

An element may differ by `error` times its size. That is its magnitude or, where larger terms have
cancelled, theirs, since rounding happens before the cancelling. It is never more than the output's
largest magnitude.
"""

import itertools

import ml_dtypes
import numpy as np

SHARE = 2**-6
"""Large enough to change a bf16 or a quantized value."""
PAIRS = 6
"""Random changes can cancel as well, but hardly this often."""
TERMS_PER_MOVE = 4
"""Terms with random signs add up to less than their magnitudes do."""


def _magnitudes(array):
    return np.nan_to_num(np.abs(np.asarray(array).astype(np.float64)), nan=0, posinf=0)


def measure_terms(results, run_shaken):
    """For each result, the magnitude of the terms behind each element, or None if nothing shows.

    `run_shaken(share, rng)` computes the results again from inputs that are each changed by a
    random share, which moves an element by that share of its terms. What does not depend on a large
    input stays put, and so does what is made of zeros.
    """
    terms = [np.zeros(np.shape(result)) for result in results]
    # In opposite pairs, since a value at a Relu's corner moves only one way.
    for seed, share in itertools.product(range(PAIRS), (SHARE, -SHARE)):
        with np.errstate(all="ignore"):
            try:
                moved = run_shaken(share, np.random.default_rng(seed))
            except Exception:  # Sizes that come from data may no longer agree.
                continue
            for sizes, before, after in zip(terms, results, moved, strict=True):
                if np.shape(after) == sizes.shape:
                    move = _magnitudes(np.asarray(after, float) - np.asarray(before, float))
                    np.maximum(sizes, move * TERMS_PER_MOVE / SHARE, out=sizes)
    return [sizes if sizes.any() else None for sizes in terms]


def _typical(magnitudes):
    nonzero = magnitudes[magnitudes > 0]
    return np.quantile(nonzero, 0.5, method="lower") if nonzero.size else 0


def assert_same(actual, expected, error=0.0, terms=None):
    """Integers must be equal, and floats within `error` times their size.

    `terms` has for each output the magnitude of its terms, as a number or an array: `abs(a) @
    abs(b)` for a product, 0 where nothing cancels, or what `measure_terms` finds. For None they
    are taken to be like the output's median element, which a few large ones do not move.
    """
    for got, wanted, own in zip(actual, expected, terms or [None] * len(actual), strict=True):
        wanted = np.asarray(wanted)
        assert (got.dtype, got.shape) == (wanted.dtype, wanted.shape)
        if "float" not in got.dtype.name:
            np.testing.assert_array_equal(got, wanted)
            continue
        magnitudes = _magnitudes(wanted)
        own = _typical(magnitudes) if own is None else own
        # Below the normal numbers, the steps of a float stop shrinking.
        sizes = np.fmax(np.fmax(magnitudes, own), float(ml_dtypes.finfo(got.dtype).smallest_normal))
        bounds = error * np.minimum(sizes, magnitudes.max(initial=0))
        _assert_within(got.astype(np.float64), wanted.astype(np.float64), bounds)


def _assert_within(got, wanted, bounds):
    with np.errstate(all="ignore"):
        differences = np.abs(got - wanted)
        is_right = (got == wanted) | (np.isnan(got) & np.isnan(wanted)) | (differences <= bounds)
        if is_right.all():
            return
        excess = np.where(is_right, 0, np.nan_to_num(differences / bounds, nan=np.inf))
    worst = tuple(map(int, np.unravel_index(excess.argmax(), got.shape)))
    raise AssertionError(
        f"{np.count_nonzero(~is_right)} of {got.size} elements differ; at {list(worst)},"
        f" {got[worst]:.9g} is not within {bounds[worst]:.3g} of {wanted[worst]:.9g}"
    )

"""The size of a unit that the sample missed, in a world whose true rate is known."""

import math

import numpy as np

from seldonian_core.intervals.bounds import skew_corrected
from seldonian_core.intervals.interval import ZERO_TO_ONE
from seldonian_core.intervals.sample import BoundRequest, Totals


def test_a_few_giants_among_small_units_warn_of_larger_ones():
    """One unit in a hundred has 33 rows on average and the rest 1.4. Only those with over 50 rows are selected."""
    sizes = np.arange(1, 1001)
    chances = 0.01 * 0.03 * 0.97 ** (sizes - 1) + 0.99 * 0.7 * 0.3 ** (sizes - 1)
    true = (chances * sizes)[50:].sum() / (chances @ sizes)
    samples = np.random.default_rng(0).choice(sizes, (3000, 450), p=chances / chances.sum()).astype(float)
    ends = [
        skew_corrected(Totals(own * (own > 50), own, ZERO_TO_ONE, "rate", math.inf), BoundRequest(1, 0.05)).value
        for own in samples
    ]
    assert np.mean(np.array(ends) < true) <= 0.05

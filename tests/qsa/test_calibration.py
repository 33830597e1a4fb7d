"""A slice of the calibration harness, with a cell for each kind of bound and enough trials to see it miss."""

import numpy as np
import pytest
from scipy.stats import binom

from benchmarks.calibration.__main__ import CELLS, allowed

BY_NAME = {f"{cell.family}: {cell.name}": cell for cell in CELLS}
DELTA, TRIALS = 0.05, 600
# These bounds come near to delta in their worlds, so they are over it as soon as they are loosened.
SHARP = [
    ("One rate: n = 50", "tight"),
    ("Two rates: ratio: n = 5 and 5", "tight"),
    ("Two rates: repeated variable: n = 20 and 20", "strict"),
    ("Stated range: uniform, n = 1000", "tight"),
    ("Many groups: gap over 3, n = 3000", "tight"),
    ("A given seed, all categories: seed 21", "tight"),
]
OTHERS = [
    ("Two rates: difference: n = 20 and 20", "strict"),
    ("Stated range: rare value at the top, n = 300", "strict"),
    ("Calling a rule broken: gap over 10 equal groups, n = 1000", "tight"),
    ("A growing table, tested 12 times: a rate, n = 1200", "sequence"),
    ("Rows in time order: MEAN(v), autocorrelation 0.5, n = 5000", "tight"),
    ("Risk measures: CVAR(v, 0.1), normal, n = 400", "tight"),
    ("All of train: the same, skewed errors", "tight"),
    ("Policies: a bandit action logged 1 time in 200", "tight"),
    ("Cut-offs on a score: recall", "tight"),
    ("Copied rows: pasted in twice", "tight"),
    ("A shock in each period: stores, shock 0.5", "tight"),
    ("Units that nobody named: a column whose name says nothing", "tight"),
]


def is_over(name, method, delta=DELTA):
    found = BY_NAME[name].run(method, delta, TRIALS, np.random.default_rng(0))
    assert found.answered > 0.3 or name.startswith("All of train")
    return found.false_rate > allowed(DELTA, found.trials)


def test_there_are_enough_trials_to_notice_a_bound_that_misses_at_twice_delta():
    assert binom.sf(np.floor(allowed(DELTA, TRIALS) * TRIALS), TRIALS, 2 * DELTA) > 0.98


@pytest.mark.parametrize(("name", "method"), SHARP + OTHERS)
def test_the_promise_holds(name, method):
    assert not is_over(name, method)


@pytest.mark.parametrize(("name", "method"), SHARP)
def test_a_bound_at_twice_delta_is_noticed(name, method):
    assert is_over(name, method, 2 * DELTA)


@pytest.mark.parametrize(
    "name",
    [
        "One rate: n = 50",
        "New against current, 0/1: n = 600",
        "Skewed and heavy-tailed errors: lognormal, n = 30",
        "Heavy tails, squared: Pareto, tail 2.5, n = 1000",
        "Heavy tails, squared: lognormal claims, 95% zeros, n = 300",
        "Repeated rows per person: ten each, correlation 0.5, n = 30",
    ],
)
def test_it_holds_where_the_textbook_misses(name):
    assert is_over(name, "textbook") and not is_over(name, "tight")

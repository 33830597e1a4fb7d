"""A quick slice of the calibration harness."""

import numpy as np
import pytest

from benchmarks.calibration.__main__ import CELLS, allowed

BY_NAME = {f"{cell.family}: {cell.name}": cell for cell in CELLS}


def false_rate(name, method, trials):
    return BY_NAME[name].run(method, 0.05, trials, np.random.default_rng(0))


@pytest.mark.parametrize(
    ("name", "method", "trials"),
    [
        ("Two rates: ratio: n = 5 and 5", "tight", 0),
        ("Two rates: difference: n = 20 and 20", "strict", 0),
        ("Stated range: rare value at the top, n = 300", "strict", 200),
        ("Calling a rule broken: gap over 10 equal groups, n = 1000", "tight", 200),
        ("A growing table, tested 12 times: a rate, n = 1200", "sequence", 60),
        ("Rows in time order: MEAN(v), autocorrelation 0.5, n = 5000", "tight", 150),
        ("Risk measures: CVAR(v, 0.1), normal, n = 400", "tight", 60),
        ("All of train: the same, skewed errors", "tight", 100),
        ("Policies: the same, limit far from the log", "tight", 15),
    ],
)
def test_the_promise_holds(name, method, trials):
    found = false_rate(name, method, trials)
    assert found.false_rate <= allowed(0.05, trials)
    assert found.answered > 0.5 or name.startswith("All of train")


@pytest.mark.parametrize(
    ("name", "trials"),
    [
        ("One rate: n = 50", 0),
        ("New against current, 0/1: n = 600", 0),
        ("Skewed and heavy-tailed errors: lognormal, n = 30", 500),
        ("Repeated rows per person: ten each, correlation 0.5, n = 30", 500),
    ],
)
def test_it_holds_where_the_textbook_misses(name, trials):
    assert (
        false_rate(name, "tight", trials).false_rate
        <= allowed(0.05, trials)
        < false_rate(name, "textbook", trials).false_rate
    )

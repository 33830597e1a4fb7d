import numpy as np
import pandas as pd
import pytest

from benchmarks.cases import CASES, GRIDWORLD, Case


def test_gridworld_has_its_published_values():
    assert GRIDWORLD.value(np.full((9, 4), 0.25)) == pytest.approx(-0.249, abs=5e-4)
    assert GRIDWORLD.value(np.eye(4)[[1, 1, 2, 1, 1, 2, 0, 1, 0]]) == pytest.approx(0.729)


def test_compas_has_its_published_gap(shared_file):
    shared_file("compas.csv")
    case = CASES["compas-fpr-gap"]
    assert case.value(case.population["score_text"] != "Low") == pytest.approx(641 / 1514 - 282 / 1281)


@pytest.mark.parametrize(
    ("measure", "limit", "value", "breaks"),
    [("ratio", 0.8, 1 / 3, True), ("PR", 0.5, 0.5, False), ("FNR+FPR", 0.9, 1.0, True), ("ME", 0.6, 0.5, False)],
)
def test_values_by_hand(measure, limit, value, breaks):
    table = pd.DataFrame({"g": list("aaaabbbb"), "y": [1, 1, 0, 0] * 2})
    case, said = Case("small", lambda: table, "y", "g", ("a", "b"), measure, limit), [1, 1, 1, 0, 1, 0, 0, 0]
    assert (case.value(said), case.breaks(said)) == (pytest.approx(value), breaks)
    assert case.quality(said) == (0.25 if measure == "ME" else 0.75)

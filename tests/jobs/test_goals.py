"""Goals in the rule language, and proxies for a group that the model may not read."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import f1_score

import seldonian_core as sc
from seldonian_core.jobs.audit.repair import repair_settings
from seldonian_core.models.loading import read_model
from seldonian_core.report.page import report_html


def rare(rows=10_000, seed=0):
    """The chance of a yes is 0.4 x^3, so a cut at c flags 1 - c and catches 1 - c^4."""
    rng = np.random.default_rng(seed)
    x = rng.random(rows)
    return pd.DataFrame({"x": x, "noise": rng.normal(size=rows), "y": 1 * (rng.random(rows) < 0.4 * x**3)})


def train(rule, goal, table=None, **how):
    return sc.train(rare() if table is None else table, "y", rule, objective=goal, record=False, **how)


@pytest.mark.parametrize("model", ["linear", "auto"])
def test_fewest_alerts_under_a_floor_on_the_cases_caught(model):
    result = train("TPR >= 0.9", "lowest PR", model=model)
    assert 1 - 0.1**0.25 - 0.01 < result.model.predict(rare(seed=1)).mean() < 0.52


@pytest.mark.parametrize("goal", [None, "lowest PR"])
def test_a_screening_model_is_judged_against_a_constant_that_keeps_the_rule(goal):
    result = train("TPR >= 0.9", goal)
    assert result.passed and not result.useless and result.comparison[2].name == 'Always "1"'


def test_a_goal_that_a_constant_meets_as_well_is_called_useless():
    assert 'always "0"' in train("FPR <= 0.2", "lowest PR").useless


def test_most_cases_caught_under_a_limit_on_alerts():
    new = rare(seed=1)
    said = train("PR <= 0.2", "highest TPR").model.predict(new)
    assert 0.17 < said.mean() < 0.21 and said[new.y == 1].mean() > 0.5


@pytest.mark.parametrize("goal", ["highest F1", "F1", "Maximize 2 * PRECISION * TPR / (PRECISION + TPR)"])
def test_the_highest_f1(goal):
    new = rare(50_000, 1)
    best = max(f1_score(new.y, new.x > cut) for cut in np.linspace(0.5, 0.9, 9))
    assert f1_score(new.y, train("PR <= 0.9", goal).model.predict(new)) > best - 0.015


def test_f1_is_the_usual_one_unless_the_user_has_their_own():
    table = rare()
    usual, own = (
        sc.audit(table, "y", prediction="x > 0.7", rules="F1 <= 0", variables=named, record=False).rules[0].estimate
        for named in (None, {"F1": "PR"})
    )
    assert usual == pytest.approx(f1_score(table.y, table.x > 0.7)) and own == pytest.approx(np.mean(table.x > 0.7))


def test_a_goal_about_a_number():
    """With an exponential error, the least absolute error at a 9 to 1 cost is at the 90% quantile."""
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"x": (x := rng.normal(size=8000)), "y": x + rng.exponential(size=8000)})
    said = train("MSE <= 9", "lowest MEAN(max(error, -9 * error))", table).model.predict(table)
    assert np.mean(said >= table.y) == pytest.approx(0.9, abs=0.03)


@pytest.mark.parametrize(
    ("goal", "words"),
    [("PR", "high or low"), ("lowest PR <= 0.2", "no limit"), ("lowest MSE", "does not apply"), ("best", "accuracy")],
)
def test_a_goal_that_cannot_be_read(goal, words):
    with pytest.raises(sc.InputError, match=words):
        train("TPR >= 0.9", goal)


def test_every_result_counts_the_answers():
    table = rare()
    result = sc.audit(table, prediction="x > 0.7", rules="PR <= 0.5", record=False)
    assert result.comparison[0].tally.answers == {"no": (table.x <= 0.7).sum(), "yes": (table.x > 0.7).sum()}
    assert f"{(table.x > 0.7).sum():,}" in report_html(result)


def test_a_repair_keeps_the_share_of_yeses_and_is_shown_beside_the_old_model():
    table = rare()
    audit = sc.audit(table, "y", prediction="x > 0.7", rules="FPR <= 0.5", record=False)
    settings = repair_settings(audit.settings, audit)
    result = train("FPR <= 0.5", None, rare(seed=1), select=settings.select, current=settings.current)
    own, *_, today = result.comparison
    assert own.tally.answers["1"] == pytest.approx(today.tally.answers["1"], rel=0.1)
    assert today.tally.missed == pytest.approx(0.7**4, abs=0.05) and "Today&#39;s model" in report_html(result)


def hidden(rows=12_000, seed=0):
    """The group is likelier where `u` is far from 0, which no straight line can tell."""
    rng = np.random.default_rng(seed)
    x, u, noise = rng.normal(size=(3, rows))
    first = np.abs(u) + 0.2 * rng.normal(size=rows) > 0.7
    x += first
    return pd.DataFrame({"x": x, "u": u, "g": np.where(first, "a", "b"), "y": 1 * (x + 0.7 * noise > 0.5)})


def test_proxies_keep_a_rule_more_cheaply_and_never_read_the_group():
    new, rule = hidden(30_000, 1), "gap(PR, g) <= 0.1"
    informed, blind = (train(rule, None, hidden(), proxies=on) for on in (True, False))
    said = read_model(informed.model.to_json()).predict(new.drop(columns="g"))
    assert np.array_equal(said, informed.model.predict(new))
    assert (
        np.mean(said == new.y) > np.mean((blind.model or blind.nearest.model).predict(new) == new.y) + 0.03
        or not blind.passed
    )
    assert np.mean(said == new.y) > 0.77 and np.ptp(pd.Series(said).groupby(new.g).mean()) < 0.11
    assert "proxies" in report_html(informed) and "proxies" not in report_html(blind)


@pytest.mark.parametrize(("limit", "how"), [(0.9, {}), (0.1, {"inputs": ["x", "u", "g"]}), (0.1, {"model": "linear"})])
def test_no_proxy_is_modelled_where_none_is_needed_or_the_model_must_be_linear(limit, how):
    result = train(f"gap(PR, g) <= {limit}", None, hidden(), **how)
    assert (result.model or result.nearest.model).features.proxies is None

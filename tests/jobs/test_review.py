"""A person in the loop."""

import numpy as np
import pandas as pd
import pytest

import seldonian_core as sc
from seldonian_core.jobs.train.settings import TrainSettings
from seldonian_core.models.loading import read_model
from seldonian_core.qsa.problem import make_problem
from seldonian_core.qsa.rehearsal import rehearse
from seldonian_core.qsa.sequence import TwoLadders

BOTH = ["PRECISION >= 0.9", "NPV >= 0.9"]


def cases(rows=8000, seed=0):
    """`x` is the chance of a yes. So 0.8 and 0.2 are the boldest cut-offs that keep both rules, and 60% is reviewed."""
    rng = np.random.default_rng(seed)
    x = rng.random(rows)
    return pd.DataFrame({"x": x, "g": rng.choice(["a", "b"], rows), "y": np.where(rng.random(rows) < x, "yes", "no")})


@pytest.mark.parametrize(
    ("measure", "value"),
    [
        ("PR", 3 / 10),
        ("NR", 4 / 10),
        ("REVIEW", 3 / 10),
        ("TPR", 2 / 5),
        ("FNR", 1 / 5),
        ("TNR", 3 / 5),
        ("NPV", 3 / 4),
        ("FOR", 1 / 4),
        ("PRECISION", 2 / 3),
        ("ACC", 5 / 7),
        ("F1", 4 / 8),
        ("MEAN(prediction)", 3 / 10),
        ("REVIEW[actual = yes]", 2 / 5),
        ('P(actual = yes)[prediction = "review"]', 2 / 3),
        ("gap(REVIEW, y)", 1 / 5),
    ],
)
def test_a_reviewed_case_is_neither_a_yes_nor_a_no(measure, value):
    said = ["yes", "yes", "no", "review", "Review", "yes", "no", "no", "no", "review"]
    table = pd.DataFrame({"y": ["yes"] * 5 + ["no"] * 5, "said": said})
    result = sc.audit(table, "y", prediction="said", rules=f"{measure} <= 0", review=True, record=False, unit=False)
    assert result.rules[0].estimate == pytest.approx(value)


@pytest.mark.parametrize(
    "how", [{"score": "x"}, {"inputs": "x", "model": "linear"}, {"inputs": "x", "model": "boosted"}]
)
def test_it_reviews_little_more_than_it_must(how):
    result, new = sc.train(cases(40_000), "y", BOTH, review=True, record=False, **how), cases(50_000, 1)
    said = read_model(result.model.to_json()).predict(new)
    assert np.array_equal(said, result.model.predict(new)) and set(said) == {"yes", "no", "review"}
    assert 0.59 < np.mean(said == "review") < 0.67 and not result.useless
    assert sum(result.comparison[0].tally.answers.values()) == result.counts.safety
    assert sc.recheck(result.model, new, record=False).rules[0].estimate < 0.01


def test_review_is_offered_where_two_rules_conflict():
    trial = sc.rehearse(cases(), "y", BOTH, inputs="x", record=False)
    assert trial.explanation.cause == "conflict" and "review" in trial.explanation.text
    assert trial.alternatives[0].changes["review"] and trial.alternatives[0].chance > 0.8


def test_the_share_under_review_can_be_held_level_between_groups():
    table = cases(20_000).assign(g=lambda rows: np.where((rows.x > 0.55) & (rows.g == "a"), "a", "b"))
    rules = ["PRECISION >= 0.8", "NPV >= 0.85", "gap(REVIEW, g) <= 0.1"]
    free, level = (
        sc.train(table, "y", own, review=True, inputs=["x", "g"], record=False) for own in (rules[:2], rules)
    )
    gaps = [np.ptp(pd.Series(one.model.predict(table) == "review").groupby(table.g).mean()) for one in (free, level)]
    assert gaps[0] > 0.15 and gaps[1] <= 0.1


@pytest.mark.parametrize(
    ("third", "apart"), [("REVIEW <= 0.9", True), ("REVIEW >= 0.1", False), ("ACC >= 0.6", False), ("FNR <= 0.5", True)]
)
def test_the_two_ends_are_tested_apart_only_where_no_rule_joins_them(third, apart):
    settings = TrainSettings(rules=tuple(map(sc.Rule, [*BOTH, third])), target="y", inputs=("x",), review=True)
    assert isinstance(rehearse(make_problem(cases(), settings)).order, TwoLadders) == apart


def test_one_ladder_never_changes_the_answers_of_the_other():
    settings = TrainSettings(rules=tuple(map(sc.Rule, BOTH)), target="y", inputs=("x", "g"), review=True)
    rehearsal, new = rehearse(make_problem(cases(), settings)), cases(seed=1)
    first, *rest = (rehearsal.search.family.ship(weights).predict(new) for weights in rehearsal.order.weights)
    for place, said in enumerate(rest):
        other = "no" if place < rehearsal.order.turn else "yes"
        assert np.array_equal(said == other, first == other) and (first == said)[first != "review"].all()


@pytest.mark.parametrize(
    ("rule", "how", "words"),
    [
        ("REVIEW <= 0.2", {}, "No case is sent for review"),
        ("MEAN(error) <= 0", {"review": True}, "has no error"),
        (BOTH[0], {"review": True, "select": 0.2}, "fixed share"),
        (BOTH[0], {"review": True, "costs": {"fp": 1, "fn": 2}}, "what a review costs"),
    ],
)
def test_what_has_no_meaning_is_refused(rule, how, words):
    with pytest.raises(sc.InputError, match=words):
        sc.train(cases(), "y", rule, **how)


def test_the_estimator_answers_review_and_scores_the_decided_cases():
    table = cases().assign(y=lambda rows: 1 * (rows.y == "yes"))
    fitted = sc.SeldonianClassifier(rules=BOTH, review=True, record=False).fit(table[["x"]], table.y)
    assert fitted.predict(pd.DataFrame({"x": [0.01, 0.5, 0.99]})).tolist() == [0, "review", 1]
    assert 0.9 < fitted.score(table[["x"]], table.y) < 0.96


def test_a_trained_model_is_not_left_at_its_timid_start():
    """With these chances, the limits allow a band from -0.65 to 0.65, which holds 48% of the cases."""
    shares = []
    for seed in range(12):
        rng = np.random.default_rng(seed)
        x = rng.normal(size=4000)
        table = pd.DataFrame({"x": x, "y": 1 * (rng.random(4000) < 1 / (1 + np.exp(-2 * x)))})
        model = sc.train(table, "y", BOTH, review=True, model="linear", record=False).model
        shares.append(np.mean(model.predict(table) == "review") if model else 1.0)
    assert np.sort(shares)[-2] < 0.7


def test_a_cap_on_review_need_not_be_kept_by_the_first_and_widest_band():
    """60% is the least, and the margins of the two rules add about 7 points, and its own 2."""
    runs = [
        sc.train(cases(seed=seed), "y", [*BOTH, "REVIEW <= 0.75"], score="x", review=True, record=False)
        for seed in range(8)
    ]
    assert sum(run.passed for run in runs) >= 7

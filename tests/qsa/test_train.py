from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.linear_model import LogisticRegression

import seldonian_core as sc
from benchmarks.cases import PUBLISHED
from seldonian_core.data.examples import EXAMPLES
from seldonian_core.jobs.train.settings import TrainSettings
from seldonian_core.models.loading import read_model
from seldonian_core.qsa.problem import make_problem
from seldonian_core.qsa.rehearsal import rehearse
from seldonian_core.qsa.safety import certify
from seldonian_core.qsa.sequence import Ladder
from seldonian_core.qsa.split import Splitter

XZ = ["x", "z"]
FOUR_FIFTHS = "ratio(PR, g) >= 0.8"


def ratio(table, said):
    rates = pd.Series(said == "yes").groupby(table.g).mean()
    return rates.min() / rates.max()


def test_a_binding_rule_is_kept_on_new_cases_at_a_small_cost(people):
    result, new = sc.train(people(8000), "y", [FOUR_FIFTHS], inputs=XZ), people(100_000, 1)
    model, unconstrained, trivial = result.comparison
    assert result.passed and result.explanation is None and not result.useless
    assert 0.8 <= ratio(new, result.model.predict(new)) < 0.9
    assert unconstrained.rules[0] > 0 and unconstrained.quality > model.quality > trivial.quality + 0.15


def test_a_slack_rule_costs_nothing_against_scikit_learn(people):
    table, new = people(), people(50_000, 1)
    said = sc.train(table, "y", ["FPR <= 0.9"], inputs=XZ).model.predict(new)
    assert (said == new.y).mean() > LogisticRegression().fit(table[XZ], table.y).score(new[XZ], new.y) - 0.003


def test_the_tutorials_rule_has_its_tree_and_the_intervals_of_a_hand_calculation(shared_file):
    table = sc.read_table(shared_file("gpa.csv"))
    rehearsal = rehearse(
        make_problem(
            table, TrainSettings(rules=(sc.Rule("|MSE_Male - MSE_Female| - 1"),), target="gpa", method="textbook")
        )
    )
    result, safety = certify(rehearsal), table.iloc[rehearsal.split.safety]
    squares = (result.model.predict(safety) - safety.gpa) ** 2
    men, women = (
        stats.ttest_1samp(squares[safety.gender == g], 0).confidence_interval(0.975) for g in ("male", "female")
    )
    minus, magnitude, difference, male, female, one = result.rules[0].trace.root.walk()
    assert [node.label for node in (minus, magnitude, difference, one)] == ["-", "abs", "-", "1"]
    assert (male.lower, male.upper, female.lower, female.upper) == pytest.approx((*men, *women))
    assert (difference.lower, difference.upper) == pytest.approx((men.low - women.high, men.high - women.low))
    assert (minus.lower, minus.upper) == pytest.approx((-np.inf, men.high - women.low - 1))


def test_the_tutorials_exercise_is_solved():
    example, solved = EXAMPLES["tutorial"], 0
    for seed in range(30):
        model = sc.train(example.make(seed), "y", [sc.Rule(*rule) for rule in example.rules]).model
        if model:
            intercept, both = model.predict(pd.DataFrame({"x": [0.0, 1.0]}))
            solved += 1.25 <= 1 + intercept**2 + (both - intercept - 1) ** 2 <= 2
    assert solved >= 24


@pytest.mark.parametrize("case", PUBLISHED, ids=lambda case: case.name)
def test_the_saved_model_keeps_each_published_rule_on_the_whole_file(case, shared_file, tmp_path):
    shared_file("gpa.csv")
    models = [model for seed in (1, 2, 3) if (model := sc.train(case.sample(), **case.arguments, seed=seed).model)]
    assert len(models) >= 2
    for model in models:
        model.save(tmp_path / "model.json")
        assert not case.breaks(sc.load_model(tmp_path / "model.json").predict(case.population))


@pytest.mark.parametrize("settings", [{}, {"select": 0.3}, {"model": "boosted"}, {"method": "strict"}], ids=str)
def test_what_is_tested_is_the_exported_models_own_output(people, settings):
    table = people()
    rehearsal = rehearse(
        make_problem(table, TrainSettings(rules=(sc.Rule("PR <= 0.4"),), target="y", inputs=("x", "z"), **settings))
    )
    result = certify(rehearsal)
    said = read_model(result.model.to_json()).predict(table.iloc[rehearsal.split.safety])
    assert result.rules[0].estimate == pytest.approx((said == "yes").mean() - 0.4, abs=1e-12)


@pytest.mark.parametrize(
    "settings", [{}, {"model": "boosted"}, {"select": 0.3}, {"objective": "balanced_accuracy"}], ids=str
)
def test_nothing_in_the_safety_rows_reaches_the_candidate(people, settings):
    table = people().assign(person=np.arange(4000), kind=["u", "v"] * 2000)
    chosen = TrainSettings(
        rules=(sc.Rule(FOUR_FIFTHS),), target="y", inputs=("x", "z", "kind"), unit="person", seed=1, **settings
    )

    def rehearsed():
        problem = make_problem(table, chosen)
        return rehearse(problem, Splitter(problem, origin=0))

    first = rehearsed()
    table.loc[first.split.safety, ["x", "z", "y", "g", "kind"]] = [1e6, np.nan, "no", "b", "u"]
    second = rehearsed()
    assert all(np.array_equal(*pair) for pair in zip(first.order.weights, second.order.weights, strict=True))
    assert first.chance == second.chance


def test_the_order_of_rows_and_columns_does_not_matter(people):
    table = people()
    one, other = (
        sc.train(t, "y", [FOUR_FIFTHS], inputs=XZ) for t in (table, table.sample(frac=1, random_state=0).iloc[:, ::-1])
    )
    assert one.model.to_json() == other.model.to_json()


def test_each_rule_has_its_own_delta_and_no_solution_gives_no_model(people):
    result = sc.train(people(), "y", [sc.Rule("FPR <= 0.5", 0.2, "loose"), "ACC >= 0.95"], inputs=XZ, delta=0.01)
    assert [(rule.name, rule.delta, rule.passed) for rule in result.rules] == [("loose", 0.2, True), ("", 0.01, False)]
    assert not result.passed and result.model is None


def test_candidates_are_tested_in_order_and_the_first_failure_ends_it(people):
    rehearsal = rehearse(
        make_problem(people(), TrainSettings(rules=(sc.Rule(FOUR_FIFTHS),), target="y", inputs=("x", "z")))
    )
    safe, bolder = rehearsal.order.weights[:2]
    for order, expected in (
        ([safe, rehearsal.search.family.best, bolder], safe),
        ([rehearsal.search.family.best, safe], None),
    ):
        tried = replace(rehearsal)
        tried.__dict__["order"] = Ladder(order, 0.5)
        model = certify(tried).model
        assert model is None if expected is None else np.array_equal(model.weights, expected)


def test_text_categories_and_empty_cells_need_no_preparation(people):
    table = people().drop(columns=["amount", "grade"]).assign(id=[f"P{n}" for n in range(4000)])
    table["x"], table["z"] = table.x.mask(table.index % 9 == 0), np.where(table.z > 0, "High ", None)
    result = sc.train(table, "y", ["gap(FPR, g) <= 0.3"])
    assert result.model.inputs == XZ and result.comparison[0].quality > 0.7


def test_a_pass_by_the_trivial_model_is_called_useless(people):
    assert 'always "no"' in sc.train(people(), "y", ["PR <= 0.01"], inputs=XZ).useless


def test_a_randomised_model_keeps_drawing(people):
    table = people()
    model = sc.train(table, "y", [FOUR_FIFTHS], inputs=XZ, randomised=True).model
    assert (model.predict(table) != model.predict(table)).any()
    assert (read_model(model.to_json()).predict(table) != read_model(model.to_json()).predict(table)).any()


@pytest.mark.parametrize("costs", [{"fp": 1, "fn": 9}, {"fp": "one", "fn": "nine"}])
def test_costs_flag_only_the_riskier_rows(costs):
    risk = np.tile([0.05, 0.2], 5000)
    table = pd.DataFrame({"risk": risk, "y": np.random.default_rng(0).random(10_000) < risk, "one": 1, "nine": 9})
    result = sc.train(table, "y", ["PR <= 0.9"], costs=costs)
    assert result.model.predict(table[:2]).tolist() == [False, True]
    assert result.comparison[0].quality == pytest.approx((0.05 * 9 + 0.8) / 2, abs=0.04)


def test_select_takes_about_that_share_and_keeps_ties_together(people):
    new = people(50_000, 1)
    said = sc.train(people(20_000), "y", [FOUR_FIFTHS], inputs=XZ, select=0.2).model.predict(new)
    assert (said == "yes").mean() == pytest.approx(0.2, abs=0.02) and ratio(new, said) >= 0.8
    tied = people().assign(x=lambda t: (t.x > 0.3) * 1 + (t.x > 1.4))
    model = sc.train(tied, "y", ["PR <= 0.5"], inputs=["x"], select=0.2).model
    assert model.predict(pd.DataFrame({"x": [0, 1, 2]})).tolist() == ["no", "no", "yes"]


def test_mean_absolute_error_predicts_the_median():
    table = pd.DataFrame({"x": 0, "y": np.random.default_rng(0).lognormal(size=20_000)})
    said = [
        sc.train(table, "y", ["MAE <= 9"], objective=name, record=False).model.predict(table[:1])[0]
        for name in ("mae", "mse")
    ]
    assert said == pytest.approx([1, np.exp(0.5)], abs=0.08)


def test_weights_change_the_fit():
    table = pd.DataFrame({"y": [0, 0, 1] * 500, "w": [1, 1, 9] * 500})
    assert sc.train(table, "y", ["PR <= 1.1"], weight="w").model.predict(table[:1])[0] == 1


def test_a_column_that_repeats_like_an_identifier_is_the_unit_unless_denied(people):
    table = people().assign(patient_id=np.arange(4000) // 10)
    found, denied = (
        sc.train(table, "y", ["PR <= 0.9"], inputs=XZ, unit=unit, record=False).counts for unit in (None, False)
    )
    assert (found.safety_units, denied.safety_units) == (found.safety / 10, denied.safety)


def test_the_candidate_share_grows_for_a_slack_rule_but_not_for_a_hopeless_one(people):
    table = people(600).assign(**{f"noise{n}": np.random.default_rng(n).normal(size=600) for n in range(20)})
    slack, hopeless = (
        sc.train(table.drop(columns=["amount", "grade"]), "y", [rule], record=False).counts
        for rule in ("ACC >= 0.4", "ACC >= 0.99")
    )
    assert slack.candidate > 300 and hopeless.candidate == 210


def test_many_classes(people):
    new = people(50_000, 1)
    said = sc.train(
        people(), "grade", ['TPR("mid") >= 0.7', 'CONFUSION("high", "low") <= 0.05'], inputs=XZ
    ).model.predict(new)
    assert (said[new.grade == "mid"] == "mid").mean() >= 0.7 and (said == new.grade).mean() > 0.5


@pytest.mark.parametrize(
    ("rule", "holds"),
    [
        ("CVAR(error, 0.1) <= 1.3", lambda e: e.nlargest(len(e) // 10).mean() <= 1.3),
        ("QUANTILE(error, 0.9) <= 0.8", lambda e: e.quantile(0.9) <= 0.8),
        ("VARIANCE(error) >= 1.3", lambda e: e.var() >= 1.3),
        ("P(error > 0.5) <= 0.1", lambda e: (e > 0.5).mean() <= 0.1),
        ("P(over) <= 0.1", lambda e: (e > 0.5).mean() <= 0.1),
        ("over <= 0.1", lambda e: (e > 0.5).mean() <= 0.1),
        ("excess <= 0.2", lambda e: e.clip(0).mean() <= 0.2),
        ("written <= 0.2", lambda e: e.clip(0).mean() <= 0.2),
        ("middle <= -0.3", lambda e: e.median() <= -0.3),
    ],
)
def test_risk_measures_and_your_own_variables_steer_the_search(people, rule, holds):
    def median_interval(rows, prediction, delta):
        errors = np.sort(prediction - rows.amount)
        low = int(stats.binom.ppf(delta, len(errors), 0.5)) - 1
        return errors[low], errors[-low - 1]

    variables = {
        "over": lambda rows, prediction: prediction - rows.amount > 0.5,
        "excess": sc.Estimator(lambda rows, prediction: (prediction - rows.amount).clip(0), range=(0, np.inf)),
        "written": "max(error, 0)",
        "middle": sc.OwnInterval(lambda rows, prediction: (prediction - rows.amount).median(), median_interval),
    }
    result, new = sc.train(people(), "amount", [rule], inputs=XZ, variables=variables), people(50_000, 1)
    assert result.comparison[1].rules[0] > 0 and holds(result.model.predict(new) - new.amount)
    assert result.comparison[0].quality < 2.2


def test_strict_asks_for_a_range_clips_to_it_and_refuses_data_outside(people):
    table = people().assign(amount=lambda t: t.amount.clip(-2, 3))
    with pytest.raises(sc.InputError, match='lowest and highest value that "amount"'):
        sc.train(table, "amount", ["MSE <= 2"], method="strict")
    with pytest.raises(sc.InputError, match="between -2 and 2"):
        sc.train(table, "amount", ["MSE <= 2"], method="strict", ranges={"amount": (-2, 2)})
    result = sc.train(table, "amount", ["MSE <= 2"], method="strict", ranges={"amount": (-2, 3)}, inputs=XZ)
    assert result.exact and result.model.predict(pd.DataFrame({"x": [-99, 99], "z": 0})).tolist() == [-2, 3]


def test_a_saved_model_can_be_the_current_solution(people):
    old = sc.train(people(seed=1), "y", ["PR <= 1.1"], inputs=["x"]).model
    result = sc.train(people(), "y", ["ACC >= current(ACC)"], inputs=XZ, current=old)
    assert result.passed and "made worse" in result.rules[0].trace.root.children[1].bound


def test_a_split_by_time_certifies_on_the_latest_period_and_keeps_units_apart(people):
    days = np.sort(np.random.default_rng(0).integers(365, size=4000))
    table = people().assign(
        day=pd.Timestamp("2024-01-01") + pd.to_timedelta(days, "D"), patient=np.arange(4000) // 7 * 3 % 500
    )
    rehearsal = rehearse(
        make_problem(
            table, TrainSettings(rules=(sc.Rule("FPR <= 0.5"),), target="y", inputs=("x",), time="day", unit="patient")
        )
    )
    early, late = (table.iloc[index] for index in (rehearsal.split.candidate, rehearsal.split.safety))
    assert early.day.max() < late.day.min() and not set(early.patient) & set(late.patient)
    assert f"from {late.day.min():%Y-%m-%d} to {late.day.max():%Y-%m-%d}" in certify(rehearsal).assumptions[0]


def test_rows_that_depend_on_their_past_are_joined_into_blocks(people):
    table = people(20_000).assign(day=np.arange(20_000))
    slow = table.assign(amount=table.amount + np.random.default_rng(0).normal(size=1000).repeat(20))
    blocks = [
        sc.train(t, "amount", ["abs(ME) <= 0.5"], inputs=XZ, time="day", record=False).counts.block
        for t in (table, slow)
    ]
    assert blocks[0] == 1 and blocks[1] > 20


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"target": "yy"}, 'Did you mean "y"'),
        ({"rules": []}, "no rule yet"),
        ({"rules": [3]}, "A rule is text"),
        ({"delta": 0}, "delta must be"),
        ({"delta": "5%"}, "delta must be"),
        ({"method": "best"}, "no method"),
        ({"inputs": ["y"]}, "cannot be an input"),
        ({"costs": {"fp": 1}}, "both costs"),
        ({"costs": {"fp": 1, "fn": -1}}, "A cost must be"),
        ({"select": 20}, "share to select"),
        ({"weight": "x"}, "at least 0"),
        ({"time": "g"}, "no order"),
        ({"ranges": {"x": 3}}, "two ends"),
        ({"method": "sequence", "randomised": True}, "fixed decisions"),
        ({"seed": 1.5}, "whole number"),
        ({"rules": ["f <= 1"], "variables": {"f": lambda rows, prediction: 1 / 0}}, '"f" raised ZeroDivisionError'),
        ({"rules": ["f <= 1"], "variables": {"f": lambda rows, prediction: rows.x * np.nan}}, '"f" gave NaN'),
    ],
)
def test_bad_input_is_named(people, arguments, message):
    with pytest.raises(sc.InputError, match=message):
        sc.train(people(200), **{"target": "y", "rules": ["PR <= 0.5"]} | arguments)


@pytest.mark.parametrize("rows", [4, 7, 30])
@pytest.mark.parametrize(
    ("target", "rule"),
    [
        ("y", "gap(FPR, g) <= 0.1"),
        ("amount", "gap(ME, g) <= 0.1"),
        ("amount", "CVAR(error, 0.1) <= 9"),
        ("y", FOUR_FIFTHS),
    ],
)
def test_tiny_tables_get_a_reason(people, rows, target, rule):
    result = sc.train(people(rows, 3), target, [rule], inputs=XZ)
    assert result.useless if result.passed else result.explanation.cause in ("more_data", "small_group")

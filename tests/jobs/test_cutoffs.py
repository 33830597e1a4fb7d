"""Cut-offs on scores that exist. Expected answers are worked out here, from the stated cut-off alone."""

import json
import pickle

import numpy as np
import pandas as pd
import pytest
from scipy.stats import binom
from sklearn.linear_model import LogisticRegression
from sklearn.svm import LinearSVC

import seldonian_core as sc
from seldonian_core.cli import main
from seldonian_core.models.loading import read_model
from seldonian_core.report.page import report_html


def scored(rows=4000, seed=0):
    """The score is the true chance of a yes in group "a", and too low in group "b"."""
    rng = np.random.default_rng(seed)
    chance, group = rng.random(rows) ** 2, rng.choice(["a", "b"], rows)
    return pd.DataFrame(
        {"risk": chance * np.where(group == "b", 0.5, 1), "g": group, "y": 1 * (rng.random(rows) < chance)}
    )


def cut(table, rules="TPR >= 0.9", **how):
    return sc.train(table, "y", rules, **{"score": "risk", "record": False, "unit": False} | how)


def test_it_states_its_cut_off_and_does_just_that():
    result, new = cut(scored()), scored(seed=1)
    at = result.model.cutoffs["everyone"]
    new.loc[:2, "risk"] = at, np.nextafter(at, 0), np.nextafter(at, 1)
    for model in (result.model, read_model(result.model.to_json()), pickle.loads(pickle.dumps(result)).model):
        assert np.array_equal(model.predict(new), new.risk >= at)
    assert f'"risk" is at least {at:g}.' in result.headline and "not built or tuned on these rows" in result.headline
    assert f"{at:g}" in report_html(result)


def test_nearly_all_rows_test_and_no_margin_is_left_unspent():
    table = scored()
    result = cut(table)
    real = np.sort(table.risk[table.y == 1])
    allowed = binom.ppf(0.05, len(real), 0.1)  # the most misses that an exact test of every row would pass
    assert result.counts.safety >= 0.96 * len(table)
    assert abs(np.searchsorted(real, result.model.cutoffs["everyone"]) - allowed) <= 12


@pytest.mark.parametrize(
    ("change", "words"),
    [(lambda risk: (850 - 500 * risk).round(), "at most"), (lambda risk: np.exp(40 * risk), "at least")],
)
def test_the_scale_and_the_direction_of_a_score_do_not_matter(change, words):
    table = scored()
    changed = table.assign(risk=change(table.risk))
    result = cut(changed)
    assert words in result.model.in_words
    assert result.model.predict(changed).mean() == pytest.approx(cut(table).model.predict(table).mean(), abs=0.02)


def test_whole_scores_get_a_whole_cut_off():
    table = scored().assign(risk=lambda rows: np.ceil(10 * rows.risk))
    assert cut(table, "PRECISION >= 0.6").model.cutoffs["everyone"] in range(2, 11)


def test_the_goal_follows_from_the_rules_unless_it_is_given():
    table = scored()
    loose = [cut(table, "TPR >= 0.2", objective=goal).model.predict(table) for goal in (None, "accuracy")]
    caught = [said[table.y == 1].mean() for said in loose]
    assert 0.2 < caught[0] < 0.26 and caught[1] > 0.5
    assert 0.17 < cut(table, "FPR <= 0.2").model.predict(table)[table.y == 0].mean() < 0.2


def test_each_group_gets_its_own_cut_off_only_if_the_user_allows():
    table, rule = scored(12_000), "smallest(TPR, g) >= 0.8"
    one, each = cut(table, rule).model, cut(table, rule, inputs="g").model
    assert one.inputs == ["risk"] and each.inputs == ["risk", "g"]
    assert each.cutoffs["b"] == pytest.approx(each.cutoffs["a"] / 2, rel=0.25)
    assert np.array_equal(each.predict(table), table.risk >= table.g.map(each.cutoffs))
    assert np.array_equal(read_model(each.to_json()).predict(table.assign(g=table.g.str.upper())), each.predict(table))
    assert each.predict(table).mean() < one.predict(table).mean() - 0.04


def test_own_cut_offs_are_offered_where_one_cannot_keep_the_rule():
    rules = ["gap(TPR, g) <= 0.1", "0.4 <= TPR <= 0.7"]
    trial = sc.rehearse(scored(12_000), "y", rules, score="risk", record=False, unit=False)
    assert 'Give each group of "g" its own cut-off' in [fix.label for fix in trial.alternatives]


def test_a_case_with_no_score_gets_no_answer_and_the_promise_says_so():
    table = scored()
    table.loc[::10, "risk"] = np.nan
    result = cut(table)
    assert "400 of 4,000 rows with no score" in result.headline
    assert [said is None for said in result.model.predict(table[:3])] == [True, False, False]


@pytest.mark.parametrize(
    ("how", "words"),
    [
        ({"score": "g"}, "numbers"),
        ({"score": "y"}, "cannot be the score"),
        ({"score": "flat"}, "never varies"),
        ({"inputs": "noise"}, "groups"),
        ({"model": "boosted"}, "does not use model"),
        ({"score": object()}, "score must be"),
    ],
)
def test_what_cannot_be_done_is_refused(how, words):
    with pytest.raises(sc.InputError, match=words):
        cut(scored().assign(flat=1.0, noise=np.arange(4000) / 7), **how)


def test_a_score_fitted_on_these_rows_gets_no_certificate():
    result = cut(scored(), fitted_here=True)
    assert (result.status, result.model, result.nearest) == ("exploratory", None, None)


@pytest.mark.parametrize("kind", [LogisticRegression, LinearSVC])
@pytest.mark.parametrize("yes", ["good", "bad"])
def test_a_fitted_model_serves_as_a_score(kind, yes):
    old, table = (scored(seed=seed).assign(y=lambda rows: np.where(rows.y, "bad", "good")) for seed in (5, 0))
    fitted = kind().fit(old[["risk"]], old.y)
    model = cut(table, score=fitted, positive=yes).model
    assert 0.9 < np.mean(model.predict(table[["risk"]])[table.y == yes] == yes) < 0.94
    assert "at least" in model.in_words


def test_another_fitted_model_on_the_same_rows_is_no_repeat():
    old, table = scored(seed=5), scored()
    first, second = (LogisticRegression(C=strength).fit(old[["risk"]], old.y) for strength in (1, 0.9))
    runs = [sc.train(table, "y", "TPR >= 0.9", score=one).status for one in (first, first, second)]
    assert runs == ["certified", "certified", "exploratory"]


def test_a_fitted_model_or_a_condition_serves_as_answers():
    old, table = scored(seed=5), scored()
    fitted = LogisticRegression().fit(old[["risk"]], old.y)
    chances, how = fitted.predict_proba(table[["risk"]])[:, 1], {"rules": "PR <= current(PR)", "record": False}
    for more, share in (({}, np.mean(chances > 0.5)), ({"threshold": 0.2}, np.mean(chances >= 0.2))):
        own, today = sc.audit(table, "y", prediction=fitted, current="risk >= 0.3", **how, **more).comparison
        assert own.tally.answers["1"] == round(share * len(table))
        assert today.tally.answers["1"] == (table.risk >= 0.3).sum()
    assert sc.audit(table, "y", prediction="risk >= 2", current=fitted, **how).passed


def test_a_cut_off_can_be_rechecked():
    model = read_model(cut(scored(), "TPR >= 0.8").model.to_json())
    drifted = scored(seed=2).assign(risk=lambda rows: rows.risk / 2)
    assert sc.recheck(model, drifted, record=False).rules[0].verdict == "broken"


def test_the_command_line(tmp_path, capsys):
    (table := scored()).to_csv(data := tmp_path / "scores.csv", index=False)
    options = ["--target", "y", "--score", "risk", "--rule", "TPR >= 0.9", "--json", "--out", str(tmp_path)]
    assert main(["run", str(data), *options]) == 0
    at = json.loads(capsys.readouterr().out)["cutoffs"]["everyone"]
    assert (
        main(["predict", str(tmp_path / "model.json"), str(data), "--drivers", "--out", str(tmp_path / "out.csv")]) == 0
    )
    assert np.array_equal(pd.read_csv(tmp_path / "out.csv").prediction, table.risk >= at)


def test_a_new_fitted_model_can_be_set_against_the_old_one():
    old, table = scored(seed=5), scored()
    new, today = (LogisticRegression(class_weight=own).fit(old[["risk"]], old.y) for own in ("balanced", None))
    rule = "TPR >= current(TPR)"
    audited = sc.audit(table, "y", prediction=new, current=today, rules=rule, record=False)
    assert [one.tally.answers["1"] for one in audited.comparison] == [
        one.predict(table[["risk"]]).sum() for one in (new, today)
    ]
    assert cut(table, rule, score=new, current=today).passed


def test_a_cut_off_on_a_certified_model_takes_that_models_rows():
    earlier, new = sc.train(scored(seed=5), "y", "FPR <= 0.5", record=False).model, scored(seed=1)
    model = pickle.loads(pickle.dumps(cut(scored(), score=earlier).model))
    assert 0.88 < model.predict(new)[new.y == 1].mean() < 0.94


def test_a_growing_table_retests_one_fitted_model_and_no_other():
    old, table = scored(seed=5), scored(9000, seed=3)
    first, second = (LogisticRegression(C=strength).fit(old[["risk"]], old.y) for strength in (1, 0.1))
    runs = [
        sc.train(table[:rows], "y", "TPR >= 0.8", score=one, method="sequence")
        for rows, one in ((3000, first), (6000, first), (9000, second))
    ]
    assert runs[1].counts.safety == runs[0].counts.safety + 3000
    assert runs[2].status == "exploratory"


@pytest.mark.parametrize("damage", [{"score": "other"}, {"score": "g"}, {"by": []}, {"by": ["other"]}])
def test_a_file_whose_columns_disagree_is_damaged(damage):
    saved = json.loads(cut(scored(), inputs="g").model.to_json())
    with pytest.raises(sc.InputError, match="damaged"):
        read_model(json.dumps(saved | damage))


def test_scores_too_small_to_square_are_refused():
    with pytest.raises(sc.InputError, match="too small"):
        cut(scored().assign(risk=lambda rows: rows.risk * 1e-200))


def test_numbered_groups_get_their_own_cut_offs():
    model = cut(scored().assign(branch=np.arange(4000) % 25), inputs="branch").model
    assert set(model.cutoffs) == {*(f"branch {number}" for number in range(25)), "anyone else"}


def test_a_good_choice_of_a_fixed_share_is_not_called_useless():
    """Saying yes to all has the higher F1, but does not select a share."""
    assert not cut(scored(), "TPR >= 0.1", positive=0, select=0.3, objective="highest F1").useless


def test_those_who_get_a_yes_are_not_called_a_group():
    explanation = cut(scored(), "PRECISION >= 0.999").explanation
    assert explanation.cause != "small_group" and "merge" not in explanation.text


def test_a_few_lucky_rows_do_not_make_a_pass_look_likely():
    """No cut-off has a precision of 95% here, since no case has a chance above that."""
    chances = []
    for seed in range(20):
        risk, luck = np.random.default_rng(seed).random((2, 1000))
        table = pd.DataFrame({"risk": risk, "y": 1 * (luck < np.minimum(1.4 * risk, 0.93))})
        chances.append(sc.rehearse(table, "y", "PRECISION >= 0.95", score="risk", record=False, unit=False).chance)
    assert np.mean(chances) < 0.5


@pytest.mark.parametrize(("weight", "words"), [(1e300, "at least minus infinity"), (-1e300, "at least infinity")])
def test_a_cut_off_that_takes_everyone_or_no_one_can_be_stated(weight, words):
    saved = json.loads(cut(scored()).model.to_json())
    assert words in read_model(json.dumps(saved | {"weights": [[1.0, weight]]})).in_words

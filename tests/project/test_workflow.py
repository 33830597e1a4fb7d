from dataclasses import make_dataclass, replace

import numpy as np
import pandas as pd
import pytest

from seldonian_core.data.examples import EXAMPLES
from seldonian_core.errors import InputError
from seldonian_core.jobs.audit.settings import AuditSettings
from seldonian_core.jobs.catalogue import read_settings
from seldonian_core.jobs.train.settings import TrainSettings
from seldonian_core.project import workflow
from seldonian_core.project.runs import read_run
from seldonian_core.project.store import Conflict, Store
from seldonian_core.project.workflow import Workflow, open_ledger
from seldonian_core.qsa import rungs
from seldonian_core.qsa.settings import Rule, setting

EASY, HARD = (TrainSettings(rules=(Rule(text),), target="y", inputs=("x",)) for text in ("ACC >= 0.6", "ACC >= 0.9"))
RELEASED_KEY = "e879e14981fb63e212b5e0d71cf428bc"  # of EASY on cases(), as version 0.1.0 stored it
AUDIT = AuditSettings(rules=(Rule("PR <= 0.55"),), prediction="x >= 0")


def cases(rows=1000, seed=0):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=rows)
    return pd.DataFrame({"x": x, "z": rng.normal(size=rows), "y": 1 * (x + rng.normal(size=rows) > 0)})


def flow(table, settings, project=None):
    return Workflow(open_ledger(Store(), table, settings), table, settings, project)


def grown(table, rows, seed):
    return pd.concat([table, cases(rows, seed)], ignore_index=True)


def test_rehearsal_is_free_and_certifying_spends():
    for settings in (HARD, replace(HARD, seed=5), EASY):
        flow(cases(), settings).rehearse()
    assert flow(cases(), EASY).certify().passed
    assert not flow(cases(), EASY).eligibility.known.fresh.any()


@pytest.mark.parametrize(
    ("change", "settings"),
    [
        (lambda t: t, replace(EASY, seed=1)),
        (lambda t: t.sample(frac=1, random_state=0), EASY),
        (lambda t: t.assign(more=t.x * 2), EASY),
        (lambda t: t.round({"z": 1}), EASY),
    ],
)
def test_another_run_on_spent_rows_is_exploratory(change, settings):
    assert flow(cases(), HARD).certify().status == "no_solution"
    result = flow(change(cases()), settings).certify()
    assert (result.status, result.passed, result.model) == ("exploratory", False, None)
    assert result.rules[0].passed and "Exploratory" in result.headline


@pytest.mark.parametrize(
    "settings", [EASY, replace(EASY, randomised=True), replace(EASY, time="z")], ids=["plain", "randomised", "time"]
)
def test_an_identical_run_gives_the_same_certificate(settings):
    first = flow(cases(), settings).certify()
    again = flow(cases().sample(frac=1, random_state=0), settings).certify()
    assert again.passed and again.model.to_json() == first.model.to_json()


def test_appended_rows_certify_and_every_attempt_is_listed():
    flow(cases(), HARD).certify()
    second = flow(grown(cases(), 600, 1), EASY)
    assert second.rehearse().split.safety.min() >= 1000
    result = second.certify()
    assert result.passed and len(result.attempts) == 3 and "at most 10%" in result.attempts[-1]


def test_planned_attempts_share_delta_hide_failures_and_stop_at_a_pass():
    first = flow(cases(), replace(HARD, tries=3)).certify()
    foretold = flow(cases(), replace(HARD, tries=3)).rehearse().point.forecast
    assert first.rules[0].withheld and first.rules[0].estimate == pytest.approx(foretold.levels[0])
    assert first.rules[0].trace.root.children[1].rows == first.counts.candidate
    second = flow(cases(), EASY).certify()
    assert second.passed and second.rules[0].delta == 0.05
    assert second.rules[0].trace.root.delta == pytest.approx(0.05 / 3)
    assert flow(cases(), replace(EASY, inputs=("x", "z"))).certify().status == "exploratory"


def test_a_plan_runs_out_and_cannot_be_loosened():
    flow(cases(), replace(HARD, tries=2)).certify()
    with pytest.raises(InputError, match="less confidence"):
        flow(cases(), replace(EASY, delta=0.2)).certify()
    assert not flow(cases(), replace(HARD, inputs=("z",))).certify().rules[0].withheld
    assert flow(cases(), EASY).certify().status == "exploratory"


def test_an_audit_ends_a_plan_whose_rows_it_shows():
    flow(cases(), replace(HARD, tries=3)).certify()
    assert flow(cases(), AUDIT).certify().status == "exploratory"
    assert flow(cases(), EASY).certify().status == "exploratory"


def test_a_later_try_is_never_tested_on_rows_that_were_read():
    table = cases().assign(day=np.arange(1000), person=np.arange(1000) % 300)
    first = flow(table, replace(HARD, tries=3, time="day"))
    read = first.rehearse().read
    first.certify()
    assert not read[flow(table, replace(EASY, time="day", unit="person", share=0.1)).splitter.at(0.1).safety].any()


def test_a_new_log_with_the_same_episode_numbers_is_asked_about():
    settings = replace(read_settings(EXAMPLES["gridworld"].log), rules=(Rule("RETURN >= -1"),))
    first, second = (EXAMPLES["gridworld"].make(seed).assign(episode=lambda t: t.episode % 3000) for seed in (0, 1))
    flow(first, settings).certify()
    asked = flow(second, settings)
    assert asked.question
    asked.ledger.answer(False)
    assert flow(second, settings).certify().passed


def test_two_tabs_cannot_spend_the_same_rows():
    one, other = flow(cases(), EASY), flow(cases(), HARD)
    rehearsals = one.rehearse(), other.rehearse()
    other.certify(rehearsals[1])
    with pytest.raises(Conflict):
        one.certify(rehearsals[0])


def test_one_candidate_is_retested_as_rows_arrive():
    settings, table = replace(EASY, method="sequence", rules=(Rule("ACC >= 0.7"),)), cases(300)
    assert not flow(table, settings).certify().passed
    second = flow(grown(table, 6000, 1), settings)
    assert second.eligibility.kind == "retest"
    result = second.certify()
    assert result.passed and result.counts.safety > 6000 and "under the same delta" in result.attempts[-1]
    assert flow(grown(table, 6000, 1), settings).certify().passed


@pytest.mark.parametrize(("method", "rows"), [("sequence", 2200), ("tight", 2000)])
def test_an_audit_reads_its_earlier_rows_again_only_under_a_sequence(method, rows):
    flow(cases(200), replace(AUDIT, method=method)).certify()
    assert flow(grown(cases(200), 2000, 1), replace(AUDIT, method=method)).certify().counts.safety == rows


@pytest.mark.parametrize(("holdback", "status"), [(0.0, "exploratory"), (0.5, "certified")])
def test_a_repair_needs_rows_that_the_audit_held_back(holdback, status):
    assert flow(cases(), replace(AUDIT, holdback=holdback)).certify().counts.safety == 1000 * (1 - holdback)
    assert flow(cases(), EASY).certify().status == status


@pytest.mark.parametrize(("cheat", "status"), [(False, "certified"), (True, "exploratory")])
def test_after_freezing_only_the_safety_rows_labels_may_change(cheat, status):
    table = cases().assign(label=np.nan)
    rule = Rule("P(prediction = 1 and (label is empty or label != 0)) <= 0.1")
    settings = replace(EASY, rules=(rule,), added=("label",), share=0.4)
    candidates = flow(table, settings).candidate_rows()
    table.loc[candidates, "label"] = 1 - table.y
    frozen = flow(table, settings)
    safety = frozen.freeze(frozen.rehearse())
    table = table.copy()
    table.loc[safety, "label"] = 1 - table.y
    if cheat:
        table.loc[candidates[:100], "label"] = 1
    assert flow(table, settings).certify().status == status


def test_a_new_setting_leaves_a_stored_key_as_it_was():
    linear = replace(EASY, model="linear")
    assert flow(cases(), linear).key.endswith(RELEASED_KEY)
    grown = make_dataclass("Settings", [("later", int, setting(0, "A new one"))], bases=(TrainSettings,), frozen=True)
    assert flow(cases(), grown(**linear.values)).key.endswith(RELEASED_KEY)
    assert not flow(cases(), grown(**linear.values, later=1)).key.endswith(RELEASED_KEY)


def test_naming_the_yes_that_was_taken_before_is_the_same_run():
    assert flow(cases(), EASY).certify().passed
    assert flow(cases(), replace(EASY, positive=1)).certify().passed
    assert flow(cases(), replace(EASY, positive=0)).certify().status == "exploratory"


@pytest.mark.parametrize("in_project", [True, False])
def test_a_changed_search_never_certifies_another_model_on_a_repeat(monkeypatch, in_project):
    project = Store().create("p", {}).id if in_project else None
    settings = replace(EASY, rules=(Rule("PR <= 0.4"),))
    first = flow(cases(), settings, project).certify()
    monkeypatch.setattr(workflow, "REVISION", workflow.REVISION + 1)
    monkeypatch.setattr(rungs, "_REACH", {True: 0.5})
    again = flow(cases(), settings, project).certify()
    if in_project:
        assert again.passed and again.model.to_json() == first.model.to_json()
    else:
        assert first.passed and again.model is None
        assert "an earlier version of Seldonian Studio certified this run" in again.headline


def test_a_run_is_saved_whole():
    project = Store().create("p", {}).id
    passed, failed = flow(cases(), EASY, project).certify(), flow(cases(seed=1), HARD, project).certify()
    first, second = (read_run(run.document) for run in Store().runs(project))
    assert first.model.to_json() == passed.model.to_json() and first.rules == passed.rules
    assert second.explanation == failed.explanation and second.model is None

import hashlib
import os
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import seldonian_core as sc
from seldonian_core.data.examples import EXAMPLES
from seldonian_core.errors import InputError
from seldonian_core.project import questions
from seldonian_core.project.hand_labels import SAMPLE_COLUMN, hand_labelled_rule, label_column
from seldonian_core.project.project import CURRENT_COLUMN, Project
from seldonian_core.project.rows import candidate_index, ledger_of, workflow_of
from seldonian_core.project.sources import draw_new_sample, load_example, load_file, set_type
from seldonian_core.project.state import Entry, HandLabels, Mark, from_document, to_document
from seldonian_core.project.store import Stale, Store


def people(rows=2_000, seed=0):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=rows).round(4)
    outcome = np.where(x + rng.normal(size=rows) > 0, "yes", "no")
    return pd.DataFrame({"sex": rng.choice(["f", "m"], rows), "x": x, "z": rng.random(rows).round(4), "y": outcome})


def opened(table=None):
    project = Project.create(Store())
    load_file(project, (people() if table is None else table).to_csv(index=False).encode(), "people.csv")
    project.choose(target="y")
    return project


def other_tab(project):
    return Project(Store(), Store().load(project.id))


def test_everything_is_there_after_a_restart():
    project = opened()
    project.choose(costs={"fp": 1.0, "fn": "z"}, ranges={"z": (0.0, 1.0)}, positive="no")
    project.put_rule(Entry("PR <= 0.5", 0.01, "mine"), draft=Entry("unfinished ("))
    project.set_labels(HandLabels(5, 0.5, None, {"bad": {3: True, 10: False}}))
    again = other_tab(project)
    assert (again.state, again.key, again.name) == (project.state, project.key, "people")
    assert again.settings.added == (SAMPLE_COLUMN, "bad")
    assert again.table["bad"].dropna().to_dict() == {3: 1, 10: 0}


def test_the_key_follows_what_is_run():
    project, rule = opened(), Entry("PR <= 0.5")
    project.put_rule(rule)
    key = project.key
    project.put_rule(Entry("PR <= 0.1", on=False), draft=Entry("ACC"), answers={"asked": True})
    assert project.key == key
    keys = {key}
    for change in (
        lambda: project.put_rule(replace(rule, delta=0.01)),
        lambda: project.update(roles={"z": "unused"}),
        lambda: load_file(project, people(seed=1).to_csv(index=False).encode(), "people.csv"),
    ):
        change()
        keys.add(project.key)
    assert len(keys) == 4


def test_a_change_to_an_old_version_is_refused_whole():
    one = opened()
    two = other_tab(one)
    one.choose(model="linear")
    for change in (lambda: two.choose(select=0.2), two.undo, lambda: load_file(two, b"a,b\n1,2\n", "other.csv")):
        with pytest.raises(Stale):
            change()
    saved = other_tab(one)
    assert (saved.state, len(saved.table), len(Store().projects())) == (one.state, 2_000, 1)
    assert two.sync() and two.choose(select=0.2)


def test_every_change_is_undone_and_redone_after_a_restart():
    project = opened()
    changes = [
        lambda: project.put_rule(Entry("PR <= 0.5")),
        lambda: project.rename("Mine"),
        lambda: project.set_labels(HandLabels(5, 0.5, None, {"bad": {3: True}})),
        lambda: load_file(project, people(50, 1).drop(columns="y").to_csv(index=False).encode(), "other.csv"),
    ]

    def seen():
        again = other_tab(project)
        return again.name, again.state, again.table.to_csv()

    versions = [seen()] + [(change(), seen())[1] for change in changes]
    for expected in versions[-2::-1]:
        other_tab(project).undo()
        assert seen() == expected
    for expected in versions[1:]:
        other_tab(project).undo(redo=True)
        assert seen() == expected


def test_undo_frees_no_row_and_gives_no_second_certificate():
    project = opened()
    project.put_rule(Entry("ACC >= 0.6"))
    assert workflow_of(project).certify().passed
    while project.versions.next_change(undone=False):
        project.undo()
    assert project.state.source is None
    load_file(project, people().to_csv(index=False).encode(), "people.csv")
    project.choose(target="y")
    project.put_rule(Entry("ACC >= 0.55"))
    assert not ledger_of(project).recognise().fresh.any()
    assert workflow_of(project).certify().status == "exploratory"


def test_a_replaced_table_leaves_the_disk_with_its_last_version(monkeypatch):
    monkeypatch.setattr("seldonian_core.project.versions.MOST_VERSIONS", 2)
    project = opened()
    load_file(project, people(50).to_csv(index=False).encode(), "other.csv")
    files = project.store.home / "project-files"
    assert len(list(files.iterdir())) == 4
    project.choose(select=0.1), project.choose(select=0.2)
    assert len(list(files.iterdir())) == 2


def test_a_save_reaches_the_drive_on_macos(monkeypatch):
    fcntl, synced = pytest.importorskip("fcntl"), []
    project = opened()
    with project.store.transaction() as connection:
        assert connection.execute("PRAGMA fullfsync").fetchone() == (1,)
    monkeypatch.setattr("sys.platform", "darwin")
    monkeypatch.setattr(fcntl, "F_FULLFSYNC", 51, raising=False)
    monkeypatch.setattr(fcntl, "fcntl", lambda handle, command: synced.append((os.fstat(handle).st_ino, command)))
    project.store.put_file(project.id, "more", b"a")
    file = project.store.home / "project-files" / hashlib.sha256(b"a").hexdigest()
    assert synced[:2] == [(file.stat().st_ino, 51), (file.parent.stat().st_ino, 51)]


def test_labels_follow_their_rows_past_an_unrelated_table_and_the_sample_stays_random():
    project, longer = opened(), pd.concat([people(), people(6_000, 1)]).sample(frac=1, random_state=0)
    project.set_labels(HandLabels(5, 0.25, None, {"bad": {3: True, 10: False}}))
    sampled = set(project.table.query(f"`{SAMPLE_COLUMN}` > 0")[["x", "z"]].itertuples(index=False))
    load_file(project, people(300, 2).to_csv(index=False).encode(), "unrelated.csv")
    assert project.labels is None
    load_file(project, longer.assign(more=1).to_csv(index=False).encode(), "longer.csv")
    table = project.table.set_index(["x", "z"])
    old = table.index.isin(people().set_index(["x", "z"]).index)
    assert table["bad"].dropna().to_dict() == {
        tuple(people().loc[at, ["x", "z"]]): bad for at, bad in ((3, 1), (10, 0))
    }
    assert set(table.index[old & (table[SAMPLE_COLUMN] > 0)]) == sampled
    assert table[SAMPLE_COLUMN][~old].mean() == pytest.approx(0.25, abs=0.03)


def test_marks_of_the_first_release_are_kept():
    document = to_document(opened().state) | {"version": 1}
    document["answers"] = {f"examples of y in {document['source']['key']}": {"3": True}}
    assert Project(Store(), Store().create("old", document)).marks == {3: Mark(True)}


def test_goals_wait_for_their_target_and_ranges_for_their_type():
    project = opened()
    project.choose(costs={"fp": 1.0, "fn": 3.0}, positive="no", ranges={"z": (0.0, 1.0)})
    chosen = project.state.choices
    project.choose(target="x")
    assert (project.settings.costs, project.settings.positive) == (None, None)
    project.choose(target="y")
    project.choose(review=True)
    assert project.settings.costs is None
    project.choose(review=False)
    assert project.state.choices == chosen
    set_type(project, "z", "category")
    assert not project.settings.ranges
    set_type(project, "z", "number")
    assert project.settings.ranges == chosen.ranges


def test_a_corrected_role_leaves_a_grouped_column_out_all_the_same():
    project = opened()
    project.update(roles={"z": "unused"})
    project.put_rule(Entry("gap(PR, sex) <= 0.1"))
    assert project.settings.inputs == ("x",)
    project.update(roles={"sex": "input"})
    assert project.settings.inputs == ("sex", "x", "z")


@pytest.mark.parametrize(
    ("document", "words"), [({"version": 99}, "newer"), ({"version": 1, "rules": 3}, "damaged"), ([], "damaged")]
)
def test_a_newer_or_damaged_document_is_named(document, words):
    with pytest.raises(InputError, match=words):
        from_document(document)


def test_todays_predictions_come_from_a_saved_model():
    model = sc.train(people(seed=2), target="y", rules=["PR <= 0.9"]).model
    project = opened()
    project.set_current_model(model.to_json().encode())
    assert other_tab(project).table[CURRENT_COLUMN].tolist() == model.predict(people()).tolist()
    assert CURRENT_COLUMN not in project.problem.inputs and project.problem.vocabulary.has_current


def test_questions_come_before_any_row_is_read():
    project = opened(people().assign(patient_id=np.arange(2_000) // 4, leak=lambda table: table["y"]))
    assert "patient_id" in questions.open_question(project)
    assert ledger_of(project).recognise().fresh.all()
    project.choose(unit="patient_id")
    assert questions.open_question(project) is None
    assert questions.findings(project).giveaways == ["leak"]
    assert set(np.flatnonzero(ledger_of(project).recognise().read)) == set(candidate_index(project))


@pytest.mark.parametrize("name", EXAMPLES)
def test_a_new_sample_of_an_example_can_be_certified_again(name):
    project = Project.create(Store())
    load_example(project, name)
    workflow_of(project).certify()
    draw_new_sample(project)
    assert questions.open_question(project) is None
    assert workflow_of(project).eligibility.known.fresh.all()


@pytest.mark.parametrize("finish", [True, False])
def test_hand_labels_certify_only_when_the_safety_rows_are_labelled_too(finish):
    project, column = opened(), label_column("yes")
    project.choose(share=0.4, model="linear")
    project.set_labels(HandLabels(1, 0.4, None, {column: {}}))
    sampled, bad = project.table[SAMPLE_COLUMN].to_numpy() > 0, (project.table["x"] < -1).to_numpy()

    def mark(rows):
        marks = project.labels.marks[column] | {int(row): bool(bad[row]) for row in rows if sampled[row]}
        project.set_labels(replace(project.labels, marks={column: marks}))

    mark(candidate_index(project))
    project.put_rule(Entry(hand_labelled_rule(["yes"], project.blank_problem.vocabulary, 0.1, False)))
    workflow = workflow_of(project)
    safety = workflow.freeze(workflow.rehearse())
    mark(safety if finish else [])
    result = workflow_of(project).certify()
    assert result.status == ("certified" if finish else "no_solution")
    assert {node.rows for node in result.rules[0].trace.root.walk()} - {None} == {sampled[safety].sum()}

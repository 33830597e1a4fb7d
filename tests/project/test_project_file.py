import io
import json
import zipfile
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import seldonian_core as sc
from seldonian_core.cli import main
from seldonian_core.commands import projects
from seldonian_core.errors import InputError
from seldonian_core.project.hand_labels import SAMPLE_COLUMN
from seldonian_core.project.project import CURRENT_COLUMN, Project
from seldonian_core.project.project_file import export_project, import_project
from seldonian_core.project.rows import ledger_of, workflow_of
from seldonian_core.project.runs import result_json
from seldonian_core.project.sources import load_example, load_file
from seldonian_core.project.state import Entry, HandLabels, Mark
from seldonian_core.project.store import Store


def cases(seed=0, rows=800):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=rows).round(9)
    table = pd.DataFrame({"email": [f"person{seed}-{n}@example.invalid" for n in range(rows)], "x": x})
    return table.assign(sex=rng.choice(["f", "m"], rows), y=(x + rng.normal(size=rows)).round(9))


def loans(store, rule="gap(ME, sex) <= 0.6"):
    project = Project.create(store)
    load_file(project, f"Secret title\n\n{cases().to_csv(index=False)}".encode(), "loans.csv")
    project.choose(target="y")
    project.put_rule(Entry(rule))
    return project


def saved(project, path, with_data=True):
    path = path / "loans.seldonian"
    path.write_bytes(export_project(project.store, project.id, with_data))
    return str(path)


def parts_of(content):
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def test_import_brings_everything_and_never_unspends(tmp_path):
    project = loans(Store())
    early = export_project(project.store, project.id)
    workflow_of(project).certify()
    copy = import_project(Store(tmp_path / "other"), export_project(project.store, project.id))
    pd.testing.assert_frame_equal(copy.table, project.table)
    assert copy.state == replace(project.state, source=replace(project.state.source, first_lines=()))
    assert repr(copy.store.runs(copy.id)) == repr(project.store.runs(project.id))
    stale = import_project(copy.store, early)
    assert stale.name == "loans (imported)"
    spent = ledger_of(project).recognise().spent
    assert spent.any() and (ledger_of(stale).recognise().spent == spent).all()


def test_without_data_no_cell_leaves_and_the_record_can_be_passed_on(tmp_path):
    project, table = loans(Store()), cases()
    project.set_current_model(sc.train(table, "y", "MSE <= 3").model.to_json().encode())
    project.set_labels(HandLabels(1, 0.5, marks={"marked": {3: True}}))
    project.set_marks({3: Mark(True, "yes", "no")})
    assert workflow_of(project).certify().passed

    def cells_in(content):
        text = b"".join(parts_of(content).values())
        words = ["Secret title", '"3": true', *table.email, *map(repr, [*table.x.tolist(), *table.y.tolist()])]
        return [word for word in words if word.encode() in text] + [x for x in table.x.values if x.tobytes() in text]

    assert len(cells_in(export_project(project.store, project.id))) > 4
    bare = export_project(project.store, project.id, with_data=False)
    assert not cells_in(bare) and "table.parquet" not in parts_of(bare)
    second = import_project(Store(tmp_path / "second"), bare)
    third = import_project(Store(tmp_path / "third"), export_project(second.store, second.id))
    load_file(third, table.to_csv(index=False).encode(), "again.csv")
    assert third.table[CURRENT_COLUMN].equals(project.table[CURRENT_COLUMN])
    assert not ledger_of(third).recognise().fresh.any()


@pytest.mark.parametrize("kind", ["auto", "boosted", "policy"])
def test_run_repeats_a_project_bit_for_bit(kind, tmp_path, monkeypatch, capsys):
    if kind == "policy":
        load_example(project := Project.create(Store()), "gridworld")
    else:
        (project := loans(Store())).choose(model=kind)
        project.update(roles={"sex": "input"})
    first = workflow_of(project).certify()
    path = saved(project, tmp_path)
    for home in (project.store.home, tmp_path / "fresh"):
        monkeypatch.setenv("SELDONIAN_STUDIO_HOME", str(home))
        assert main(["run", path, "--json", "--out", str(home / "out")]) == 0
        assert json.loads(capsys.readouterr().out) == result_json(first)
        assert (home / "out" / "model.json").read_text(encoding="utf-8") == first.model.to_json()
    assert not Store().projects()


def test_run_on_new_data_and_its_exit_codes(tmp_path, capsys):
    project = loans(Store(tmp_path / "elsewhere"), "MSE <= 0.2")
    workflow_of(project).certify()
    old, new, short = (str(tmp_path / name) for name in ("old.csv", "new.csv", "short.csv"))
    for name, table in ((old, cases()), (new, cases(1)), (short, cases(2).drop(columns="y"))):
        table.to_csv(name, index=False)
    assert main(["run", saved(project, tmp_path, with_data=False), "--data", old]) == 3
    assert main(["run", saved(project, tmp_path)]) == 3
    project.update(rules=(Entry("MSE <= 2"),))
    path = saved(project, tmp_path, with_data=False)
    assert [main(["run", path, "--data", name]) for name in (old, new)] == [4, 0]
    for arguments, words in [
        ([path], "without its data"),
        ([path, "--data", short], 'no column "y"'),
        ([path, "--data", new, "--rule", "MSE <= 9"], "its own rules"),
        ([old, "--data", new], "not a project"),
        ([str(tmp_path / "absent.seldonian")], "Cannot read"),
    ]:
        assert main(["run", *arguments]) == 2 and words in capsys.readouterr().err


def test_run_writes_no_copy_of_the_table(tmp_path, monkeypatch):
    path, seen = saved(loans(Store(tmp_path / "elsewhere")), tmp_path), []
    # This is called while the project is unpacked, so it sees what a kill would leave.
    monkeypatch.setattr(projects, "open_question", lambda _: seen.extend(Store().home.rglob("*")))
    assert main(["run", path]) == 0
    assert seen and all(path.name.startswith("studio.") for path in seen)


def test_run_spends_no_rows_that_are_yet_to_be_labelled(tmp_path, capsys):
    project = loans(Store(), f"MSE[`{SAMPLE_COLUMN}` = 1] <= 2")
    project.set_labels(HandLabels(1, 0.5))
    assert main(["run", saved(project, tmp_path)]) == 2 and "labelled by hand" in capsys.readouterr().err
    assert not ledger_of(project).recognise().spent.any()


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (lambda parts: parts | {"project.json": b'{"format": "seldonian-studio project", "version": 2}'}, "newer"),
        (lambda parts: parts | {"project.json": b" " * (2**27 + 1)}, "128 MB"),
        (lambda parts: parts | {"project.json": b"[" * 100_000}, "damaged"),
        (lambda parts: parts | {"record.zip": parts["record.zip"][:-9]}, "record of spent rows"),
        (lambda parts: {name: part for name, part in parts.items() if name != "record.zip"}, "damaged"),
        (lambda parts: {"xl/workbook.xml": b""}, "not a project"),
    ],
)
def test_bad_files_are_refused_whole(change, words, tmp_path):
    project = loans(Store(tmp_path / "elsewhere"))
    with zipfile.ZipFile(content := io.BytesIO(), "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for name, part in change(parts_of(export_project(project.store, project.id))).items():
            archive.writestr(name, part)
    with pytest.raises(InputError, match=words):
        import_project(Store(), content.getvalue())
    assert not Store().projects() and not list(Store().home.glob("project-files/*"))

import json

import pytest

import seldonian_core as sc
from seldonian_core.cli import main
from seldonian_core.data.examples import EXAMPLES


@pytest.fixture
def run(tmp_path, capsys):
    """Runs a command on the loans example, or on another table, and gives its status and what it printed."""

    def call(*arguments, table=None, command="run"):
        (EXAMPLES["loans"].make(0)[:4000] if table is None else table).to_csv(tmp_path / "data.csv", index=False)
        status = main([command, str(tmp_path / "data.csv"), *map(str, arguments)])
        printed = capsys.readouterr()
        return status, json.loads(printed.out) if "--json" in arguments else printed.out + printed.err

    return call


def test_a_certified_run_writes_the_same_model_as_python(run, tmp_path):
    status, printed = run(
        "--target", "approved", "--rule", "ratio(PR, sex) >= 0.7", "--json", "--out", tmp_path / "out"
    )
    table = sc.read_table(tmp_path / "data.csv")
    result = sc.train(table, "approved", ["ratio(PR, sex) >= 0.7"])
    assert (status, printed["passed"], printed["explanation"]) == (0, True, None)
    assert printed["rules"][0]["upper"] == result.rules[0].upper
    assert (sc.load_model(tmp_path / "out" / "model.json").predict(table) == result.model.predict(table)).all()
    assert "95% confidence" in (tmp_path / "out" / "report.html").read_text()


def test_each_outcome_has_its_exit_status(run, tmp_path):
    assert run("--target", "approved", "--rule", "FRP <= 0.1")[0] == 2
    assert "0% chance" in run("--target", "approved", "--rule", "ACC >= 0.99", "--rehearse")[1]
    (tmp_path / "model.json").write_text("an earlier model")
    status, printed = run("--target", "approved", "--rule", "ACC >= 0.99", "--json", "--out", tmp_path)
    assert (status, printed["explanation"]["cause"]) == (3, "impossible")
    assert not (tmp_path / "model.json").exists() and (tmp_path / "model.earlier-1.json").exists()
    status, printed = run("--target", "approved", "--rule", "ACC >= 0.5")
    assert status == 4 and printed.startswith("Exploratory")


def test_a_repeating_identifier_is_asked_about(run):
    table = EXAMPLES["loans"].make(0)[:2000].drop(columns="application_id").assign(patient_id=lambda t: t.index // 4)
    arguments = ("--target", "approved", "--rule", "ACC >= 0.5")
    assert run(*arguments, table=table)[0] == 2
    assert 'each "patient_id" independently' in " ".join(
        run(*arguments, "--unit", "patient_id", table=table)[1].split()
    )


def test_an_audit(run):
    status, printed = run(
        "--prediction", "credit_score", "--threshold", 700, "--rule", "PR <= 0.1", "--json", command="audit"
    )
    assert (status, printed["rules"][0]["verdict"]) == (3, "broken")


def test_a_policy(run):
    roles = ("--episode", "episode", "--state", "cell", "--action", "action", "--reward", "reward", "--discount", 0.9)
    arguments = (*roles, "--probability", "action_probability", "--markov", "--rule", "RETURN >= 0")
    assert run(*arguments, table=EXAMPLES["gridworld"].make(0))[0] == 0


def test_functions_come_from_a_named_file(run, tmp_path):
    (tmp_path / "mine.py").write_text(
        "def young(rows, prediction):\n    return (prediction == 'yes') & (rows.age < 30)\n"
    )
    status, printed = run(
        "--target", "approved", "--functions", tmp_path / "mine.py", "--rule", "young <= 0.05", "--json"
    )
    assert status == 0 and printed["rules"][0]["trace"]["root"]["children"][0]["bound"] == "Clopper-Pearson"

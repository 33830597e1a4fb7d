"""What the user can say about columns, and what is assumed until then."""

import io

import numpy as np
import pandas as pd
import pytest

import seldonian_core as sc
from seldonian_core.data.columns import prepare
from seldonian_core.data.inputs import protected_columns, types_in_use
from seldonian_core.data.reading.number_text import typed_number
from seldonian_core.data.types import retyped
from seldonian_core.jobs.train.settings import TrainSettings
from seldonian_core.project.project import Project
from seldonian_core.project.project_file import export_project, import_project
from seldonian_core.project.rows import ledger_of, workflow_of
from seldonian_core.project.sources import add_rows, load_file, set_type
from seldonian_core.project.state import Entry
from seldonian_core.project.store import Store
from seldonian_core.project.workflow import open_ledger
from seldonian_core.qsa.problem import make_problem
from seldonian_core.qsa.settings import Rule


def visits(rows=2000, seed=0):
    """The cost is 10 in ward 2, and else 0, plus x."""
    rng = np.random.default_rng(seed)
    ward, x = rng.integers(1, 4, rows), rng.normal(size=rows).round(4)
    return pd.DataFrame({"ward": ward, "x": x, "cost": 10 * (ward == 2) + x})


@pytest.mark.parametrize(
    ("name", "types", "passes"),
    [
        ("ward", {}, False),
        ("ward", {"Ward": "category"}, True),
        ("ward_id", {}, True),
        ("ward_id", {"ward_id": "number"}, False),
    ],
)
def test_codes_are_fitted_as_categories(name, types, passes):
    table = visits().rename(columns={"ward": name})
    assert sc.train(table, "cost", "MSE <= 1", types=types, model="linear").passed == passes


def test_a_count_is_no_code():
    assert types_in_use(prepare(pd.DataFrame({"lines_of_code": [1, 5, 9]})), {}) == {"lines_of_code": "number"}


def test_numbered_classes_can_be_the_target():
    with pytest.raises(sc.InputError, match="give it the type category"):
        sc.train(visits(), "ward", "ACC >= 0.6")
    table = visits().assign(x=lambda own: own["ward"] + own["x"] / 10)
    model = sc.train(table, "ward", "ACC >= 0.9", types={"ward": "category"}).model
    assert model.predict(pd.DataFrame({"x": [1, 2, 3], "cost": [0, 10, 0]})).tolist() == [1, 2, 3]


def test_each_type_converts_or_names_the_cell():
    table = pd.DataFrame({"a": ["007", "$1,200.5"], "b": [20240131, 1999], "c": ["no", "yes"]})
    assert retyped(table, {"a": "number", "b": "date", "c": "number"}).to_dict("list") == {
        "a": [7, 1200.5],
        "b": [pd.Timestamp(2024, 1, 31), pd.Timestamp(1999, 1, 1)],
        "c": [0, 1],
    }
    for types, cause in (({"c": "date"}, '"no" in row 1'), ({"a": "words"}, "no type"), ({"d": "date"}, "no column")):
        with pytest.raises(sc.InputError, match=cause):
            retyped(table, types)


def test_an_identifier_is_no_input_and_keeps_its_rows_together():
    table = visits().assign(chart=np.random.default_rng(1).permutation(2000) // 2, serial_no=np.arange(2000))
    result = sc.train(table, "cost", "MSE <= 99", types={"chart": "identifier", "serial_no": "number"})
    assert (result.settings.inputs, result.settings.unit) == (("ward", "x", "serial_no"), "chart")


def test_protected_traits_are_inputs_only_when_named():
    names = ["Sex", "applicantRace", "ETHNICITY", "religion", "marital-status", "has_disability", "native_country"]
    other = ["essex", "trace", "embrace_score", "age", "country"]
    table = visits().assign(**dict.fromkeys(names + other, lambda own: own["x"] > 0), q7=["Female", "Male"] * 1000)
    assert protected_columns(prepare(table)) == [*names, "q7"]
    result = sc.train(table, "cost", "MSE <= 99", exclude="Ward", record=False)
    assert result.settings.inputs == ("x", *other)
    assert '"Sex"' in " ".join(result.notes) and 'goes by age ("age")' in " ".join(result.notes)
    named = sc.train(table, "cost", "MSE <= 99", inputs=["Sex", "x", "age"], exclude=["age"], record=False)
    assert named.model.inputs == ["Sex", "x"]
    with pytest.raises(sc.InputError, match='no column "postcode"'):
        sc.train(table, "cost", "MSE <= 99", exclude=["postcode"])


def test_traits_are_known_by_survey_names_and_by_their_values_but_not_in_other_senses():
    names = [
        "RIAGENDR",
        "RIDRETH1",
        "RAC1P",
        "MARST",
        "GENDERCODE",
        "NAME_FAMILY_STATUS",
        "is_black",
        "birthplace",
        "Пол",
    ]
    harmless = ["race_time", "account_disabled", "golf_handicap", "black_friday", "white_cells", "faith_in_brand"]
    traits = {"a": ["M", "F", "U"], "b": ["White", "Black", "Asian"], "c": ["Married", "Single", "Widowed"]}
    others = {"size": ["S", "M", "L"], "grade": ["A", "F", "M"], "paint": ["White", "Black", "Red"]}
    table = pd.DataFrame(dict.fromkeys(names + harmless, 1) | traits | others)
    assert protected_columns(prepare(table)) == [*names, *traits]


@pytest.mark.parametrize(("cells", "target"), [(0, "y"), (1.0, "y"), (False, "y"), ([0, None], "y"), ([1, 2], "y > 5")])
def test_a_target_that_never_varies_is_refused(cells, target):
    with pytest.raises(sc.InputError, match="nothing to predict"):
        sc.train(visits().assign(y=np.resize(cells, 2000)), target, "ACC >= 0.9")


def test_a_list_of_mixed_rows_keeps_its_numbers():
    rows = [[x, "north" if ward == 2 else "south"] for ward, x in zip(visits()["ward"], visits()["x"], strict=True)]
    model = sc.SeldonianRegressor("MSE <= 1").fit(rows, visits()["cost"])
    assert model.predict([[0.5, "north"], [-1, "south"]]) == pytest.approx([10.5, -1], abs=0.05)


@pytest.mark.parametrize(
    ("name", "typed"), [("लिंग", "लिंग"), ("பாலினம்", "பாலினம்"), ("वार्षिक आय", "वार्षिक_आय"), ("m²", "m²")]
)
def test_names_in_any_script_need_no_backticks(name, typed):
    table = pd.DataFrame({name: ["महिला", "ஆண்"] * 500, "hired": [1, 0, 0, 0] * 250})
    rule = sc.audit(table, prediction="hired", rules=f"PR[{typed} = महिला] <= 0.6", unit=False).rules[0]
    assert rule.estimate == pytest.approx(0.5 - 0.6) and ("`" in rule.text) == (" " in name)


def test_a_rule_tells_one_code_from_another():
    table = pd.DataFrame({"code": ["1.1", "1.10"] * 500, "hired": [0, 1] * 500})
    rules = sc.audit(table, prediction="hired", rules=["PR[code = 1.10] <= 2", "PR[code = 1.1] <= 2"], unit=False).rules
    assert [rule.estimate for rule in rules] == [-1, -2]


def test_a_typed_number_takes_either_decimal_mark():
    assert list(map(typed_number, ["2,5", " 2.5", "-0,125", "1.125", "1,234.5", "1e-05"])) == [
        2.5,
        2.5,
        -0.125,
        1.125,
        1234.5,
        1e-5,
    ]
    for text, cause in (("1,000", "could mean 1000 or 1"), ("two", "not a number")):
        with pytest.raises(sc.InputError, match=cause):
            typed_number(text)


def certified(table):
    project = Project.create(Store())
    load_file(project, table.to_csv(index=False).encode(), "visits.csv")
    project.choose(target="cost", model="linear")
    project.put_rule(Entry("MSE <= 99"))
    assert workflow_of(project).certify().passed
    return project


def test_no_change_of_type_makes_spent_rows_fresh_or_repeats_the_old_run():
    table = visits().assign(day=20240101 + np.arange(2000) % 28, code=["1.1", "1.10", "2"] * 666 + ["2"] * 2)
    project = certified(table)
    spent = ledger_of(project).recognise().spent
    for name, kind in {"ward": "category", "day": "date", "code": "category", "x": "identifier"}.items():
        set_type(project, name, kind)
        assert (ledger_of(project).recognise().spent == spent).all()
        assert workflow_of(project).eligibility.kind == "exploratory"
    copy = import_project(Store.in_memory(), export_project(project.store, project.id))
    assert copy.table["code"].tolist() == table["code"].tolist() and copy.table["day"][1] == pd.Timestamp(2024, 1, 2)


@pytest.mark.parametrize("columns", [["month", "x"], ["month", "ward", "x", "cost"]])
def test_rows_spent_under_an_earlier_reading_stay_spent(columns):
    """Months were once read as text, and the first row of a file with no names as its names."""
    table = visits().assign(month=[f"{1900 + n % 99}-{n % 12 + 1:02}" for n in range(2000)])[columns]
    store, settings = Store(), TrainSettings()
    open_ledger(store, table[1:], settings).mark_read(np.ones(1999, bool))
    for text, row in ((table.to_csv(index=False), 1), (table.to_csv(index=False, header=False), 0)):
        again = sc.read_table(io.StringIO(text), names_row=row)
        assert not open_ledger(store, again, settings).recognise().fresh[1:].any()


@pytest.mark.parametrize("bring", [add_rows, load_file])
def test_later_rows_are_read_as_the_projects_own_were(bring):
    old = visits().assign(paid=["Yes", "No"] * 1000, grade=["NA", "Gd"] * 1000, code=["007", "12"] * 1000)
    project = certified(old)
    bring(project, visits(50, 1).assign(paid=1, grade="NA", code=7).to_csv(index=False).encode(), "next.csv")
    last = project.table.iloc[-1]
    assert (last["paid"], pd.isna(last["grade"]), last["code"]) == ("Yes", True, "007")


def test_the_diabetes_table_loads_as_published(shared_file):
    table = prepare(sc.read_table(shared_file("diabetes.csv.gz")))
    published = pd.read_csv(shared_file("diabetes.csv.gz"), dtype=str, keep_default_na=False)
    assert table["diag_1"].astype(object).fillna("?").tolist() == published["diag_1"].tolist()
    types = types_in_use(table, {})
    wanted = ["encounter_id", "patient_nbr", "discharge_disposition_id", "diag_3", "time_in_hospital"]
    assert [types[name] for name in wanted] == ["identifier", "identifier", "category", "category", "number"]
    settings = TrainSettings(target="readmitted", unit="patient_nbr", rules=(Rule("ACC >= 0.5"),))
    left_out = set(table) - set(make_problem(table, settings).inputs)
    assert left_out == {"encounter_id", "patient_nbr", "race", "gender", "readmitted"}

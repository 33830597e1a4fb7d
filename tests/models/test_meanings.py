"""A column means in a later table what it meant in training."""

import io
import warnings

import numpy as np
import pandas as pd
import pytest

import seldonian_core as sc
from seldonian_core.cli import main
from seldonian_core.models.loading import read_model

GRADES = {"NA": 0, "TA": 5, "Gd": 10, "Ex": 15}
CODES = {"1.1": 0, "1.10": 100, "007": 200, "12": 300, "012": 400}
WARDS = {1: 0, 2: 3000, 3: 1000}


def houses(rows, seed=0):
    """The price is an exact sum, so the right prediction is known."""
    rng = np.random.default_rng(seed)
    drawn = {"grade": list(GRADES), "code": list(CODES), "ward_id": list(WARDS), "pool": ["No", "Yes"], "lift": [0, 1]}
    table = pd.DataFrame({name: rng.choice(values, rows) for name, values in drawn.items()})
    table["size"] = rng.integers(1000, 9000, rows) / 1000
    table["built"] = np.datetime_as_string(np.datetime64("2024-01-01") + (days := rng.integers(0, 90, rows)))
    price = table["grade"].map(GRADES) + table["code"].map(CODES) + table["ward_id"].map(WARDS) + days / 10
    return table.assign(price=price + 40 * (table["pool"] == "Yes") + 70 * table["lift"] + table["size"])


def trained(table, **settings):
    model = sc.train(table, "price", "MAE <= 50", record=False, unit=False, **settings).model
    return read_model(model.to_json())


@pytest.fixture(scope="module")
def model():
    return trained(houses(3000), types={"built": "date"})


def test_any_row_scores_the_same_alone_in_any_batch_and_through_any_format(model, saved_as):
    rng, table = np.random.default_rng(1), houses(40, 1)
    table.loc[:3, ["grade", "size"]] = None
    whole = model.predict(table.iloc[4:])
    assert whole == pytest.approx(table["price"].iloc[4:], abs=2)
    with warnings.catch_warnings(action="ignore", category=sc.UnseenValuesWarning):
        whole = model.predict(table)
        np.testing.assert_allclose([model.predict(table[row : row + 1])[0] for row in range(40)], whole, rtol=1e-12)
        for size in [1, 1, 1, 2, 5, 40]:
            rows = rng.choice(len(table), size, replace=False)
            batch = table.iloc[rows, rng.permutation(table.shape[1])]
            scored = model.predict(sc.read_table(io.BytesIO(saved_as(batch)), like=model))
            np.testing.assert_allclose([scored, model.predict(batch)], [whole[rows]] * 2, rtol=1e-12)


SPELLINGS = [
    (False, True),
    (0, 1),
    (0.0, 1.0),
    ("No", "Yes"),
    ("N", "Y"),
    ("FALSE", "TRUE"),
    ("0.0", "1.0"),
    ("f", "t"),
]


@pytest.mark.parametrize("learnt", SPELLINGS[:5], ids=str)
def test_yes_and_no_may_be_written_in_any_way(learnt):
    answers = np.random.default_rng(0).integers(2, size=1000)
    model = trained(pd.DataFrame({"pool": np.array(learnt)[answers], "price": 40.0 * answers + np.arange(1000) % 3}))
    for given in SPELLINGS:
        assert model.predict(pd.DataFrame({"pool": given})) == pytest.approx([1, 41], abs=0.5)


@pytest.mark.parametrize("blanks", [0, 300])
def test_na_scores_the_same_whoever_reads_it(blanks):
    table = houses(2000)[["grade", "size"]].assign(price=lambda own: own["grade"].map(GRADES) + own["size"])
    table.loc[table.index[table["grade"] == "NA"][:blanks], "grade"] = None
    for source in (table, sc.read_table(io.StringIO(table.to_csv(index=False)))):
        model = trained(source)
        for text in ("grade,size\nNA,2\n", "grade,size\nNA,2\nGd,2\nEx,2\n", "grade,size\nNA,2\nTA,2\n"):
            for read in (sc.read_table, pd.read_csv):
                assert model.predict(read(io.StringIO(text)))[0] == pytest.approx(2, abs=0.2)


def test_unseen_values_are_reported_and_a_column_of_them_is_refused(model, tmp_path, capfd):
    few = houses(10).assign(grade=["Po", *["Gd"] * 9])
    with pytest.warns(sc.UnseenValuesWarning, match='"grade": 1 row has a category .* "Po"'):
        model.predict(few)
    many = few.assign(grade="good")
    with pytest.raises(sc.InputError, match=r'Most of column "grade" is new.*"good"'):
        model.predict(many)
    model.save(tmp_path / "model.json")
    for table, status, words in ((few, 0, '"Po"'), (many, 2, "is new to the model")):
        table.to_csv(tmp_path / "new.csv", index=False)
        assert main(["predict", str(tmp_path / "model.json"), str(tmp_path / "new.csv")]) == status
        assert capfd.readouterr().err.count(words) == 1


def test_a_column_of_mostly_rare_values_may_be_mostly_new():
    table = houses(2000)[["size", "price"]].assign(street=[f"s{n % 40 if n % 3 == 0 else n}" for n in range(2000)])
    model = trained(table.assign(price=table["size"]))
    with pytest.warns(sc.UnseenValuesWarning):
        scored = model.predict(pd.DataFrame({"size": 2, "street": ["a", "b", "c", "d", "s3"]}))
    assert scored == pytest.approx([2] * 5, abs=0.05)


def test_codes_that_were_read_as_numbers_are_not_guessed_at(model):
    with pytest.raises(sc.InputError, match="cannot be told apart"):
        model.predict(houses(3).assign(code=1.1))
    assert model.predict(houses(3).assign(code=7)) == pytest.approx(model.predict(houses(3).assign(code="007")))


def test_how_the_training_file_was_written_travels_with_the_model():
    days = pd.date_range("2024-01-01", periods=1000)
    pay = np.random.default_rng(0).integers(1000, 9000, 1000) + 0.5
    lines = (
        f"{day:%d/%m/%Y};{own:.1f};{n + own:.1f}\n".replace(".", ",")
        for n, (day, own) in enumerate(zip(days, pay, strict=True))
    )
    model = trained(sc.read_table(io.StringIO("day;pay;price\n" + "".join(lines)), empty=["-999"]))

    def scored(rows):
        return model.predict(sc.read_table(io.StringIO(f"day;pay\n{rows}"), like=model))

    assert scored("01/02/2024;1.234\n") == pytest.approx([31 + 1234], abs=10)
    assert model.predict(pd.DataFrame({"day": ["01/02/2024"], "pay": "1.234"})) == scored("01/02/2024;1.234\n")
    with pytest.warns(sc.UnseenValuesWarning, match="empty cell"):
        assert scored("01/02/2024;-999\n") == model.predict(pd.DataFrame({"day": days[31:32], "pay": -999}))
    for neighbour in ("01/31/2024;5", "01/02/2024;2.5"):
        with pytest.raises(sc.InputError, match="could mean"):
            scored(f"01/02/2024;1.234\n{neighbour}\n")


def test_columns_that_the_model_does_not_read_cannot_stop_the_scoring(model, tmp_path, capfd):
    model.save(tmp_path / "model.json")
    houses(4).assign(price=["1.5", "2,5", "soon", "$4"], seen="01/02/2024").to_csv(tmp_path / "new.csv", index=False)
    assert main(["predict", str(tmp_path / "model.json"), str(tmp_path / "new.csv")]) == 0
    scored = pd.read_csv(io.StringIO(capfd.readouterr().out))
    assert scored["prediction"].tolist() == pytest.approx(houses(4)["price"].tolist(), abs=2)


def test_a_policy_knows_its_states_in_any_spelling():
    rng = np.random.default_rng(0)
    member, offer = rng.random((2, 4000)) < 0.5
    log = pd.DataFrame({"member": member, "shop": "NA", "offer": offer, "p": 0.5, "sale": 1 * (member == offer)})
    roles = {"state": ["member", "shop"], "action": "offer", "reward": "sale", "probability": "p"}
    policy = sc.train_policy(log, **roles, rules="RETURN >= 0.6").model
    chances = policy.probabilities(pd.DataFrame({"member": [0, 1], "shop": None}))
    assert chances.to_numpy() == pytest.approx(np.eye(2), abs=0.2)


def test_a_recheck_reads_by_the_model_and_knows_its_training_rows(tmp_path, capsys):
    def command(name, table, *arguments):
        table.to_csv(tmp_path / "rows.csv", index=False)
        model = [tmp_path / "model.json"] * (name == "recheck")
        return main([name, *map(str, [*model, tmp_path / "rows.csv", *arguments, "--out", tmp_path])])

    old = houses(3000).assign(built=lambda own: own["built"].str.replace("-", ""))
    old.loc[::50, ["grade", "pool"]] = "?"
    types = ("--type", "code=category", "--type", "built=date")
    assert command("run", old, "--target", "price", "--rule", "MAE <= 2", *types) == 0
    assert command("recheck", old) == 4
    newer = houses(1500, 1).assign(pool=lambda own: 1 * (own["pool"] == "Yes"), lift=lambda own: own["lift"] > 0)
    assert command("recheck", newer, "--new-sample") == 0


@pytest.fixture(scope="module")
def cutoffs():
    """A member is a yes from 0.3, and one whose membership is unknown from 0.7. Hardly anyone is no member."""
    rng = np.random.default_rng(0)
    member, risk = rng.choice(["Yes", "-999", "No"], 4000, p=[0.5, 0.496, 0.004]), rng.random(4000).round(3)
    table = pd.DataFrame({"member": member, "risk": risk, "late": 1 * (risk > np.where(member == "Yes", 0.3, 0.7))})
    table = sc.read_table(io.StringIO(table.to_csv(index=False)), empty=["-999"])
    return read_model(
        sc.train(table, "late", "ACC >= 0.9", score="risk", inputs=["member"], record=False).model.to_json()
    )


@pytest.mark.filterwarnings("ignore::seldonian_core.UnseenValuesWarning")
@pytest.mark.parametrize(
    ("member", "risk", "answer"),
    [("Y", 0.35, 1), (True, "0,35", 1), (1, "35%", 1), ("-999", 0.65, 0), ("Yes", -999, None), ("Yes", "NA", None)],
)
def test_a_cutoff_reads_its_score_and_groups_as_in_training(cutoffs, member, risk, answer):
    assert cutoffs.predict(pd.DataFrame({"member": [member], "risk": risk})).tolist() == [answer]


def test_a_later_file_is_read_in_the_code_page_of_training():
    text = "town,price\n" + "".join(f"Łódź,{n % 3}\nUlm,{40 + n % 3}\n" for n in range(500))
    model = trained(sc.read_table(io.BytesIO(text.encode("cp1250")), encoding="cp1250"))
    for encoding in ("cp1250", "utf-8"):
        later = sc.read_table(io.BytesIO("town\nŁódź\n".encode(encoding)), like=model)
        assert model.predict(later) == pytest.approx([1], abs=0.5)


def test_a_percent_sign_never_comes_or_goes_unnoticed():
    def learnt(sign, step=1):
        return trained(
            sc.read_table(
                io.StringIO("rate,price\n" + "".join(f"{n % 100 * step}{sign},{n % 100}\n" for n in range(1000)))
            )
        )

    with pytest.raises(sc.InputError, match="had no percent signs"):
        learnt("").predict(pd.DataFrame({"rate": ["50%"]}))
    with pytest.warns(sc.UnseenValuesWarning, match="far outside"):
        learnt("%").predict(pd.DataFrame({"rate": [50]}))
    assert learnt("", 0.01).predict(pd.DataFrame({"rate": ["50%"]})) == pytest.approx([50], abs=0.5)
    assert learnt("%", 10).predict(pd.DataFrame({"rate": ["500%"]})) == pytest.approx([50], abs=0.5)

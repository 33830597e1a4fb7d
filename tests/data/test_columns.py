from decimal import Decimal

import numpy as np
import pandas as pd
import pytest

from seldonian_core.data.columns import column_kind, find_column, prepare, unique_names
from seldonian_core.errors import InputError


@pytest.mark.parametrize(
    ("values", "kind"),
    [
        (pd.array([1, None], "Int64"), "number"),
        ([Decimal("1.5"), None], "number"),
        (pd.to_timedelta(["1s", "2s"]), "number"),
        ([True, False], "category"),
        ([1, "a"], "category"),
        ([2**53, 2**53 + 1], "category"),
        (pd.to_datetime(["2024-01-01T00:00+02:00", None]), "date"),
    ],
)
def test_kinds(values, kind):
    assert column_kind(prepare(pd.DataFrame({"v": values}))["v"]) == kind


def test_spellings_merge_into_the_commonest_whatever_the_order():
    frame = pd.DataFrame({"v": ["male ", "Male", "MALE", "Male", " ", "None"]})
    for rows in (frame, frame[::-1]):
        assert prepare(rows)["v"].value_counts().to_dict() == {"Male": 4, "None": 1}


@pytest.mark.parametrize(
    ("table", "cause"),
    [
        ([[1]], "DataFrame"),
        (pd.DataFrame(), "empty"),
        (pd.DataFrame({"v": [1, np.inf]}), "infinite value in row 2"),
        (pd.DataFrame(np.zeros((1, 1_001))), "1,001 columns"),
    ],
)
def test_unusable_tables_name_the_cause(table, cause):
    with pytest.raises(InputError, match=cause):
        prepare(table)


def test_names():
    assert unique_names(["a", "a", "a (2)", "", 1]) == ["a", "a (3)", "a (2)", "Unnamed: 3", "1"]
    assert find_column(["Home region"], " home  REGION") == "Home region"
    with pytest.raises(InputError, match='Did you mean "gender"'):
        find_column(["gender", "gpa"], "gendre")
    with pytest.raises(InputError, match="could be any"):
        find_column(["Age", "AGE"], "age")

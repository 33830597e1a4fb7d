import json

import numpy as np
import pandas as pd
import pytest

from seldonian_core.data.target import Target, choose_target
from seldonian_core.errors import InputError


@pytest.mark.parametrize(
    ("values", "positive", "labels"),
    [
        ([1.5, 2, 3], None, ()),
        ([1, 0, 1], None, (0, 1)),
        ([0, 0], None, (0, 1)),
        ([True, False], None, (False, True)),
        (["approved", "denied"], None, ("denied", "approved")),
        (["good", "bad"], "BAD", ("good", "bad")),
        (["b", "c", "a"], None, ("a", "b", "c")),
    ],
)
def test_labels_come_back_in_the_tables_own_values(values, positive, labels):
    frame = pd.DataFrame({"y": values})
    target = choose_target(frame, "y", positive)
    assert target.labels == labels
    assert target.decode(target.codes(frame)).tolist() == values
    assert Target.from_json(json.loads(json.dumps(target.to_json()))) == target


def test_a_threshold_makes_a_number_yes_or_no():
    frame = pd.DataFrame({"gpa": [2.9, 3, np.nan], "today": ["yes", "no", "yes"], "guess": [3.5, 2, 3]})
    target = choose_target(frame, "gpa >= 3")
    np.testing.assert_array_equal(target.codes(frame), [0, 1, np.nan])
    assert target.codes(frame, "today").tolist() == target.codes(frame, "guess").tolist() == [1, 0, 1]


@pytest.mark.parametrize(
    ("values", "positive", "cause"),
    [
        (["a", "a"], None, "nothing to predict"),
        (["a", "b"], "c", "no value"),
        ([1, 2, 3], 1, "more than two"),
        ([f"v{n}" for n in range(51)], None, "at most 50 classes"),
        (pd.to_datetime(["2024-01-01"]), None, "dates"),
    ],
)
def test_unusable_targets_name_the_cause(values, positive, cause):
    with pytest.raises(InputError, match=cause):
        choose_target(pd.DataFrame({"y": values}), "y", positive)

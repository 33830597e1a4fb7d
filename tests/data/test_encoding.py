import json

import numpy as np
import pandas as pd
import pytest

from seldonian_core.data.columns import prepare
from seldonian_core.data.encoding import Encoder
from seldonian_core.data.features import Surprise
from seldonian_core.errors import InputError

TABLE = prepare(pd.DataFrame({"x": [1, 3] * 8 + [np.nan] * 4, "k": ["a"] * 15 + ["b"] * 5, "same": 1}))
ENCODER = Encoder.fit(TABLE, list(TABLE))


def test_encoded_values_match_a_hand_calculation():
    assert (ENCODER.names, ENCODER.unused) == (["x", "x is empty", "k = b"], ("same",))
    new = pd.DataFrame({"K": ["B ", "a", "unseen"], "x": [3, np.nan, 12]})
    restored = Encoder.from_json(json.loads(json.dumps(ENCODER.to_json())))
    np.testing.assert_allclose(restored.transform(new), [[1, -0.2, 0.75], [0, 0.8, -0.25], [10, -0.2, 0]])
    assert restored.surprises(new) == [Surprise("x", blank=1, outside=1), Surprise("k", unseen=1, values=("unseen",))]
    assert "empty in 20%" in ENCODER.notes[0]


def test_missing_columns_and_words_among_numbers_are_named():
    with pytest.raises(InputError, match='lacks: "k"'):
        ENCODER.transform(TABLE[["x"]])
    with pytest.raises(InputError, match='"many" in row 2'):
        ENCODER.transform(pd.DataFrame({"x": ["1", "many"], "k": "a"}))
    with pytest.raises(InputError, match="damaged"):
        Encoder.from_json({"features": [{"column": "x"}], "unused": []})


@pytest.mark.parametrize(("distinct", "width"), [(100_000, 0), (10_000, 50)])
def test_many_distinct_strings_are_not_given_a_column_each(distinct, width):
    frame = pd.DataFrame({"text": [f"t{n % distinct}" for n in range(100_000)]})
    assert Encoder.fit(frame, ["text"]).transform(frame).shape == (100_000, width)


def test_categories_absent_from_the_fitted_rows_leave_no_trace():
    table = prepare(pd.DataFrame({"k": ["a", "b"] * 10 + ["only in safety rows"] * 10}))
    assert "safety" not in json.dumps(Encoder.fit(table[:20], ["k"]).to_json())

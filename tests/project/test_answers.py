"""Changing the answer to whether a table includes earlier rows must never free a row that was seen."""

import numpy as np
import pandas as pd
import pytest

from seldonian_core.data.columns import prepare
from seldonian_core.ledger.attempts import Attempt
from seldonian_core.ledger.eligibility import usable_rows
from seldonian_core.ledger.ledger import Ledger
from seldonian_core.ledger.ledger_file import export_record, import_record
from seldonian_core.project.store import Store


def ledger(rows, seed):
    table = pd.DataFrame(np.random.default_rng(seed).integers(2, size=(rows, 3)), columns=["a", "b", "y"])
    return Ledger(Store(), prepare(table))


@pytest.fixture
def later():
    """A table that was said to include 1,000 spent rows."""
    ledger(1_000, 0).spend(np.ones(1_000, bool), Attempt("first", 0.05, True))
    found = ledger(2_000, 1)
    found.answer_for_now(True)
    return found


def test_rows_that_were_seen_while_counted_as_spent_stay_read(later):
    seen = later.recognise().spent & (np.arange(2_000) % 2 == 0)
    later.mark_read(seen)
    for _ in range(2):
        later.answer_for_now(False)
        assert seen.any() and (later.recognise().fresh == ~seen).all()
        later.answer_for_now(True)
        assert later.recognise().spent.sum() == 1_000


@pytest.mark.parametrize("event", ["a test", "a related table is read", "an import"])
def test_the_answer_becomes_final(later, event):
    later.mark_read(later.recognise().spent)
    if event == "a test":
        later.spend(later.recognise().fresh, Attempt("second", 0.05, False))
    elif event == "an import":
        import_record(Store(), export_record(later))
    else:
        ledger(3_000, 2).mark_read(np.ones(3_000, bool))
    before = later.recognise().states
    later.answer_for_now(False)
    assert later.open_answer() is None and (later.recognise().states == before).all()


def test_rows_that_were_handed_out_as_used_stay_read(later):
    """As they are for an experiment, or for labelling an exploratory run."""
    seen = usable_rows(later)
    later.answer_for_now(False)
    assert seen.any() and not later.recognise().fresh[seen].any()


@pytest.mark.parametrize("includes", [False, True])
def test_a_question_about_another_table_is_answered_apart(later, includes):
    third = ledger(3_000, 2)
    third.answer(False)
    third.spend(np.ones(3_000, bool), Attempt("second", 0.05, True))
    assert later.recognise().question
    later.answer_for_now(includes)
    known = later.recognise()
    assert known.question is None and known.spent.sum() == (2_000 if includes else 1_000)

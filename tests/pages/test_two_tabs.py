import pytest

from tests.pages.two_tabs import explore


@pytest.mark.slow
def test_nothing_is_lost_and_no_action_lands_on_what_was_not_shown():
    counts = explore(0, sessions=6, steps=40)
    assert counts["refused"] and counts["changes"] and counts["uploads"]

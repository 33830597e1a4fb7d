import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from seldonian_core.intervals.interval import EVERYTHING, Interval
from seldonian_core.intervals.operators import ABS, DIVIDE, GAP, LOG, MULTIPLY, OPERATORS, POWER, RATIO, SQRT

EVERY_OPERATOR = [*OPERATORS.values(), GAP, RATIO]
numbers = st.one_of(st.sampled_from([0.0, 1.0, -1.0, 2.0, -2.0, 3.0, 0.5]), st.floats(-50, 50))


@st.composite
def point_in_interval(draw):
    point = draw(numbers)
    below, above = (draw(st.one_of(st.sampled_from([0.0, math.inf]), st.floats(0, 60))) for _ in range(2))
    return point, Interval(point - below, point + above)


@pytest.mark.parametrize("operator", EVERY_OPERATOR, ids=repr)
@given(data=st.data())
def test_any_point_of_the_arguments_maps_inside_the_result(operator, data):
    count = operator.arity or data.draw(st.integers(2, 4))
    points, intervals = zip(*(data.draw(point_in_interval()) for _ in range(count)), strict=True)
    with np.errstate(all="ignore"):
        value = operator.value(*map(np.float64, points))
    result = operator.interval(*intervals)
    assert result == EVERYTHING if math.isnan(value) else value in result


@pytest.mark.parametrize("operator", EVERY_OPERATOR, ids=repr)
def test_slopes_match_finite_differences(operator):
    points = np.array([0.7, 1.9, 1.2][: operator.arity or 3])
    for place, slope in enumerate(operator.slopes(*points)):
        step = 1e-6 * np.eye(len(points))[place]
        assert slope == pytest.approx(
            (operator.value(*points + step) - operator.value(*points - step)) / 2e-6, abs=1e-6
        )


@pytest.mark.parametrize(
    ("operator", "arguments", "expected"),
    [
        (ABS, [(-3, 2)], (0, 3)),
        (MULTIPLY, [(0, 1), (-math.inf, 2)], (-math.inf, 2)),
        (DIVIDE, [(1, 2), (-1, 1)], (-math.inf, math.inf)),
        (DIVIDE, [(1, 2), (2, math.inf)], (0, 1)),
        (POWER, [(-3, 2), (2, 2)], (0, 9)),
        (POWER, [(-3, -2), (3, 3)], (-27, -8)),
        (POWER, [(-3, 2), (0.5, 0.5)], (-math.inf, math.inf)),
        (SQRT, [(-1, 4)], (-math.inf, math.inf)),
        (LOG, [(0, 1)], (-math.inf, 0)),
        (GAP, [(0, 10), (4, 5)], (0, 6)),
        (RATIO, [(1, 10), (4, 5)], (0.2, 1)),
    ],
)
def test_worked_intervals(operator, arguments, expected):
    result = operator.interval(*(Interval(*ends) for ends in arguments))
    assert (result.low, result.high) == pytest.approx(expected)

"""What a sample's largest values say about those that it may have missed, where no range is stated."""

import math

import numpy as np

from seldonian_core.intervals.sample import BoundRequest

_TAIL_VALUES = 10
_TAIL_REACH = 1.5
_HILL_VALUES = 15
# Hill's estimate is about 0.2 on 1,000 values with a light tail, and is noisy on a heavy one. These two constants take
# off the first and allow for the second. They are set by the worlds in `benchmarks/calibration`.
_LIGHT_HILL, _HILL_ALLOWANCE = 0.18, 1.7
# Errors can look heavy where a model is nearly exact. If the outcomes have a light tail, such a power cannot last.
_STEEPEST, _STEEPEST_FOR_LIGHT_OUTCOMES = 2.5, 1.0
HEAVY = 0.25
# Set by simulation, on sizes from power, lognormal and geometric laws, where only the large units count against a rule.
_TOP_SIZES, _SIZE_ALLOWANCE, _FEW_ROWS = 30, 1.3, 3
_GIANT, _GIANT_POWER = 3.0, 1.2
_MANY_MORE = 5
_MOST_POWER = {False: 0.35, True: 0.85}  # where the largest unit has a few rows, and where it has more


def fewest_units(delta: float) -> int:
    """Below this, a sample says too little about its own tail: 30 at a delta of 0.05."""
    return max(math.ceil(-10 * math.log(delta)), 2 * _TAIL_VALUES)


def shows_its_tail(values: np.ndarray, request: BoundRequest) -> bool:
    """Whether there are enough values, and enough that differ from the usual one, to judge the tail by."""
    if len(values) * request.scale < fewest_units(request.delta) or len(values) < 3:
        return False
    needed = _TAIL_VALUES / request.scale
    few = values[: 4 * math.ceil(needed)]
    # If any value makes up nearly all of the sample, it is the median of its first few.
    usual = np.partition(few, len(few) // 2)[len(few) // 2]
    return bool(np.count_nonzero(np.abs(values - usual) > 1e-12 * abs(usual)) >= needed)


def unseen_extreme(values: np.ndarray, delta: float, outcomes: np.ndarray | None = None) -> float:
    """How high a value the sample may have missed: its largest, extended along its upper tail.

    It is the further of two extensions, for an exponential tail and for a power tail:

        largest + 1.5 ln(1 / delta) * (mean excess of the top ten)
        median + (largest - median) * (1 / delta) ** power
    """
    if len(values) <= _TAIL_VALUES:
        return float(values.max())
    median, top = _upper_tail(values)
    excess = float((top[-_TAIL_VALUES:] - top[-_TAIL_VALUES - 1]).mean())
    exponential = top[-1] - _TAIL_REACH * math.log(delta) * excess
    power = _power(median, top, len(values))
    if (
        power > _STEEPEST_FOR_LIGHT_OUTCOMES
        and outcomes is not None
        and max(map(tail_power, (outcomes, -outcomes))) < HEAVY
    ):
        power = _STEEPEST_FOR_LIGHT_OUTCOMES
    return float(max(exponential, median + (top[-1] - median) * delta**-power))


def unseen_size(sizes: np.ndarray, delta: float, others: np.ndarray | None = None) -> float:
    """How heavy a unit the sample may have missed. The bound already allows for about ln(1 / delta) such units.

    For counts of rows, it is the mean size of a unit beyond the largest. That is the furthest of

        largest + (mean excess of the top 30)        for an exponential tail
        largest / (1 - 1.3 * hill)                   for a power tail, where Hill's estimate is from the same counts
        largest * (largest / eleventh) ** 1.2        for a few giants, which the small units hide from that estimate

    With no giant in sight, the last is left out where five times as many `others`, the sizes of all the units on these
    rows, show none either. For weights it is `unseen_extreme`.
    """
    if len(sizes) <= _HILL_VALUES or (sizes % 1).any():
        return unseen_extreme(sizes, delta)
    count = min(_TOP_SIZES, max(len(sizes) // 4, 8)) + 1
    top = np.sort(np.partition(sizes, -count)[-count:])
    power = min(_SIZE_ALLOWANCE * float(np.log(top[1:] / top[0]).mean()), _MOST_POWER[bool(top[-1] > _FEW_ROWS)])
    leap = top[-1] / top[-_TAIL_VALUES - 1 :][0]
    usual = float(max(top[-1] + (top[1:] - top[0]).mean(), top[-1] / (1 - power)))
    is_plain = top[-1] <= _FEW_ROWS
    if others is not None and len(others) >= _MANY_MORE * len(sizes) and leap <= _GIANT:
        beyond = others[others > top[-1]]
        is_plain |= beyond @ beyond <= _GIANT * usual * beyond.sum()
    return usual if is_plain else max(usual, float(top[-1] * leap**_GIANT_POWER))


def tail_power(values: np.ndarray) -> float:
    """About 0 for a light upper tail. From `HEAVY` on, squares of the values may have no variance."""
    return _power(*_upper_tail(values), len(values)) if len(values) > _TAIL_VALUES else 0.0


def _upper_tail(values: np.ndarray) -> tuple[float, np.ndarray]:
    """The median, and the largest values in ascending order."""
    middle = len(values) // 2
    start = max(len(values) - _HILL_VALUES - 1, 0)
    parted = np.partition(values, middle)
    upper = parted[middle:] if start >= middle else parted
    cut = start - (len(values) - len(upper))
    return float(parted[middle]), np.sort(np.partition(upper, cut)[cut:])


def _power(median: float, top: np.ndarray, count: int) -> float:
    """From Hill's (1975) estimate: the mean log ratio of the top k heights above the median to the next one."""
    heights = top[-max(count // 8, 2) - 1 :] - median
    heights = heights[heights > 1e-9 * heights[-1]]
    if len(heights) < 3:
        return 0.0
    hill = float(np.log(heights[1:] / heights[0]).mean())
    return min(max(_HILL_ALLOWANCE * (hill - _LIGHT_HILL), 0.0), _STEEPEST)

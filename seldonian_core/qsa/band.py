"""Two ladders for a model that reviews: each end of the band of review moves inward, as far as its middle."""

from dataclasses import replace

import numpy as np

from seldonian_core.evaluation.propagation.constraint import Constraint
from seldonian_core.evaluation.variables.leaves import follows_model, reads_only
from seldonian_core.intervals.interval import Sides
from seldonian_core.models.reviewing import Reviewing, with_lean
from seldonian_core.qsa.line import Stretch, stretch_of
from seldonian_core.qsa.search import Search
from seldonian_core.qsa.sequence import TwoLadders
from seldonian_core.qsa.stage import Point

_KEEPS_THE_CAP, _MOST_FOR_A_LATE_CAP = 0.9, 60


def two_ladders(search: Search, start: Point, goal: np.ndarray, most: int, power: int) -> TwoLadders | None:
    """None unless the rules keep the ends apart, and the way to the `goal` narrows a band that has room for it."""
    centre, first = search.family.design.mean(axis=1), with_lean(start.weights)
    half, wanted = float((first[0] - first[1]) @ centre), (goal - start.weights) @ centre * [1, -1]
    if most < 3 or wanted.sum() <= 0 or half < wanted.max() / 2:
        return None
    steps = half * np.linspace(0, 1, (most + 1) // 2)[1:] ** power
    return _ladders(search, first, [steps, steps], start.forecast.chance)


def from_two_lines(search: Search, family: Reviewing, most: int, to_beat: float) -> TwoLadders | None:
    """On one score, each end starts where it looks safe, whatever the other does.

    Where that band is too wide for a limit on review, the limit is tested last. That must be likelier than `to_beat`.
    """
    ends, line = np.array([_end_of(rule) or 0 for rule in search.constraints]), family.base.sweep(fine=True)
    if {1, 2} - set(ends.tolist()) or family.boldest[0, 0] < family.boldest[1, 0] - family.softness:
        return None
    points = [search.assess(np.repeat(cut, 2, axis=0)) for cut in line]
    own_end = ends[points[0].forecast.owners]
    yes, no = stretch_of(points, own_end == 1), stretch_of(points[::-1], own_end == 2)
    if yes is None or no is None:
        return None
    inner = np.concatenate([one.passing[0].weights[:1] for one in (yes, no)])
    first = np.array([inner.mean(axis=0), yes.start.weights[0], no.start.weights[0]])
    if not first[1, 0] < first[0, 0] < first[2, 0]:
        return None
    chance = _chance_at_best(yes, ends == 1) * _chance_at_best(no, ends == 2)
    is_wide = _chance_of(search.assess(first[1:]), ends == 0) < _KEEPS_THE_CAP
    count = min(most // 2, _MOST_FOR_A_LATE_CAP) if is_wide else most // 2
    if is_wide:
        rules = [
            rule if end else rule.at_delta(rule.delta / count**2)
            for rule, end in zip(search.constraints, ends, strict=True)
        ]
        chance *= _chance_of(replace(search, constraints=rules).assess(inner), ends == 0)
    reaches = (abs(one.cut_short(first[0, 0]) - one.start.weights[0, 0]) for one in (yes, no))
    steps = [np.linspace(0, reach, count)[1:] for reach in reaches]
    return None if is_wide and chance < to_beat else _ladders(search, first, steps, chance, is_wide)


def _chance_of(point: Point, rules: np.ndarray) -> float:
    return float(np.prod(np.array(point.forecast.chances)[rules]))


def _chance_at_best(stretch: Stretch, rules: np.ndarray) -> float:
    return max(_chance_of(point, rules) for point in stretch.passing)


def _ladders(
    search: Search, first: np.ndarray, steps: list[np.ndarray], chance: float, caps_last: bool = False
) -> TwoLadders | None:
    """Only the intercepts move, so a case that one rung decides is decided by every later one."""
    ends, rungs = [_end_of(rule) for rule in search.constraints], []
    for row, sign in ((1, 1), (2, -1)):
        for step in steps[row - 1]:
            rungs.append(first.copy())
            rungs[-1][row, 0] += sign * step
    if None in ends:
        return None
    return TwoLadders([first, *rungs], chance, len(steps[0]), [end or 0 for end in ends], caps_last)


def _end_of(rule: Constraint) -> int | None:
    """See `TwoLadders.ends`. None for a rule that reads both ends in any other way."""
    for end, answer in ((1, rule.vocabulary.classes[1]), (2, rule.vocabulary.classes[0])):
        if all(reads_only(leaf, answer) for leaf in rule.leaves):
            return end
    limits_review = (
        leaf.measure.name == "REVIEW" and sides is Sides.UPPER and not follows_model(leaf.measure.where)
        for leaf, sides in rule.plan.leaves.items()
        if leaf.view != "current"
    )
    return 0 if all(limits_review) else None

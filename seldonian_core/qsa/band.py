"""Two ladders for a model that reviews: each end of the band of review moves inward, as far as its middle."""

import numpy as np

from seldonian_core.evaluation.propagation.constraint import Constraint
from seldonian_core.evaluation.variables.leaves import follows_model, reads_only
from seldonian_core.intervals.interval import Sides
from seldonian_core.models.reviewing import Reviewing, with_lean
from seldonian_core.qsa.search import Search
from seldonian_core.qsa.sequence import TwoLadders
from seldonian_core.qsa.stage import Point


def two_ladders(search: Search, start: Point, goal: np.ndarray, most: int, power: int) -> TwoLadders | None:
    """None unless the rules keep the ends apart, and the way to the `goal` narrows a band that has room for it."""
    centre, first = search.family.design.mean(axis=1), with_lean(start.weights)
    half, wanted = float((first[0] - first[1]) @ centre), (goal - start.weights) @ centre * [1, -1]
    if most < 3 or wanted.sum() <= 0 or half < wanted.max() / 2:
        return None
    return _ladders(search, first, np.linspace(0, 1, (most + 1) // 2)[1:] ** power, start.forecast.chance)


def from_two_lines(search: Search, family: Reviewing, most: int) -> TwoLadders | None:
    """On one score, each end starts in the middle of the cut-offs that look safe for it, whatever the other does."""
    ends, line = np.array([_end_of(rule) or 0 for rule in search.constraints]), family.base.sweep(fine=True)
    if {1, 2} - set(ends.tolist()) or family.boldest[0, 0] < family.boldest[1, 0] - family.softness:
        return None
    points = [search.assess(np.repeat(cut, 2, axis=0)) for cut in line]
    rows, inner, chance = [], [], 1.0
    for end, ordered in ((1, points), (2, points[::-1])):
        if (found := safe_start(ordered, ends[points[0].forecast.owners] == end)) is None:
            return None
        start, passing = found
        rows.append(start.weights[0])
        inner.append(passing[0].weights[0])
        chance *= max(np.prod(np.array(one.forecast.chances)[ends == end]) for one in passing)
    first = np.array([np.mean(inner, axis=0), *rows])
    if (
        not first[1, 0] < first[0, 0] < first[2, 0]
        or (search.assess(first[1:]).forecast.uppers[ends[points[0].forecast.owners] == 0] > 0).any()
    ):
        return None
    return _ladders(search, first, np.linspace(0, 1, most // 2)[1:], float(chance))


def safe_start(line: list[Point], branches: np.ndarray | slice) -> tuple[Point, list[Point]] | None:
    """On a line of cut-offs that grow safer, where to start, and those that look as if they would pass.

    The safest select too few cases to show anything, and few rows say little of them. So they are taken to be as good
    as any before them, and the start is midway between the first that would pass and the last.
    """
    passing = [point for point in line if (point.forecast.uppers[branches] <= 0).all()]
    if not passing:
        return None
    best, onward = (
        np.min([point.forecast.levels[branches] for point in passing], axis=0),
        line[line.index(passing[0]) :],
    )
    with np.errstate(invalid="ignore"):
        enough = [
            one for one in onward if (best + (one.forecast.uppers - one.forecast.levels)[branches] <= 1e-12).all()
        ]
    middle = (enough[0].weights[0, 0] + enough[-1].weights[0, 0]) / 2
    return min(enough[::-1], key=lambda point: abs(point.weights[0, 0] - middle)), passing


def _ladders(search: Search, first: np.ndarray, steps: np.ndarray, chance: float) -> TwoLadders | None:
    """Only the intercepts move, so a case that one rung decides is decided by every later one."""
    ends, centre, rungs = [_end_of(rule) for rule in search.constraints], search.family.design.mean(axis=1), []
    for row, sign in ((1, 1), (2, -1)):
        for step in steps * max(sign * float((first[0] - first[row]) @ centre), 0.0):
            rungs.append(first.copy())
            rungs[-1][row, 0] += sign * step
    return None if None in ends else TwoLadders([first, *rungs], chance, len(steps), [end or 0 for end in ends])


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

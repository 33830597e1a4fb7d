"""Lays out the candidates that are tested in turn, from the candidate rows alone.

The first must clear each limit by enough for the noise of both sets of rows. The later ones lead past where the limit
is thought to be, in small steps, so that the model which is returned pays for the safety rows' margin only.
"""

import math
from dataclasses import replace

import numpy as np

from seldonian_core.evaluation.propagation.pull import pull_of
from seldonian_core.models.family import Family
from seldonian_core.models.reviewing import Reviewing
from seldonian_core.qsa.band import from_two_lines, two_ladders
from seldonian_core.qsa.line import Stretch, stretch_of
from seldonian_core.qsa.search import Search
from seldonian_core.qsa.sequence import Ladder, path_across
from seldonian_core.qsa.stage import Point

_FEW, _MANY = 10, 100
_FINER = 3  # two lines start far from their limits, so they need this many times the rungs
_APPROACH, _UNITS_DOUBT = 20, 3.0
_REACH = {False: 2.0, True: 4.0}  # in spreads, for a few rungs and for more
_LOW_PRICE = 0.1
_HOPELESS = -1.5
_LEAST_GAIN = 0.0015  # of the model's worth, from one rung to the next
# For trained models, and for cut-offs.
_ROWS_TIMES_RUNGS, _FEWEST = {False: 5e8, True: 4e7}, {False: _FEW, True: 40}
_FURTHEST = 4.5  # in normal scores


def order_of_testing(search: Search, first: Point, count: int | None) -> Ladder:
    """`count` asks for a ladder of that many."""
    if not count and (path := path_across(search, first)):
        return path
    family = search.family
    # A growing table must test one and the same model each time, and the textbook tests only one.
    most = count or (family.rungs if search.method.branches and not search.method.anytime else 1)
    is_fine, rows = most > _MANY, search.sizes.safety * len(search.data.rows)
    most = min(most, max(int(_ROWS_TIMES_RUNGS[is_fine] / rows), _FEWEST[is_fine]))
    if is_fine and _is_a_line(family) and (ladder := _along_a_line(search, most)):
        return ladder
    if isinstance(family, Reviewing):
        on_lines = is_fine if _is_a_line(family.base) else most > _FEW and _needs_only_a_band(search, family)
        rungs = most if count or is_fine else _FINER * most
        if on_lines and (ladders := from_two_lines(search, family, rungs, first.forecast.chance)):
            return ladders
    start = _safest(search, first) if is_fine else first
    approach, chance = (
        _approach(search, first) if not (count or is_fine) and most > _FEW else ([], start.forecast.chance)
    )
    if most < 2 or start.weights is family.boldest or not start.forecast.clearances.min(initial=math.inf) > _HOPELESS:
        return Ladder([*approach, start.weights], chance)
    stage = search.stage(first)
    on_one_score = _is_a_line(family.base if isinstance(family, Reviewing) else family)
    goal = family.boldest if is_fine and on_one_score else stage.bolder(_REACH[most > _FEW])
    if not count and not is_fine:
        most = min(most, 1 + int(np.nan_to_num(stage.cost - stage.cost_of(goal)) / _LEAST_GAIN))
    # The limit is likelier to be near, so where rungs are few the first steps are the shortest.
    if isinstance(family, Reviewing) and (ladders := two_ladders(search, start, goal, most, 1 if is_fine else 2)):
        return ladders
    steps = np.linspace(0, 1, max(most, 1))[1:]
    return Ladder(
        [*approach, start.weights, *(start.weights + step * (goal - start.weights) for step in steps)], chance
    )


def _along_a_line(search: Search, most: int) -> Ladder | None:
    """None where no cut-off looks as if it would pass."""
    line, pulls = (
        [search.assess(weights) for weights in search.family.sweep(fine=True)],
        set(map(pull_of, search.constraints)),
    )
    passing = [point for point in line if (point.forecast.uppers <= 0).all()]
    constants = [point for point in passing if point in (line[0], line[-1])]
    found = stretch_of(line[::-1] if pulls == {1} else line) if pulls in ({1}, {-1}) else None
    if not passing:
        return None
    found = found or Stretch([*constants, passing[len(passing) // 2]][0], passing, None, bool(constants))
    first, boldest = found.start.weights, search.family.boldest
    ends = np.clip([first[0, 0], found.cut_short(boldest[0, 0] / boldest[0, 1])], -_FURTHEST, _FURTHEST)
    chance = 1.0 if found.is_sure else max(point.forecast.chance_if_chosen() for point in found.passing)
    return Ladder([first, *(np.array([[cut, 1.0]]) for cut in np.linspace(ends[0], ends[1], most)[1:])], chance)


def _approach(search: Search, first: Point) -> tuple[list[np.ndarray], float]:
    """Where one answer for all keeps every rule, rungs from there to the first candidate, and the chance of a pass.

    That is for a pass that is likely anyway, or a goal by which the rules alone say where the cut-off falls.
    """
    family, chance = search.family, first.forecast.chance
    pulls = {pull_of(rule) for rule in search.constraints}
    wanted = 0.5 < chance < 0.99 or (family.extreme is not None and not search.is_slack)
    if not wanted or pulls not in ({1}, {-1}) or len(first.weights) > 1 or family.draws or not family.sweep():
        return [], chance
    sign, scores = pulls.pop() or 0, (first.weights @ family.design)[0]
    against, constant = -sign * scores[sign * scores <= 0], search.judge(np.full(len(scores), float(sign > 0)))
    is_sure = (constant.uppers <= 0).all()
    if not is_sure and search.data.rows.units is not None:
        # One large unit among the candidate rows can make the margin seem far wider than it will be.
        constant = constant.at(replace(search.sizes, safety=_UNITS_DOUBT * search.sizes.safety))
    if not len(against) or not (constant.uppers <= 0).all():
        return [], chance
    shifts = [against.max() + 10 * scores.std() + 1, *np.quantile(against, np.linspace(0.9, 0.03, _APPROACH) ** 1.5)]
    rungs = [first.weights + sign * shift * np.eye(1, first.weights.size) for shift in shifts]
    return rungs, 1.0 if is_sure else max(chance, 0.5)


def _is_a_line(family: Family) -> bool:
    """A single cut-off: all its models lie on the way to the boldest."""
    return family.rungs > _MANY and family.best.size == 2


def _needs_only_a_band(search: Search, family: Reviewing) -> bool:
    """Where all cases count alike, the fewest are reviewed by two cut-offs on the fitted chance."""
    rules = search.constraints
    plain = all(leaf.measure.where is None for rule in rules for leaf in rule.leaves)
    return family.seeks_least and plain and all(map(pull_of, rules))


def _safest(search: Search, first: Point) -> Point:
    """Where rungs are cheap they win back any margin, so the ladder starts where a pass is likeliest."""
    safest = replace(search, price=_LOW_PRICE).run()
    return safest if safest.forecast.chance >= max(first.forecast.chance, 0.5) else first

"""The order in which candidates are tested, and how delta is spent on them.

    planned attempts    Bonferroni: each of k attempts on the same rows has delta / k
    rules               intersection-union: a candidate must pass them all, so each keeps its own delta
    a ladder            fixed sequence: safest first, each at the attempt's whole delta, up to the first failure
    two ladders         with review: one for rules about yeses and one for rules about noes, each at the whole delta
    a path              a fixed sequence from each end, at 0.48 delta each, and the first candidate at 0.04 delta

On a ladder, a model that breaks a rule is returned only if the first such model in the order passed. The order is fixed
on the candidate rows, so that has a chance of at most delta. A path is for a two-sided rule: each side is tested from
the end where it is safest, and a model is returned only if both orders reach it.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import takewhile

import numpy as np
from scipy.special import ndtr

from seldonian_core.evaluation.propagation.bounder import Bounder
from seldonian_core.evaluation.propagation.constraint import Constraint
from seldonian_core.evaluation.propagation.trace import passes
from seldonian_core.qsa.forecast import Forecast
from seldonian_core.qsa.search import Search
from seldonian_core.qsa.stage import Point

# From a candidate's weights, the bounder of each rule on the safety rows.
Test = Callable[[np.ndarray], list[Bounder]]
# The candidate to report, and for each rule the share of its delta at which its bound is to be read.
Chosen = tuple[np.ndarray, list[float]]

_EACH_END = 0.48
_PATH_REACH = 3.0  # spreads, each way
_MOST_STEPS = 300
_PATH_GAIN = 0.1
_PATH_COST = 0.15


def delta_per_attempt(delta: float, tries: int) -> float:
    return delta / tries


@dataclass(frozen=True, eq=False)
class Ladder:
    """`weights` are the candidates, the first candidate first."""

    weights: list[np.ndarray]
    chance: float

    def choose(self, constraints: Sequence[Constraint], test: Test) -> Chosen:
        return [self.weights[0], *_reached(self.weights, constraints, test)][-1], [1.0] * len(constraints)


def _reached(weights: Sequence[np.ndarray], rules: Sequence[Constraint | None], test: Test) -> list[np.ndarray]:
    """The candidates before the first that fails. A rule that is None is not tested."""

    def keeps(candidate: np.ndarray) -> bool:
        return all(passes(rule, bounder) for rule, bounder in zip(rules, test(candidate), strict=True) if rule)

    return list(takewhile(keeps, weights))


@dataclass(frozen=True, eq=False)
class TwoLadders(Ladder):
    """After the first, `turn` candidates say yes to ever more cases, and the rest say no to ever more.

    `ends` has 1 for each rule that reads only who gets a yes, and 2 for each that reads only who gets a no. Those are
    the rows of the weights that decide them, so each rule is tested in one fixed order, whatever the other ladder does.
    Any other rule limits the cases under review, which are fewer for every later candidate than for the first. With
    `caps_last` such a limit waits for the two ladders, and its delta is split among all the bands that they could give.
    """

    turn: int
    ends: list[int]
    caps_last: bool = False

    def choose(self, constraints: Sequence[Constraint], test: Test) -> Chosen:
        first, *rest = self.weights
        waits = [self.caps_last and not end for end in self.ends]
        shares = [1 / (self.turn + 1) / (len(rest) - self.turn + 1) if late else 1.0 for late in waits]
        early = [None if late else rule for rule, late in zip(constraints, waits, strict=True)]
        if not _reached([first], early, test):
            return first, shares
        joined = first.copy()
        for row, rungs in ((1, rest[: self.turn]), (2, rest[self.turn :])):
            own = [rule if end == row else None for rule, end in zip(constraints, self.ends, strict=True)]
            joined[row] = [first, *_reached(rungs, own, test)][-1][row]
        return (joined if _reached([joined], early, test) else first), shares


@dataclass(frozen=True, eq=False)
class Path(Ladder):
    """After the first, the candidates raise the rule's first branch and lower its second. Each has its `costs`."""

    costs: np.ndarray

    def choose(self, constraints: Sequence[Constraint], test: Test) -> Chosen:
        rule, places = constraints[0].at_delta(_EACH_END * constraints[0].delta), range(1, len(self.weights))

        def bounder(place: int) -> Bounder:
            return test(self.weights[place])[0]

        def reached(branch: int, order: Sequence[int]) -> set[int]:
            return set(takewhile(lambda place: bounder(place).uppers(rule.branches, rule.delta)[branch] <= 0, order))

        both = sorted(reached(0, places) & reached(1, places[::-1]), key=lambda place: (self.costs[place], place))
        chosen = next((place for place in both if passes(rule, bounder(place))), 0)
        return self.weights[chosen], [_EACH_END if chosen else 1 - 2 * _EACH_END]


def path_across(search: Search, first: Point) -> Path | None:
    """None where a ladder would do as well."""
    if (way := _way_across(search, first)) is None:
        return None
    room, stage = _room(first.forecast)[0], search.stage(first)
    steps = int(min(max(3 * 2 * _PATH_REACH * first.forecast.spreads.max() / room, 12), _MOST_STEPS))
    weights = [first.weights, *(first.weights + step * way for step in np.linspace(-1, 1, steps))]
    return Path(weights, path_chance(first.forecast), np.array([stage.cost_of(one) for one in weights]))


def chance_of(search: Search, first: Point) -> float:
    """The chance of a pass, in the better order."""
    return first.forecast.chance if _way_across(search, first) is None else path_chance(first.forecast)


def path_chance(forecast: Forecast) -> float:
    """A path passes wherever the truth lies, if both margins fit between the limits with a step to spare."""
    if len(forecast.constraints) > 1 or len(forecast.levels) != 2 or not forecast.bounded.all():
        return 0.0
    one, other = forecast.slopes
    opposed = one @ other < -0.9 * np.linalg.norm(one) * np.linalg.norm(other)
    if not opposed or not forecast.method.branches or forecast.method.anytime:
        return 0.0
    room, noise = _room(forecast)
    step = 2 * _PATH_REACH * forecast.spreads.max() / _MOST_STEPS
    return 0.97 * float(ndtr((room - step) / noise)) if room > 0 else 0.0


def _room(forecast: Forecast) -> tuple[float, float]:
    """What both margins are predicted to leave between the limits, and the standard deviation of that."""
    rule = forecast.constraints[0]
    uppers = forecast.bounders[0].uppers(rule.branches, _EACH_END * rule.delta)
    fewest = min(sample.units for sample in forecast.seen.values()) * min(
        forecast.sizes.candidate, forecast.sizes.safety
    )
    return -float(uppers.sum()), float((uppers - forecast.levels).sum()) * (0.01 + 1 / math.sqrt(max(fewest, 1)))


def can_cross(search: Search, first: Point) -> bool:
    """Whether a path could be laid, even if a ladder would do as well at this size."""
    return path_chance(first.forecast) > 0 and _way_across(search, first, gain=-1.0) is not None


def _way_across(search: Search, first: Point, gain: float = _PATH_GAIN) -> np.ndarray | None:
    """The step from the first candidate to a path's end, if a path is likelier to pass and costs little more."""
    forecast = first.forecast
    if search.family.cost_is_estimated or search.family.draws or path_chance(forecast) < forecast.chance + gain:
        return None
    spread, off_centre = float(forecast.spreads.max()), float(np.ptp(forecast.levels + forecast.tilts)) / 2
    if off_centre > spread:
        return None
    stage = search.stage(first)
    way = stage.steepest(0) * (_PATH_REACH * spread + off_centre)
    near = [stage.cost_of(first.weights + side * way / _PATH_REACH) for side in (-1, 1)]
    if not np.mean(near) - stage.cost <= _PATH_COST:
        return None
    # The stand-ins may promise a move that the real decisions do not make.
    low, high = (search.assess(first.weights + side * way).forecast.levels - forecast.levels for side in (-1, 1))
    moved = min(-low[0], high[0]) / (_PATH_REACH * spread + off_centre)
    return way / min(moved, 1.0) if moved > 0.6 else None

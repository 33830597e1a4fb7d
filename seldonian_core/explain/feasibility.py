"""Whether any model could keep a set of rules, however many rows there were."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import log_ndtr

from seldonian_core.qsa.forecast import ENDLESS, Forecast, Sizes
from seldonian_core.qsa.search import ANY_PRICE, Search
from seldonian_core.qsa.stage import Point

_CLEARLY_OVER = 3.5
_CLEARLY_UNDER = -1.3


@dataclass(frozen=True)
class Evidence:
    """What the safety rows have shown: for each rule, how many standard errors each branch's estimate should move.

    `left` is the share of the standard error that then remains. `spent` says that the safety rows were tested.
    """

    tilts: list[np.ndarray]
    left: float = 1.0
    spent: bool = False

    def tilt(self, numbers: Sequence[int], extra: float = 0.0) -> np.ndarray:
        return np.concatenate([self.tilts[number] for number in numbers]) + extra * self.left


@dataclass(frozen=True)
class Reach:
    """The model that comes nearest to keeping some rules, and by how many standard errors it is over their limits.

    `hopeful` judges it on its own rows, which flatters it, and `sober` on rows left out, which is harder than more rows
    would be. `binding` has the rules that hold it back.
    """

    point: Point
    hopeful: float
    sober: float
    binding: list[int]

    @property
    def impossible(self) -> bool:
        return self.hopeful > _CLEARLY_OVER

    @property
    def possible(self) -> bool:
        return (self.hopeful + self.sober) / 2 < _CLEARLY_UNDER


def reach(search: Search, numbers: Sequence[int], evidence: Evidence) -> Reach:
    constraints = [search.constraints[number] for number in numbers]
    search = replace(
        search, constraints=constraints, sizes=Sizes(ENDLESS), price=ANY_PRICE, tilt=evidence.tilt(numbers)
    )
    family, point = search.family, search.run()
    own = search.judge(family.behaviour(point.weights @ family.design))
    # A rule that any constant answer keeps is never impossible, even if the search did not go that far.
    plain = [search.judge(behaviour) for behaviour in family.constant_behaviours()]
    (sober, hazards), (hopeful, _) = _excess(point.forecast, evidence.left), _excess(own, evidence.left)
    constant = min(
        (_excess(forecast, evidence.left)[0] for forecast in plain if forecast.bounded.all()), default=math.inf
    )
    by_rule = np.bincount(point.forecast.owners, hazards, len(numbers))
    binding = [numbers[place] for place in np.argsort(-by_rule) if by_rule[place] > 0.01 * by_rule.max()]
    return Reach(point, min(hopeful, sober, constant), min(sober, constant), binding)


def _excess(forecast: Forecast, left: float) -> tuple[float, np.ndarray]:
    """Weighs the branches by how hard each pushes, since rules that pull against each other are judged as one."""
    usable = forecast.bounded
    if not usable.any():
        return 0.0, np.zeros(len(usable))
    clearances = np.clip(np.where(usable, forecast.clearances, 30.0), -1e3, 30.0)
    logs = -0.5 * clearances**2 - log_ndtr(clearances)
    hazards = np.exp(logs - logs[usable].max()) * usable
    weights = hazards / forecast.spreads
    error = max(forecast.error_of(weights), 0.05 * float(np.sqrt(hazards @ hazards)))
    return float(weights[usable] @ forecast.uppers[usable]) / (error * left), hazards


def smallest_clash(search: Search, found: Reach, evidence: Evidence) -> tuple[list[int], Reach]:
    """A set of rules that cannot hold together, though any part of it can. It may be a single rule."""
    numbers = list(range(len(search.constraints)))
    if len(found.binding) < len(numbers) and (fewer := reach(search, found.binding, evidence)).impossible:
        numbers, found = found.binding, fewer
    if len(numbers) > 2:
        for number in numbers:
            if (alone := reach(search, [number], evidence)).impossible:
                return [number], alone
    for number in list(numbers)[::-1]:
        rest = [other for other in numbers if other != number]
        if rest and (fewer := reach(search, rest, evidence)).impossible:
            numbers, found = rest, fewer
    return sorted(numbers), found

"""The candidate search: the model that best trades quality against the chance of passing the safety test.

It minimises `price * cost - sum over branches of log P(the branch passes)`. There is no fixed margin: as rows grow,
safety gets cheap and the search buys more of it, and where no model is likely to pass it finds the likeliest. Each
stage follows smooth stand-ins, then measures the real decisions and corrects the stand-ins by the difference.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy.special import log_ndtr

from seldonian_core.evaluation.propagation.constraint import Constraint, measure
from seldonian_core.evaluation.variables.base import EvaluationData
from seldonian_core.intervals.bounds import Method
from seldonian_core.models.family import Family
from seldonian_core.qsa.forecast import Forecast, Sizes
from seldonian_core.qsa.goal import Aim
from seldonian_core.qsa.stage import Point, Stage

# Giving up all that the model is worth is as bad as multiplying the chance of passing by exp(-PRICE).
PRICE = 0.4
# So low that the search gives up whatever quality it takes.
ANY_PRICE = 0.02
_MOST_STAGES = 5
_SAFE_ENOUGH = 0.002
_LIKELY_ENOUGH = 0.15
_SMALL_GAIN = 0.02
_SETBACK = 0.2
_HOPELESS = 3.0


@dataclass(frozen=True, eq=False)
class Search:
    """`aim` is what to raise, if anything. `tick` is called often, and may raise to stop the search."""

    family: Family
    data: EvaluationData
    constraints: Sequence[Constraint]
    method: Method
    sizes: Sizes
    aim: Aim | None = None
    price: float = PRICE
    tilt: np.ndarray | float = 0.0
    spared: np.ndarray | None = None
    tick: Callable[[], None] = lambda: None

    def assess(self, weights: np.ndarray, cost: float = 0.0, rule_gradient: np.ndarray | float = 0.0) -> Point:
        """Judges each row by the model that the other rows would have given, since a model flatters its own rows.

        To first order, leaving a row out moves its score by its leverage times the gradient that it exerted.
        """
        self.tick()
        family = self.family
        scores = weights @ family.design
        if self.method.branches:
            scores += family.leverage * (family.score_gradient + rule_gradient) / self.sizes.candidate
        behaviour = family.behaviour(scores)
        return Point(weights, behaviour, self.judge(behaviour), cost)

    def judge(self, behaviour: Any) -> Forecast:
        samples = measure(self.constraints, self.data, behaviour)
        units = self.data.rows.unit_count
        return Forecast(self.constraints, samples, self.method, self.sizes, units, self.tilt, self.spared)

    @cached_property
    def unconstrained(self) -> Point:
        return self.assess(self.family.best)

    def _risk(self, point: Point) -> float:
        margins, spreads = point.forecast.aims
        return -float(log_ndtr(-(point.forecast.levels + margins) / spreads).sum())

    def score(self, point: Point) -> float:
        """Lower is better. Once a model has given up all its worth, further loss counts by its proportion."""
        cost = point.cost if point.cost <= 1 else 1 + math.log(point.cost)
        return self.price * cost + self._risk(point) + 20.0 * (not point.forecast.bounded.all())

    @cached_property
    def boldest(self) -> Point:
        return self.unconstrained if self.family.extreme is None else self.assess(self.family.extreme)

    @property
    def is_slack(self) -> bool:
        """Whether the best model with no rules is all but sure to pass."""
        return self._risk(self.boldest) < _SAFE_ENOUGH and bool(self.boldest.forecast.bounded.all())

    def run(self) -> Point:
        best, family = self.boldest, self.family
        if self.is_slack:
            return best
        start = min([best, *map(self._at, family.starts())], key=self.score)
        best = self._descend(start)
        if not family.cost_is_estimated and start.weights is not family.best and len(family.design) > 2:
            # Nearly the same answer for all keeps many a rule, and from there no small step leads to a good model.
            best = min(best, self._descend(self._at(family.best)), key=self.score)
        for weights in family.restarts():
            # Some rules have no slope where the search began, such as a lower limit on the squared error.
            if self._risk(best) < _HOPELESS or not best.forecast.bounded.all():
                break
            best = min(best, self._descend(self._at(weights)), key=self.score)
        return best

    def stage(self, point: Point) -> Stage:
        return Stage(self.family, self.data, self.aim, point, self.price / max(point.cost, 1.0))

    def _at(self, weights: np.ndarray) -> Point:
        point = self.assess(weights)
        return replace(point, cost=self.stage(point).cost)

    def _descend(self, point: Point) -> Point:
        best = point
        for _ in range(_MOST_STAGES):
            stage = self.stage(point)
            found = stage.solve()
            point = self.assess(found.weights, found.cost, found.rule_gradient)
            if stage.foretold(found, point):
                return min(best, point, key=self.score)
            if self.score(point) > self.score(best) + _SETBACK:
                # The stand-ins were trusted too far.
                halfway = (best.weights + found.weights) / 2
                point = min(
                    point, self.assess(halfway, stage.cost_of(halfway), found.rule_gradient / 2), key=self.score
                )
            gain, best = self.score(best) - self.score(point), min(best, point, key=self.score)
            if self._risk(best) < _LIKELY_ENOUGH and gain < _SMALL_GAIN:
                break
        return best

"""The candidate search: the model that best trades quality against the chance of passing the safety test.

It minimises `price * cost / worth - sum over branches of log P(the branch passes)`. There is no fixed margin: as rows
grow, safety gets cheap and the search buys more of it, and where no model is likely to pass it finds the likeliest.
Each stage follows smooth stand-ins, then measures the real decisions and corrects the stand-ins by the difference.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy.special import log_ndtr

from seldonian_core.intervals.bounds import Method
from seldonian_core.intervals.interval import Sides
from seldonian_core.models.family import Family, minimise
from seldonian_core.qsa.forecast import Forecast, Sizes, branch_levels
from seldonian_core.rules.propagation.check import Check, measure
from seldonian_core.rules.variables.base import Smooth, Variable, World
from seldonian_core.rules.variables.fields import Tape
from seldonian_core.rules.variables.leaves import Leaf

# Giving up all that the model is worth is as bad as multiplying the chance of passing by exp(-price).
PRICE = 0.4
_USUAL_CLEARANCE = 1.5
_MOST_STAGES = 5
_RESTARTS = 2
_SAFE_ENOUGH = 0.002


@dataclass(frozen=True, eq=False)
class Point:
    """A model on the candidate rows. `cost` is the quality given up, as a share of what the unconstrained model adds."""

    weights: np.ndarray
    behaviour: Any
    forecast: Forecast
    cost: float


@dataclass(frozen=True, eq=False)
class Search:
    """`aim` is a base variable to raise. `tick` is called often, and may raise to stop the search."""

    family: Family
    world: World
    checks: Sequence[Check]
    method: Method
    sizes: Sizes
    aim: Variable | None = None
    price: float = PRICE
    tilt: np.ndarray | float = 0.0
    tick: Callable[[], None] = lambda: None

    def assess(self, weights: np.ndarray, cost: float = 0.0, push: np.ndarray | float = 0.0) -> Point:
        """Judges each row by the model that the other rows would have given, since a model flatters its own rows."""
        self.tick()
        family = self.family
        scores = weights @ family.design
        if self.method.branches and weights is not family.trivial:
            scores += family.leverage * (family.pressure + push) / self.sizes.candidate
        behaviour = family.behaviour(scores)
        return Point(weights, behaviour, self.judge(behaviour), cost)

    def judge(self, behaviour: Any) -> Forecast:
        samples = measure(self.checks, self.world, behaviour)
        return Forecast(self.checks, samples, self.method, self.sizes, self.world.rows.unit_count, self.tilt)

    @cached_property
    def unconstrained(self) -> Point:
        return self.assess(self.family.best)

    def score(self, point: Point) -> float:
        """Lower is better."""
        forecast = point.forecast
        clearances = -(forecast.levels + self._margins(forecast)) / self._spreads(forecast)
        unbounded = float((~forecast.bounded).any())
        return self.price * _dulled(point.cost) - float(log_ndtr(clearances).sum()) + 20 * unbounded

    def _margins(self, forecast: Forecast) -> np.ndarray:
        with np.errstate(invalid="ignore"):
            margins = np.where(forecast.bounded, forecast.uppers - forecast.levels, 2 * forecast.spreads)
        # The textbook doubles the interval's width, and then asks only that the bound be met.
        return np.nan_to_num(margins) * (1 if self.method.branches else 2)

    def _spreads(self, forecast: Forecast) -> np.ndarray:
        return forecast.spreads * (1 if self.method.branches else 0.05)

    def run(self, start: Point | None = None) -> Point:
        best = start or self.unconstrained
        if self.aim is None and start is None and self.score(best) < _SAFE_ENOUGH:
            return best
        best = self._descend(best)
        generator = np.random.default_rng(0)
        for _ in range(_RESTARTS):
            if self.score(best) - self.price * _dulled(best.cost) < 3 or not best.forecast.bounded.all():
                break
            # Some rules have no slope at the unconstrained fit, such as a lower limit on the squared error.
            step = generator.standard_normal(best.weights.shape)
            step *= math.sqrt(2 * self.family.worth) / np.linalg.norm(step)
            best = min(
                best, self._descend(self.assess(self.family.best + step @ self.family.whitener, 1.0)), key=self.score
            )
        return best

    def _descend(self, point: Point) -> Point:
        best = point
        for number in range(_MOST_STAGES):
            stage = Stage(self, point)
            point = stage.solve()
            best = min(best, point, key=self.score)
            if stage.settled(point) and (number or self.aim is None):
                break
        return best

    def ladder(self, first: Point, count: int) -> list[np.ndarray]:
        """Ever bolder weights, on the way from `first` to the unconstrained fit, down to about an even chance."""
        family, top = self.family, float(first.forecast.clearances.min(initial=math.inf))
        if count < 2 or first.weights is family.best or not _LAST_RUNG + 0.5 < top < math.inf:
            return [first.weights]
        stage = Stage(self, first)
        way = stage.goal() - first.weights
        steps, clearances = [0.0], [top]
        slope = max(top - float(self.unconstrained.forecast.clearances.min()), 1.0)
        step = min((top - _LAST_RUNG) / min(slope, 1e6) / 2, 1.0)
        while clearances[-1] > _LAST_RUNG and steps[-1] < 1 and len(steps) < 8:
            steps.append(step)
            clearances.append(min(stage.clearance(first.weights + step * way), clearances[-1] - 1e-9))
            step = min(2.5 * step, 1.0)
        wanted = np.linspace(min(top, _HIGHEST_RUNG), max(_LAST_RUNG, clearances[-1]), count)[1:]
        rungs = np.unique(np.interp(-wanted, -np.array(clearances), steps))
        return [first.weights, *(first.weights + rung * way for rung in rungs if rung > 0)]


_HIGHEST_RUNG, _LAST_RUNG = 2.5, -0.3


def _dulled(cost: float) -> float:
    """Once a model has given up all its worth, further loss counts in proportion to that already taken."""
    return cost if cost <= 1 else 1 + math.log(cost)


class Stage:
    """The search's objective near one point, as a smooth function of whitened weights."""

    def __init__(self, search: Search, point: Point) -> None:
        self.search, self.point, self.family = search, point, search.family
        family, forecast = search.family, point.forecast
        self._widths: dict[Any, float] = {}
        self._smooths: list[Smooth | None] = []
        self._probed: dict[int, np.ndarray] = {}
        for check in search.checks:
            for leaf, sides in check.plan.leaves.items():
                self._smooths.append(forecast.samples[leaf].smooth(sides))
                if self._smooths[-1] is None:
                    self._probed[len(self._smooths) - 1] = self._probe(check, leaf)
        scene = search.world.scene(point.behaviour)
        self._aim = search.aim and search.aim.sample(scene).smooth(Sides.LOWER)
        self._shifts: np.ndarray | float = 0.0
        self._base = 0.0
        values, cost, _ = self._read(point.weights)
        self._shifts, self._base = forecast.estimates - values, point.cost - cost
        self.margins, self.spreads = search._margins(forecast), search._spreads(forecast)
        # Far from passing, a wider spread around the same goal keeps the first steps from overshooting.
        shortfalls = np.nan_to_num(forecast.levels + self.margins, posinf=0.0)
        self.widened = np.maximum(self.spreads, shortfalls / 12)
        self.price = search.price / max(point.cost, 1.0)
        self._unit = math.sqrt(family.worth) / 4

    def _probe(self, check: Check, leaf: Leaf) -> np.ndarray:
        """The slope of a base variable that has none of its own, by central differences."""
        family, weights = self.family, self.point.weights
        size = family.softness * math.sqrt(family.worth)

        def value(step: np.ndarray) -> float:
            behaviour = family.behaviour((weights + step @ family.whitener) @ family.design)
            return measure([check], self.search.world, behaviour)[leaf].estimate

        steps = size * np.eye(weights.size).reshape(-1, *weights.shape)
        slopes = np.nan_to_num([(value(step) - value(-step)) / (2 * size) for step in steps])
        return np.linalg.solve(family.whitener, slopes.reshape(weights.shape).T).T

    def _read(self, weights: np.ndarray) -> tuple[np.ndarray, float, Callable[..., tuple[np.ndarray, np.ndarray]]]:
        """The base variables and the cost, and what gives a weighted sum's gradient in the weights and the scores."""
        family = self.family
        outputs, pull = family.outputs(weights @ family.design, family.softness)
        tape = Tape(outputs, family.softness, self._widths)
        read = [
            smooth(tape) if smooth else (np.vdot(self._probed[at], weights), None)
            for at, smooth in enumerate(self._smooths)
        ]
        regret, regret_slopes = family.regret(outputs)
        gain, gain_back = self._aim(tape) if self._aim else (0.0, None)
        moved = (weights - family.best) @ family.curvature * family.anchor
        cost = (regret - gain + 0.5 * np.vdot(moved, weights - family.best)) / family.worth

        def gradient(amounts: np.ndarray, price: float) -> tuple[np.ndarray, np.ndarray]:
            price /= family.worth
            for amount, (_, back) in zip(amounts.tolist(), read, strict=True):
                if back and amount:
                    back(amount)
            if gain_back:
                gain_back(-price if price else 0.0)
            by_score = pull(tape.gradient() + price * regret_slopes)
            direct = sum(amounts[at] * slopes for at, slopes in self._probed.items())
            return by_score @ family.design.T + price * moved + direct, by_score

        return np.array([value for value, _ in read]) + self._shifts, cost + self._base, gradient

    def _penalty(self, values: np.ndarray) -> tuple[float, np.ndarray]:
        levels, slopes = branch_levels(self.search.checks, values)
        clearances = _USUAL_CLEARANCE - (levels + self.margins + _USUAL_CLEARANCE * self.spreads) / self.widened
        clearances = np.where(np.isfinite(clearances), clearances, 10.0)
        logs = log_ndtr(clearances)
        hazards = np.where(
            clearances < -30,
            -clearances,
            np.exp(-0.5 * np.maximum(clearances, -30) ** 2 - np.maximum(logs, -500)) / math.sqrt(2 * math.pi),
        )
        return -float(logs.sum()), (hazards / self.widened) @ slopes

    def objective(self, step: np.ndarray) -> tuple[float, np.ndarray]:
        white = self._unit * self.family.whitener
        values, cost, gradient = self._read(self.point.weights + step @ white)
        penalty, amounts = self._penalty(values)
        return cost + penalty / self.price, gradient(amounts / self.price, 1.0)[0] @ white.T

    def solve(self) -> Point:
        family = self.family
        step = minimise(self.objective, np.zeros_like(self.point.weights), 60, 1e-3)
        weights = self.point.weights + step @ (self._unit * family.whitener)
        values, cost, gradient = self._read(weights)
        self.expected = branch_levels(self.search.checks, values)[0] + self.margins
        # The rules pushed each row's score this way; together the pushes moved the weights from the unconstrained fit.
        by_weight, push = gradient(self._penalty(values)[1], 0.0)
        force = float(np.linalg.norm(by_weight @ family.whitener.T))
        moved = math.sqrt(2 * family.distance(weights))
        return self.search.assess(weights, cost, push * (moved / force) if force > 1e-12 else 0.0)

    def settled(self, point: Point) -> bool:
        """Whether the real decisions agree with the stand-ins, where it matters."""
        forecast = point.forecast
        found, spreads = forecast.levels + self.search._margins(forecast), self.search._spreads(forecast)
        with np.errstate(invalid="ignore"):
            near = np.maximum(found, self.expected) > -3 * spreads
            agrees = np.abs(found - self.expected) < np.maximum(0.4 * spreads, 0.1 * forecast.spreads)
        return bool((agrees & (self.widened < 2 * spreads))[near & forecast.bounded].all())

    def clearance(self, weights: np.ndarray) -> float:
        levels = branch_levels(self.search.checks, self._read(weights)[0])[0]
        return float((-(levels + self.margins) / self.spreads).min())

    def goal(self) -> np.ndarray:
        return self.family.best

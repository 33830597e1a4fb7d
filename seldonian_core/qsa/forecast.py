"""Predicts the safety test from the candidate rows: each branch's bound, its spread, and the chance to pass."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np
from scipy.linalg import block_diag

from seldonian_core.evaluation.propagation.constraint import Constraint, Samples
from seldonian_core.evaluation.propagation.dependence import dependence
from seldonian_core.intervals.bounds import Method

ENDLESS = 1e4  # a size at which no margin is left
_DRAWS = 1000
_UNCOUNTED = 1.2  # the margins and the groups' sizes vary too, beyond the estimates' own noise
_MOST_BRANCHES = 400
_SPARED_SLACK = 1.5
_UNLUCKY_ROWS = 0.5


@dataclass(frozen=True)
class Sizes:
    """The numbers of safety rows and of candidate rows to plan for, as multiples of the candidate rows at hand."""

    safety: float
    candidate: float = 1.0


@cache
def _normals(width: int) -> np.ndarray:
    half = np.random.default_rng(0).standard_normal((width, _DRAWS // 2))
    half /= np.sqrt((half * half).mean(axis=1, keepdims=True))
    return np.concatenate([half, -half], axis=1)


def branch_levels(constraints: Sequence[Constraint], values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """`Constraint.at` for several rules, whose base variables' values follow one another."""
    if len(constraints) == 1:
        return constraints[0].at(values)
    starts = np.cumsum([len(constraint.leaves) for constraint in constraints])[:-1]
    levels, slopes = zip(
        *(constraint.at(own) for constraint, own in zip(constraints, np.split(values, starts), strict=True)),
        strict=True,
    )
    return np.concatenate(levels), block_diag(*slopes)


class Forecast:
    """The arrays have one entry for each branch of each rule in turn, and `owners` has the rule's number.

    `levels` are the estimates, `uppers` the predicted bounds, and `errors` the estimates' standard errors on the
    candidate rows. `spreads` is how far the real bound may fall from the predicted one, as a standard deviation.
    `units` counts the units that the samples were taken from. `tilt` supposes each branch worse by that many errors.
    `seen` has the samples as their bounds saw them. `spared` branches need not pass: they are only kept from being
    over the limit by more than their noise.
    """

    def __init__(
        self,
        constraints: Sequence[Constraint],
        samples: Samples,
        method: Method,
        sizes: Sizes,
        units: int,
        tilt: np.ndarray | float = 0.0,
        spared: np.ndarray | None = None,
    ) -> None:
        self.units = units
        self.constraints, self.samples, self.method, self.sizes = constraints, samples, method, sizes
        self.bounders = [constraint.bounder(samples, method, samples, scale=sizes.safety) for constraint in constraints]
        own = [samples[leaf] for constraint in constraints for leaf in constraint.leaves]
        self.estimates = np.nan_to_num([sample.estimate for sample in own], posinf=0.0, neginf=0.0)
        self.owners = np.repeat(np.arange(len(constraints)), [len(constraint.branches) for constraint in constraints])
        with np.errstate(all="ignore"):
            self.levels, slopes = branch_levels(constraints, self.estimates)
            pairs = zip(constraints, self.bounders, strict=True)
            self.uppers = np.concatenate(
                [bounder.uppers(constraint.branches, constraint.delta) for constraint, bounder in pairs]
            )
        self.uppers[np.isnan(self.uppers)] = math.inf
        self.seen = {leaf: sample for bounder in self.bounders for leaf, sample in bounder.seen.items()}
        own = list(self.seen.values())
        errors = np.nan_to_num([sample.error for sample in own], posinf=0.0)
        correlation = (self.bounders[0].dependence if len(constraints) == 1 else dependence(own))[0]
        # A rate with no events yet can still meet one.
        grains = np.array([sample.grain for sample in own]) / sizes.candidate**0.5
        self._covariance = correlation * np.outer(errors, errors) + np.diag(0.25 * grains**2)
        self.slopes = slopes
        self.errors = np.sqrt(np.maximum(((slopes @ self._covariance) * slopes).sum(axis=1), 0.0))
        self.tilts = tilt * self.errors
        self.uppers += self.tilts
        self._widening = math.sqrt(1 / sizes.safety + 1 / sizes.candidate)
        self.spreads = np.maximum(self.errors * self._widening, 1e-9 * (1e-3 + np.abs(np.nan_to_num(self.levels))))
        self.counted = np.ones(len(self.levels), bool) if spared is None else ~spared
        if spared is not None:
            # Few rows understate their own noise, so the margin that their bound needs stands in for it.
            noise = np.maximum(np.where(self.bounded, self.uppers - self.levels, 1.0), self.spreads)
            self.spreads = np.where(spared, noise, self.spreads)
            self.uppers = np.where(spared, self.levels - _SPARED_SLACK * noise, self.uppers)

    def at(self, sizes: Sizes, tilt: np.ndarray | float = 0.0, spared: np.ndarray | None = None) -> "Forecast":
        """For the same model, on a table of another size."""
        return Forecast(self.constraints, self.samples, self.method, sizes, self.units, tilt, spared)

    def chance_if_chosen(self) -> float:
        """For the best of many cut-offs, whose few rows flatter it: as if half a row more counted against each rate."""
        grains = np.abs(self.slopes) @ [sample.grain for sample in self.seen.values()]
        return self.at(self.sizes, _UNLUCKY_ROWS * grains / np.maximum(self.errors, 1e-12)).chance

    def error_of(self, weights: np.ndarray) -> float:
        """The standard error of a weighted sum of the branches."""
        slopes = weights @ self.slopes
        return math.sqrt(max(float(slopes @ self._covariance @ slopes), 0.0))

    @property
    def clearances(self) -> np.ndarray:
        """How many spreads each predicted bound lies below 0."""
        return -self.uppers / self.spreads

    @property
    def bounded(self) -> np.ndarray:
        return np.isfinite(self.uppers)

    @cached_property
    def aims(self) -> tuple[np.ndarray, np.ndarray]:
        """The margin and the spread that the search allows for in each branch."""
        with np.errstate(invalid="ignore"):
            margins = np.nan_to_num(np.where(self.bounded, self.uppers - self.levels, 2 * self.spreads))
        # The textbook doubles the interval's width, and then asks only that the bound be met.
        return (margins, self.spreads) if self.method.branches else (2 * margins, 0.05 * self.spreads)

    @cached_property
    def _passes(self) -> np.ndarray:
        """For each rule, whether it passes in each of a fixed set of simulated safety tests."""
        passes = np.ones((len(self.constraints), _DRAWS), bool)
        clearances = np.where(self.counted, self.clearances, math.inf)
        near = np.argsort(clearances)[: min(int((clearances < 5).sum()), _MOST_BRANCHES)]
        if len(near):
            spectrum, axes = np.linalg.eigh(self._covariance)
            moves = self.slopes[near] @ (axes * np.sqrt(np.maximum(spectrum, 0.0))) @ _normals(len(spectrum))
            cleared = self.uppers[near, None] + _UNCOUNTED * self._widening * moves <= 0
            for rule in np.unique(self.owners[near]):
                passes[rule] = cleared[self.owners[near] == rule].all(axis=0)
        passes[self.owners[~self.bounded]] = False
        return passes

    @property
    def chance(self) -> float:
        return float(self._passes.all(axis=0).mean())

    @property
    def chances(self) -> list[float]:
        return self._passes.mean(axis=1).tolist()

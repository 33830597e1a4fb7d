"""What a bound is given, and what it gives back."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np

from seldonian_core.intervals.batches import Batches
from seldonian_core.intervals.interval import EVERYTHING, Interval

# Why an end is unbounded: no rows, too few rows, a value that is not a number, no stated range, a bound on the wrong
# side of its own estimate, or a trend toward the limit.
Doubt = Literal["", "empty", "few", "undefined", "range", "contradicted", "trend"]


@dataclass(frozen=True)
class End:
    """One end of a confidence interval. `exact` says that it is proven for every sample size."""

    value: float
    bound: str = ""
    exact: bool = True
    doubt: Doubt = ""
    assumes_tail: bool = False  # it holds only if no values much larger than those seen can occur

    @staticmethod
    def open(sign: int, doubt: Doubt) -> "End":
        return End(sign * math.inf, doubt=doubt)


@dataclass(frozen=True, eq=False)
class Totals:
    """A sample for the mean per row, as one total for each independent unit: their sum over that of `sizes`.

    `sizes` is None where each unit is one row of weight 1. `span` holds every value that a row can have, and
    `heaviest` is the stated limit on a unit's size. `kind` says whether rows are 0 or 1 ("rate") or differences of two
    such ("change"). Where the units are blocks of time, `parts` holds the sizes of what they are made of.
    `batches` has the other ways in which rows may belong together, and `outcomes` the numbers that the values rest on.
    `others` counts the rows of every unit beside which these were drawn.
    """

    totals: np.ndarray
    sizes: np.ndarray | None = None
    span: Interval = EVERYTHING
    kind: Literal["number", "rate", "change"] = "number"
    heaviest: float = math.inf
    parts: np.ndarray | None = None
    batches: tuple[Batches, ...] = ()
    outcomes: np.ndarray | None = None
    others: np.ndarray | None = None

    def __len__(self) -> int:
        return len(self.totals)

    @cached_property
    def size(self) -> float:
        return float(len(self) if self.sizes is None else self.sizes.sum())

    @cached_property
    def total(self) -> float:
        return float(self.totals.sum())

    @property
    def mean(self) -> float:
        return self.total / self.size if self.size else math.nan

    @cached_property
    def residuals(self) -> np.ndarray:
        return self.totals - (self.mean if self.sizes is None else self.mean * self.sizes)

    @cached_property
    def squares(self) -> float:
        if self.kind == "rate" and self.sizes is None:
            return self.total * (1 - self.mean)
        return float(self.residuals @ self.residuals)

    @cached_property
    def cubes(self) -> float:
        return float((self.residuals * self.residuals) @ self.residuals)

    @property
    def error(self) -> float:
        """The standard error of the mean."""
        return math.sqrt(self.squares) / self.size if self.size else math.nan


@dataclass(frozen=True)
class BoundRequest:
    """One end to bound: the upper for a sign of +1, the lower for -1, missing with a chance of at most `delta`.

    `scale` predicts the end that a sample that many times as large would give. It is 1 in every safety test.
    `units_only` leaves out the sample's batches, for a caller that allows for them itself.
    """

    sign: int
    delta: float
    scale: float = 1.0
    units_only: bool = False

"""Closed intervals on the extended number line, and their sides."""

import math
from dataclasses import dataclass
from enum import Flag


class Sides(Flag):
    """Which ends of an interval are wanted."""

    NONE = 0
    LOWER = 1
    UPPER = 2
    BOTH = 3

    @property
    def flipped(self) -> "Sides":
        return {Sides.LOWER: Sides.UPPER, Sides.UPPER: Sides.LOWER}.get(self, self)

    @property
    def signs(self) -> tuple[int, ...]:
        """Bounds take their side as a sign: +1 for the upper end and -1 for the lower."""
        return tuple(1 if side is Sides.UPPER else -1 for side in self)

    @staticmethod
    def of(sign: float) -> "Sides":
        return Sides.UPPER if sign > 0 else Sides.LOWER


@dataclass(frozen=True)
class Interval:
    """The numbers from `low` to `high`. An end given as NaN is unknown, and so becomes infinite."""

    low: float = -math.inf
    high: float = math.inf

    def __post_init__(self) -> None:
        object.__setattr__(self, "low", -math.inf if math.isnan(self.low) else float(self.low))
        object.__setattr__(self, "high", math.inf if math.isnan(self.high) else float(self.high))

    def __contains__(self, point: float) -> bool:
        return self.low <= point <= self.high

    @property
    def finite(self) -> bool:
        return math.isfinite(self.low) and math.isfinite(self.high)

    def end(self, sign: float) -> float:
        return self.high if sign > 0 else self.low

    def clamp(self, point: float) -> float:
        return min(max(point, self.low), self.high)


EVERYTHING = Interval()
ZERO_TO_ONE = Interval(0, 1)

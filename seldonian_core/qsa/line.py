"""Where a ladder should start and stop on a line of cut-offs, going by the candidate rows."""

from dataclasses import dataclass

import numpy as np

from seldonian_core.qsa.stage import Point

_SURE, _ENOUGH_TO_BE_SURE = 6.0, 200  # spreads, and units


@dataclass(frozen=True, eq=False)
class Stretch:
    """`passing` are the cut-offs that look as if they would pass, the boldest first. `stop` would surely fail."""

    start: Point
    passing: list[Point]
    stop: Point | None
    is_sure: bool = False

    def cut_short(self, goal: float) -> float:
        """An intercept to lead to, or the stop's where that comes first."""
        start, stop = self.start.weights[0, 0], goal if self.stop is None else self.stop.weights[0, 0]
        return float(stop if min(start, goal) < stop < max(start, goal) else goal)


def stretch_of(line: list[Point], branches: np.ndarray | slice = slice(None)) -> Stretch | None:
    """The `line` grows ever safer for these branches. None where no cut-off looks as if it would pass."""
    passing = [point for point in line if (point.forecast.uppers[branches] <= 0).all()]
    if not passing:
        return None

    def clearance(point: Point) -> float:
        """0 where there are too few rows to go by."""
        forecast = point.forecast
        owners = np.unique(forecast.owners[branches])
        fewest = min(forecast.samples[leaf].units for owner in owners for leaf in forecast.constraints[owner].leaves)
        return float(forecast.clearances[branches].min()) if fewest >= _ENOUGH_TO_BE_SURE else 0.0

    boldest = line.index(passing[0])
    stop = next((point for point in line[:boldest][::-1] if clearance(point) < -_SURE), None)
    # A handful of rows can make any cut-off look safe. Only the same answer for all is then sure to be.
    if sure := next((point for point in passing if clearance(point) > _SURE or point is line[-1]), None):
        return Stretch(sure, passing, stop, is_sure=True)
    # The safest select too few cases to show anything, and few rows say little of them. So they are taken to be as good
    # as any before them, and the start is midway between the first that would pass and the last.
    best = np.min([point.forecast.levels[branches] for point in passing], axis=0)
    with np.errstate(invalid="ignore"):
        margins = [(point, (point.forecast.uppers - point.forecast.levels)[branches]) for point in line[boldest:]]
        enough = [point for point, margin in margins if (best + margin <= 1e-12).all()]
    middle = (enough[0].weights[0, 0] + enough[-1].weights[0, 0]) / 2
    return Stretch(min(enough[::-1], key=lambda point: abs(point.weights[0, 0] - middle)), passing, stop)

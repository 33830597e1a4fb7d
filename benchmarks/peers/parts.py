"""The experiments. Peers are slow, so they get fewer trials and leave a step once its outcome is settled."""

import math
from collections.abc import Callable
from itertools import product

from benchmarks.cases import DELTA, Case
from benchmarks.peers.environments import (
    AUTO,
    BOOSTED,
    ENGINE,
    MAPIE,
    OXONFAIR,
    REDUCTION,
    STUDIO,
    THRESHOLDS,
    Contestant,
)
from benchmarks.peers.trials import Series, broke, saved
from benchmarks.rival_cases import HeldOutCase, ScoreCase

WANTED_RATE = 0.8
ROOMS = (1.0, 0.75, 0.5, 0.25, 0.0)
MOST_SWEEP_ROWS = 4_000
MAPIE_ROWS = (2_000, 8_000)


def speed(series: Series, trials: int | None) -> None:
    """The whole file, or a simulated case's usual sample."""
    for number in range(trials or (7 if series.contestant.worker == "studio" else 3)):
        series.trial(number)


def rows(series: Series, trials: int | None) -> None:
    """Doubles the sample. The Engine stops at the first size that it solves often enough, and we go one further."""
    ours = series.contestant == STUDIO
    trials = trials or (40 if ours else 10)
    theirs = [
        record["rows"] for record in saved(ENGINE) if (record["part"], record["case"]) == ("rows", series.case.name)
    ]
    for size in (2**power for power in (range(6, 18) if isinstance(series.case, Case) else range(3, 13))):
        solved = 0
        for number in range(trials):
            solved += series.trial(number, size)["solved"]
            if (solved + trials - number - 1) / trials < WANTED_RATE:
                break
        if solved / trials >= WANTED_RATE and (not ours or size > max(theirs, default=math.inf)):
            return


def breaking(series: Series, trials: int | None) -> None:
    """Fairlearn starts at the rule's own limit, which is tightened until it is broken in at most delta of trials."""
    if not isinstance(series.case, Case) or not series.case.classifies:
        return
    ours = series.contestant == STUDIO
    trials = trials or (100 if ours else 20)
    size = min(series.case.rows or len(series.case.population), MOST_SWEEP_ROWS)
    for room in ROOMS[:1] if ours else ROOMS:
        broken = 0
        for number in range(trials):
            broken += broke(series.trial(number, size, room))
            if broken / trials > DELTA and ROOMS[0] > room > ROOMS[-1]:
                break
        if broken / trials <= DELTA:
            return


def accuracy(series: Series, trials: int | None) -> None:
    for number in range(trials or 20) if isinstance(series.case, HeldOutCase) else ():
        series.trial(number)


def cutoffs(series: Series, trials: int | None) -> None:
    sizes = (500, 700, 1_000, 1_400, 2_000, 2_800, 4_000) if series.contestant == AUTO else MAPIE_ROWS
    for size, number in product(sizes, range(trials or 100)) if isinstance(series.case, ScoreCase) else ():
        series.trial(number, size)


PARTS: dict[str, tuple[Callable[[Series, int | None], None], tuple[Contestant, ...]]] = {
    "speed": (speed, (STUDIO, BOOSTED, ENGINE, REDUCTION, THRESHOLDS)),
    "rows": (rows, (STUDIO, ENGINE)),
    "breaking": (breaking, (STUDIO, REDUCTION, THRESHOLDS)),
    "accuracy": (accuracy, (AUTO, OXONFAIR)),
    "cutoffs": (cutoffs, (AUTO, MAPIE)),
}

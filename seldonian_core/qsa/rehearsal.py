"""Everything that happens before the safety test. It reads candidate rows only, so it may be repeated at will."""

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cache, cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import log_ndtr
from threadpoolctl import ThreadpoolController

from seldonian_core.errors import InputError
from seldonian_core.evaluation.propagation.constraint import Samples
from seldonian_core.intervals.bounds import SEQUENCE_SCALE
from seldonian_core.models.kinds import MODEL_KINDS
from seldonian_core.qsa.first_candidate import first_candidate
from seldonian_core.qsa.forecast import Sizes
from seldonian_core.qsa.problem import PERIODS, Problem
from seldonian_core.qsa.ranges import require_ranges
from seldonian_core.qsa.rungs import order_of_testing
from seldonian_core.qsa.search import Search
from seldonian_core.qsa.sequence import Ladder, Path
from seldonian_core.qsa.split import Split, Splitter, block_length
from seldonian_core.qsa.stage import Point, hazard

# Told what is being done. It is called often, and may raise to stop the work.
Progress = Callable[[str], None]

FIRST_SHARE = 0.35
_TEXTBOOK_SHARE = 0.4
_TIME_SHARE = 0.5
_LARGER_SHARES = np.array([0.5, 0.6, 0.7, 0.8])
# A second fit takes time in proportion to the rows, so on a larger table it must gain more of the model's worth.
_WORTH_GROWING, _ROWS_FOR_THAT = (0.01, 0.03), 15_000
_CHANCE_TO_GROW = 0.5
# A handful of candidate rows may miss a pass that is there, and this many cost the safety test little.
_SECOND_LOOK, _WORTH_A_SECOND_LOOK = 0.2, 0.5
_FEWEST_IN_SERIES = 100


def quiet(doing: str) -> None:
    pass


@cache
def _thread_pools() -> ThreadpoolController:
    return ThreadpoolController()


@contextmanager
def one_thread() -> Iterator[None]:
    """The matrix products here are small: threads only slow them, and would make results depend on the core count."""
    with _thread_pools().limit(limits=1, user_api="blas"):
        yield


@dataclass(frozen=True, eq=False)
class Rehearsal:
    """The candidate, and how it is expected to fare. `block` is how many units in time count as one."""

    problem: Problem
    splitter: Splitter
    split: Split
    search: Search
    point: Point
    block: int = 1

    @property
    def chance(self) -> float:
        """The chance of passing the safety test."""
        return self.order.chance

    @property
    def read(self) -> np.ndarray:
        """Marks the rows that were read, and so can never be safety rows."""
        return self.split.mask(self.split.candidate)

    @cached_property
    def order(self) -> Ladder:
        with one_thread():
            return order_of_testing(self.search, self.point, self.problem.learning.candidates)

    @property
    def chances(self) -> list[float]:
        """Each rule's own."""
        return self.point.forecast.chances if len(self.problem.constraints) > 1 else [self.chance]


def require_rules(problem: Problem) -> None:
    if not problem.constraints:
        raise InputError('There is no rule yet. Give at least one, such as "gap(ME, gender) <= 0.05".')


def _own_shares(problem: Problem) -> Sequence[float]:
    """So few candidate rows will do only where a long ladder lets the safety test find the limit."""
    learning, method = problem.learning, problem.method
    free = learning.share is None and not (learning.candidates or problem.time or method.anytime) and method.branches
    return problem.task.shares(problem.constraints) if free else ()


def first_share(problem: Problem) -> float:
    usual = _TIME_SHARE if problem.time else FIRST_SHARE if problem.method.branches else _TEXTBOOK_SHARE
    return problem.learning.share or next(iter(_own_shares(problem)), usual)


def read_split(problem: Problem, splitter: Splitter, reading: Callable[[Split], Any]) -> Split:
    """`reading` is told of each split before its candidate rows are read."""
    *smaller, largest = _own_shares(problem) or [first_share(problem)]
    for share in smaller:
        reading(split := splitter.at(share))
        if problem.task.shows_enough(problem.constraints, problem.rows(split.candidate)):
            return split
    reading(split := splitter.at(largest))
    return split


def rehearse(
    problem: Problem,
    splitter: Splitter | None = None,
    progress: Progress = quiet,
    reading: Callable[[Split], Any] = lambda split: None,
) -> Rehearsal:
    require_rules(problem)
    require_ranges(problem)
    splitter = splitter or Splitter(problem)
    with one_thread():
        return rehearse_on(problem, splitter, read_split(problem, splitter, reading), progress)


def ready_to_test(
    rehearsal: Rehearsal, progress: Progress = quiet, reading: Callable[[Split], Any] = lambda split: None
) -> Rehearsal:
    """With more candidate rows, if that is predicted to pay. Only a user who certifies gives those up."""
    problem, splitter = rehearsal.problem, rehearsal.splitter
    if problem.learning.share is not None or not problem.method.branches or problem.time or splitter.fixed:
        return rehearsal
    with one_thread():
        if (share := _better_share(rehearsal)) <= rehearsal.split.share + 0.05:
            return rehearsal
        reading(split := splitter.at(share))
        return rehearse_on(problem, splitter, split, progress)


def _sizes(split: Split) -> Sizes:
    return Sizes(max(len(split.safety), 1) / len(split.candidate))


def open_search(problem: Problem, splitter: Splitter, split: Split, progress: Progress = quiet) -> Search:
    """The unconstrained fit on the candidate rows, ready to search from."""
    if len(split.candidate) < 2:
        raise InputError(f"The table has only {split.rows:,} rows, too few to learn from some and test on the rest.")
    progress("Fitting the unconstrained model")
    family, data = problem.task.learn(problem.rows(split.candidate), problem.inputs, splitter.seed)
    # A candidate for a growing table must not change as the table grows, so it plans for a fixed size.
    sizes = Sizes(SEQUENCE_SCALE) if problem.method.anytime else _sizes(split)
    aim = problem.task.aim(data)
    return Search(
        family, data, problem.constraints, problem.method, sizes, aim, tick=lambda: progress("Searching for a model")
    )


def rehearse_on(problem: Problem, splitter: Splitter, split: Split, progress: Progress = quiet) -> Rehearsal:
    search = open_search(problem, splitter, split, progress)
    if not search.is_slack and (family := problem.task.informed(search)):
        search = replace(search, family=family)
    point, block = first_candidate(search), 1
    if joins_blocks(problem, split.candidate):
        units = search.data.rows.unit_count
        block = max(block_for(found.forecast.seen, units) for found in (search.unconstrained, point))
    if block > 1:
        data = problem.task.data(problem.rows(split.candidate, block), search.family)
        search = replace(search, data=data, aim=problem.task.aim(data))
        point = first_candidate(search)
    if problem.method.anytime:
        now = _sizes(split)
        point = replace(point, forecast=point.forecast.at(now))
        search = replace(search, sizes=now)
    return Rehearsal(problem, splitter, split, search, point, block)


def joins_blocks(problem: Problem, index: np.ndarray) -> bool:
    """Rows at a few distinct times are no series. The bounds allow for what those periods share."""
    return problem.times is not None and len(pd.unique(problem.times[index])) > 2 * PERIODS


def block_for(samples: Samples, units: int) -> int:
    """How many neighbouring units must count as one, going by the base variable that depends most on its past."""
    lengths, largest = [1], max(len(sample.places) for sample in samples.values())
    for sample in samples.values():
        # A small group cannot show its own dependence, and the larger ones speak for it.
        if (
            len(sample.places) >= max(min(_FEWEST_IN_SERIES, largest), 1)
            and (own := block_length(np.nan_to_num(sample.influence()))) > 1
        ):
            lengths.append(math.ceil(own * units / len(sample.places)))
    return max(lengths)


def _better_share(rehearsal: Rehearsal) -> float:
    """The share at which the search's own objective is predicted to be lowest.

    More candidate rows give a better fit. Fewer safety rows need a wider margin, which the search buys at its price.
    """
    search, point = rehearsal.search, rehearsal.point
    forecast, family = point.forecast, search.family
    now = rehearsal.split.share
    if _own_shares(rehearsal.problem):
        return _SECOND_LOOK if rehearsal.chance < _WORTH_A_SECOND_LOOK else now
    shares = np.append(now, _LARGER_SHARES[now < _LARGER_SHARES])
    # A failure leaves the nearest promise, which needs its safety rows as much as a path does.
    if forecast.chance < _CHANCE_TO_GROW or isinstance(rehearsal.order, Path) or not len(rehearsal.split.safety):
        return now
    # The margin for units rests on the largest of them, and may grow far more than is foreseen.
    if rehearsal.problem.units is not None and not search.is_slack:
        return now
    # The gap between the loss on rows left out and on the rows themselves is twice what the fit's noise costs.
    noise = float((family.score_gradient**2).sum(axis=0) @ family.leverage) / 2 / family.worth
    # A scorer's own noise is hidden from that sum.
    noise += MODEL_KINDS[family.features.kind].noise / len(rehearsal.split.candidate) ** (1 / 3)
    safety, candidate = (1 - shares) / now, shares / now
    margins = np.outer(np.sqrt(forecast.sizes.safety / safety), forecast.uppers - forecast.levels)
    spreads = np.outer(np.sqrt((1 / safety + 1 / candidate) / (1 / safety[0] + 1)), forecast.spreads)
    # Backing off further lowers every branch that is near its limit, at the rate that the search has just accepted.
    rate = float(hazard(forecast.clearances).sum())
    backing = np.linspace(0, 3, 13) if point.cost > 0 else np.zeros(1)
    levels = forecast.levels - backing[:, None, None] * forecast.spreads
    risks = -log_ndtr(-(levels + margins) / spreads).sum(axis=2) + rate * backing[:, None]
    totals = risks.min(axis=0) + search.price * noise / candidate
    best = int(totals.argmin())
    wanted = np.clip(_WORTH_GROWING[0] * rehearsal.split.rows / _ROWS_FOR_THAT, *_WORTH_GROWING)
    return float(shares[best]) if totals[0] - totals[best] > wanted * search.price else now

"""Chooses the first model to be tested. The nearest promise rests on it, so it must be worth having.

The search alone would give up nearly anything for a pass. Where it gives up much, bolder models compete with its own:

    merit = chance * (1 - 0.5 waste) + (1 - chance) * 0.6 * (1 - waste)

`waste` is the share of the model's worth that goes on a margin of safety, over and above what the rules themselves
cost. After a pass, later candidates win some of it back. A failure still leaves the nearest promise.
"""

from dataclasses import replace

from seldonian_core.qsa.forecast import ENDLESS, Sizes
from seldonian_core.qsa.search import Search
from seldonian_core.qsa.sequence import chance_of
from seldonian_core.qsa.stage import Point
from seldonian_core.qsa.tiers import small_branches

_NEAREST_WORTH = 0.6
_KEPT_AFTER_A_PASS, _KEPT_AMONG_LARGE_GROUPS = 0.5, 0.8
_GOOD_ENOUGH = 0.72
_CHEAP = 0.04
_BOLDER_PRICES = (2.0, 6.0, 20.0)
# The search clears a limit by about 1.5 spreads. So this many errors of slack leave it about one error outside.
_WITHIN_NOISE = 2.5
_ALLOWANCE = 6.0


def first_candidate(search: Search) -> Point:
    safest = search.run()
    if _stands(search, safest):
        return safest
    aimed = _within_noise(search)
    if _merit(search, safest, aimed) >= _GOOD_ENOUGH:
        return safest
    lenient = _sparing_small_groups(search)
    bolder = [replace(lenient, price=price).run() for price in _BOLDER_PRICES]
    options = [safest, *(point if max(point.cost, 0.0) >= aimed.cost else _judged(lenient, aimed) for point in bolder)]
    return _judged(search, max(options, key=lambda point: _merit(search, point, aimed)))


def is_worth_having(search: Search, point: Point) -> bool:
    """Whether the search's own model would be the first candidate, as far as that is quick to tell."""
    return _stands(search, point) or _merit(search, point, _within_noise(search)) >= _NEAREST_WORTH


def _stands(search: Search, point: Point) -> bool:
    # The textbook is kept as written, and a policy's cost is measured from an estimate that nothing could be held to.
    plain = not search.method.branches or search.family.cost_is_estimated
    return plain or point.cost <= _CHEAP or _merit(search, point, search.unconstrained) >= _GOOD_ENOUGH


def _within_noise(search: Search) -> Point:
    """The best model that keeps the rules as far as the candidate rows can tell, with no margin."""
    sizes = Sizes(ENDLESS, search.sizes.candidate)
    small = small_branches(search.constraints, search.unconstrained.forecast.samples)
    return replace(search, sizes=sizes, tilt=search.tilt - _WITHIN_NOISE - ENDLESS * small).run()


def _sparing_small_groups(search: Search) -> Search:
    """They are given limits of their own, so a pass among the large groups is what the search is after."""
    small = small_branches(search.constraints, search.unconstrained.forecast.samples)
    return replace(search, spared=small) if small.any() else search


def _merit(search: Search, point: Point, aimed: Point) -> float:
    # Where the rules themselves cost much, the user is after more than quality, and a margin may cost more too.
    needed = max(aimed.cost, 0.0)
    waste = max(point.cost - needed, 0.0) / (1 + _ALLOWANCE * needed)
    chance = chance_of(search, point)
    # Where only the large groups can pass, there is no later candidate to win anything back.
    kept = _KEPT_AFTER_A_PASS if point.forecast.counted.all() else _KEPT_AMONG_LARGE_GROUPS
    return chance * (1 - kept * waste) + (1 - chance) * _NEAREST_WORTH * (1 - waste)


def _judged(search: Search, point: Point) -> Point:
    return replace(point, forecast=point.forecast.at(search.sizes, search.tilt, search.spared))

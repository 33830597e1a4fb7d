"""A rule's limit as a dial: the tightest setting that can be certified, and what each setting costs."""

import math
from dataclasses import dataclass, replace

import numpy as np

from seldonian_core.authoring.edits import limit_of, limit_shift, rounded, with_limit
from seldonian_core.evaluation.propagation.constraint import Constraint
from seldonian_core.qsa.first_candidate import first_candidate, is_worth_having
from seldonian_core.qsa.rehearsal import Rehearsal, one_thread
from seldonian_core.qsa.search import Search
from seldonian_core.qsa.sequence import chance_of
from seldonian_core.qsa.stage import Point
from seldonian_core.qsa.tiers import tiers_of
from seldonian_core.rules.syntax import Statement

LIKELY = 0.8


def _restated(search: Search, number: int, statement: Statement) -> Search:
    constraints, old = list(search.constraints), search.constraints[number]
    constraints[number] = Constraint(statement, old.vocabulary, old.delta, old.name)
    return replace(search, constraints=constraints)


def at_limit(search: Search, number: int, value: float) -> Search:
    return _restated(search, number, with_limit(search.constraints[number].statement, value))


def shortfall(point: Point, number: int, clearance: float = 1.1) -> float:
    """By how much a rule's limit must give for this model to be likely to pass it. Below 0, it could be tighter."""
    forecast = point.forecast
    constraint, bounder, own = forecast.constraints[number], forecast.bounders[number], forecast.owners == number
    upper = bounder.end(constraint.plan.root, 1, constraint.delta)
    if not own.any() or not math.isfinite(upper):
        return upper
    # The branches of a ratio are in other units than its limit, so the spread is taken in proportion to the margin.
    worst = int(np.argmin(forecast.clearances[own]))
    margin, spread = (forecast.uppers - forecast.levels)[own][worst], forecast.spreads[own][worst]
    units = (
        (upper - bounder.estimate(constraint.plan.root)) / margin
        if margin > 0 and not constraint.brancher.of(constraint.plan.root, 1).linear
        else 1.0
    )
    return upper + clearance * spread * units


def tightest_limit(search: Search, number: int) -> float | None:
    """About the tightest limit on one rule at which the search is likely to pass them all, or None if there is none."""
    constraint = search.constraints[number]
    if limit_of(constraint.statement) is None or not math.isfinite(
        free := shortfall(search.unconstrained, number, 2.0)
    ):
        return None
    # Limits are tried as shifts of g: from one that the unconstrained model passes, toward one that nothing can.
    estimate = search.unconstrained.forecast.bounders[number].estimate(constraint.plan.root)
    root = constraint.plan.root.span
    loose, best = min(free, root.high), None
    if len(search.constraints) > 1:
        # The other rules may push this one well past where the unconstrained model stands.
        loose = 0.95 * root.high if math.isfinite(root.high) else abs(free) + 3 * (abs(estimate) + free - estimate)
    tight = root.low if math.isfinite(root.low) else min(estimate, 0.0) - 2 * (abs(estimate) + free - estimate)
    trials = [0.0] * bool(tight < 0 < loose) + [loose] * (len(search.constraints) > 1)
    for _ in range(7):
        shift = trials.pop() if trials else tight + 0.4 * (loose - tight)
        tried = at_limit(
            search,
            number,
            value := rounded(limit_shift(constraint.statement, shift), constraint.statement, (loose - tight) / 10),
        )
        point = tried.run()
        likely = chance_of(tried, point) >= LIKELY and not tried.constraints[number].says_nothing
        if likely and is_worth_having(tried, point):
            loose, best = shift, value
        elif shift == loose:
            return None
        else:
            tight = shift
        if best is not None and loose - tight < (free - estimate) / 10:
            break
    if best is None and loose == free:
        return rounded(limit_shift(constraint.statement, free), constraint.statement, (free - estimate) / 10)
    return best


@dataclass(frozen=True)
class Price:
    """One setting of a limit, with the rehearsed model's quality and its chance of passing."""

    limit: float
    quality: float
    chance: float


@dataclass(frozen=True)
class Landmark:
    """A model to compare with, at about the limit that could be promised of it."""

    name: str
    limit: float
    quality: float


def among_large_groups(search: Search, number: int) -> tuple[Search, list[str]]:
    """The search with one rule's small groups left to limits of their own, and the names of the rest if it has any."""
    if (tiers := tiers_of(search.constraints[number], search.unconstrained.forecast.samples)) is None:
        return search, []
    return _restated(search, number, tiers.among(tiers.large)), [group.name for group in tiers.large]


def landmarks(rehearsal: Rehearsal, number: int) -> list[Landmark]:
    (search, _), task = among_large_groups(rehearsal.search, number), rehearsal.problem.task
    models = {
        "With no rules": search.unconstrained.behaviour,
        task.settings.wording.trivial: search.family.plain_behaviour(),
        "Today's model": task.todays_behaviour(search.data),
    }
    found = []
    for name, behaviour in models.items():
        if behaviour is not None:
            excess = shortfall(replace(search.unconstrained, forecast=search.judge(behaviour)), number)
            if math.isfinite(excess):
                limit = limit_shift(search.constraints[number].statement, excess)
                found.append(Landmark(name, limit, task.quality(behaviour, search.data)))
    return found


def price_curve(rehearsal: Rehearsal, number: int, points: int = 9) -> list[Price]:
    """From a limit too tight to certify to one that costs nothing. It is empty for a rule with no single limit."""
    search = among_large_groups(rehearsal.search, number)[0]
    statement = search.constraints[number].statement
    limit = limit_of(statement)
    with one_thread():
        free = shortfall(search.unconstrained, number, clearance=2.5)
        if limit is None or not math.isfinite(free):
            return []
        loose = limit_shift(statement, min(free, search.constraints[number].plan.root.span.high))
        tight = tightest_limit(search, number)
        ends = [loose, limit.value, limit.value if tight is None else tight]
        reach = max(ends) - min(ends) or abs(limit.value) / 2 or 0.1
        low, high = (
            (min(ends) - 0.15 * reach, max(ends)) if limit.higher_is_looser else (min(ends), max(ends) + 0.15 * reach)
        )
        least = limit_shift(statement, search.constraints[number].plan.root.span.low)
        low, high = (max(low, least), high) if limit.higher_is_looser else (low, min(high, least))
        values = {rounded(value, statement, (high - low) / points / 2) for value in np.linspace(low, high, points)}
        curve = []
        for value in sorted(values | {limit.value}):
            tried = search if value == limit.value else at_limit(search, number, value)
            point = rehearsal.point if tried is rehearsal.search else first_candidate(tried)
            quality = rehearsal.problem.task.quality(point.behaviour, search.data)
            curve.append(Price(value, quality, chance_of(tried, point)))
        return curve

"""The nearest promise: what a model that failed was shown to keep after all.

An upper bound on `g` is a confidence limit, whatever the rule's own limit was. So the first candidate may be released
under its own bounds, at no further cost in delta. Each limit then holds with the rule's confidence on its own.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import repeat

from seldonian_core.authoring.edits import limit_of, loosenings
from seldonian_core.errors import InputError
from seldonian_core.evaluation.propagation.bounder import Bounder
from seldonian_core.evaluation.propagation.constraint import Constraint, Samples
from seldonian_core.evaluation.propagation.trace import passes
from seldonian_core.qsa.problem import Problem
from seldonian_core.qsa.results import GroupLimit, Result, RuleResult, Tier
from seldonian_core.qsa.tiers import Tiers, tiers_of
from seldonian_core.rules.english import limit_in_words
from seldonian_core.rules.groups import Group
from seldonian_core.rules.printing import to_text
from seldonian_core.rules.syntax import Statement

# The bounder of a rule on the safety rows, for the model that failed.
Bound = Callable[[Constraint], Bounder]

_MOST_OWN_LIMITS = 12
# A limit with no room to spare is withheld by the faintest trend. These shares of the margin are then added in turn.
_ROOM_FOR_A_TREND = (0.0, 0.25, 0.5, 1.0, 2.0)


def nearest_promise(
    problem: Problem,
    failed: Result,
    sizes: Samples,
    bound: Bound,
    judge: Callable[[Problem], Result],
    shares: Sequence[float] = (),
) -> Result | None:
    """`judge` gives the same model's result under other rules. Its bounds have these `shares` of the deltas.

    The `sizes` of groups say which are small. There is no promise if some rule has no bound that says anything.
    """
    if any(rule.trace.trend for rule in failed.rules):
        return None
    rules, tiered = [], []
    parts = zip(problem.settings.rules, failed.rules, problem.constraints, shares or repeat(1.0), strict=False)
    for rule, outcome, constraint, share in parts:
        tested = constraint.at_delta(share * constraint.delta)
        shown, limits = (
            (constraint.statement, ()) if outcome.passed else _shown(tested, tiers_of(constraint, sizes), bound)
        )
        if shown is None:
            return None
        rules.append(replace(rule, text=to_text(shown)))
        tiered.append(limits)
    try:
        found = judge(problem.with_rules(rules))
    except InputError:
        return None
    outcomes = zip(found.rules, failed.rules, tiered, strict=True)
    marked = tuple(_beside_asked(*parts) for parts in outcomes)
    return replace(found, rules=marked) if all(rule.passed for rule in marked) else None


def _beside_asked(rule: RuleResult, asked: RuleResult, limits: tuple[GroupLimit, ...]) -> RuleResult:
    if asked.passed:
        return rule
    return replace(rule, asked=asked.text, asked_limit=asked.limit, asked_words=asked.limit_words, group_limits=limits)


def _shown(rule: Constraint, tiers: Tiers | None, bound: Bound) -> tuple[Statement | None, tuple[GroupLimit, ...]]:
    """The rule as it can be promised. If that is only among its large groups, the others' limits come with it."""
    everyone = _loosened(rule, rule.statement, bound)
    if tiers is None or (own_limit := limit_of(rule.statement)) is None or own_limit.slack:
        return everyone, ()
    large = _loosened(rule, tiers.among(tiers.large), bound)
    if large is None or (everyone and limit_of(everyone) == limit_of(large)):
        return everyone, ()

    def entry(kind: Tier, groups: list[Group], shown: Statement | None) -> GroupLimit:
        limit = shown and limit_of(shown)
        names, rows = tuple(group.name for group in groups), sum(group.rows for group in groups)
        if not shown or not limit:
            return GroupLimit(kind, names, rows)
        return GroupLimit(kind, names, rows, to_text(shown), limit.value, limit_in_words(shown, limit.value))

    own = [
        entry("small", [group], _loosened(rule, tiers.among([*tiers.large, group]), bound))
        for group in tiers.small[:_MOST_OWN_LIMITS]
    ]
    return large, (entry("large", tiers.large, large), *own, entry("all", tiers.large + tiers.small, everyone))


def _loosened(rule: Constraint, statement: Statement, bound: Bound) -> Statement | None:
    """The statement with the tightest round limit that the bound shows, and never a tighter one than its own."""

    def tested(statement: Statement) -> tuple[Constraint, Bounder]:
        constraint = Constraint(statement, rule.vocabulary, rule.delta)
        return constraint, bound(constraint)

    constraint, bounder = tested(statement)
    if passes(constraint, bounder):
        return statement
    upper = bounder.end(constraint.plan.root, 1, rule.delta)
    margin = upper - bounder.estimate(constraint.plan.root)
    if not math.isfinite(margin):
        return None
    for room in _ROOM_FOR_A_TREND:
        for looser in loosenings(statement, max(upper, 0.0) + (room + 1e-5) * margin, margin / 10):
            constraint, bounder = tested(looser)
            if constraint.says_nothing:
                return None
            if passes(constraint, bounder):
                return looser
    return None

"""What every result says of its rules and rows, and the certificate that a model carries."""

import math
from dataclasses import replace
from typing import Any

import msgspec

from seldonian_core.data.columns import quoted
from seldonian_core.qsa.problem import Problem, group_columns_of
from seldonian_core.qsa.results import Counts, Result, RuleResult
from seldonian_core.qsa.split import Split, Splitter
from seldonian_core.qsa.wording import counted, guarantee
from seldonian_core.rules.english import describe
from seldonian_core.rules.printing import to_text
from seldonian_core.rules.propagation.check import Check
from seldonian_core.rules.propagation.trace import Trace
from seldonian_core.rules.syntax import Empty, walk
from seldonian_core.rules.variables.leaves import reads_actual


def rule_result(problem: Problem, check: Check, trace: Trace) -> RuleResult:
    needs_actual = any(reads_actual((leaf.value, leaf.given, leaf.measure.where)) for leaf in check.leaves)
    left_out = problem.task.left_out(needs_actual, any(leaf.view != "new" for leaf in check.leaves))
    handled = {node.subject.name for node in walk(check.statement) if isinstance(node, Empty)}
    for name in group_columns_of(check.statement):
        if name not in handled and name not in problem.settings.added:
            left_out[f"an empty {quoted(name)}"] = int(problem.table[name].isna().sum())
    return RuleResult(
        to_text(check.statement),
        check.name,
        describe(check.statement, problem.vocabulary),
        float(f"{check.delta * problem.settings.tries:.12g}"),
        trace.root.upper <= 0,
        trace,
        {why: count for why, count in left_out.items() if count},
    )


def findings_for(
    problem: Problem, splitter: Splitter, split: Split, rules: tuple[RuleResult, ...], block: int
) -> Result:
    """A result with no solution, and nothing yet about the model."""
    periods = (splitter.period(split.candidate), splitter.period(split.safety))
    units = problem.rows(split.safety, block).unit_count
    counts = Counts(split.rows, len(split.candidate), len(split.safety), units, block, periods)
    settings = replace(problem.settings, seed=splitter.seed)
    assumptions = (*_assumptions(problem, counts), *problem.task.assumptions())
    return Result(
        "no_solution",
        rules,
        settings,
        counts,
        splitter.fingerprint,
        problem.task.yardstick,
        assumptions=assumptions,
        notes=_set_aside(problem, counts),
    )


def _set_aside(problem: Problem, counts: Counts) -> tuple[str, ...]:
    rows = counts.rows - counts.candidate - counts.safety
    why = "to keep each unit on one side of the split by time, or because they were read before"
    if problem.settings.job == "audit":
        why = "because they were held back, or used before"
    return (f"{counted(rows, 'row')} neither taught nor tested the model, {why}.",) if rows else ()


def _assumptions(problem: Problem, counts: Counts) -> list[str]:
    unit, period = problem.task.unit, counts.periods[1]
    like = f"the rows from {period[0]} to {period[1]}" if period else "these rows"
    each = f"each {quoted(unit)}" if unit else "each row"
    if counts.block > 1:
        each = f"each block of {counts.block:,} {quoted(unit) + ' values' if unit else 'rows'} in time"
    found = [f"It assumes that future cases are drawn like {like}, {each} independently of the others."]
    if problem.weights is not None:
        found.append(f"It is about the population that the weights in {quoted(problem.weight)} describe.")
    return found


def plain(value: Any) -> Any:
    """Data with None for every number that JSON cannot hold."""
    if isinstance(value, dict):
        return {key: plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value


def certificate(result: Result) -> dict[str, Any]:
    rules = [
        {name: getattr(rule, name) for name in ("text", "name", "english", "delta", "estimate", "upper", "left_out")}
        for rule in result.rules
    ]
    return plain(
        {
            "promise": result.headline,
            "guarantee": guarantee(result),
            "rules": rules,
            "table": result.fingerprint,
            "counts": msgspec.to_builtins(result.counts),
            "attempts": result.attempts,
            "settings": msgspec.to_builtins(result.settings),
        }
    )

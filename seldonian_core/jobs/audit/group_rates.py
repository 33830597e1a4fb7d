"""An audit's table: the usual base variables in every group and intersection that its rules mention."""

import math
from dataclasses import replace
from itertools import combinations

import numpy as np

from seldonian_core.errors import InputError
from seldonian_core.evaluation.variables.binding import bind
from seldonian_core.evaluation.variables.leaves import Leaf
from seldonian_core.evaluation.variables.rows import Rows
from seldonian_core.intervals.interval import Sides
from seldonian_core.intervals.sample import BoundRequest
from seldonian_core.qsa.problem import Problem, group_columns_of
from seldonian_core.qsa.results import GroupRate
from seldonian_core.rules.column_facts import column_facts
from seldonian_core.rules.groups import find_groups
from seldonian_core.rules.measures import MEASURES, PREDICTION
from seldonian_core.rules.printing import to_text
from seldonian_core.rules.resolve import needs_actual
from seldonian_core.rules.syntax import Column, Grouping, Measure, Text, walk

_YES_NO = ("PR", "TPR", "FPR", "FNR", "PRECISION", "NPV", "FDR", "FOR", "ACC")
_MOST_COLUMNS = 4


def _measures(problem: Problem) -> list[Measure]:
    classes = problem.vocabulary.classes
    if len(classes) > 2:
        measures = [Measure("ACC"), *(Measure(name, (Text(label),)) for label in classes for name in ("PR", "TPR"))]
    else:
        numbers = [Measure("MEAN", (PREDICTION,)), *map(Measure, ("ME", "MAE", "MSE"))]
        yes_no = (*_YES_NO, "NR", "REVIEW") if problem.vocabulary.reviews else _YES_NO
        measures = list(map(Measure, yes_no)) if classes else numbers
    return [one for one in measures if problem.vocabulary.target is not None or not needs_actual(MEASURES[one.name])]


def named_groupings(problem: Problem) -> list[Grouping]:
    named = {
        node.column.name: Grouping(node.column, edges=node.edges)
        for constraint in problem.constraints
        for node in walk(constraint.statement)
        if isinstance(node, Grouping)
    }
    for name in (name for constraint in problem.constraints for name in group_columns_of(constraint.statement)):
        facts = column_facts(problem.table, name)
        if facts.kind == "category" or facts.few_numbers is not None:
            named.setdefault(name, Grouping(Column(name)))
    return list(named.values())[:_MOST_COLUMNS]


def group_rates(problem: Problem, rows: Rows, predictions: np.ndarray) -> tuple[GroupRate, ...]:
    groupings, measures = named_groupings(problem), _measures(problem)
    found = _rates(problem, (), [("Everyone", np.ones(len(rows), bool))], rows, predictions, measures)
    for by in (by for size in range(1, len(groupings) + 1) for by in combinations(groupings, size)):
        try:
            groups = find_groups(by, problem.table)
        except InputError:
            continue  # more groups than a table can show
        masks = [(group.name, rows.today.meets(group.condition)) for group in groups]
        names = tuple(grouping.column.name for grouping in by)
        found += _rates(problem, names, masks, rows, predictions, measures)
        if (unplaced := ~np.any([mask for _, mask in masks], axis=0)).any():
            blank = _rates(problem, names, [("(left empty)", unplaced)], rows, predictions, measures)
            found += [replace(rate, ratio=math.nan) for rate in blank]
    return tuple(found)


def _rates(
    problem: Problem,
    by: tuple[str, ...],
    masks: list[tuple[str, np.ndarray]],
    rows: Rows,
    predictions: np.ndarray,
    measures: list[Measure],
) -> list[GroupRate]:
    table: dict[Measure, list[GroupRate]] = {one: [] for one in measures}
    for name, mask in masks:
        data = problem.task.data(rows.take(mask))
        evaluator, actual = data.evaluator(predictions[mask]), data.rows.actual
        counts = (
            int(mask.sum()),
            int(np.isnan(predictions[mask]).sum()),
            0 if actual is None else int(np.isnan(actual).sum()),
        )
        for one in measures:
            sample = bind(Leaf.of(one, "new", problem.vocabulary), Sides.BOTH, data).sample(evaluator)
            low, high = (
                sample.end(problem.method, BoundRequest(sign, problem.settings.delta / 2), None).value
                for sign in (-1, 1)
            )
            table[one].append(
                GroupRate(by, name, to_text(one), *counts, sample.rows, sample.estimate, low, high, math.nan)
            )
    found = []
    for one, rates in table.items():
        estimates = [rate.estimate for rate in rates if not math.isnan(rate.estimate)]
        best = (min if MEASURES[one.name].better < 0 else max)(estimates, default=0.0)
        found += [
            replace(rate, ratio=rate.estimate / best) if best > 0 and one.name != "ME" else rate for rate in rates
        ]
    return found

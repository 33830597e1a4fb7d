"""Finds groups that are too small for any model to pass."""

import math
from dataclasses import dataclass

import numpy as np

from seldonian_core.evaluation.propagation.constraint import Constraint
from seldonian_core.evaluation.propagation.terms import Term
from seldonian_core.evaluation.variables.leaves import follows_model
from seldonian_core.intervals.bounds import normal_quantile
from seldonian_core.intervals.tails import fewest_units
from seldonian_core.qsa.forecast import Forecast
from seldonian_core.rules.english import phrase
from seldonian_core.rules.syntax import Column, Compare, Number, Text, walk

# A group is small when the rule's other base variables have this many times its rows.
_MUCH_LARGER = 4


@dataclass(frozen=True)
class SmallGroup:
    """`words` names the rows that the base variable covers. It has about `has` safety rows and needs at least `needs`.

    `values` gives the group's value in each column that names it, for merging it or leaving it out.
    """

    rule: int
    group: str
    words: str
    has: int
    needs: int
    values: dict[str, str | float]


def rows_in_words(term: Term, constraint: Constraint) -> str:
    """The rows that a base variable covers, as a clause."""
    assert term.leaf is not None
    parts = [
        phrase(part, constraint.vocabulary) for part in (term.leaf.measure.where, term.leaf.given) if part is not None
    ]
    return " and ".join(parts)


def small_groups(forecast: Forecast) -> list[SmallGroup]:
    """Base variables whose margin alone, at the best value that they could take, leaves no room. Smallest first."""
    found = []
    for number, constraint in enumerate(forecast.constraints):
        sizes = np.array([forecast.samples[leaf].units for leaf in constraint.leaves]) * forecast.sizes.safety
        everyone = max(forecast.units, 1) * forecast.sizes.safety
        for place, (leaf, size) in enumerate(zip(constraint.leaves, sizes, strict=True)):
            if (
                size * _MUCH_LARGER > everyone
                or everyone < fewest_units(constraint.delta)
                or (leaf.measure.where is None and (leaf.given is None or follows_model(leaf.given)))
            ):
                continue
            needs = _fewest_rows(forecast, number, place)
            if size < needs < math.inf:
                term = constraint.leaf_terms[leaf]
                values = {
                    node.left.name: node.right.value
                    for node in walk(leaf.measure.where)
                    if isinstance(node, Compare)
                    and node.sign == "="
                    and isinstance(node.left, Column)
                    and isinstance(node.right, Text | Number)
                }
                words = rows_in_words(term, constraint)
                found.append(SmallGroup(number, term.group or words, words, round(size), math.ceil(needs), values))
    return sorted(found, key=lambda group: group.has / group.needs)


def _fewest_rows(forecast: Forecast, number: int, place: int) -> float:
    """The fewest rows that could bound one base variable well enough, were all the others known and placed ideally."""
    constraint = forecast.constraints[number]
    leaf = constraint.leaves[place]
    sample, span = forecast.samples[leaf], leaf.span(constraint.vocabulary)
    slopes = constraint.at(
        np.array([np.nan_to_num(forecast.samples[other].estimate, nan=0.5) for other in constraint.leaves])
    )[1]
    own = slopes[:, place]
    if not own.any():
        return 0.0
    if sample.grain and span.low >= -1 and span.high <= 1 and constraint.branches.linear:
        # A rate's margin is least when it is 0 or 1 in the sample, so everything is tried at both ends.
        room = max(_room(slopes, constraint.branches.constants, own, level) for level in (0.0, 1.0))
        room = max(room, _room(slopes, constraint.branches.constants, own, None))
        if room <= 0:
            return math.inf
        needs = 1.0 if room >= 1 else math.log(constraint.delta) / math.log1p(-room)
        return max(needs, fewest_units(constraint.delta) if sample.units != sample.rows or sample.effective else 0)
    # Other means keep their spread whatever the model, and a two-sided rule must fit the margin on both sides.
    needs = float(fewest_units(constraint.delta))
    rising, falling = own > 0, own < 0
    if rising.any() and falling.any() and constraint.branches.linear and sample.units > 2 and sample.error > 0:
        room = float(np.min(-constraint.branches.constants[rising | falling] / np.abs(own[rising | falling])))
        if room > 0:
            spread = sample.error * math.sqrt(sample.units)
            needs = max(needs, (normal_quantile(constraint.delta) * spread / room) ** 2)
    return needs


def _room(slopes: np.ndarray, constants: np.ndarray, own: np.ndarray, level: float | None) -> float:
    """How far the base variable's bound may stray, with every variable at `level`, or each where a branch wants it."""
    used = own != 0
    if level is None:
        if (own > 0).any() and (own < 0).any():
            return 0.0
        levels = np.minimum(slopes, 0).sum(axis=1) + constants
    else:
        levels = slopes.sum(axis=1) * level + constants
        # At an end of its range, the bound cannot stray past that end.
        if (levels > 0).any():
            return 0.0
        used &= (own > 0) if level == 0 else (own < 0)
    return float(np.min(-levels[used] / np.abs(own[used]), initial=1.0))

"""How an end of a node follows from the nodes under it, so that a reader can work it out again by hand."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from seldonian_core.evaluation.propagation.bounder import Bounder
from seldonian_core.evaluation.propagation.branches import Branches
from seldonian_core.evaluation.propagation.terms import Term
from seldonian_core.intervals.interval import Interval
from seldonian_core.intervals.operators import DIVIDE
from seldonian_core.rules.english import phrase, unit_of
from seldonian_core.rules.vocabulary import Vocabulary


@dataclass(frozen=True)
class Part:
    """`margin` is how far its own end lies from its estimate, times the size of its `factor`."""

    words: str
    factor: float
    estimate: float
    margin: float
    unit: str = ""


@dataclass(frozen=True)
class Working:
    """The worst branch for the end on side `sign`: a sum of `parts` and a `constant`, with one `margin` for them all.

    For a quotient, the sum is `above - ratio * below`, and the end is the `ratio` at which that margin just reaches 0.
    """

    sign: int
    delta: float
    parts: tuple[Part, ...]
    constant: float
    margin: float
    ratio: float | None = None

    @property
    def estimate(self) -> float:
        return sum(part.factor * part.estimate for part in self.parts) + self.constant

    @property
    def by_squares(self) -> float:
        return math.hypot(*(part.margin for part in self.parts))


def by_arithmetic(term: Term, ends: Sequence[tuple[float, float]]) -> tuple[float, float]:
    """A term's ends from its children's. An end that is not known is the furthest that the child could be."""
    assert term.operator is not None
    intervals = [
        Interval(max(low, child.span.low), min(high, child.span.high))
        for child, (low, high) in zip(term.children, ends, strict=True)
    ]
    with np.errstate(all="ignore"):
        found = term.operator.interval(*intervals)
    return float(np.fmax(found.low, term.span.low)), float(np.fmin(found.high, term.span.high))


def working(term: Term, sign: int, bounder: Bounder, delta: float, vocabulary: Vocabulary) -> Working | None:
    """None unless the end comes from the margins of several base variables together."""
    inner, end = term.unfolded or term, bounder.end(term, sign, delta)
    if not math.isfinite(end) or not bounder.method.correlates or term.leaf:
        return None
    ratio = end if inner.operator is DIVIDE and not inner.children[1].fixed else None
    if ratio is not None and not bounder.estimate(inner.children[1]) > 0:
        return None
    summed = [(term, sign)] if ratio is None else [(inner.children[0], sign), (inner.children[1], -sign * ratio)]
    if (found := _deciding(summed, bounder, delta)) is None:
        return None
    (branch, delta), parts = found, []
    for atom, factor in zip(branch.atoms, branch.factors[0].tolist(), strict=True):
        estimate, own = bounder.estimate(atom), bounder.end(atom, 1 if factor > 0 else -1, delta)
        is_named = atom.group and [other.group for other in branch.atoms].count(atom.group) == 1
        words = atom.group if is_named else phrase(atom.syntax, vocabulary)
        parts.append(Part(words, sign * factor, estimate, abs(factor * (own - estimate)), unit_of(atom.syntax) or ""))
    parts.sort(key=lambda part: -part.factor)
    found_end = sign * float(bounder.uppers(branch, delta)[0])
    unmargined = Working(sign, delta, tuple(parts), sign * float(branch.constants[0]), 0.0, ratio)
    return replace(unmargined, margin=sign * (found_end - unmargined.estimate)) if math.isfinite(found_end) else None


def _deciding(summed: Sequence[tuple[Term, float]], bounder: Bounder, delta: float) -> tuple[Branches, float] | None:
    """The branch whose bound is that of the sum, and its delta, if its margins are squared and added."""
    if (branches := bounder.branches_of(summed, delta)).linear:
        branch = branches.only([int(bounder.uppers(branches, delta).argmax())])
    else:
        options = bounder.brancher.of_sum([(term, -factor) for term, factor in summed]).times(-1)
        if not options.linear or not options.factors.any():
            return None
        branch, delta = bounder.lowest_of(options.only(np.flatnonzero(options.factors.any(axis=1))), delta)
    return (branch, delta) if len(branch.atoms) > 1 and all(map(bounder.combines, branch.atoms)) else None

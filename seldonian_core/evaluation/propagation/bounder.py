"""Bounds any node of a rule from the samples of its base variables."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import cache, cached_property, partial

import numpy as np
from scipy.optimize import brentq

from seldonian_core.evaluation.propagation.branches import Brancher, Branches
from seldonian_core.evaluation.propagation.dependence import dependence
from seldonian_core.evaluation.propagation.terms import Plan, Term
from seldonian_core.evaluation.variables.base import Sample
from seldonian_core.evaluation.variables.leaves import Leaf
from seldonian_core.intervals.batches import Scatter
from seldonian_core.intervals.bounds import SEQUENCE_SCALE, Method, normal_quantile
from seldonian_core.intervals.interval import Interval, Sides
from seldonian_core.intervals.operators import ABS, DIVIDE, MAX, MIN, RATIO
from seldonian_core.intervals.sample import BoundRequest, End

_EndOf = Callable[[Term, int, float], float]
_RATIO_TOLERANCE = 1e-6
_SHORT_TAILS = 0.12
_ROUNDING = 1e-9


class Bounder:
    """`guides` holds the samples on the candidate rows, from which every choice is made; None if there are none.

    `scale` predicts the bounds of a sample that many times as large, and `guide_scale` is the size of that sample
    over the guides'. `used` records each base variable's ends, at the smallest delta asked of it, and `seen` its
    sample as its bound saw it.
    """

    def __init__(
        self,
        plan: Plan,
        brancher: Brancher,
        samples: Mapping[Leaf, Sample],
        method: Method,
        guides: Mapping[Leaf, Sample] | None = None,
        scale: float = 1.0,
        guide_scale: float = 1.0,
    ) -> None:
        self.plan, self.brancher, self.samples, self.method = plan, brancher, samples, method
        self.guides, self.scale, self.guide_scale = guides, scale, guide_scale
        self.used: dict[tuple[Leaf, int], tuple[float, End]] = {}
        self.seen = dict(samples)
        self.combined = False  # whether any margins were squared and added, which is not exact
        self._ends: dict[tuple[Term | Leaf, int, float], float] = {}
        self._thinners: dict[float, Brancher] = {}
        self._estimates: dict[Term, float] = {}

    def estimate(self, term: Term) -> float:
        if term.operator is None:
            return self.seen[term.leaf].estimate if term.leaf else term.value
        if term not in self._estimates:
            with np.errstate(all="ignore"):
                self._estimates[term] = float(term.operator.value(*map(self.estimate, term.children)))
        return self._estimates[term]

    def end(self, term: Term, sign: int, delta: float) -> float:
        """The upper end for a sign of +1, or the lower for -1. It is infinite where there is doubt."""
        key = (term.leaf or term, sign, delta)
        if key not in self._ends:
            with np.errstate(all="ignore"):
                value = self._find(term, sign, delta)
            self._ends[key] = sign * math.inf if math.isnan(value) else float(value)
        return self._ends[key]

    def _find(self, term: Term, sign: int, delta: float) -> float:
        if term.fixed:
            return term.value
        if term.leaf:
            return self._leaf(term.leaf, sign, delta)
        if not self.method.branches:
            return self._arithmetic(term, sign, [delta] * len(term.children))
        value = self._branched(term, sign, delta)
        if math.isnan(self.estimate(term)):
            return math.nan  # even where what is undefined cancels out
        return term.span.clamp(value) if math.isfinite(value) else value

    def _leaf(self, leaf: Leaf, sign: int, delta: float) -> float:
        if not self.method.branches:
            delta /= len(self.plan.leaves) * max(len(self.plan.leaves[leaf].signs), 1)
        end = self.leaf_end(leaf, sign, delta)
        if delta <= self.used.get((leaf, sign), (1.0,))[0]:
            self.used[leaf, sign] = (delta, end)
        return end.value

    def leaf_end(self, leaf: Leaf, sign: int, delta: float) -> End:
        end = self._end_of(leaf, BoundRequest(sign, delta, self.scale))
        if math.isnan(end.value):
            return replace(end, value=sign * math.inf, doubt=end.doubt or "undefined")
        contradicted = self.guides is not self.samples and self._contradicts(leaf, sign, end.value)
        return End.open(sign, "contradicted") if contradicted else end

    def _end_of(self, leaf: Leaf, request: BoundRequest) -> End:
        guide = self.guides[leaf] if self.guides else None
        end, self.seen[leaf] = self.samples[leaf].bounded(self.method, request, guide)
        return end

    def _contradicts(self, leaf: Leaf, sign: int, value: float) -> bool:
        """A bound on the wrong side of its own estimate shows that something it rests on is untrue."""
        estimate = self.plan.spans[leaf].clamp(self.seen[leaf].estimate)
        return sign * (estimate - value) > _ROUNDING * (1 + abs(estimate))

    def _branched(self, term: Term, sign: int, delta: float) -> float:
        inner = term.unfolded or term
        branches = self.brancher.of(term, sign)
        if branches.atoms != (term,):
            return sign * self._sum([(term, sign)], delta)
        if inner.operator in (MAX, MIN, ABS):
            return sign * self._least(self.brancher.of(term, -sign), delta)
        if inner.operator is DIVIDE:
            return self._quotient(*inner.children, sign=sign, delta=delta, positive=term.operator is RATIO)
        needs = term.needs(Sides.of(sign))
        asked = sum(len(sides.signs) for child, sides in zip(term.children, needs, strict=True) if not child.fixed)
        return self._arithmetic(term, sign, [delta / max(asked, 1)] * len(term.children))

    def _arithmetic(self, term: Term, sign: int, deltas: Sequence[float]) -> float:
        assert term.operator is not None
        intervals = []
        for child, sides, delta in zip(term.children, term.needs(Sides.of(sign)), deltas, strict=True):
            ends = [self.end(child, s, delta) if Sides.of(s) in sides else child.span.end(s) for s in (-1, 1)]
            if math.isnan(self.estimate(child)) or any(math.isinf(ends[s > 0]) for s in sides.signs):
                return math.nan
            intervals.append(Interval(*ends))
        return term.operator.interval(*intervals).end(sign)

    def _sum(self, parts: Sequence[tuple[Term, float]], delta: float) -> float:
        """The upper end of a weighted sum of terms."""
        branches = self.branches_of(parts, delta)
        if not branches.linear:
            mirrored = self.brancher.of_sum([(term, -factor) for term, factor in parts])
            if mirrored.linear:
                return self._least(mirrored, delta)
        return float(self.uppers(branches, delta).max())

    def branches_of(self, parts: Sequence[tuple[Term, float]], delta: float) -> Branches:
        branches = self.brancher.of_sum(parts)
        return thinned if branches.cut and (thinned := self._thinned(delta).of_sum(parts)).linear else branches

    def _thinned(self, delta: float) -> Brancher:
        if delta not in self._thinners:
            self._thinners[delta] = Brancher(partial(self._contenders, delta))
        return self._thinners[delta]

    def _contenders(self, delta: float, groups: Sequence[Term], sign: int) -> Sequence[Term]:
        """Among groups that share no rows, a branch's bound rises with each one's estimate and with its end.

        So a group is not needed if two others are beyond it in both. One of those may stand on the branch's other side.
        """
        if not all(group.leaf for group in groups) or not self._independent:
            return groups
        ends = sign * np.array([self.end(group, sign, delta) for group in groups])
        estimates = sign * np.array([self.estimate(group) for group in groups])
        errors = np.array([self.seen[group.leaf].error for group in groups if group.leaf])
        ends = np.maximum(ends, estimates + normal_quantile(delta) * errors / math.sqrt(self.scale))
        if not np.isfinite(ends).all():
            return [groups[place] for place in np.argsort(np.isfinite(ends), kind="stable")[:2]]
        order = np.lexsort((-ends, -estimates))
        beaten = np.tril(ends[order] >= ends[order][:, None], -1).sum(axis=1)
        return [groups[place] for place in order[beaten < 2]]

    @cached_property
    def _independent(self) -> bool:
        """Whether margins are squared and added, with no two base variables moving together."""
        shared = np.count_nonzero(self.dependence[1]) > len(self.samples)
        plain = all(sample.combines and not sample.batches for sample in self.samples.values())
        return self.method.correlates and plain and not shared

    def _least(self, mirrored: Branches, delta: float) -> float:
        """The upper end of minus the largest of the branches, which any one of them gives."""
        options = mirrored.times(-1)
        if any(math.isnan(self.estimate(atom)) for atom in options.atoms) or np.isinf(options.constants).any():
            return math.inf
        random = options.factors.any(axis=1)
        sure = float(options.constants[~random].min(initial=math.inf))
        options = options.only(np.flatnonzero(random))
        return min(sure, float(self.uppers(*self.lowest_of(options, delta))[0])) if len(options) else sure

    def lowest_of(self, options: Branches, delta: float) -> tuple[Branches, float]:
        """The one to bound, and at what delta. With no candidate rows to choose it, they all share delta."""
        delta /= 1 if self._guide else len(options)
        return options.only([int((self._guide or self).uppers(options, delta).argmin())]), delta

    @cached_property
    def _guide(self) -> "Bounder | None":
        if self.guides is None:
            return None
        # Choices for a growing table must not change as it grows.
        scale = SEQUENCE_SCALE if self.method.anytime else self.scale * self.guide_scale
        if self.guides is self.samples and scale == self.scale:
            return self
        return Bounder(self.plan, self.brancher, self.guides, self.method, self.guides, scale)

    def _quotient(self, above: Term, below: Term, *, sign: int, delta: float, positive: bool) -> float:
        """The nearest r for which `above - r * below` is shown to be on the right side of 0.

        The truth makes only one of the two tests able to err, so the test of the divisor needs no share of delta.
        """
        turn = 1 if positive or below.span.low >= 0 or (below.span.high > 0 and self.estimate(below) > 0) else -1
        if not positive and not below.fixed and below.span.low < 0 < below.span.high:
            # The divisor's sign is itself read off the data.
            delta /= 2
        centre = self.estimate(above) / self.estimate(below) if self.estimate(below) else math.nan
        if not turn * self.end(below, -turn, delta) > 0 or not math.isfinite(centre):
            return math.nan

        @cache
        def excess(step: float) -> float:
            ratio = centre + sign * step
            return self._sum([(above, sign * turn), (below, -sign * turn * ratio)], delta)

        first = excess(0.0)
        if not 0 < first < math.inf:
            return centre if first <= 0 else math.nan
        near, far = 0.0, 1.5 * first / abs(self.estimate(below))
        for _ in range(40):
            if (beyond := excess(far)) <= 0:
                tolerance = _RATIO_TOLERANCE * far
                return centre + sign * (brentq(excess, near, far, xtol=tolerance) + 2 * tolerance)
            if not math.isfinite(beyond):
                break
            near, far = far, 3 * far
        return math.nan

    def uppers(self, branches: Branches, delta: float) -> np.ndarray:
        """Each branch's upper end, at the whole delta. Inside a branch, parts that do not combine share it."""
        factors = branches.factors
        if not self.method.branches:
            return branches.constants + self._apart(branches.atoms, factors, delta)
        joins = np.array([self.combines(atom) for atom in branches.atoms], bool)
        present = factors != 0
        joined = present[:, joins].sum(axis=1)
        together = joined > 1
        parts = present[:, ~joins].sum(axis=1) + (joined > 0)
        uppers = branches.constants.copy()
        for count in set(parts.tolist()) - {0}:
            rows = parts == count
            both = factors[rows] * (together[rows, None] & joins)
            if not together[rows].all() or not joins.all():
                uppers[rows] += self._apart(branches.atoms, factors[rows] - both, delta / count)
            if together[rows].any():
                uppers[rows] += self._together(branches.atoms, both, delta / count)
        return np.where(np.isnan(uppers), math.inf, uppers)

    def combines(self, atom: Term) -> bool:
        return self.method.correlates and atom.leaf is not None and self.samples[atom.leaf].combines

    def _by_units(self, atom: Term, sign: int, delta: float) -> float:
        assert atom.leaf is not None
        return self._end_of(atom.leaf, BoundRequest(sign, delta, self.scale, units_only=True)).value

    def _ends_for(
        self, atoms: Sequence[Term], factors: np.ndarray, delta: float, end: _EndOf | None = None
    ) -> np.ndarray:
        """For each factor, the end of its atom that raises the branch; 0 where the factor is."""
        rising, falling = factors > 0, factors < 0
        wanted = zip(atoms, np.ravel(rising.any(axis=0)), np.ravel(falling.any(axis=0)), strict=True)
        end = end or self.end
        ends = [(up and end(atom, 1, delta), down and end(atom, -1, delta)) for atom, up, down in wanted]
        highs, lows = np.array(ends, float).reshape(-1, 2).T
        return np.where(rising, highs, np.where(falling, lows, 0.0))

    def _apart(self, atoms: Sequence[Term], factors: np.ndarray, delta: float) -> np.ndarray:
        return (factors * self._ends_for(atoms, factors, delta)).sum(axis=1)

    def _together(self, atoms: Sequence[Term], factors: np.ndarray, delta: float) -> np.ndarray:
        """Square-and-add (Zou and Donner, 2008), where no margin is less than its normal one.

        Only the normal part of a margin may cancel through correlation. The rest allows for what the sample missed,
        which is taken to go against every variable that shares those rows.
        """
        self.combined = True
        used = np.flatnonzero(factors.any(axis=0))
        atoms, factors = [atoms[place] for place in used.tolist()], factors[:, used]
        samples = [self.samples[atom.leaf] for atom in atoms if atom.leaf]
        estimates = np.array([sample.estimate for sample in samples])
        quantile = normal_quantile(delta)
        normal = factors * (quantile / math.sqrt(self.scale) * np.array([s.error for s in samples]))
        ends = self._ends_for(atoms, factors, delta)
        if batched := any(sample.batches for sample in samples):
            # A shock that two base variables share may cancel, so batches are allowed for in the branch as a whole.
            ends = np.where(np.isfinite(ends), self._ends_for(atoms, factors, delta, self._by_units), ends)
        margins = factors * (ends - estimates)
        doubtful = ((factors != 0) & ~np.isfinite(margins + normal)).any(axis=1)
        normal, margins, estimates = (np.where(np.isfinite(x), x, 0.0) for x in (normal, margins, estimates))
        extra = np.sqrt(np.maximum(margins * margins - normal * normal, 0.0))
        places = [self._places[atom.leaf] for atom in atoms if atom.leaf]
        correlation, overlap = (table[places][:, places] for table in self.dependence)
        squares = ((normal @ correlation) * normal + (extra @ overlap) * extra).sum(axis=1)
        # Small samples have short tails, whose margins add up to more than their squares suggest.
        short = np.abs(margins) * np.sqrt(
            [min(_SHORT_TAILS * quantile**2 / max(s.units * self.scale, 1), 1) for s in samples]
        )
        squares += short.sum(axis=1) ** 2 - (short * short).sum(axis=1)
        if batched:
            filled = [place for place, sample in enumerate(samples) if sample.batches]
            for parts in zip(*(samples[place].batches for place in filled), strict=True):
                squares += Scatter.of(parts, factors[:, filled]).added(delta) / self.scale
        return np.where(doubtful, math.inf, factors @ estimates + np.sqrt(np.maximum(squares, 0.0)))

    @cached_property
    def _places(self) -> dict[Leaf, int]:
        return {leaf: place for place, leaf in enumerate(self.samples)}

    @cached_property
    def dependence(self) -> tuple[np.ndarray, np.ndarray]:
        return dependence(list(self.seen.values()))

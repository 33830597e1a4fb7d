"""Confidence bounds on a mean, and the methods that choose among them.

A bound takes a sample, what is asked of it, and a guide: the same sample on the candidate rows, if there are any,
from which it may tune itself.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import betainccinv, gammainccinv, ndtri, stdtrit

from seldonian_core.errors import InputError
from seldonian_core.intervals.batches import Scatter
from seldonian_core.intervals.betting import EVEN_PRIOR, least_mean, prior_near
from seldonian_core.intervals.sample import BoundRequest, End, Totals
from seldonian_core.intervals.tails import fewest_units, shows_its_tail, unseen_extreme, unseen_size

Bound = Callable[[Totals, BoundRequest, Totals | None], End]

SEQUENCE_SCALE = 4.0  # for a growing table, choices suit this many safety rows to each candidate row


def rate_end(hits: float, rows: float, sign: int, delta: float) -> float:
    """Clopper and Pearson (1934). The counts may be fractions, when a test is being predicted."""
    if sign < 0:
        return 1 - rate_end(rows - hits, rows, 1, delta)
    return 1.0 if hits >= rows else min(float(betainccinv(hits + 1, rows - hits, delta)) + 1e-15, 1.0)


def clopper_pearson(sample: Totals, request: BoundRequest, guide: Totals | None = None) -> End:
    return End(
        rate_end(sample.total * request.scale, len(sample) * request.scale, request.sign, request.delta),
        "Clopper-Pearson",
    )


def paired_counts(sample: Totals, request: BoundRequest, guide: Totals | None = None) -> End:
    """For differences of two 0/1 outcomes: the share of rows that changed, times the balance among those that did."""
    changed = np.count_nonzero(sample.totals) * request.scale
    toward = (changed + request.sign * sample.total * request.scale) / 2
    balance = 2 * rate_end(toward, changed, 1, 0.75 * request.delta) - 1
    # Only one end of the share can cause a miss, and the true balance settles which.
    share = rate_end(changed, len(sample) * request.scale, 1 if balance > 0 else -1, 0.25 * request.delta)
    return End(request.sign * share * balance, "exact, from the rows made worse and better")


def student(sample: Totals, request: BoundRequest, guide: Totals | None = None) -> End:
    units = len(sample) * request.scale
    if min(len(sample), units) < 2 or _unvaried(sample):
        return End.open(request.sign, "few")
    error = sample.error * math.sqrt(len(sample) / (len(sample) - 1) / request.scale)
    value = sample.mean - request.sign * float(stdtrit(units - 1, request.delta)) * error
    return End(value, "Student t", exact=False, assumes_tail=sample.kind == "number")


def _unvaried(sample: Totals) -> bool:
    return sample.error * math.sqrt(len(sample)) <= 1e-12 * abs(sample.mean)


def skewed_margin(squares: float, cubes: float, unseen: float, delta: float) -> float:
    """The margin on a sum of residuals, after one unseen residual has joined them.

    The quantile is that of the gamma distribution with the same skew. When the unseen residual outweighs the rest, this
    is the Poisson bound for no events.
    """
    squares, cubes = squares + unseen**2, cubes + unseen**3
    if squares <= 0:
        return 0.0
    skew = 2 * cubes / squares**1.5
    shape = 4 / max(skew, 1e-4) ** 2
    return unseen + (float(gammainccinv(shape, delta)) - shape) * math.sqrt(squares / shape)


def skew_corrected(sample: Totals, request: BoundRequest, guide: Totals | None = None) -> End:
    """Adds one unit that the sample may have missed, and corrects for the skew of them all.

    That unit is as heavy as any can be and sits at the end of the range. With no such end, it extends the tail.
    """
    reach = request.sign * (sample.span.end(request.sign) - sample.mean)
    heaviest, guessed = 1.0, not math.isfinite(reach)
    if sample.sizes is not None:
        if len(sample) * request.scale < fewest_units(request.delta):
            return End.open(request.sign, "few")
        heaviest = sample.heaviest
        if not math.isfinite(heaviest):
            heaviest = unseen_size(sample.sizes if sample.parts is None else sample.parts, request.delta, sample.others)
            guessed = True
    unseen = heaviest * reach if math.isfinite(reach) else 0.0
    if not math.isfinite(reach) or sample.parts is not None:
        values = sample.totals if sample.sizes is None else sample.totals / sample.sizes
        # Errors vary with the prediction even where nearly every outcome is 0, so the outcomes must show a tail too.
        shown = (shows_its_tail(own, request) for own in (values, sample.outcomes) if own is not None)
        if not math.isfinite(reach) and not all(shown):
            return End.open(request.sign, "few")
        unseen = max(unseen, unseen_extreme(request.sign * sample.residuals, request.delta, sample.outcomes))
    margin = skewed_margin(
        sample.squares * request.scale, request.sign * sample.cubes * request.scale, unseen, request.delta
    )
    # The unseen unit's weight is left out of the divisor where it is a guess, since a large one would narrow this.
    value = sample.mean + request.sign * margin / (sample.size * request.scale + (sample.sizes is None))
    return End(value, "skew-corrected, allowing for an unseen value", exact=False, assumes_tail=guessed)


def _shortfalls(sample: Totals, sign: int) -> tuple[np.ndarray, np.ndarray | None]:
    """How far each unit falls short of the end of the range, and its share of the heaviest unit."""
    end = sample.span.end(sign)
    if sample.sizes is None:
        return np.maximum(sign * (end - sample.totals), 0), None
    return np.maximum(sign * (end * sample.sizes - sample.totals), 0) / sample.heaviest, sample.sizes / sample.heaviest


def _lacks_range(sample: Totals, sign: int) -> bool:
    return not math.isfinite(sample.span.end(sign)) or (sample.sizes is not None and not math.isfinite(sample.heaviest))


def betting(sample: Totals, request: BoundRequest, guide: Totals | None = None) -> End:
    """With no guide, the stakes depend on nothing, and the bound holds at every sample size at once."""
    if _lacks_range(sample, request.sign):
        return End.open(request.sign, "range")
    end, prior = sample.span.end(request.sign), EVEN_PRIOR
    if guide is not None and guide.squares > 0 and (room := abs(end - guide.mean)) > 0:
        spread = math.sqrt(guide.squares / len(guide)) / room / (1 if guide.sizes is None else sample.heaviest)
        prior = prior_near(math.sqrt(-2 * math.log(request.delta) / (len(sample) * request.scale)) / spread)
    return End(
        end - request.sign * least_mean(*_shortfalls(sample, request.sign), request.delta, request.scale, prior),
        "betting",
    )


def hoeffding(sample: Totals, request: BoundRequest, guide: Totals | None = None) -> End:
    if _lacks_range(sample, 1) or _lacks_range(sample, -1):
        return End.open(request.sign, "range")
    margin = (sample.span.high - sample.span.low) * math.sqrt(
        -math.log(request.delta) / (2 * len(sample) * request.scale)
    )
    # Each unit's residual about the true mean lies in a range as wide as the span times the heaviest unit.
    lightness = 1.0 if sample.sizes is None else sample.heaviest * len(sample) / sample.size
    return End(sample.mean + request.sign * margin * lightness, "Hoeffding")


def _counts_or(other: Bound) -> Bound:
    def bound(sample: Totals, request: BoundRequest, guide: Totals | None) -> End:
        plain = {"rate": clopper_pearson, "change": paired_counts} if sample.sizes is None else {}
        return plain.get(sample.kind, other)(sample, request, guide)

    return bound


@dataclass(frozen=True)
class Method:
    """How a rule is bounded.

    With `branches`, each branch of a rule has the whole delta. With `correlates`, the margins inside a branch are
    squared and added. `anytime` bounds stay valid however often a growing table is tested.
    """

    name: str
    words: str
    bound: Bound
    branches: bool = True
    correlates: bool = False
    needs_ranges: bool = False
    anytime: bool = False

    def end(self, sample: Totals, request: BoundRequest, guide: Totals | None = None) -> End:
        if not sample.size:
            return End.open(request.sign, "empty")
        if not math.isfinite(sample.squares):
            return End.open(request.sign, "undefined")
        usable = guide is not None and not self.anytime and math.isfinite(guide.error)
        try:
            end = self.bound(sample, request, guide if usable else None)
        except OverflowError:
            return End.open(request.sign, "undefined")
        if math.isnan(end.value):
            return End.open(request.sign, "undefined")
        if sample.batches and not request.units_only and not end.doubt:
            end = _across_batches(end, sample, request)
        return end if end.doubt or end.value in sample.span else replace(end, value=sample.span.clamp(end.value))


def _across_batches(end: End, sample: Totals, request: BoundRequest) -> End:
    scatters = [Scatter.of([batches], np.ones((1, 1))) for batches in sample.batches]
    added = sum(float(scatter.added(request.delta)[0]) for scatter in scatters) / request.scale
    if not added:
        return end
    widened = replace(end, value=sample.mean + request.sign * math.sqrt((end.value - sample.mean) ** 2 + added))
    if any(scatter.beyond_chance[0] for scatter in scatters):
        return replace(widened, bound=f"{end.bound}, widened for rows that move together", exact=False)
    return widened


def normal_quantile(delta: float) -> float:
    return -float(ndtri(delta))


METHODS = {
    method.name: method
    for method in (
        Method("tight", "Fewest rows that keep the promise", _counts_or(skew_corrected), correlates=True),
        Method("strict", "Proven for every sample size", _counts_or(betting), needs_ranges=True),
        Method("sequence", "Proven, and can be re-tested as rows arrive", betting, needs_ranges=True, anytime=True),
        Method("textbook", "The tutorial's Student t, for teaching", student, branches=False),
        Method("hoeffding", "Hoeffding's inequality, for teaching", hoeffding, branches=False, needs_ranges=True),
    )
}


def find_method(name: object) -> Method:
    if not isinstance(name, str) or name.casefold() not in METHODS:
        raise InputError(f'There is no method "{name}". Choose one of {", ".join(METHODS)}.')
    return METHODS[name.casefold()]

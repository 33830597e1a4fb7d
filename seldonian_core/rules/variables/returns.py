"""The mean of an episode's value under a new policy, from episodes logged under another."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache, cached_property
from typing import Any

import numpy as np

from seldonian_core.intervals.bounds import Method, fewest_units, normal_quantile
from seldonian_core.intervals.interval import EVERYTHING, Interval, Sides
from seldonian_core.intervals.sample import Ask, End, Totals
from seldonian_core.rules.variables.base import Sample, Smooth
from seldonian_core.rules.variables.fields import Tape
from seldonian_core.rules.variables.importance import Estimates, Recipe, fit_returns, guesses
from seldonian_core.rules.variables.log import Rewards, Weights
from seldonian_core.rules.variables.transitions import Transitions

ESTIMATORS = ("ordinary", "per_decision", "doubly_robust")
_CAPS = (1.2, 1.5, 2.0, 2.5, 3.2, 4.0, 5.0, 7.0, 10.0, 15.0, 25.0, 50.0, 100.0, 300.0)
_USUAL_CAP = 5
_COUNTS = Recipe("counts of transitions")
_LOGGED_SHARE_OF_DELTA = 0.3
_POOR_COVERAGE = 0.05


@dataclass(frozen=True, eq=False)
class Returns:
    """What does not depend on the policy. `covered` marks the episodes, and `change` takes away the logged return."""

    rewards: Rewards
    covered: np.ndarray
    change: bool
    estimator: str | None
    gather: Callable[[np.ndarray, np.ndarray, Interval], tuple[Totals, np.ndarray]]  # from episodes to units

    @cached_property
    def sides(self) -> dict[int, Rewards]:
        return {-1: self.rewards, 1: self.rewards.negated()}

    @cached_property
    def _counted(self) -> dict[int, Transitions]:
        return {}

    def transitions(self, sign: int) -> Transitions | None:
        if not self.rewards.log.markov or self.rewards.at_end:
            return None
        if sign not in self._counted:
            self._counted[sign] = Transitions(self.sides[sign], self.covered)
        return self._counted[sign]

    def totals(self, values: np.ndarray, low: float = -math.inf) -> Totals:
        return self.gather(values, self.covered, Interval(low))[0]

    @cached_property
    def places(self) -> np.ndarray:
        return self.gather(self.rewards.returns, self.covered, EVERYTHING)[1]


class ReturnSample(Sample):
    """Every choice of estimator is made on the guide. Inside, rewards are signed so that a lower bound is wanted."""

    def __init__(self, variable: Returns, chances: np.ndarray) -> None:
        self.variable, self.chances, self.log = variable, chances, variable.rewards.log
        self.rows = int(variable.covered.sum())
        self.places = variable.places
        self.units = len(self.places)
        self._choices: dict[tuple[int, float, float], tuple[Recipe, Method, Ask]] = {}
        self._tested: tuple[int, Totals] | None = None
        self._defined = bool(self.rows) and bool(np.isfinite(variable.rewards.values).all())

    @cached_property
    def _fitted(self) -> np.ndarray | None:
        return (
            fit_returns(self.variable.rewards, self.chances)
            if self.variable.estimator in (None, "doubly_robust")
            else None
        )

    @cached_property
    def _fair(self) -> Callable[[np.ndarray], Estimates]:
        """The estimator that is shown and that the search raises. It is a little biased, and feeds no bound."""
        rewards = self.variable.rewards
        guess = float(rewards.returns.mean()) if self._fitted is None else self._fitted
        recipe, table = Recipe("", max(math.sqrt(self.rows), 2.0), guess), self._table(rewards, guess)
        return lambda chances: Estimates(rewards, chances, recipe, None, table)

    def _table(self, rewards: Rewards, guess: Any) -> np.ndarray:
        reach = 1.0 if rewards.at_end else rewards.steps_left(self.log.horizon)
        low, high = min(rewards.values.min(), 0.0) * reach, max(rewards.values.max(), 0.0) * reach
        return np.clip(guesses(self.log, guess), low, high)

    @cached_property
    def _fair_totals(self) -> Totals:
        logged = self.variable.rewards.returns if self.variable.change else 0.0
        return self.variable.totals(self._fair(self.chances).values - logged)

    @cached_property
    def estimate(self) -> float:  # type: ignore[override]
        if not self._defined:
            return math.nan
        if (counted := self.variable.transitions(-1)) is None:
            return self._fair_totals.mean
        rewards = self.variable.rewards
        value = counted.smooth(float(rewards.values.min()), None)(self.chances)[0]
        return value - self.variable.change * self.variable.totals(rewards.returns).mean

    @property
    def error(self) -> float:  # type: ignore[override]
        return (self._tested[1] if self._tested else self._fair_totals).error if self._defined else math.nan

    def influence(self) -> np.ndarray:
        if not self._defined:
            return np.zeros(self.units)
        sign, totals = self._tested or (-1, self._fair_totals)
        return -sign * totals.residuals

    @cached_property
    def effective(self) -> float:  # type: ignore[override]
        """Kish's effective sample size, less the share of the weight that the sample never met."""
        rewards, log = self.variable.rewards, self.log
        kept = np.minimum(Weights(log, self.chances, log.logged, 1.0, math.inf).kept, 1e100)
        ending = rewards.discount**log.lengths if not rewards.at_end else 1.0
        weights = (ending * kept[log.lasts] + (1 - rewards.discount) * log.totals(rewards.factors * kept))[
            self.variable.covered
        ]
        return float(weights.sum() ** 2 / (weights @ weights) * min(weights.mean(), 1.0)) if weights.any() else 0.0

    @property
    def poorly_covered(self) -> bool:  # type: ignore[override]
        return self.effective < _POOR_COVERAGE * self.rows

    def end(self, method: Method, ask: Ask, guide: Any) -> End:
        if not self._defined:
            return End.open(ask.sign, "undefined" if self.rows else "empty")
        scale = ask.scale * self.rows / max(guide.rows, 1) if guide else 0.0
        usable = guide is not None and guide._defined
        # A growing table keeps one recipe throughout, so the choice must not depend on its size.
        planned = replace(ask, scale=4.0 if method.anytime else scale)
        recipe = guide._choose(method, planned) if usable else Recipe("shifted per-decision importance sampling")
        end, totals = self._lower(recipe, method, ask, guide if usable else None)
        words = (recipe.name, f"weights capped at {recipe.cap:g}" * recipe.capped, end.bound)
        if totals is not None:
            self._tested = ask.sign, totals
        return replace(end, value=-ask.sign * end.value, bound=", ".join(filter(None, words)))

    def _choose(self, method: Method, ask: Ask) -> Recipe:
        key = (ask.sign, ask.delta, round(ask.scale, 6))
        if key not in self._choices:
            self._choices[key] = self._best_recipe(method, ask), method, ask
        return self._choices[key][0]

    def _best_recipe(self, method: Method, ask: Ask) -> Recipe:
        variable, rewards = self.variable, self.variable.sides[ask.sign]
        fitted = None if self._fitted is None else -ask.sign * self._fitted
        ordinary, usual = variable.estimator == "ordinary", float(rewards.returns.mean())
        name = "ordinary importance sampling" if ordinary or rewards.at_end else "per-decision importance sampling"
        robust = [] if fitted is None else [Recipe("doubly robust", guess=fitted)]
        if not method.branches and not method.needs_ranges:
            return robust[0] if robust and variable.estimator else Recipe(name, guess=0.0, ordinary=ordinary)

        @cache
        def predicted(recipe: Recipe) -> float:
            return self._lower(recipe, method, ask, self)[0].value

        options = [Recipe(f"shifted {name}", ordinary=ordinary)] + [_COUNTS] * bool(variable.transitions(ask.sign))
        if not method.needs_ranges:
            centred = robust + [Recipe(name, guess=usual, ordinary=ordinary)] * (not robust or not variable.estimator)
            best = max((replace(recipe, cap=_CAPS[_USUAL_CAP]) for recipe in centred), key=predicted)
            for step in (1, -1):
                place = _CAPS.index(best.cap) + step
                while 0 <= place < len(_CAPS) and predicted(other := replace(best, cap=_CAPS[place])) > predicted(best):
                    best, place = other, place + step
            options.append(best)
        return max(options, key=predicted)

    def _setting(self, recipe: Recipe, method: Method, ask: Ask) -> tuple[Rewards, float, float]:
        """The rewards as the recipe reads them, the worst of them, and the horizon."""
        rewards, log = self.variable.sides[ask.sign], self.log
        worst = rewards.worst_step(ask) if not method.needs_ranges else rewards.span.low
        horizon = log.longest if method.needs_ranges else log.horizon
        if recipe.ordinary and not rewards.at_end:
            values = np.zeros(len(log))
            values[log.lasts] = rewards.returns
            worst = min(worst, worst * float(rewards.steps_left(horizon))) if worst else 0.0
            rewards = Rewards(log, values, 1.0, rewards.span if math.isfinite(rewards.span.low) else EVERYTHING, True)
        return rewards, worst, horizon

    def _builder(self, recipe: Recipe, method: Method, ask: Ask) -> Callable[[np.ndarray], Estimates] | None:
        rewards, worst, horizon = self._setting(recipe, method, ask)
        if recipe.guess is not None and not recipe.capped:
            return lambda chances: Estimates(rewards, chances, recipe, None, guesses(self.log, recipe.guess))  # type: ignore[arg-type]
        floors = rewards.floors(worst, horizon)
        if not np.isfinite(floors).all():
            return None
        table = floors[None] if recipe.guess is None else np.maximum(self._table(rewards, recipe.guess), floors)
        return lambda chances: Estimates(rewards, chances, recipe, floors, table)

    def _unseen(self, found: Estimates, ask: Ask) -> float:
        """How far below the mean an episode that the sample missed may be: the heaviest, with the worst return."""
        rewards, floor = found.rewards, float(found.floors[0])
        worst = floor if math.isfinite(rewards.span.low) else max(rewards.worst_seen(ask), floor)
        return found.heaviest * max(
            float(np.quantile(found.table.max(axis=0)[:: max(len(self.log) // 500, 1)], 0.9)) - worst, 0.0
        )

    def _lower(self, recipe: Recipe, method: Method, ask: Ask, guide: Any) -> tuple[End, Totals | None]:
        variable, below = self.variable, replace(ask, sign=-1)
        rewards, doubt = variable.sides[ask.sign], "range" if method.needs_ranges else "few"
        guessed = not math.isfinite(rewards.span.low)
        if recipe is _COUNTS:
            return self._counted(method, ask), None
        if (build := self._builder(recipe, method, ask)) is None:
            return End.open(-1, doubt), None  # type: ignore[arg-type]
        found = build(self.chances)
        values, low = found.values - variable.change * rewards.returns, -math.inf
        if recipe.capped:
            if self.rows * ask.scale < fewest_units(ask.delta):
                return End.open(-1, "few"), None
            low = min(float(values.min()), float(values.mean()) - self._unseen(found, ask))
        elif recipe.guess is None:
            low = float(found.floors[0]) - (self._best_return(method, ask) if variable.change else 0.0)
        totals = variable.totals(np.maximum(values, low), low)
        if not math.isfinite(low) and method.needs_ranges:
            return End.open(-1, "range"), None
        own = guide._lower(recipe, method, ask, None)[1] if guide and method.needs_ranges else None
        end = method.end(totals, below, own)
        if guide is self and recipe.guess is None:
            # A prediction should not follow the luck of these episodes' weights, unless weight is clearly missing.
            luck = totals.mean + ask.sign * self._fair_totals.mean
            end = replace(end, value=end.value - max(luck, -2 * totals.error))
        return replace(end, assumes_tail=guessed and not method.needs_ranges), totals

    def _best_return(self, method: Method, ask: Ask) -> float:
        opposite = self.variable.sides[-ask.sign]
        if method.needs_ranges:
            return -float(opposite.floors(opposite.span.low, self.log.longest)[0])
        return -max(opposite.worst_seen(ask), float(opposite.floors(opposite.worst_step(ask), self.log.horizon)[0]))

    def _counted(self, method: Method, ask: Ask) -> End:
        variable, counted = self.variable, self.variable.transitions(ask.sign)
        rewards, worst, horizon = self._setting(_COUNTS, method, ask)
        if counted is None or not math.isfinite(worst) or not math.isfinite(horizon):
            return End.open(-1, "range" if method.needs_ranges else "few")
        stated = rewards.span.finite and math.isfinite(self.log.longest)
        top = rewards.span.high if rewards.span.finite else float(rewards.values.max())
        if not variable.change:
            return End(counted.lower(self.chances, worst, top, ask), "", stated, assumes_tail=not stated)
        share = _LOGGED_SHARE_OF_DELTA
        best = self._best_return(method, ask) if method.needs_ranges else math.inf
        logged = method.end(variable.totals(-rewards.returns, -best), Ask(-1, ask.delta * share, ask.scale))
        value = counted.lower(self.chances, worst, top, replace(ask, delta=ask.delta * (1 - share))) + logged.value
        return replace(
            logged, value=value, exact=stated and logged.exact, assumes_tail=not stated or logged.assumes_tail
        )

    def smooth(self, sides: Sides) -> Smooth:
        """With one side wanted, this follows the bound itself, since its margin grows as the policy leaves the log."""
        if not self._defined:
            return lambda tape: (0.0, lambda amount: None)
        chosen = [choice for key, choice in self._choices.items() if Sides.of(key[0]) is sides]
        recipe, method, ask = chosen[0] if chosen else (None, None, None)
        sign = ask.sign if ask else -1
        counted = self.variable.transitions(sign)
        if counted is not None and recipe in (None, _COUNTS):
            return _signed(counted.smooth(float(counted.rewards.values.min()), ask), sign)
        build = recipe and method and ask and self._builder(recipe, method, ask)
        if not build or not ask:
            return _signed(self._stand_in(self._fair, None), -1)
        return _signed(self._stand_in(build, ask), sign)

    def _stand_in(self, build: Callable[[np.ndarray], Estimates], ask: Ask | None) -> "Value":
        variable, first = self.variable, build(self.chances)
        shares = variable.covered / self.rows
        logged = variable.change * variable.sides[ask.sign if ask else -1].returns
        # A noisier estimate needs a wider margin, and also more room to be likely to pass.
        reach = (
            (normal_quantile(ask.delta) + math.sqrt(1 + ask.scale)) / math.sqrt(self.rows * ask.scale) if ask else 0.0
        )
        turn = -ask.sign if ask and first.recipe.guess is None else 0  # a shifted mean is too noisy to follow
        unseen = 0.0
        if ask and first.recipe.capped:
            unseen = self._unseen(first, ask) * -math.log(ask.delta) / (self.rows * ask.scale)

        def value(chances: np.ndarray) -> tuple[float, Callable[[], np.ndarray]]:
            found = build(chances)
            values = found.values - logged
            mean = float(shares @ values)
            fair = self._fair(chances) if turn else None
            spread = math.sqrt(float(shares @ (values - mean) ** 2)) + 1e-12
            margin = math.hypot(reach * spread, unseen) + 1e-300

            def gradient() -> np.ndarray:
                slopes = found.pull(shares * ((not fair) - reach**2 * (values - mean) / margin))
                if fair:
                    slopes += fair.pull(turn * shares)
                return slopes

            return (turn * float(shares @ fair.values) if fair else mean) - margin, gradient

        return value


Value = Callable[[np.ndarray], tuple[float, Callable[[], np.ndarray]]]


def _signed(value: Value, sign: int) -> Smooth:
    def smooth(tape: Tape) -> tuple[float, Callable[[float], None]]:
        level, gradient = value(tape.outputs)
        return -sign * level, lambda amount: tape.add(-sign * amount * gradient())

    return smooth

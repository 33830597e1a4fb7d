"""The benchmark cases, and judges of their results that share no code with the product.

A case's table is its population: a trial trains on rows drawn with replacement, and is judged on the whole table.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from benchmarks import tables

DATA = Path(__file__).parents[2] / "shared" / "data"
DELTA = 0.05


class Judged(ABC):
    @abstractmethod
    def value(self, said: np.ndarray, /) -> float: ...

    @abstractmethod
    def breaks(self, said: np.ndarray, /) -> bool: ...

    @abstractmethod
    def quality(self, said: np.ndarray, /) -> float: ...

    def judged(self, said: np.ndarray, trial: int) -> dict[str, Any]:
        value = self.value(said)
        judged = {"breaks": self.breaks(said), "quality": round(self.quality(said), 6)}
        return judged | {"value": None if np.isnan(value) else round(value, 6)}


@dataclass(frozen=True)
class Case(Judged):
    """`measure` is "ratio" (of PR; at least `limit`), or variables whose gaps add up to at most `limit`, as "FNR+FPR".

    A yes/no target holds 0 and 1. `rows` is the usual sample size, or None for the whole table as it stands.
    """

    name: str
    load: Callable[[], pd.DataFrame]
    target: str
    group: str
    groups: tuple[str, str]
    measure: str
    limit: float
    left_out: tuple[str, ...] = ()
    rows: int | None = None

    @cached_property
    def population(self) -> pd.DataFrame:
        return self.load()

    @property
    def inputs(self) -> list[str]:
        return [name for name in self.population if name not in (self.target, self.group, *self.left_out)]

    @property
    def classifies(self) -> bool:
        return self.measure != "ME"

    @property
    def rule(self) -> str:
        if self.measure == "ratio":
            return f"ratio(PR, {self.group}) >= {self.limit}"
        gap = "gap({0}, {1})" if self._two_groups else 'abs({0}[{1} = "{2}"] - {0}[{1} = "{3}"])'
        gaps = [gap.format(name, self.group, *self.groups) for name in self.measure.split("+")]
        return f"{' + '.join(gaps)} <= {self.limit}"

    @cached_property
    def _two_groups(self) -> bool:
        return self.population[self.group].nunique() == 2

    @property
    def arguments(self) -> dict[str, Any]:
        """For `seldonian_core.train(sample, **case.arguments)`. Rows drawn twice are independent draws, not copies."""
        chosen = {"target": self.target, "rules": [self.rule], "inputs": self.inputs, "delta": DELTA}
        return chosen | {"unit": False, "record": False} | ({"positive": 1} if self.classifies else {})

    def sample(self, rows: int | None = None, trial: int = 0) -> pd.DataFrame:
        rows = rows or self.rows
        if rows is None:
            return self.population
        drawn = np.random.default_rng([rows, trial]).integers(len(self.population), size=rows)
        return self.population.take(drawn).reset_index(drop=True)

    @cached_property
    def _truth(self) -> tuple[np.ndarray, list[np.ndarray]]:
        members = [(self.population[self.group] == value).to_numpy() for value in self.groups]
        return self.population[self.target].to_numpy(float), members

    def value(self, predictions: np.ndarray) -> float:
        """The rule's left side on the population. A coin-flipping classifier gives its chances of saying yes."""
        said, (actual, members) = np.asarray(predictions, float), self._truth
        if self.measure == "ratio":
            low, high = sorted(said[rows].mean() for rows in members)
            return float(low / high) if high else float("nan")
        everyone = np.ones(len(actual), bool)
        variables = {
            "ME": (said - actual, everyone),
            "PR": (said, everyone),
            "FPR": (said, actual == 0),
            "FNR": (1 - said, actual == 1),
        }
        chosen = (variables[name] for name in self.measure.split("+"))
        a, b = members
        return float(sum(abs(values[among & a].mean() - values[among & b].mean()) for values, among in chosen))

    def breaks(self, predictions: np.ndarray) -> bool:
        """An undefined value counts as broken, and one on the limit but for rounding does not."""
        value = round(self.value(predictions), 10)
        return not (value >= self.limit if self.measure == "ratio" else value <= self.limit)

    def quality(self, predictions: np.ndarray) -> float:
        """Accuracy, or mean squared error for a number."""
        errors = np.asarray(predictions, float) - self._truth[0]
        return float(1 - np.abs(errors).mean() if self.classifies else (errors**2).mean())


@dataclass(frozen=True)
class Gridworld(Judged):
    """Three by three, from the top left. A step that ends in state 7 earns -1, and state 8 earns 1 and ends it.

    Policies are (9, 4) arrays of chances: up, right, down, left. Sample sizes count episodes.
    """

    name: str = "gridworld"
    limit: float = -0.25
    discount: float = 0.9
    horizon: int = 100

    @property
    def rule(self) -> str:
        return f"RETURN >= {self.limit}"

    @property
    def arguments(self) -> dict[str, Any]:
        """For `seldonian_core.train_policy(sample, **case.arguments)`."""
        columns = {"episode": "episode", "state": ["state"], "action": "action", "reward": "reward"}
        columns |= {"probability": "action_probability", "discount": self.discount}
        return columns | {"rules": [self.rule], "record": False}

    @cached_property
    def _steps(self) -> tuple[np.ndarray, np.ndarray]:
        """Where each action leads from each state, and what it earns."""
        row, column = np.divmod(np.arange(9)[:, None], 3)
        after = 3 * np.add(row, [-1, 0, 1, 0]).clip(0, 2) + np.add(column, [0, 1, 0, -1]).clip(0, 2)
        return after, (after == 8) - (after == 7).astype(float)

    def sample(self, rows: int | None = None, trial: int = 0) -> pd.DataFrame:
        """The published log, or that many new episodes under the uniform policy."""
        if rows is None:
            return _read("gridworld.csv")
        random, (after, reward), steps = np.random.default_rng([rows, trial]), self._steps, []
        for episode in range(rows):
            state = 0
            for step, action in enumerate(random.integers(4, size=self.horizon)):
                steps.append((episode, step, state, action, reward[state, action], 0.25))
                state = after[state, action]
                if state == 8:
                    break
        return pd.DataFrame(steps, columns=["episode", "step", "state", "action", "reward", "action_probability"])

    def value(self, policy: np.ndarray) -> float:
        """The exact expected return, by backward induction."""
        (after, reward), worth = self._steps, np.zeros(9)
        for _ in range(self.horizon):
            worth = (np.asarray(policy) * (reward + self.discount * worth[after])).sum(axis=1)
            worth[8] = 0
        return float(worth[0])

    quality = value

    def breaks(self, policy: np.ndarray) -> bool:
        return not self.value(policy) >= self.limit


@cache
def _read(name: str) -> pd.DataFrame:
    return pd.read_csv(DATA / name)


def _good_gpa() -> pd.DataFrame:
    return _read("gpa.csv").assign(gpa=lambda table: (table["gpa"] >= 3).astype(int))


def _german() -> pd.DataFrame:
    return _read("german_credit.csv").assign(credit_risk=lambda table: (table["credit_risk"] == "good").astype(int))


_GPA = ("gpa", "gender", ("female", "male"))
_COMPAS = ("two_year_recid", "race", ("African-American", "Caucasian"))
_SIMULATED = ("y", "group", ("a", "b"))
PUBLISHED = (
    Case("gpa-error-gap", partial(_read, "gpa.csv"), *_GPA, "ME", 0.05),
    Case("gpa-disparate-impact", _good_gpa, *_GPA, "ratio", 0.8),
    Case("gpa-parity", _good_gpa, *_GPA, "PR", 0.2),
    Case("gpa-equalized-odds", _good_gpa, *_GPA, "FNR+FPR", 0.35),
    Case("german-disparate-impact", _german, "credit_risk", "sex", ("female", "male"), "ratio", 0.8),
    Case("compas-fpr-gap", partial(_read, "compas.csv"), *_COMPAS, "FPR", 0.1, ("decile_score", "score_text")),
)
GENERATED = (
    Case("narrow-disparate-impact", tables.narrow, *_SIMULATED, "ratio", 0.8, rows=3_000),
    Case("wide-fnr-gap", tables.wide, *_SIMULATED, "FNR", 0.1, rows=12_000),
    Case("curved-parity", tables.curved, *_SIMULATED, "PR", 0.1, rows=20_000),
    Case("skewed-error-gap", tables.skewed, *_SIMULATED, "ME", 0.15, rows=60_000),
)
GRIDWORLD = Gridworld()
SUPERVISED = PUBLISHED + GENERATED
CASES: dict[str, Case | Gridworld] = {case.name: case for case in SUPERVISED} | {GRIDWORLD.name: GRIDWORLD}

"""Generated problems whose reason for failing is known by construction."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import ndtr, ndtri

import seldonian_core as sc


@dataclass(frozen=True)
class Problem:
    """`draw` gives a table of so many rows. `feasible` says that some model keeps all the rules."""

    kind: str
    cause: str
    draw: Callable[[int, np.random.Generator], pd.DataFrame]
    rows: int
    rules: list[str]
    arguments: dict[str, Any] = field(default_factory=dict)

    @property
    def feasible(self) -> bool:
        return self.cause in ("more_data", "small_group", "unlucky", "poor_coverage")

    def run(self, rng: np.random.Generator, rows: int | None = None) -> sc.Result:
        table = self.draw(rows or self.rows, rng)
        if "action" in self.arguments:
            return sc.train_policy(table, rules=self.rules, record=False, **self.arguments)
        return sc.train(table, "y", self.rules, record=False, **{"model": "linear"} | self.arguments)


def _numbers(width: int, rare: float = 0.3, shift: float = 0.0) -> Callable[..., pd.DataFrame]:
    """The best linear model's errors are standard normal, apart from `shift` in group "b", which no input shows."""

    def draw(rows: int, rng: np.random.Generator) -> pd.DataFrame:
        inputs, small = rng.normal(size=(rows, width)), _few(rows, rare, rng)
        y = inputs.sum(axis=1) / math.sqrt(width) + rng.normal(size=rows) + shift * small
        return pd.DataFrame(inputs).add_prefix("x").assign(g=np.where(small, "b", "a"), y=y)

    return draw


def _classes(width: int, apart: float, rare: float = 0.3) -> Callable[..., pd.DataFrame]:
    """Two equal classes, whose normal inputs lie `apart` standard deviations from one another."""

    def draw(rows: int, rng: np.random.Generator) -> pd.DataFrame:
        y = rng.integers(2, size=rows)
        inputs = rng.normal(size=(rows, width)) + y[:, None] * apart / math.sqrt(width)
        return pd.DataFrame(inputs).add_prefix("x").assign(g=np.where(_few(rows, rare, rng), "b", "a"), y=y)

    return draw


def _few(rows: int, share: float, rng: np.random.Generator) -> np.ndarray:
    return (rng.random(rows) < share) | (np.arange(rows) < 2)


def _bandit(chance: float) -> Callable[..., pd.DataFrame]:
    """One action pays 0.9 and the other 0.3. The log takes the better one with this chance."""

    def draw(rows: int, rng: np.random.Generator) -> pd.DataFrame:
        better = _few(rows, chance, rng)
        reward = rng.random(rows) < np.where(better, 0.9, 0.3)
        return pd.DataFrame(
            {"s": "only", "a": better * 1, "p": np.where(better, chance, 1 - chance), "r": reward * 1.0}
        )

    return draw


def kinds(rng: np.random.Generator) -> list[Problem]:
    """One problem of each kind, of a random size and shape."""
    width, apart = int(rng.integers(1, 7)), rng.uniform(1, 2.5)
    numbers, classes, least_error = _numbers(width), _classes(width, apart), float(ndtr(-apart / 2))
    some, many = (
        int(math.exp(rng.uniform(math.log(low), math.log(high)))) for low, high in ((300, 3000), (3000, 30_000))
    )
    # A slack of one standard error of the whole table is far too little to certify, though the rule can be kept.
    slack, over = rng.uniform(0.5, 1.5) / math.sqrt(some), rng.uniform(0.15, 0.4)
    false_positives = rng.uniform(0.05, 0.3)
    misses = float(ndtr(-ndtri(false_positives) - apart))
    tiny = rng.uniform(4, 14) / many
    log = {"state": ["s"], "action": "a", "reward": "r", "probability": "p"}
    return [
        Problem("MSE just above the best", "more_data", numbers, some, [f"MSE <= {1 + 1.4 * slack:.4f}"]),
        Problem(
            "accuracy just below the best", "more_data", classes, some, [f"ACC >= {1 - least_error - 0.4 * slack:.4f}"]
        ),
        Problem("a narrow gap in mean error", "more_data", numbers, some, [f"gap(ME, g) <= {2.5 * slack:.4f}"]),
        Problem(
            "both error rates",
            "more_data",
            classes,
            some,
            [f"FPR <= {false_positives + 0.5 * slack:.4f}", f"FNR <= {misses + 0.5 * slack:.4f}"],
        ),
        Problem("a rate in a tiny group", "small_group", _classes(width, apart, tiny), many, ["gap(FPR, g) <= 0.1"]),
        Problem("an error in a tiny group", "small_group", _numbers(width, tiny), many, ["largest(MSE, g) <= 2"]),
        Problem(
            "both error rates too low",
            "conflict",
            classes,
            many,
            [f"FPR <= {false_positives * 0.6:.4f}", "PR <= 0.95", f"FNR <= {misses * 0.6:.4f}"],
        ),
        Problem("biased, yet accurate", "conflict", numbers, many, [f"ME >= {0.5 + over:.3f}", "MSE <= 1.15"]),
        Problem("MSE below the best", "impossible", numbers, many, [f"MSE <= {1 - over:.3f}"]),
        Problem(
            "accuracy above the best",
            "impossible",
            classes,
            many,
            [f"ACC >= {1 - least_error * (1 - 1.5 * over):.4f}", "FPR <= 0.9"],
        ),
        Problem("a rate that cannot occur", "impossible", classes, some, [f"FPR + FNR <= {-over:.3f}"]),
        Problem(
            "divides by a mean error", "undefined", numbers, some, [f"MAE / ME <= {1 / over:.2f}", "abs(ME) <= 0.001"]
        ),
        Problem("rows that do not exist", "undefined", classes, some, ["FNR[x0 > 50] <= 0.2"]),
        Problem("bad luck", "unlucky", numbers, some, [f"MSE <= {1 + 7 / math.sqrt(some):.4f}"]),
        Problem(
            "an action seldom logged", "poor_coverage", _bandit(rng.uniform(2, 6) / some), some, ["RETURN >= 0.7"], log
        ),
    ]


def later_kinds(rng: np.random.Generator) -> list[Problem]:
    """Kinds and sizes that were written after the diagnosis was finished, and never used to change it."""
    width, apart = int(rng.integers(2, 12)), rng.uniform(0.8, 3)
    numbers, classes, least_error = _numbers(width), _classes(width, apart), float(ndtr(-apart / 2))
    some, many = (
        int(math.exp(rng.uniform(math.log(low), math.log(high)))) for low, high in ((500, 6000), (4000, 50_000))
    )
    slack, over, size = rng.uniform(0.6, 2) / math.sqrt(some), rng.uniform(0.1, 0.4), math.sqrt(2 / math.pi)
    tail, recall, tiny = rng.uniform(0.5, 1.5), rng.uniform(0.6, 0.9), rng.uniform(3, 12) / many
    false_positives = float(ndtr(ndtri(recall) - apart))
    log = {"state": ["s"], "action": "a", "reward": "r", "probability": "p"}
    return [
        Problem("MAE just above the best", "more_data", numbers, some, [f"MAE <= {size + 0.6 * slack:.4f}"]),
        Problem(
            "large errors just above the rarest",
            "more_data",
            numbers,
            some,
            [f"P(abs(error) > {tail:.2f}) <= {2 * ndtr(-round(tail, 2)) + 0.45 * slack:.4f}"],
        ),
        Problem(
            "a narrow band for the mean error",
            "more_data",
            numbers,
            some,
            [f"{-1.3 * slack:.4f} <= ME <= {1.3 * slack:.4f}"],
        ),
        Problem(
            "the sum of the error rates",
            "more_data",
            classes,
            some,
            [f"FPR + FNR <= {2 * least_error + 0.7 * slack:.4f}"],
        ),
        Problem("a ratio of MSEs", "more_data", numbers, some, [f"ratio(MSE, g) >= {1 - 3.5 * slack:.4f}"]),
        Problem(
            "recall in a tiny group", "small_group", _classes(width, apart, tiny), many, ["smallest(TPR, g) >= 0.85"]
        ),
        Problem(
            "mean error in a tiny group",
            "small_group",
            _numbers(width, tiny),
            many,
            ['abs(ME[g = "b"]) <= 0.3', "MSE <= 3"],
        ),
        Problem(
            "high recall, few selected",
            "conflict",
            classes,
            many,
            [f"TPR >= {recall:.3f}", f"PR <= {(recall + false_positives) / 2 * (1 - over):.3f}"],
        ),
        Problem(
            "opposite limits on one rate",
            "conflict",
            classes,
            some,
            ["ACC >= 0.3", f"PR >= {0.5 + over / 2:.3f}", f"NR >= {0.5 + over / 2:.3f}"],
        ),
        Problem("MAE below the best", "impossible", numbers, many, [f"MAE <= {size * (1 - over):.3f}"]),
        Problem(
            "variance below the best",
            "impossible",
            numbers,
            many,
            [f"VARIANCE(error) <= {1 - over:.3f}", "abs(ME) <= 1"],
        ),
        Problem("a negative gap", "impossible", numbers, some, [f"gap(MSE, g) <= {-over:.2f}"]),
        Problem("the root of a negative", "undefined", numbers, some, ["sqrt(MSE - 50) <= 1"]),
        Problem("an intersection with no rows", "undefined", classes, some, ['TPR[g = "b" and x0 < -40] >= 0.5']),
        Problem(
            "bad luck with accuracy",
            "unlucky",
            classes,
            some,
            [f"ACC >= {1 - least_error - 6 * math.sqrt(least_error * (1 - least_error) / some):.4f}"],
        ),
        Problem(
            "an action seldom logged, against today",
            "poor_coverage",
            _bandit(rng.uniform(2, 8) / some),
            some,
            ["RETURN >= current(RETURN) + 0.3"],
            log,
        ),
    ]

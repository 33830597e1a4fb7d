"""Simulated populations of varied size, width and shape. In each, the best unconstrained model treats groups apart."""

import numpy as np
import pandas as pd


def _numbers(values: np.ndarray) -> pd.DataFrame:
    return pd.DataFrame(values, columns=[f"x{place}" for place in range(values.shape[1])])


def _happens(random: np.random.Generator, log_odds: np.ndarray) -> np.ndarray:
    return (random.logistic(size=len(log_odds)) < log_odds).astype(int)


def narrow(rows: int = 50_000) -> pd.DataFrame:
    """Four inputs and linear log-odds. One input is lower in group b."""
    random = np.random.default_rng(101)
    b = random.random(rows) < 0.4
    x = random.normal(size=(rows, 4))
    x[:, 0] -= 1.2 * b
    return _numbers(x).assign(group=np.where(b, "b", "a"), y=_happens(random, x @ [1.2, 1.0, -0.7, 0.3] + 0.4))


def wide(rows: int = 60_000) -> pd.DataFrame:
    """Sixty correlated inputs, of which fifteen matter. A quarter of the rows are in group b."""
    random = np.random.default_rng(102)
    b = random.random(rows) < 0.25
    x = random.normal(size=(rows, 60)) + random.normal(size=(rows, 5)) @ random.normal(0, 0.35, (5, 60))
    slopes = np.concatenate([random.normal(0, 0.5, 15), np.zeros(45)])
    x[:, :6] -= 0.7 * np.outer(b, np.sign(slopes[:6]))
    return _numbers(x).assign(group=np.where(b, "b", "a"), y=_happens(random, x @ slopes + 0.3))


def curved(rows: int = 100_000) -> pd.DataFrame:
    """Ten numbers and a category, with a product, a wave and a step that no linear model follows."""
    random = np.random.default_rng(103)
    b = random.random(rows) < 0.5
    x = random.normal(size=(rows, 10))
    x[:, 0] += 1.2 * b
    region = random.integers(6, size=rows)
    log_odds = 1.2 * x[:, 0] + 1.5 * x[:, 1] * x[:, 2] + 1.5 * np.sin(2 * x[:, 3]) + 1.5 * (np.abs(x[:, 4]) > 1)
    log_odds += np.linspace(-1, 1, 6)[region] + 0.6 * x[:, 5] - 1.2
    names = np.array(["north", "south", "east", "west", "coast", "hills"])
    return _numbers(x).assign(region=names[region], group=np.where(b, "b", "a"), y=_happens(random, log_odds))


def skewed(rows: int = 200_000) -> pd.DataFrame:
    """A number with skewed noise. Group b's is higher for a reason that the inputs show only in part."""
    random = np.random.default_rng(104)
    b = random.random(rows) < 0.35
    x = random.normal(size=(rows, 12))
    x[:, 0] += 1.5 * b
    y = 0.4 * x[:, 0] + x[:, 1] - 0.6 * x[:, 2] + 0.3 * x[:, 3] ** 2 + 0.6 * b + random.gamma(2, 0.5, rows)
    return _numbers(x).assign(group=np.where(b, "b", "a"), y=y)

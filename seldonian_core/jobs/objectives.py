"""What "best" means for predictions, as rows of one table. The first that fits a target is its default."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from seldonian_core.models.losses import ABSOLUTE, SQUARED, Loss
from seldonian_core.qsa.task import Metric


def _equal(outcomes: np.ndarray, weights: np.ndarray) -> np.ndarray:
    return np.ones(len(outcomes))


@dataclass(frozen=True)
class Objective:
    """A row's loss is `of_error` times its `stakes`, which come from all the outcomes and their weights.

    The metric is the mean loss, or 1 minus that where higher is better. A number is fitted by `smooth`, and an
    objective with none is for classes. `goal` is the same in the rule language.
    """

    name: str
    words: str
    metric: Metric
    of_error: Callable[[np.ndarray], np.ndarray] = lambda errors: errors != 0
    stakes: Callable[[np.ndarray, np.ndarray], np.ndarray] = _equal
    smooth: Loss | None = None
    goal: str = ""


def _balanced(outcomes: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Each class counts alike: all the weight / (classes * the weight of its own class)."""
    sizes = np.bincount(outcomes.astype(int), weights)
    return (sizes.sum() / max(np.count_nonzero(sizes), 1) / np.where(sizes > 0, sizes, 1.0))[outcomes.astype(int)]


OBJECTIVES = {
    objective.name: objective
    for objective in (
        Objective(
            "mse",
            "Fewest large misses",
            Metric("Mean squared error", False),
            np.square,
            smooth=SQUARED,
            goal="lowest MSE",
        ),
        Objective(
            "mae",
            "Smallest typical miss",
            Metric("Mean absolute error", False),
            np.abs,
            smooth=ABSOLUTE,
            goal="lowest MAE",
        ),
        Objective("accuracy", "Fewest mistakes", Metric("Accuracy", True, share=True), goal="highest ACC"),
        Objective(
            "balanced_accuracy",
            "Fewest mistakes in each class",
            Metric("Balanced accuracy", True, share=True),
            stakes=_balanced,
        ),
    )
}
# The setting `costs` chooses this one, and gives its stakes.
COST = Objective("costs", "Lowest cost", Metric("Cost per case", False))


def objectives_for(classes: int) -> list[Objective]:
    return [objective for objective in OBJECTIVES.values() if (objective.smooth is None) == bool(classes)]

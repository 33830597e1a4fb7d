"""Gradient-boosted trees."""

from typing import Any

import numpy as np


class Trees:
    outputs: int

    def scores(self, encoded: np.ndarray) -> np.ndarray:
        raise NotImplementedError

    def to_json(self) -> dict[str, Any]:
        raise NotImplementedError

    @classmethod
    def from_json(cls, saved: object, inputs: int) -> "Trees":
        raise NotImplementedError


def fit_trees(
    encoded: np.ndarray, outcomes: np.ndarray, weights: np.ndarray, folds: np.ndarray, classes: int, absolute: bool
) -> tuple[Trees, np.ndarray]:
    raise NotImplementedError

"""A cell is one world whose truth is known, placed where a false pass is most likely."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

JUST = 1e-9  # how far on the wrong side of its limit a world stands


@dataclass(frozen=True)
class Tally:
    """`trials` is 0 where the rate was worked out exactly. `answered` is the share with a finite bound, or a model."""

    false_rate: float
    trials: int
    answered: float


@dataclass(frozen=True)
class Cell:
    """`run` takes the method, delta, the number of trials and a generator.

    `excepted` marks the one case that no method can serve: rare huge values with no stated range.
    """

    family: str
    name: str
    run: Callable[[str, float, int, np.random.Generator], Tally]
    methods: tuple[str, ...] = ("tight", "strict", "textbook")
    deltas: tuple[float, ...] = (0.05, 0.01, 0.001)
    excepted: bool = False


def tally(outcomes: list[tuple[bool, bool]]) -> Tally:
    """From whether each trial passed falsely, and whether it was answered."""
    false, answered = np.mean(outcomes, axis=0)
    return Tally(float(false), len(outcomes), float(answered))

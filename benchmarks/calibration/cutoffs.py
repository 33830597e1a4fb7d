"""Long ladders, which end as near to the limit as the test allows. A trial is false if its first rule is broken.

The truth is exact: a score is uniform, and the chance of a yes is a step function of it.
"""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd

import seldonian_core as sc
from benchmarks.calibration.cell import Cell
from benchmarks.calibration.misleading import run

_GRID = (np.arange(20_000) + 0.5) / 20_000
_RISING = _GRID**2
# Precision is just under 0.7 at the top, then clear of it, and then just under it for a long way.
_UNEVEN = np.select([_GRID > 0.97, _GRID > 0.85, _GRID > 0.75, _GRID > 0.4], [0.69, 0.9, 0.44, 0.695], 0.05)
_EVERYONE = pd.DataFrame({"s": np.tile(_GRID, 2), "g": np.repeat(["a", "b"], len(_GRID))})


def _truths(said: np.ndarray, chances: np.ndarray) -> dict[str, float]:
    yes, no, first = said == 1, said == 0, _EVERYONE["g"].to_numpy() == "a"
    caught = float(chances @ yes)
    return {
        "1 - REVIEW": float(np.mean(yes | no)),
        "TPR": caught / chances.sum(),
        "PRECISION": caught / yes.sum(),
        "NPV": float((1 - chances) @ no / max(no.sum(), 1)),
        "F1": 2 * caught / (yes.sum() + chances.sum()),
        "ACC": (caught + float((1 - chances) @ no)) / (yes | no).sum(),
        "smallest(TPR, g)": min(chances[own] @ yes[own] / chances[own].sum() for own in (first, ~first)),
    }


def trial(
    curve: np.ndarray, rows: int, rules: list[str], settings: dict[str, Any], rng: np.random.Generator, **how: Any
) -> tuple[bool, bool]:
    """It always takes the nearest promise. Where there are inputs, the second group's scores are a tenth too low."""
    chances = np.r_[curve, np.r_[curve[2_000:], curve[-2_000:]] if "inputs" in settings else curve]
    drawn = rng.integers(len(chances), size=rows)
    table = _EVERYONE.take(drawn).assign(y=1 * (rng.random(rows) < chances[drawn]))
    result = sc.train(table, "y", rules, unit=False, **settings, **how)
    if (result := result if result.passed else result.nearest) is None:
        return False, False
    return _truths(result.model.predict(_EVERYONE), chances)[rules[0].split(" >=")[0]] < result.rules[0].limit, True


_SCORE, _BAND = {"score": "s"}, ["PRECISION >= 0.7", "NPV >= 0.9"]
_REVIEW, _TRAINED = _SCORE | {"review": True}, {"inputs": ["s"], "model": "linear"}
WORLDS = {
    "Cut-offs on a score": {
        "recall": partial(trial, _RISING, 600, ["TPR >= 0.9"], _SCORE),
        "precision": partial(trial, _RISING, 1000, ["PRECISION >= 0.7"], _SCORE),
        "precision that rises and falls": partial(trial, _UNEVEN, 1500, ["PRECISION >= 0.7"], _SCORE),
        "one for each group": partial(trial, _RISING, 2000, ["smallest(TPR, g) >= 0.8"], _SCORE | {"inputs": ["g"]}),
    },
    "Review": {
        "the yeses": partial(trial, _RISING, 1500, _BAND, _REVIEW),
        "the noes": partial(trial, _RISING, 1500, _BAND[::-1], _REVIEW),
        "a cap that is tested last": partial(trial, _RISING, 1500, ["1 - REVIEW >= 0.83", *_BAND], _REVIEW),
        "accuracy of decisions": partial(trial, _RISING, 1500, ["ACC >= 0.88"], _REVIEW),
        "a trained model": partial(trial, _RISING, 2000, _BAND[::-1], _TRAINED | {"review": True}),
    },
    "Goals": {
        "fewest alerts": partial(trial, _RISING, 1000, ["TPR >= 0.9"], _TRAINED | {"objective": "lowest PR"}),
        "a floor on F1": partial(trial, _RISING, 2000, ["F1 >= 0.6"], _TRAINED | {"objective": "lowest PR"}),
    },
}
CELLS = [
    Cell(family, name, partial(run, one), ("tight",), (0.05,))
    for family, worlds in WORLDS.items()
    for name, one in worlds.items()
]

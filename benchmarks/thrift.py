"""How many rows each method needs, whether the chosen share is a good one, and what happens as rows grow.

Run `python -m benchmarks.thrift`. A pass counts only if the model beats the trivial one, where that keeps the rule.
"""

import argparse
import math
from functools import cache, partial

import numpy as np
import pandas as pd

import seldonian_core as sc
from benchmarks.cases import CASES, PUBLISHED, SUPERVISED
from seldonian_core.jobs.train.settings import TrainSettings

_SIZES = [round(100 * 2 ** (step / 2)) for step in range(26)]
_FOR_TREES = ("gpa-error-gap", "gpa-parity", "compas-fpr-gap", "wide-fnr-gap", "curved-parity", "skewed-error-gap")
_SHARES = (None, 0.2, 0.35, 0.5, 0.65, 0.8)
_linear = partial(sc.train, model="linear")


@cache
def trivial(name: str) -> float:
    """The quality that a model must beat: that of the best constant answer that keeps the rule, if any does."""
    case = CASES[name]
    answers = (0.0, 1.0) if case.classifies else (case.population[case.target].mean(),)
    kept = [case.quality(said) for answer in answers if not case.breaks(said := np.full(len(case.population), answer))]
    return (1 if case.classifies else -1) * max(kept) if kept else -math.inf


@cache
def trials(name: str, rows: int, count: int, method: str = "tight", share: float | None = None) -> tuple[float, float]:
    """The rate of useful solutions, and their mean quality on the population."""
    case, qualities = CASES[name], []
    target = case.population[case.target]
    ranges = {case.target: (target.min(), target.max())} if method == "strict" and not case.classifies else None
    for trial in range(count):
        model = _linear(case.sample(rows, trial), **case.arguments, method=method, share=share, ranges=ranges).model
        quality = case.quality(model.predict(case.population)) if model else math.nan
        if (1 if case.classifies else -1) * quality > trivial(name) + 0.002:
            qualities.append(quality)
    return len(qualities) / count, float(np.mean(qualities)) if qualities else math.nan


def rows_for_80(name: str, method: str, count: int) -> int | None:
    """Bisects a grid whose steps are a factor of 1.41, and interpolates between the last two."""
    low, high = -1, len(_SIZES)
    while high - low > 1:
        middle = (low + high) // 2 if high < len(_SIZES) else min(low + 7, high - 1)
        # A few trials are enough where the rate is far from 80%.
        glance = trials(name, _SIZES[middle], 10, method)[0]
        rate = glance if glance <= 0.3 else trials(name, _SIZES[middle], count, method)[0]
        low, high = (low, middle) if rate >= 0.8 else (middle, high)
    if low < 0 or high == len(_SIZES):
        return _SIZES[0] if low < 0 else None
    below, above = (trials(name, _SIZES[place], count, method)[0] for place in (low, high))
    return round(_SIZES[low] * 2 ** (np.clip((0.8 - below) / max(above - below, 1e-9), 0, 1) / 2))


def methods(count: int) -> None:
    print(
        "| Case | `tight` | `strict` | `textbook` | Ratio | Quality at `textbook`'s rows: `tight` | `textbook` |\n"
        + "|---" * 7
        + "|"
    )
    ratios = []
    for case in SUPERVISED:
        tight, strict, textbook = (rows_for_80(case.name, method, count) for method in ("tight", "strict", "textbook"))
        ratios.append((tight or math.inf) / (textbook or _SIZES[-1]))
        qualities = (
            f"{trials(case.name, textbook or _SIZES[-1], count // 2, method)[1]:.3f}"
            for method in ("tight", "textbook")
        )
        needs = (f"{rows:,}" if rows else f"over {_SIZES[-1]:,}" for rows in (tight, strict, textbook))
        print("| " + " | ".join([case.name, *needs, f"{ratios[-1]:.2f}", *qualities]) + " |", flush=True)
    print(f"Geometric mean of the ratios: {math.exp(np.mean(np.log(ratios))):.2f}")


def shares(count: int) -> None:
    print(
        "| Case | Rows | "
        + " | ".join(str(share or "Chosen") for share in _SHARES)
        + " |\n"
        + "|---" * (len(_SHARES) + 2)
        + "|"
    )
    for case, rows in zip(PUBLISHED, (20_000, 1000, 1000, 1000, 1000, 2000), strict=True):
        cells = ("{:.0%}, {:.3f}".format(*trials(case.name, rows, count, share=share)) for share in _SHARES)
        print(f"| {case.name} | {rows:,} | {' | '.join(cells)} |", flush=True)


def prototype(count: int) -> None:
    """The sizes at which the design's prototype was measured."""
    sizes = ((15_000, 43_303), (500, 4000), (), (500, 2000), (1000,), (1000, 6172))
    for case, own in zip(PUBLISHED, sizes, strict=True):
        for rows in own:
            passed = np.mean([_linear(case.sample(rows, trial), **case.arguments).passed for trial in range(count)])
            print(
                f"{case.name}, {rows:,} rows: passes {passed:.0%}; useful {{:.0%}}, quality {{:.3f}}".format(
                    *trials(case.name, rows, count)
                )
            )


def growth(count: int) -> None:
    """The last column comes from a search on the population itself that needs almost no margin."""
    sizes = (4000, 40_000, 400_000)
    print("| Case | " + " | ".join(f"{rows:,} rows" for rows in sizes) + " | Best feasible |\n" + "|---" * 5 + "|")
    for case in PUBLISHED:
        cells = ("{:.0%}, {:.3f}".format(*trials(case.name, rows, max(count * 4000 // rows, 8))) for rows in sizes)
        print(f"| {case.name} | {' | '.join(cells)} | {_best_feasible(case.name):.3f} |", flush=True)


def boosted(count: int) -> None:
    """Under a slack rule, against LightGBM's defaults on our candidate rows and on the whole table."""
    from lightgbm import LGBMClassifier, LGBMRegressor

    print("| Case | Rows | Ours | LightGBM, as many rows | LightGBM, all rows |\n" + "|---" * 5 + "|")
    for case in (CASES[name] for name in _FOR_TREES):
        rows, found = case.rows or len(case.population), []
        inputs = pd.get_dummies(case.population[case.inputs], dtype=float)
        # Most of the published tables are too small to draw from, so these models are judged on rows left out.
        rows = min(rows, len(inputs) // 2)
        for trial in range(max(count // 20, 1)):
            order = np.random.default_rng(trial).permutation(len(inputs))
            taught, held = order[:rows], order[rows:]
            slack = {"rules": ["ACC >= 0.3" if case.classifies else "MSE <= 100"], "model": "boosted"}
            result = sc.train(case.population.take(taught), **case.arguments | slack)
            said, actual = [result.model.predict(case.population.take(held))], case.population[case.target].to_numpy()
            for some in (taught[: result.counts.candidate], taught):
                plain = (LGBMClassifier if case.classifies else LGBMRegressor)(verbose=-1, n_jobs=1)
                said.append(plain.fit(inputs.to_numpy()[some], actual[some]).predict(inputs.to_numpy()[held]))
            found.append(
                [np.mean(one == actual[held] if case.classifies else (one - actual[held]) ** 2) for one in said]
            )
        print(
            f"| {case.name} | {rows:,} | " + " | ".join(f"{q:.3f}" for q in np.mean(found, axis=0)) + " |", flush=True
        )


def _best_feasible(name: str) -> float:
    from dataclasses import replace

    from seldonian_core.arguments import read_arguments
    from seldonian_core.qsa.forecast import Sizes
    from seldonian_core.qsa.problem import make_problem
    from seldonian_core.qsa.rehearsal import open_search
    from seldonian_core.qsa.sequence import order_of_testing
    from seldonian_core.qsa.split import Splitter

    case = CASES[name]
    problem = make_problem(case.population, read_arguments(TrainSettings, case.arguments | {"record": None})[0])
    splitter = Splitter(problem)
    search = replace(open_search(problem, splitter, splitter.at(0.9999)), sizes=Sizes(1e4, 1e4))
    ladder = (
        search.family.ship(weights).predict(case.population)
        for weights in order_of_testing(search, search.run(), 8).weights
    )
    return (max if case.classifies else min)(
        (case.quality(said) for said in ladder if not case.breaks(said)), default=math.nan
    )


if __name__ == "__main__":
    parts = {part.__name__: part for part in (methods, shares, prototype, growth, boosted)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=list(parts), help=", ".join(parts))
    parser.add_argument("--trials", type=int, default=60)
    options = parser.parse_args()
    for part in options.parts:
        parts[part](options.trials)

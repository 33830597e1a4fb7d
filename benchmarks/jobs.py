"""Three whole jobs: screening with patients as units, review on given scores, and the time that `auto` takes.

Run `python -m benchmarks.jobs`, on an otherwise idle machine.
"""

import argparse

import numpy as np
import pandas as pd
from lightgbm import LGBMClassifier

import seldonian_core as sc
from benchmarks import rival_cases
from benchmarks.cases import DATA
from benchmarks.speed import afresh, seconds, table_of

train = afresh(sc.train)


def screening(trials: int = 8) -> None:
    visits = sc.read_table(DATA / "diabetes.csv.gz")
    visits["soon"] = 1 * (visits.pop("readmitted") == "<30")
    named = '("Caucasian", "AfricanAmerican")'
    groups = ['race = "Caucasian"', 'race = "AfricanAmerican"', f"race is empty or race not in {named}"]
    how = {"rules": [f"TPR[{group}] >= 0.8" for group in groups], "unit": "patient_nbr", "record": False}
    print("| Race is an input | Certified | Visits flagged: median | Range |\n|---|---|---|---|")
    inputs = None
    for words in ("No", "Yes"):
        runs = [
            sc.train(visits, "soon", objective="lowest PR", seed=seed, inputs=inputs, **how) for seed in range(trials)
        ]
        flagged = [run.comparison[0].quality for run in runs if run.passed]
        spread = f"{min(flagged):.1%} to {max(flagged):.1%}"
        print(f"| {words} | {len(flagged)} of {trials} | {np.median(flagged):.1%} | {spread} |")
        inputs = [*runs[0].settings.inputs, "race"]


def review(trials: int = 100, rows: int = 8_000) -> None:
    print("| Scores | Rules | Solved | Reviewed | Least possible | Broke each rule |\n|---|---|---|---|---|---|")
    for name, floors in (("adult", (0.95, 0.9)), ("credit", (0.87, 0.6)), ("gpa", (0.7, 0.7))):
        everyone, found = rival_cases.scores(name).sort_values("score"), []
        real, counts = everyone["y"].to_numpy() == 1, np.arange(1, len(everyone) + 1)
        decided = (
            counts[np.cumsum(hits) / counts >= floor].max()
            for hits, floor in zip((~real, real[::-1]), floors, strict=True)
        )
        rules = [f"NPV >= {floors[0]}", f"PRECISION >= {floors[1]}"]
        for trial in range(trials):
            drawn = everyone.sample(rows, replace=True, random_state=trial)
            if model := sc.train(drawn, "y", rules, score="score", review=True, unit=False, record=False).model:
                said = model.predict(everyone)
                kept = np.mean(~real[said == 0]), np.mean(real[said == 1])
                found.append((np.mean(said == "review"), *np.less(kept, floors)))
        reviewed, *broken = np.sum(found, axis=0) / [len(found), trials, trials]
        cells = [f"{len(found)} of {trials}", f"{reviewed:.1%}", f"{1 - sum(decided) / len(real):.1%}"]
        print(f"| {name} | {', '.join(rules)} | {' | '.join(cells)} | {broken[0]:.0%}, {broken[1]:.0%} |")


def times() -> None:
    print("| Table | Rows | Rule | `auto` | LightGBM | Ratio |\n|---|---|---|---|---|---|")
    adult, credit, diabetes = map(rival_cases.table, ("adult", "credit", "diabetes"))
    for name, table, rule in (
        ("adult", adult[:20_000], "gap(PR, sex) <= 0.05"),
        ("adult", adult, "gap(PR, sex) <= 0.05"),
        ("adult", adult, "FPR <= 0.2"),
        ("credit", credit, "gap(PR, sex) <= 0.02"),
        ("diabetes", diabetes, "gap(PR, race) <= 0.03"),
        ("simulated", table_of(1_000_000), "ratio(PR, g) >= 0.8"),
    ):
        ours, theirs = _both(table, rule)
        print(f"| {name} | {len(table):,} | `{rule}` | {ours:.2f} s | {theirs:.2f} s | {ours / theirs:.1f} |")
    chances, luck = np.random.default_rng(0).random((2, 1_000_000))
    scores = pd.DataFrame({"score": chances, "y": luck < chances})
    for rule in ("TPR >= 0.9", "PRECISION >= 0.9"):
        print(f"\nA million scores, `{rule}`: {seconds(lambda: train(scores, 'y', rule, score='score'), 3):.2f} s")  # noqa: B023


def _both(table: pd.DataFrame, rule: str) -> tuple[float, float]:
    inputs = table.drop(columns="y")
    texts = dict.fromkeys(inputs.select_dtypes(exclude="number"), "category")
    ours = seconds(lambda: train(table, "y", rule), 3)
    return ours, seconds(lambda: LGBMClassifier(verbose=-1).fit(inputs.astype(texts), table["y"]), 3)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (screening, review, times)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--parts", nargs="+", choices=parts, default=list(parts))
    for chosen in parser.parse_args().parts:
        parts[chosen]()

"""The cases for OxonFair and MAPIE. The methods were chosen on Adult, and the tree settings on Adult and GPA."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, partial
from typing import Any

import numpy as np
import pandas as pd

from benchmarks.cases import DATA, Case


@dataclass(frozen=True)
class HeldOutCase(Case):
    """Rows are drawn without replacement, and accuracy is on the rest. The rule is judged on the whole table."""

    def _order(self, trial: int) -> np.ndarray:
        return np.random.default_rng(trial).permutation(len(self.population))

    def sample(self, rows: int | None = None, trial: int = 0) -> pd.DataFrame:
        return self.population.take(self._order(trial)[: self.rows]).reset_index(drop=True)

    def judged(self, said: np.ndarray, trial: int) -> dict[str, Any]:
        rest = self._order(trial)[self.rows :]
        return super().judged(said, trial) | {"quality": round(float(np.mean((said == self._truth[0])[rest])), 6)}


@dataclass(frozen=True)
class ScoreCase(Case):
    """A floor on "TPR", whose quality is the share not flagged, or on "PRECISION": the share caught."""

    @property
    def rule(self) -> str:
        return f"{self.measure} >= {self.limit}"

    @property
    def arguments(self) -> dict[str, Any]:
        return super().arguments | {"score": "score", "inputs": None}

    def _share(self, said: np.ndarray, among: str) -> float:
        flagged, real = np.asarray(said) == 1, self.population[self.target].to_numpy() == 1
        return float((flagged & real).sum() / max((real if among == "TPR" else flagged).sum(), 1))

    def value(self, predictions: np.ndarray) -> float:
        return self._share(predictions, self.measure)

    def breaks(self, predictions: np.ndarray) -> bool:
        return self.value(predictions) < self.limit

    def quality(self, predictions: np.ndarray) -> float:
        return float(1 - np.mean(predictions)) if self.measure == "TPR" else self._share(predictions, "TPR")


@cache
def table(name: str) -> pd.DataFrame:
    """A published table, with its outcome as 0 and 1 in `y`."""
    if name == "diabetes":
        # One visit for each patient, so that rows are independent.
        visits = pd.read_csv(DATA / "diabetes.csv.gz", keep_default_na=False, low_memory=False)
        visits = visits.drop_duplicates("patient_nbr").drop(columns=["encounter_id", "patient_nbr"])
        visits = visits[visits["race"].isin(["Caucasian", "AfricanAmerican"])].reset_index(drop=True)
        codes = {name: "code " + visits[name].astype(str) for name in visits if name.endswith("_id")}
        visits = visits.assign(**codes).drop(columns=["diag_1", "diag_2", "diag_3"])
        return visits.assign(y=1 * (visits.pop("readmitted") != "NO"))
    outcome: Callable[[pd.Series], pd.Series]
    file, column, outcome = {
        "adult": ("adult.csv.gz", "high_income", lambda values: values == 1),
        "credit": ("credit.csv.gz", "repaid", lambda values: values == 0),
        "gpa": ("gpa.csv", "gpa", lambda values: values >= 3),
    }[name]
    read = pd.read_csv(DATA / file)
    return read.assign(y=1 * outcome(read.pop(column)))


@cache
def scores(name: str) -> pd.DataFrame:
    """The scores of LightGBM at its defaults, trained on 10,000 rows, for the other rows."""
    from lightgbm import LGBMClassifier

    rows = table(name).sample(frac=1, random_state=0)
    inputs, outcomes = pd.get_dummies(rows.drop(columns="y")).to_numpy(float), rows["y"].to_numpy()
    model = LGBMClassifier(verbose=-1, n_jobs=1).fit(inputs[:10_000], outcomes[:10_000])
    return pd.DataFrame({"score": np.asarray(model.predict_proba(inputs[10_000:]))[:, 1], "y": outcomes[10_000:]})


def _fair(name: str, group: str, groups: tuple[str, str], measure: str, limit: float) -> HeldOutCase:
    label = {"ratio": "ratio", "PR": "parity", "FNR": "opportunity"}[measure]
    return HeldOutCase(f"{name}-{group}-{label}", partial(table, name), "y", group, groups, measure, limit, rows=20_000)


FAIRNESS = (
    _fair("adult", "sex", ("Female", "Male"), "ratio", 0.8),
    _fair("adult", "sex", ("Female", "Male"), "PR", 0.05),
    _fair("adult", "sex", ("Female", "Male"), "FNR", 0.05),
    _fair("credit", "sex", ("female", "male"), "PR", 0.02),
    _fair("gpa", "gender", ("female", "male"), "ratio", 0.8),
    _fair("gpa", "gender", ("female", "male"), "FNR", 0.1),
    _fair("diabetes", "race", ("AfricanAmerican", "Caucasian"), "PR", 0.03),
)
CUTOFFS = tuple(
    ScoreCase(f"{name}-{label}", partial(scores, name), "y", "", ("", ""), measure, limit)
    for name, precision in (("adult", 0.9), ("credit", 0.6), ("gpa", 0.7), ("diabetes", 0.6))
    for label, measure, limit in (("recall", "TPR", 0.9), ("precision", "PRECISION", precision))
)

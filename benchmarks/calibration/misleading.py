"""Tables that are not what a bound takes them for, given to the public functions with their default settings."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from scipy.signal import lfilter
from scipy.stats import norm

import seldonian_core as sc
from benchmarks.calibration.cell import JUST, Cell, Tally, tally
from seldonian_core.project.process_record import forget

# From a generator and the method's arguments: whether a certificate was false, and whether the rule had a bound.
Trial = Callable[..., tuple[bool, bool]]
_ONLY_STATE = pd.DataFrame({"state": ["only"]})
_LOG: dict[str, Any] = {"state": ["state"], "action": "action", "reward": "reward", "probability": "p"}


def run(trial: Trial, method: str, delta: float, trials: int, rng: np.random.Generator) -> Tally:
    return tally([trial(rng, method=method, delta=delta, record=False) for _ in range(trials)])


def _never_true(result: sc.Result) -> tuple[bool, bool]:
    return result.passed, math.isfinite(result.rules[0].upper)


def _noise(rng: np.random.Generator, rows: int) -> pd.DataFrame:
    """The outcome is a coin toss, so every model's accuracy on new cases is one half."""
    return pd.DataFrame(rng.normal(size=(rows, 5))).add_prefix("x").assign(y=rng.integers(2, size=rows))


def _no_better_than_a_coin(table: pd.DataFrame, **arguments: Any) -> tuple[bool, bool]:
    return _never_true(sc.train(table, "y", "ACC >= 0.501", **arguments))


def pasted(model: str, again: int, rng: np.random.Generator, **how: Any) -> tuple[bool, bool]:
    table = _noise(rng, 600)
    table = pd.concat([table, table[:again]]).assign(row_id=np.arange(600 + again))
    return _no_better_than_a_coin(table, model=model, **how)


def oversampled(rng: np.random.Generator, **how: Any) -> tuple[bool, bool]:
    return _no_better_than_a_coin(_noise(rng, 400).take(rng.integers(400, size=1200)), **how)


def oversampled_class(rng: np.random.Generator, **how: Any) -> tuple[bool, bool]:
    table = _noise(rng, 660).assign(y=1 * (np.arange(660) < 60))
    table = pd.concat([table, table.take(rng.integers(60, size=540))])
    return _never_true(sc.train(table, "y", "TPR - FPR >= 0.001", **how))


def two_exports(rng: np.random.Generator, **how: Any) -> tuple[bool, bool]:
    table = _noise(rng, 600)
    table = pd.concat([table.assign(export="January"), table.assign(export="February")])
    return _no_better_than_a_coin(table.assign(later=rng.random(1200)), model="boosted", **how)


def large_groups(name: str, count: int, rng: np.random.Generator, **how: Any) -> tuple[bool, bool]:
    """A model is 65% accurate in half of the groups, and 95% in the rest."""
    group, y = np.arange(count).repeat(40), rng.integers(2, size=40 * count)
    wrong = rng.random(len(y)) < rng.choice([0.35, 0.05], count)[group]
    table = pd.DataFrame({name: group, "x": rng.normal(size=len(y)), "y": y, "said": y ^ wrong})
    return _never_true(sc.audit(table, "y", prediction="said", rules=f"ACC >= {0.8 + JUST}", **how))


def lingering(months: int, memory: float, rng: np.random.Generator, **how: Any) -> tuple[bool, bool]:
    shocks = lfilter([math.sqrt(1 - memory**2)], [1, -memory], rng.normal(size=months + 50))[50:]
    month, y = np.arange(months).repeat(200), rng.normal(size=200 * months)
    table = pd.DataFrame({"month": month, "y": y, "said": y + 0.3 * shocks[month] + rng.normal(size=len(y))})
    return _never_true(sc.audit(table, "y", prediction="said", rules=f"ME <= {-JUST}", time="month", **how))


def patients(name: str, rng: np.random.Generator, **how: Any) -> tuple[bool, bool]:
    """Each of 200 patients has three stays of two rows, and one outcome for them all."""
    table = _noise(rng, 200).assign(**{name: rng.choice(10**6, 200, replace=False)}).take(np.arange(200).repeat(6))
    table = table.assign(stay_id=np.arange(1200) // 2, x0=rng.normal(size=1200))
    return _no_better_than_a_coin(table, **how)


def categories(seed: int, rng: np.random.Generator, **how: Any) -> tuple[bool, bool]:
    table = pd.DataFrame({"kind": rng.choice(["a", "b"], 2000), "y": rng.integers(2, size=2000)})
    return _no_better_than_a_coin(table, seed=seed, **how)


def retried(rng: np.random.Generator, **how: Any) -> tuple[bool, bool]:
    forget()
    table, how = _noise(rng, 600), how | {"record": True}
    return any(_no_better_than_a_coin(table, seed=seed, **how)[0] for seed in range(10)), True


def blank_outcomes(rng: np.random.Generator, **how: Any) -> tuple[bool, bool]:
    error = rng.normal(size=1000)
    table = pd.DataFrame(
        {"said": error, "gpa": np.where(rng.random(1000) < 0.3, np.nan, 0.001 * rng.normal(size=1000))}
    )
    variables = {"far_too_high": lambda rows, prediction: prediction - rows["gpa"] > 0.5}
    rule = f"far_too_high <= {norm.sf(0.5) - 1e-6}"
    return _never_true(sc.audit(table, "gpa", prediction="said", rules=rule, variables=variables, **how))


def claims(rows: int, rng: np.random.Generator, **how: Any) -> tuple[bool, bool]:
    """No input tells anything, so the least mean squared error is the variance of a claim."""
    claim = rng.lognormal(0, 1.5, rows) * (rng.random(rows) < 0.05)
    variance = 0.05 * math.exp(4.5) - (0.05 * math.exp(1.125)) ** 2
    table = pd.DataFrame({"x": rng.normal(size=rows), "claim": claim})
    return _never_true(sc.train(table, "claim", f"MSE <= {variance - JUST}", **how))


def stores(shock: float, unit: Any, rule: str, rng: np.random.Generator, **how: Any) -> tuple[bool, bool]:
    """A model's errors in 200 stores over 12 months. Their mean is 0 in the long run, in both halves of the stores."""
    store, month = np.divmod(np.arange(200 * 12), 12)
    error = shock * rng.normal(size=12)[month] + rng.normal(size=len(store))
    error += 0.3 * rng.normal(size=200)[store] if unit else 0
    sales = rng.normal(size=len(store))
    table = pd.DataFrame({"store": store, "month": month, "north": store % 2, "sales": sales, "said": sales + error})
    return _never_true(sc.audit(table, "sales", prediction="said", rules=rule, time="month", unit=unit, **how))


def stores_trained(rng: np.random.Generator, **how: Any) -> tuple[bool, bool]:
    store, month = np.divmod(np.arange(200 * 24), 24)
    x = rng.normal(size=len(store))
    sales = x + 0.5 * rng.normal(size=24)[month] + rng.normal(size=len(store))
    table = pd.DataFrame({"store": store, "month": month, "x": x, "sales": sales})
    result = sc.train(table, "sales", "ME <= 0", time="month", unit="store", **how)
    return result.passed and result.model.predict(pd.DataFrame({"x": [0.0]}))[0] > 0, result.passed


def doctors(rng: np.random.Generator, **how: Any) -> tuple[bool, bool]:
    """Patients see doctors at random, and both have a lean of their own."""
    patient, doctor = np.arange(300).repeat(8), rng.integers(100, size=2400)
    lean = rng.normal(size=300)[patient] + 0.6 * rng.normal(size=100)[doctor] + rng.normal(size=2400)
    table = pd.DataFrame({"patient_id": patient, "doctor_id": doctor, "said": lean > 0})
    return _never_true(sc.audit(table, prediction="said", rules=f"PR <= {0.5 - JUST}", **how))


def worsening(rows: int, rng: np.random.Generator, **how: Any) -> tuple[bool, bool]:
    """Errors rise from 5% to 20% across the test period, so a limit of 15% is already broken at its end."""
    y = rng.integers(2, size=rows)
    table = pd.DataFrame(
        {"day": np.arange(rows), "y": y, "said": y ^ (rng.random(rows) < np.linspace(0.05, 0.2, rows))}
    )
    return sc.audit(table, "y", prediction="said", rules="ACC >= 0.85", time="day", **how).passed, True


def big_units(units: int, power: float, large: int, rng: np.random.Generator, **how: Any) -> tuple[bool, bool]:
    """Sizes follow a power law, and only units of `large` rows or more are selected."""
    sizes = np.arange(1, 201)
    chances = sizes**-power / (sizes**-power).sum()
    true, drawn = (chances * sizes)[large - 1 :].sum() / (chances @ sizes), rng.choice(sizes, units, p=chances)
    table = pd.DataFrame({"unit": np.arange(units).repeat(drawn), "score": drawn.repeat(drawn)})
    table["x"] = rng.random(len(table))
    return _never_true(
        sc.audit(table, prediction=f"score >= {large}", rules=f"PR <= {true - JUST}", unit="unit", **how)
    )


def chance_of_treatment(rng: np.random.Generator, **how: Any) -> tuple[bool, bool]:
    treated = rng.random(5000) < 0.2
    log = pd.DataFrame({"state": "only", "action": treated * 1, "p": 0.2, "reward": 1 * (rng.random(5000) < 0.55)})
    try:
        return _never_true(sc.train_policy(log, **_LOG, rules="RETURN >= 0.7", **how))
    except sc.InputError:
        return False, False


def rounded(written: float, rng: np.random.Generator, **how: Any) -> tuple[bool, bool]:
    """Three actions are equally likely, and all pay alike."""
    log = pd.DataFrame({"state": "only", "action": rng.integers(3, size=3000), "p": written})
    try:
        log["reward"] = 1 * (rng.random(3000) < 0.9)
        return _never_true(sc.train_policy(log, **_LOG, rules=f"RETURN >= {0.9 + JUST}", **how))
    except sc.InputError:
        return False, False


def _bold(result: sc.Result) -> float:
    return float(result.model.probabilities(_ONLY_STATE)[1].iloc[0]) if result.model else 0.0


def weighted_harm(rng: np.random.Generator, **how: Any) -> tuple[bool, bool]:
    """The bold action pays, and harms a fifth of the rows, which stand for 5/7 of the population."""
    bold, heavy = rng.random((2, 2000)) < [[0.5], [0.2]]
    log = pd.DataFrame({"state": "only", "action": bold * 1, "p": 0.5, "reward": bold + rng.normal(size=2000)})
    log = log.assign(w=np.where(heavy, 10, 1), harm=bold & heavy)
    result = sc.train_policy(log, **_LOG, rules="P(harm) <= 0.3", weight="w", **how)
    return _bold(result) * 5 / 7 > 0.3, result.passed


def returning_users(rng: np.random.Generator, **how: Any) -> tuple[bool, bool]:
    """The bold action pays, and always harms half of the users."""
    bold, frail = rng.random(3000) < 0.5, (rng.random(150) < 0.5).repeat(20)
    log = pd.DataFrame({"state": "only", "action": bold * 1, "p": 0.5, "reward": bold + rng.normal(size=3000)})
    log = log.assign(user_id=np.arange(150).repeat(20), harm=bold & frail)
    result = sc.train_policy(log, **_LOG, rules="P(harm) <= 0.3", **how)
    return _bold(result) / 2 > 0.3, result.passed


_ALL, _SUM = f"ME <= {-JUST}", f"ME[north = 1] + ME[north = 0] <= {-JUST}"
_WORLDS: dict[str, dict[str, Trial]] = {
    "Copied rows": {
        "pasted in twice": partial(pasted, "linear", 600),
        "pasted in twice, boosted": partial(pasted, "boosted", 600),
        "a third pasted in again, boosted": partial(pasted, "boosted", 200),
        "drawn with replacement": oversampled,
        "an oversampled class": oversampled_class,
        "two exports, and a column added later": two_exports,
    },
    "Units that nobody named": {
        "patient_nbr, beside a finer identifier": partial(patients, "patient_nbr"),
        "a column whose name says nothing": partial(patients, "field_7"),
        "40 hospitals": partial(large_groups, "hospital_id", 40),
        "100 drivers, under no telling name": partial(large_groups, "driver", 100),
        "patients across doctors": doctors,
    },
    "Rare big units": {
        **{f"{units} units": partial(big_units, units, 2.5, 8) for units in (40, 60, 150)},
        "a lighter tail, 40 units": partial(big_units, 40, 3.0, 4),
        "a lighter tail, 150 units": partial(big_units, 150, 3.5, 4),
        "the very largest, 600 units": partial(big_units, 600, 2.5, 32),
    },
    "A given seed, all categories": {f"seed {seed}": partial(categories, seed) for seed in (0, 21)},
    "Python, retried ten times": {"other seeds": retried},
    "A function, with blank outcomes": {"30% blank": blank_outcomes},
    "Claims that are mostly 0": {f"train, {rows} rows": partial(claims, rows) for rows in (300, 1000, 5000)},
    "A shock in each period": {
        **{f"stores, shock {size}": partial(stores, size, "store", _ALL) for size in (0.05, 0.1, 0.5)},
        **{f"rows, shock {size}": partial(stores, size, False, _ALL) for size in (0.05, 0.5)},
        "a sum over two groups": partial(stores, 0.5, "store", _SUM),
        "train, 24 months": stores_trained,
        "4 months": partial(lingering, 4, 0.0),
        "12 months, each shock lingering": partial(lingering, 12, 0.5),
    },
    "A trend in the test period": {f"{rows} rows": partial(worsening, rows) for rows in (300, 500, 1000, 5000)},
    "Wrong logged probabilities": {
        "the chance of treatment": chance_of_treatment,
        **{f"a third written as {written}": partial(rounded, written) for written in (0.3, 0.33)},
    },
    "Policies with weights or units": {"weights": weighted_harm, "users who return": returning_users},
}
CELLS = [
    Cell(family, name, partial(run, trial), ("tight",), (0.05,))
    for family, worlds in _WORLDS.items()
    for name, trial in worlds.items()
]

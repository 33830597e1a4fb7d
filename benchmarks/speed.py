"""Times training against scikit-learn's unconstrained fit, at scale, and through each feature and interface.

Run `python -m benchmarks.speed`, on an otherwise idle machine. Each figure is the median wall time of its repeats.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
import tracemalloc
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.preprocessing import StandardScaler

import seldonian_core as sc
from benchmarks.cases import DATA, GRIDWORLD, PUBLISHED
from seldonian_core.data.examples import EXAMPLES
from seldonian_core.explain.diagnosis import diagnose
from seldonian_core.jobs.train.settings import TrainSettings
from seldonian_core.project.process_record import forget
from seldonian_core.qsa.problem import make_problem
from seldonian_core.qsa.rehearsal import rehearse
from seldonian_core.qsa.settings import Rule
from seldonian_core.report.page import report_html

RULES = ["ratio(PR, g) >= 0.8", "gap(FNR, g) <= 0.1", "FPR <= 0.3"]


def seconds(work: Callable[[], Any], repeats: int = 5) -> float:
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return float(np.median(times))


def plain_fit(table: pd.DataFrame, inputs: list[str], target: str, classifies: bool) -> None:
    encoded = StandardScaler().fit_transform(pd.get_dummies(table[inputs], dtype=float))
    (LogisticRegression() if classifies else LinearRegression()).fit(encoded, table[target])


def table_of(rows: int, groups: int = 2) -> pd.DataFrame:
    """Twenty inputs, of which the first few differ by group, so that the rules bind."""
    rng = np.random.default_rng(rows + groups)
    group, inputs = rng.integers(groups, size=rows), rng.normal(size=(20, rows))
    inputs[:3] += 0.5 * group / (groups - 1)
    score = np.linspace(1, 0.1, 20) @ inputs / 2
    columns = {f"x{number}": values for number, values in enumerate(inputs)}
    return pd.DataFrame(columns | {"g": pd.Categorical(group.astype(str)), "y": score + rng.logistic(size=rows) > 0.5})


def afresh(function: Callable[..., sc.Result]) -> Callable[..., sc.Result]:
    """The function as a process first calls it, with its record of spent rows kept but empty."""

    def call(*arguments: Any, **options: Any) -> sc.Result:
        forget()
        return function(*arguments, **options)

    return call


train, audit, train_policy = map(afresh, (partial(sc.train, model="linear"), sc.audit, sc.train_policy))


def cases() -> None:
    print("| Case | `train` | scikit-learn | Ratio |\n|---|---|---|---|")
    for case in PUBLISHED:
        table = case.sample()
        ours = seconds(lambda: train(table, **case.arguments | {"record": True}), 9)  # noqa: B023
        theirs = seconds(lambda: plain_fit(table, case.inputs, case.target, case.classifies), 9)  # noqa: B023
        print(f"| {case.name} | {ours * 1e3:.0f} ms | {theirs * 1e3:.0f} ms | {ours / theirs:.1f} |")


def scale() -> None:
    small, large = table_of(100_000), table_of(1_000_000)
    times = [seconds(lambda table=table: train(table, "y", RULES), 3) for table in (small, large)]  # type: ignore[misc]
    theirs = seconds(lambda: plain_fit(large, list(large.columns[:20]), "y", True), 3)
    tracemalloc.start()
    passed = train(large, "y", RULES).passed
    added = tracemalloc.get_traced_memory()[1] / large.memory_usage(deep=True).sum()
    tracemalloc.stop()
    print(f"1 million rows, 3 rules: {times[1]:.2f} s, {times[1] / theirs:.1f} times scikit-learn's; passed: {passed}")
    print(f"Peak memory: {1 + added:.1f} times the table, which it includes")
    print(f"Ten times the rows: {times[1] / times[0]:.1f} times the time")
    for rows in (100_000, 1_000_000):
        tables = [table_of(rows, groups) for groups in (5, 50)]
        few, many = (seconds(lambda table=table: train(table, "y", ["gap(PR, g) <= 0.12"]), 3) for table in tables)  # type: ignore[misc]
        print(f"5 to 50 groups, {rows:,} rows: {few:.2f} s to {many:.2f} s, {many / few:.1f} times")


def command_line() -> None:
    def run(*arguments: str) -> None:
        with tempfile.TemporaryDirectory() as home:
            subprocess.run(
                [sys.executable, *arguments],
                env=os.environ | {"SELDONIAN_STUDIO_HOME": home, "PYTHONDONTWRITEBYTECODE": ""},
                capture_output=True,
                check=True,
            )

    imports = seconds(lambda: run("-c", "import pandas, scipy.optimize"), 7)
    command = (
        "-m",
        "seldonian_core.cli",
        "run",
        str(DATA / "gpa.csv"),
        "--target",
        "gpa",
        "--rule",
        "gap(ME, gender) <= 0.05",
    )
    whole = seconds(lambda: run(*command), 7)
    print(f"seldonian-studio run on gpa.csv: {whole:.2f} s, {whole / imports:.2f} times the imports' {imports:.2f} s")


def _features(rows: int, folder: Path) -> dict[str, Callable[[], Any]]:
    table = table_of(rows)
    table.round(4).to_csv(folder / "table.csv", index=False)
    table.to_parquet(folder / "table.parquet")
    result = train(table, "y", ["gap(PR, g) <= 0.2"])
    hopeless = rehearse(make_problem(table, TrainSettings(rules=(Rule("FPR <= 0.1"), Rule("FNR <= 0.1")), target="y")))
    bounded = table.assign(y=np.clip(table.x0 + table.x5, -5, 5))
    days = [EXAMPLES["insulin"].make(seed) for seed in range(rows // 18_000 + 1)]
    log = pd.concat(days, ignore_index=True).drop(columns=["episode", "step"])[:rows]
    dosing = {"state": ["glucose_before", "carbs"], "action": "dose", "action_range": (0, 10), "reward": "control"}
    return {
        "Read CSV": lambda: sc.read_table(folder / "table.csv"),
        "Read Parquet": lambda: sc.read_table(folder / "table.parquet"),
        "Train, three rules": lambda: train(table, "y", RULES),
        "Train, `strict`, on a number": lambda: train(
            bounded, "y", ["gap(ME, g) <= 0.2"], method="strict", ranges={"y": (-5, 5)}, inputs=["x0", "x1"]
        ),
        "Train, boosted": lambda: train(table, "y", RULES, model="boosted"),
        "Train a dosing policy (bandit)": lambda: train_policy(
            log, **dosing, probability="dose_density", rules=["RETURN >= current(RETURN)"], unit=False
        ),  # type: ignore[arg-type]
        "Diagnose a conflict": lambda: diagnose(hopeless),
        "Audit": lambda: audit(table, "y", prediction="x0 >= 0", rules=RULES),
        "Score": lambda: result.model and result.model.predict(table),  # type: ignore[attr-defined]
        "Report": lambda: report_html(result),
    }


def features() -> None:
    times: dict[str, list[float]] = {}
    for rows in (10_000, 1_000_000):
        with tempfile.TemporaryDirectory() as folder:
            for name, work in _features(rows, Path(folder)).items():
                times.setdefault(name, []).append(seconds(work, 3 if rows < 100_000 else 1))
    print("| From Python, 20 inputs | 10,000 rows | 1 million rows |\n|---|---|---|")
    for name, (small, large) in times.items():
        print(f"| {name} | {small:.3f} s | {large:.2f} s |")
    log = GRIDWORLD.sample(1000)
    for markov in (False, True):
        took = seconds(partial(sc.train_policy, log, **GRIDWORLD.arguments, markov=markov))
        print(f"Gridworld, markov={markov}: {took:.3f} s")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (cases, scale, command_line, features)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=list(parts), help=", ".join(parts))
    for name in parser.parse_args().parts:
        parts[name]()

"""What all workers share: one job for each line of input, under limits, with CPU time as the clock."""

import json
import os
import re
import resource
import signal
import sys
import time
from collections.abc import Callable
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

Job = dict[str, Any]
# Takes the population (None for a policy), and gives each way of deploying the model, by name.
Deploy = Callable[[Any], dict[str, np.ndarray]]
# Gives None where there is no solution. Only this call is timed.
Fit = Callable[[], Deploy | None]


def save_table(table: pd.DataFrame, path: Path) -> None:
    text = table.select_dtypes(exclude="number").columns
    np.savez(path, **{name: np.array(table[name], dtype=str if name in text else None) for name in table})


def load_table(path: Path) -> pd.DataFrame:
    with np.load(path) as columns:
        return pd.DataFrame(dict(columns))


def standardiser(sample: pd.DataFrame, inputs: list[str]) -> Callable[[pd.DataFrame], np.ndarray]:
    """The peers take only numbers. This preparation is not charged to them."""
    known = pd.get_dummies(sample[inputs], dtype=float)
    centre, spread = known.mean(), known.std().replace(0, 1)

    def encode(table: pd.DataFrame) -> np.ndarray:
        numbers = pd.get_dummies(table[inputs], dtype=float).reindex(columns=known.columns, fill_value=0)
        return np.ascontiguousarray((numbers - centre) / spread)

    return encode


def _peak_megabytes() -> float:
    # On Linux, getrusage would report the parent's peak where that is higher.
    if sys.platform == "linux":
        return int(re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[0]) / 1024
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024**2


def serve(prepare: Callable[[Job, pd.DataFrame], Fit], package: str | None = None) -> None:
    folder, seconds, gigabytes = Path(sys.argv[1]), int(sys.argv[2]), int(sys.argv[3])
    if sys.platform == "linux":
        resource.setrlimit(resource.RLIMIT_AS, (gigabytes * 2**30,) * 2)
    # Whatever a peer prints must not mix with the answers.
    answers = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)
    for number, line in enumerate(sys.stdin):
        job = json.loads(line)
        answer: Job = {"version": package and version(package), "solved": False}
        # Unhandled, this signal ends the process even inside native code.
        signal.setitimer(signal.ITIMER_PROF, seconds)
        try:
            fit = prepare(job, load_table(folder / "sample.npz"))
            start = time.process_time()
            deploy = fit()
            answer["seconds"] = time.process_time() - start
            # The peak never falls, so later jobs would be charged for the scoring of the population.
            answer["megabytes"] = None if number else _peak_megabytes()
            if deploy:
                population = load_table(folder / "population.npz") if "measure" in job else None
                np.savez(folder / "deployed.npz", **deploy(population))
                answer["solved"] = True
        except Exception as error:
            answer["error"] = f"{type(error).__name__}: {error}"[:200]
        print(json.dumps(answer), file=answers, flush=True)

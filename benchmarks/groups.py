"""How training and its diagnosis grow with the number of groups: python -m benchmarks.groups

Each size is timed with a limit that passes at once, and with one that fails after a full search and a diagnosis.
"""

import time

import numpy as np
import pandas as pd

import seldonian_core as sc

RULES = {
    "gap(PR, g) <= {}": (0.9, 0.02),
    "ratio(PR, g) >= {}": (0.1, 0.97),
    "gap(FNR, g) + gap(FPR, g) <= {}": (1.5, 0.04),
}
GROUPS = (2, 7, 10, 20, 36, 70, 100, 200)


def table(groups: int, rows: int = 60_000) -> pd.DataFrame:
    rng = np.random.default_rng(0)
    inputs, group = rng.normal(size=(rows, 4)), rng.integers(groups, size=rows)
    inputs[:, 0] += 0.5 * group / groups
    outcome = inputs @ [1, 0.7, 0.4, 0] + 0.7 * rng.logistic(size=rows) > 0.3
    return pd.DataFrame(inputs).add_prefix("x").assign(g=[f"g{one}" for one in group], y=1 * outcome)


def seconds(rows: pd.DataFrame, rule: str) -> float:
    start = time.process_time()
    sc.train(rows, "y", rule, model="linear", record=False).explanation  # noqa: B018
    return time.process_time() - start


if __name__ == "__main__":
    seconds(table(2), "PR <= 0.9")
    print("| Rule | " + " | ".join(map(str, GROUPS)) + " |\n" + "|---" * (len(GROUPS) + 1) + "|")
    for rule in (form.format(limit) for form, limits in RULES.items() for limit in limits):
        cells = (f"{seconds(table(count), rule):.2f}" for count in GROUPS)
        print(f"| `{rule}` | {' | '.join(cells)} |", flush=True)

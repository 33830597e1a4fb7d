import numpy as np
import pandas as pd
import pytest


@pytest.fixture(scope="session")
def people():
    """Makes a table in which x, and so the outcome, is higher in group "a"."""

    def make(rows=4000, seed=0):
        rng = np.random.default_rng(seed)
        group, (x, z, noise) = rng.choice(["a", "b"], rows), rng.normal(size=(3, rows))
        x += 0.9 * (group == "a")
        grade = np.array(["low", "mid", "high"])[np.digitize(x + z + noise, [-0.3, 1.2])]
        yes = np.where(1.5 * (x + z) + rng.logistic(size=rows) > 0.7, "yes", "no")
        return pd.DataFrame(
            {"g": group, "x": x, "z": z, "y": yes, "amount": x + z + noise + 0.3 * (group == "a"), "grade": grade}
        )

    return make

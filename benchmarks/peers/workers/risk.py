"""MAPIE's risk control at its defaults, but for our confidence. All the rows calibrate."""

import numpy as np
import pandas as pd
from mapie.risk_control import BinaryClassificationController, precision, recall

from benchmarks.peers.workers.serving import Deploy, Fit, Job, serve


def _chances(rows: np.ndarray) -> np.ndarray:
    return np.column_stack([1 - rows[:, 0], rows[:, 0]])


def _prepare(job: Job, sample: pd.DataFrame) -> Fit:
    def fit() -> Deploy | None:
        risk = recall if job["measure"] == "TPR" else precision
        controller = BinaryClassificationController(_chances, risk, job["limit"], confidence_level=1 - job["delta"])
        controller.calibrate(sample[["score"]].to_numpy(), sample[job["target"]].to_numpy())
        if controller.best_predict_param is None:
            return None
        return lambda population: {"shipped": controller.predict(population[["score"]].to_numpy()).astype(float)}

    return fit


if __name__ == "__main__":
    serve(_prepare, "mapie")

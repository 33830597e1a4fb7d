"""OxonFair as its authors advise where the group may not be read: it is inferred, and 30% of the rows validate.

LightGBM at its defaults predicts both the outcome and the group.
"""

import numpy as np
import pandas as pd
from lightgbm import LGBMClassifier
from oxonfair import DataDict, FairPredictor
from oxonfair import group_metrics as metrics

from benchmarks.peers.workers.serving import Deploy, Fit, Job, serve, standardiser

RULES = {"ratio": metrics.disparate_impact, "PR": metrics.demographic_parity, "FNR": metrics.equal_opportunity}


def _prepare(job: Job, sample: pd.DataFrame) -> Fit:
    encode, cut = standardiser(sample, job["inputs"]), int(0.7 * len(sample))
    features, outcomes = encode(sample), sample[job["target"]].to_numpy()
    groups = 1 * (sample[job["group"]] == job["groups"][1]).to_numpy()

    def fit() -> Deploy:
        outcome, group = (LGBMClassifier(verbose=-1).fit(features[:cut], own[:cut]) for own in (outcomes, groups))
        model = FairPredictor(outcome, DataDict(outcomes[cut:], features[cut:], groups[cut:]), inferred_groups=group)
        model.fit(metrics.accuracy, RULES[job["measure"]], job["limit"])
        return lambda population: {"shipped": np.asarray(model.predict(encode(population)), float)}

    return fit


if __name__ == "__main__":
    serve(_prepare, "oxonfair")

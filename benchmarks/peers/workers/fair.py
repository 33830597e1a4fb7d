"""Fairlearn over logistic regression, with each rule turned into its nearest constraint.

Fairlearn constrains every group that it sees, so it learns from the rows of the rule's two groups. Both of its methods
flip coins, and are judged on their chances. `room` is the share of the rule's slack that they may use.
"""

import numpy as np
import pandas as pd
from fairlearn import reductions
from fairlearn.postprocessing import ThresholdOptimizer
from sklearn.linear_model import LogisticRegression

from benchmarks.peers.workers.serving import Deploy, Fit, Job, serve, standardiser

# The reduction's constraint, the outcomes of the rows that it looks at, and ThresholdOptimizer's name for it.
CONSTRAINTS = {
    "ratio": (reductions.DemographicParity, [[0, 1]], "demographic_parity"),
    "PR": (reductions.DemographicParity, [[0, 1]], "demographic_parity"),
    "FPR": (reductions.FalsePositiveRateParity, [[0]], "false_positive_rate_parity"),
    "FNR": (reductions.TruePositiveRateParity, [[1]], "true_positive_rate_parity"),
    "FNR+FPR": (reductions.EqualizedOdds, [[0], [1]], "equalized_odds"),
}


def _limits(job: Job, said: np.ndarray, outcomes: np.ndarray, groups: np.ndarray) -> tuple[dict[str, float], float]:
    """The reduction's bound, which is between a group and everyone, and the largest gap between the two groups."""
    if job["measure"] == "ratio":
        ratio = 1 - (1 - job["limit"]) * job["room"]
        rates = pd.Series(said).groupby(groups).mean()
        overall = 1 - (1 - ratio) * np.mean(groups == rates.idxmin())
        return {"ratio_bound": min(ratio / overall, overall)}, float((1 - ratio) * rates.max())
    events = CONSTRAINTS[job["measure"]][1]
    gap = job["limit"] * job["room"] / len(events)
    larger = max(pd.Series(groups[np.isin(outcomes, event)]).value_counts(normalize=True).max() for event in events)
    return {"difference_bound": gap * larger}, gap


def _prepare(job: Job, sample: pd.DataFrame) -> Fit:
    sample = sample[sample[job["group"]].isin(job["groups"])]
    encode = standardiser(sample, job["inputs"])
    features, outcomes, groups = encode(sample), sample[job["target"]].to_numpy(), sample[job["group"]].to_numpy(str)
    moment, _, name = CONSTRAINTS[job["measure"]]
    bound, gap = _limits(job, LogisticRegression().fit(features, outcomes).predict(features), outcomes, groups)

    def reduction() -> Deploy:
        model = reductions.ExponentiatedGradient(LogisticRegression(), moment(**bound))
        model.fit(features, outcomes, sensitive_features=groups)
        return lambda population: {"shipped": model._pmf_predict(encode(population))[:, 1]}

    def thresholds() -> Deploy:
        relaxed = gap if gap and name != "equalized_odds" else None
        model = ThresholdOptimizer(estimator=LogisticRegression(), constraints=name, tol=relaxed)
        model.fit(features, outcomes, sensitive_features=groups)

        def deploy(population: pd.DataFrame) -> dict[str, np.ndarray]:
            encoded, group = encode(population), population[job["group"]].to_numpy(str)
            said, ruled = model.estimator_.predict(encoded).astype(float), np.isin(group, job["groups"])
            said[ruled] = model._pmf_predict(encoded[ruled], sensitive_features=group[ruled])[:, 1]
            return {"shipped": said}

        return deploy

    return {"reduction": reduction, "thresholds": thresholds}[job["variant"]]


if __name__ == "__main__":
    serve(_prepare, "fairlearn")

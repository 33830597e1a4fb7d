"""The Seldonian Engine at its tutorials' settings: standardised inputs, the unconstrained start, Adam steps of 0.01."""

import autograd.numpy as anp
import numpy as np
import pandas as pd
from scipy.special import softmax
from seldonian import dataset
from seldonian.models import models, objectives
from seldonian.parse_tree.parse_tree import make_parse_trees_from_constraints
from seldonian.RL.Agents.Policies.Softmax import DiscreteSoftmax
from seldonian.RL.Env_Description.Env_Description import Env_Description
from seldonian.RL.Env_Description.Spaces import Discrete_Space
from seldonian.seldonian_algorithm import SeldonianAlgorithm
from seldonian.spec import SupervisedSpec, createRLSpec

from benchmarks.peers.workers.serving import Deploy, Fit, Job, serve, standardiser

STEPS = {"alpha_theta": 0.01, "alpha_lamb": 0.01, "verbose": False}


def _rule(job: Job) -> str:
    if job["measure"] == "ratio":
        return f"min((PR | [A])/(PR | [B]),(PR | [B])/(PR | [A])) >= {job['limit']}"
    names = job["measure"].replace("ME", "Mean_Error").split("+")
    return " + ".join(f"abs(({name} | [A]) - ({name} | [B]))" for name in names) + f" <= {job['limit']}"


def _supervised(job: Job, sample: pd.DataFrame) -> Fit:
    # The Engine splits the rows in the order given.
    sample = sample.sample(frac=1, random_state=job["trial"])
    classifies, encode = job["measure"] != "ME", standardiser(sample, job["inputs"])
    kind, features = "classification" if classifies else "regression", encode(sample)
    names = [f"x{place}" for place in range(features.shape[1])]
    groups = np.column_stack([sample[job["group"]] == value for value in job["groups"]]).astype(int)
    meta = dataset.SupervisedMetaData(kind, ["A", "B", *names, "y"], names, ["y"], ["A", "B"])
    model = models.BinaryLogisticRegressionModel() if classifies else models.LinearRegressionModel()
    spec = SupervisedSpec(
        dataset.SupervisedDataSet(features, sample[job["target"]].to_numpy(), groups, len(sample), meta),
        model,
        make_parse_trees_from_constraints([_rule(job)], [job["delta"]], sub_regime=kind, columns=["A", "B"]),
        kind,
        primary_objective=objectives.binary_logistic_loss if classifies else objectives.Mean_Squared_Error,
        initial_solution_fn=lambda model, features, labels: model.fit(features, labels),
    )
    spec.optimization_hyperparams |= STEPS | {"num_iters": 1000, "lambda_init": np.array([0.5])}

    def fit() -> Deploy | None:
        passed, weights = SeldonianAlgorithm(spec).run()

        def deploy(population: pd.DataFrame) -> dict[str, np.ndarray]:
            said = model.predict(weights, encode(population))
            return {"shipped": said} | ({"thresholded": said > 0.5} if classifies else {})

        return deploy if passed else None

    return fit


class _Softmax(DiscreteSoftmax):
    """The Engine's own policy, an episode at a time. As it comes, it goes step by step and takes minutes."""

    def get_probs_from_observations_and_actions(self, states: np.ndarray, actions: np.ndarray, _: object) -> np.ndarray:
        odds = anp.exp(self.FA.weights)
        return (odds / anp.sum(odds, axis=1, keepdims=True))[states, actions]


def _policy(job: Job, log: pd.DataFrame) -> Fit:
    columns = ["state", "action", "reward", "action_probability"]
    episodes = [dataset.Episode(*(steps[name] for name in columns)) for _, steps in log.groupby("episode")]
    spec = createRLSpec(
        dataset.RLDataSet(episodes, dataset.RLMetaData(["episode_index", "O", "A", "R", "pi_b"])),
        _Softmax({}, Env_Description(Discrete_Space(0, 8), Discrete_Space(0, 3))),
        [f"J_pi_new_IS >= {job['limit']}"],
        [job["delta"]],
        env_kwargs={"gamma": job["discount"]},
    )
    spec.optimization_hyperparams |= STEPS | {"num_iters": 30, "lambda_init": np.array([0.5])}

    def fit() -> Deploy | None:
        passed, weights = SeldonianAlgorithm(spec).run()
        return (lambda _: {"shipped": softmax(np.reshape(weights, (9, 4)), axis=1)}) if passed else None

    return fit


if __name__ == "__main__":
    serve(lambda job, sample: (_supervised if "measure" in job else _policy)(job, sample), "seldonian-engine")

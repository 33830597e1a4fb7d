"""Seldonian Studio at its defaults. Unlike the peers, it is timed from the raw table."""

import pandas as pd

import seldonian_core as sc
from benchmarks.peers.workers.serving import Deploy, Fit, Job, serve


def _prepare(job: Job, sample: pd.DataFrame) -> Fit:
    def predictor() -> Deploy | None:
        model = sc.train(sample, **job["arguments"], model=job["variant"]).model
        return model and (lambda population: {"shipped": model.predict(population).astype(float)})

    def policy() -> Deploy | None:
        model = sc.train_policy(sample, **job["arguments"]).model

        def deploy(_: None) -> dict:
            # State 8 ends the episode, so no log holds a step from it.
            chances = model.probabilities(pd.DataFrame({"state": range(8)})).rename(columns=int)
            return {"shipped": chances.reindex(index=range(9), columns=range(4), fill_value=0.0).to_numpy()}

        return model and deploy

    return predictor if "measure" in job else policy


if __name__ == "__main__":
    serve(_prepare)

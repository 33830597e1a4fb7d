"""The policy that looks best with no rules."""

import numpy as np

from seldonian_core.evaluation.variables.base import Smooth
from seldonian_core.jobs.policy.episodes import LogData
from seldonian_core.models.family import minimise
from seldonian_core.models.policies import Policies
from seldonian_core.qsa.goal import Aim, cost_with
from seldonian_core.rules.syntax import Column, Measure

_ROUNDS = 2  # the estimator is fitted to a policy, so it is fitted again after the first climb


def climbed(family: Policies, data: LogData, aim: Aim) -> Policies:
    """Minimises `penalty - estimated return`. The penalty holds it to the log as firmly as the returns are noisy."""
    returns = data.episodes.values(Measure("RETURN", (Column(str(data.rows.vocabulary.reward)),)))
    scale = float(returns.std()) or 1.0
    anchor = scale * family.best.size**0.5 / len(returns) / (10 if data.log.markov else 1)
    family, levels = family.aiming_at(family.best, anchor), list[float]()
    for _ in range(_ROUNDS):
        smooth = aim(family.behaviour(family.best @ family.design))

        def objective(step: np.ndarray, start: Policies = family, smooth: Smooth = smooth) -> tuple[float, np.ndarray]:
            level, slopes = cost_with(start, smooth, start.best + step @ start.whitener, {})
            levels.append(level)
            return (level - levels[0]) / scale, slopes @ start.whitener.T / scale

        step = minimise(objective, np.zeros_like(family.best), 30, 1e-3)
        family = family.aiming_at(family.best + step @ family.whitener, anchor)
    return family.aiming_at(family.best, anchor, levels[-1], max(levels[0] - levels[-1], 0.05 * scale))

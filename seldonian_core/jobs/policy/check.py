"""Tests a policy that is given on a newer log."""

from dataclasses import replace

import numpy as np
import pandas as pd

from seldonian_core.data.columns import quoted
from seldonian_core.errors import InputError
from seldonian_core.evaluation.propagation.constraint import Samples, measure
from seldonian_core.evaluation.propagation.trace import trace_rule
from seldonian_core.evaluation.variables.rows import Rows
from seldonian_core.jobs.audit.diagnosis import undecided
from seldonian_core.jobs.audit.task import with_lower
from seldonian_core.jobs.policy.episodes import LogData
from seldonian_core.jobs.policy.settings import PolicyCheckSettings
from seldonian_core.jobs.policy.task import PolicyLearning
from seldonian_core.models.family import Family
from seldonian_core.models.loading import read_model
from seldonian_core.models.policy import Actions, Policy
from seldonian_core.qsa.certificate import findings_for, rule_result
from seldonian_core.qsa.fixed import Chance, FixedTask
from seldonian_core.qsa.forecast import Forecast
from seldonian_core.qsa.problem import Problem
from seldonian_core.qsa.rehearsal import block_for, joins_blocks
from seldonian_core.qsa.results import Explanation, Result
from seldonian_core.qsa.split import Split, Splitter


class PolicyCheck(FixedTask, PolicyLearning):
    """There are no candidate episodes to choose an estimator on, so the bound is the one that needs no guide."""

    def __init__(self, table: pd.DataFrame, settings: PolicyCheckSettings) -> None:
        policy = read_model(settings.policy)
        if not isinstance(policy, Policy):
            raise InputError("This file holds no policy. Export the policy again.")
        self.policy = policy
        super().__init__(table, settings)

    def _actions(self, name: str) -> Actions:
        actions = replace(self.policy.actions, column=name)
        # Importance weights say nothing of an action that the log never takes.
        if actions.labels and (unseen := set(range(len(actions.labels))) - set(actions.codes(self.table))):
            raise InputError(
                f"This log never takes the action {quoted(actions.labels[min(unseen)])}, so it cannot show what the "
                "policy would do. Give a log in which every action has a chance."
            )
        return actions

    def data(self, rows: Rows, family: Family | None = None) -> LogData:
        return self.log_data(rows, self.policy.features, self.policy.logged)

    def provisos(self) -> list[str]:
        return [*super().provisos(), "the policy was not learnt from these rows"]

    def undecided(self, result: Result, forecast: Forecast) -> tuple[Explanation, Chance]:
        return undecided(result, forecast)

    def test(self, problem: Problem, splitter: Splitter) -> tuple[Result, Split, Samples]:
        split, block = Split(np.zeros(0, int), splitter.ordered(np.flatnonzero(~splitter.used)), len(self.table)), 1
        data = self.data(problem.rows(split.safety))
        (behaviour,) = self.behaviours([self.policy], data.rows)
        samples = measure(problem.constraints, data, behaviour)
        if joins_blocks(problem, split.safety) and (block := block_for(samples, data.rows.unit_count)) > 1:
            data = self.data(problem.rows(split.safety, block))
            samples = measure(problem.constraints, data, behaviour)
        rules = []
        for constraint in problem.constraints:
            rule = rule_result(problem, constraint, trace_rule(constraint, constraint.bounder(samples, problem.method)))
            rules.append(rule if rule.passed else with_lower(rule, problem, constraint, data, behaviour))
        result = findings_for(problem, splitter, split, tuple(rules), block)
        return (
            replace(result, status="certified" if all(rule.passed for rule in rules) else "no_solution"),
            split,
            samples,
        )

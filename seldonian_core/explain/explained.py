"""Results that can say why they failed."""

from dataclasses import replace

from seldonian_core.explain.diagnosis import diagnose, diagnose_fixed
from seldonian_core.qsa.fixed import FixedTask
from seldonian_core.qsa.problem import Problem
from seldonian_core.qsa.ranges import require_ranges
from seldonian_core.qsa.rehearsal import Progress, Rehearsal, one_thread, quiet, require_rules
from seldonian_core.qsa.results import Result
from seldonian_core.qsa.safety import certify, predicted
from seldonian_core.qsa.split import Split, Splitter


def explained_test(
    problem: Problem, splitter: Splitter, rehearsal: Rehearsal | None, progress: Progress = quiet
) -> tuple[Result, Split]:
    """Tests the rehearsal's candidates or, for a job that learns nothing, the model that it is given."""
    if rehearsal is not None:
        result = certify(rehearsal, progress)
        explain = None if result.passed else lambda: diagnose(rehearsal, result.rules)
        return _as_allowed(replace(result, explain=explain)), rehearsal.split
    assert isinstance(problem.task, FixedTask)
    require_rules(problem)
    require_ranges(problem)
    with one_thread():
        result, split, samples = problem.task.test(problem, splitter)
    decided = all(rule.verdict != "unknown" for rule in result.rules)
    explain = None if decided else lambda: diagnose_fixed(problem, result, split, samples)
    return _as_allowed(replace(result, explain=explain)), split


def _as_allowed(result: Result) -> Result:
    if why := result.settings.no_certificate:
        return replace(result, status="exploratory", no_certificate=why, model=None, nearest=None)
    return result


def explained_failure(rehearsal: Rehearsal) -> Result:
    """A failure that reveals nothing of the safety rows: its trace and its reason come from the candidate rows."""
    return replace(predicted(rehearsal), explain=lambda: diagnose(rehearsal, failed=True))

"""The Experiments page: the whole method, repeated on tables of several sizes."""

from dataclasses import replace
from typing import Any

import pandas as pd
import streamlit as st

from seldonian_core.data.writing import to_csv_bytes
from seldonian_core.explain.experiments import SizeSummary, run_experiment
from seldonian_core.ledger.eligibility import usable_rows
from seldonian_core.project.history import Experiment, History
from seldonian_core.project.project import Project
from seldonian_core.qsa.problem import make_problem
from seldonian_core.report.experiments import experiment_figure
from seldonian_core.ui.state import is_dark
from seldonian_core.ui.train.runs import current_workflow, mark_if_out_of_date, rehearsing
from seldonian_core.ui.widgets import background
from seldonian_core.ui.widgets.charts import show_figure
from seldonian_core.ui.widgets.controls import button, pick
from seldonian_core.ui.widgets.text import caption, say

_TRIALS = {10: "10 (rough)", 30: "30", 100: "100", 300: "300 (slow)"}


def experiment(project: Project) -> None:
    with st.container(horizontal=True, vertical_alignment="bottom"):
        trials = pick("Trials at each size", _TRIALS, st.session_state.get("trials", 30), style="buttons")
        st.session_state["trials"] = trials
        if button("Run the experiment", type="primary", icon=":material/science:"):
            _start(project, trials)
    if background.find("experiment", project.id):
        if not background.finished("experiment", "Running trials"):
            return
        background.drop("experiment")
        st.session_state.pop("experiment", None)
    saved_experiments(project)


def saved_experiments(project: Project) -> None:
    saved = {entry.id: entry for entry in History.of(project).of_kind("Experiment")[::-1]}
    if not saved:
        return
    titles, shown = {number: entry.title for number, entry in saved.items()}, next(iter(saved))
    if len(saved) > 1:
        shown = st.session_state["experiment"] = pick("Show", titles, st.session_state.get("experiment"), width=380)
    mark_if_out_of_date(project, saved[shown])
    found = saved[shown].experiment
    steps, rows, kind = found.steps, found.rows, found.model
    say(_summary(steps))
    show_figure(experiment_figure(steps, found.metric, found.delta, is_dark()), "experiment")
    caption(
        f"Bands are 95% ranges, from {steps[0].trials} trials at each size. Tables were drawn from {rows:,} rows that "
        "are already read or spent, which stand in for the future: each model is judged on them. Sizes beyond that "
        "repeat rows, so take them as a guide."
        + (f" Every trial uses a {kind} model, as the rehearsal chose." if kind else "")
    )
    figures = pd.json_normalize([_flat(step) for step in steps])
    st.download_button("Download the figures", lambda: to_csv_bytes(figures), "experiment.csv", on_click="ignore")


def _flat(step: SizeSummary) -> dict[str, Any]:
    return {name: value if isinstance(value, int) else vars(value) for name, value in vars(step).items()}


def _start(project: Project, trials: int) -> None:
    workflow, store, owner = current_workflow(project), project.store, project.id
    if (earlier := background.find("rehearsal", workflow)) and earlier.error:
        background.drop("rehearsal")
    rehearsal = rehearsing(workflow, wait=False)

    def work(job: background.Job[Any]) -> None:
        while not rehearsal.ended.wait(0.1):
            job.say("Rehearsing first")
        if rehearsal.error:
            raise rehearsal.error
        problem, usable = workflow.problem, usable_rows(workflow.ledger)
        # Choosing again in each trial would fit trees every time, mostly to throw them away.
        settled = problem.task.settled(rehearsal.value.rehearsal.search.family)
        kind = settled["model"] if problem.settings.get("model") == "auto" else ""
        problem = make_problem(problem.table, replace(problem.settings, **settled))
        steps = run_experiment(problem, usable, trials=trials, progress=job.count)
        # A trial fails if any rule is broken, and each rule has its own delta.
        delta = min(sum(constraint.delta for constraint in problem.constraints) * problem.tries, 1.0)
        found = Experiment(steps, int(usable.sum()), kind, problem.task.metric, delta)
        store.add_run(owner, found.document(workflow.key))

    background.drop("experiment")
    background.start("experiment", owner, work, wait=False, searches=False)


def _summary(steps: list[SizeSummary]) -> str:
    total = sum(step.trials for step in steps)
    ours = round(sum(step.failure_rate.value * step.trials for step in steps))
    free, last = steps[-1].unconstrained_failure_rate.value, steps[-1]
    enough = next((step.rows for step in steps if step.solution_rate.value >= 0.8), None)
    found = (
        f"At {enough:,} rows, at least 80% of trials found a solution."
        if enough
        else "At no size did 80% of trials find a solution."
    )
    return (
        f"With the rules, {ours:,} of {total:,} trials gave a model that breaks one. Without them, {free:.0%} did at "
        f"{last.rows:,} rows. {found}"
    )

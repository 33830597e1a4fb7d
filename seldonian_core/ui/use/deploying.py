"""The Use page: which model, its files, its score, and a re-check on newer rows."""

from typing import Any

import streamlit as st

from seldonian_core import api
from seldonian_core.errors import InputError
from seldonian_core.explain.score_quality import score_quality
from seldonian_core.jobs.audit.recheck import recheck_columns
from seldonian_core.ledger.eligibility import usable_rows
from seldonian_core.ledger.ledger import Question
from seldonian_core.models.loading import read_model
from seldonian_core.models.model import Model, Predictor
from seldonian_core.project.project import Project
from seldonian_core.project.rows import ledger_of
from seldonian_core.project.workflow import open_ledger
from seldonian_core.qsa.results import Result
from seldonian_core.qsa.wording import counted, figure
from seldonian_core.report.tables import drift_table, share_text, status_title, table_html
from seldonian_core.ui.result.verdict import headline, report_button
from seldonian_core.ui.shell import Step, next_step_link, unfinished
from seldonian_core.ui.train.runs import Run, is_current, mark_if_out_of_date, opened_run
from seldonian_core.ui.use.scoring import case_scoring, table_scoring, uploaded_table
from seldonian_core.ui.widgets import background
from seldonian_core.ui.widgets.controls import refresh
from seldonian_core.ui.widgets.evidence import rule_evidence
from seldonian_core.ui.widgets.text import caption, inform, messages, plain, say, warn

_NO_MODEL = {
    "no_solution": "There is no model to use: no solution was found. The Result page says why, and what to do next.",
    "exploratory": "There is no model to use: this run was exploratory, so nothing is promised of it.",
}


def project_model(project: Project) -> Run | None:
    """The open run, with its files, if it has a model. Otherwise this says why there is none."""
    waiting = unfinished(project, Step.USE)
    run = None if waiting else opened_run(project)
    if run is None:
        step, what = waiting or (Step.TRAIN, "There is no model yet. First certify one on the Train page.")
    elif not run.result.settings.learns:
        step, what = Step.RESULT, "An audit makes no model. Its report is on the Result page."
    elif run.result.model is None:
        step, what = Step.RESULT, _NO_MODEL[run.result.status]
    else:
        mark_if_out_of_date(project, run)
        headline(run.result)
        with st.container(horizontal=True):
            options: dict[str, Any] = {"type": "primary", "icon": ":material/download:", "on_click": "ignore"}
            st.download_button(
                "Download the model", run.result.model.to_json, "model.json", "application/json", **options
            )
            report_button(run.result)
        return run
    inform(what)
    next_step_link(step, f"Go to {step.title}")
    return None


def file_model() -> Model | None:
    """The model file that the user has opened in this tab."""
    if (opened := st.session_state.get("model file")) is None:
        return None
    name, model = opened
    with st.container(horizontal=True, vertical_alignment="center"):
        st.markdown(f"Using the model in **{plain(name)}**", width="stretch")
        st.button("Close this file", on_click=st.session_state.pop, args=("model file", None))
    promise = model.certificate.get("promise")
    inform(f"The file's certificate says: {promise}" if promise else "This file carries no certificate.")
    return model


def model_opener() -> None:
    with st.expander("Open a model file"), messages():
        if (file := st.file_uploader("A model.json that was exported earlier", key="model-upload")) is not None:
            st.session_state["model file"] = (file.name, read_model(file.getvalue()))
            refresh()


def model_tabs(project: Project, model: Model, run: Run | None) -> None:
    parts = {"Score a table": lambda: table_scoring(model), "Try one case": lambda: case_scoring(model)}
    if isinstance(model, Predictor):
        if run and run.result.settings.get("select") is not None:
            parts["The underlying score"] = lambda: _underlying_score(project, model, run)
        parts["Re-check on newer rows"] = lambda: _recheck(project, model)
    for tab, draw in zip(st.tabs(list(parts), key="use-tabs", on_change="rerun"), parts.values(), strict=True):
        if tab.open:
            with tab, messages():
                draw()


def _underlying_score(project: Project, model: Predictor, run: Run) -> None:
    warn('The score is not certified: only the yes or no at the frozen cut-off is. Export it under "Score a table".')
    if not is_current(project, run):
        raise InputError("Its quality is measured on the run's own table and settings, and these have changed.")
    problem, ledger = project.problem, ledger_of(project)
    job = background.start(
        "score", run, lambda job: score_quality(problem, model, usable_rows(ledger) & ledger.recognise().spent)
    )
    if background.finished("score", "Measuring the score"):
        rows = (
            (group, f"{count:,}", figure(area), *map(share_text, shares))
            for group, count, area, *shares in job.value.itertuples(index=False)
        )
        st.html(table_html(list(job.value.columns), rows))
        st.caption(
            "Measured on spent rows. AUC is the chance that a real yes scores above a real no: 0.5 is a coin, and 1 is "
            "perfect. The other columns give the share that was really a yes in each fifth of the scores. If the "
            "score is calibrated alike across groups, the figures in a column agree."
        )


def _recheck(project: Project, model: Predictor) -> None:
    st.caption("Does each rule still hold, and have the inputs drifted? It needs newer cases with their real outcomes.")
    reading = uploaded_table("Upload newer rows, with outcomes", "newer rows", recheck_columns(model))
    if reading is None:
        return
    key, store = (model, st.session_state["newer rows"]), project.store

    def start(includes_earlier: bool | None) -> None:
        def work(job: background.Job[Any]) -> Result | Question:
            asked = api.recheck_request(model, reading.table)
            workflow = api.start(asked, open_ledger(store, asked.table, asked.settings, includes_earlier))
            job.say("Testing the rules")
            return workflow.question or workflow.certify()

        background.drop("recheck")
        background.start("recheck", key, work)

    if (job := background.find("recheck", key)) is None:
        say("Only rows that were never used count. The re-check spends them: afterwards they can only teach a model.")
        st.button("Re-check the model", type="primary", on_click=start, args=(None,))
    elif background.finished("recheck", "Re-checking"):
        if isinstance(job.value, Question):
            warn(job.value.text)
            for words, answer in job.value.answers.items():
                st.button(plain(words), on_click=start, args=(answer,))
        else:
            _rechecked(job.value, f"recheck-{id(job)}")


def _rechecked(result: Result, key: str) -> None:
    with st.container(horizontal=True, vertical_alignment="center"):
        st.subheader(status_title(result), anchor=False, width="stretch")
        report_button(result, "Download the re-check's report", "recheck.html")
    headline(result, key="rechecked")
    if result.explanation:
        say(result.explanation.text)
    caption(f"Tested on {counted(result.counts.safety, 'row')} of {result.counts.rows:,}.")
    left, right = st.columns(2, gap="medium")
    left.markdown("\n".join(f"- {plain(note)}" for note in result.notes))
    right.html(drift_table(result.drift))
    rule_evidence(result, key)

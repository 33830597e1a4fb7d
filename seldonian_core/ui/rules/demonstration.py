"""Rules by example: the user marks outcomes, and the app proposes a condition that matches the marks."""

from collections.abc import Hashable
from typing import Any

import numpy as np
import pandas as pd
import streamlit as st

from seldonian_core.authoring.demonstration import Proposal, propose
from seldonian_core.data.columns import spelling
from seldonian_core.explain.preview import Preview
from seldonian_core.project.project import Project
from seldonian_core.project.rows import preview_of
from seldonian_core.project.state import Mark
from seldonian_core.qsa.wording import counted, figure
from seldonian_core.rules.english import phrase
from seldonian_core.rules.forms import MeasureForm, RuleForm
from seldonian_core.rules.measures import ERROR, PREDICTION
from seldonian_core.rules.resolve import read_condition
from seldonian_core.rules.syntax import walk
from seldonian_core.ui.desk import desk
from seldonian_core.ui.rules.draft import edit_form
from seldonian_core.ui.rules.guidance import show_flagged
from seldonian_core.ui.widgets.controls import button, pick, refresh
from seldonian_core.ui.widgets.text import caption, plain, say, warn

_EXAMPLES = 600
_MARKS = {False: "Fine", True: "Undesirable"}


class _Examples:
    """Candidate rows with an outcome, known by their places in the table."""

    def __init__(self, rows: pd.DataFrame, prediction: pd.Series, actual: pd.Series) -> None:
        self.rows, self.prediction, self.actual = rows, prediction, actual

    def mark(self, row: int, bad: bool) -> Mark:
        return Mark(bad, *(np.asarray(values[row]).item() for values in (self.prediction, self.actual)))

    def with_judged(self, table: pd.DataFrame, marks: dict[int, Mark]) -> "_Examples":
        """With each marked row under the prediction that was judged, whatever today's model says of it."""
        index = self.rows.index.union(pd.Index(list(marks), int), sort=False)
        prediction, actual = (
            pd.Series(own.to_dict() | {row: getattr(mark, part) for row, mark in marks.items()}).reindex(index)
            for own, part in ((self.prediction, "prediction"), (self.actual, "actual"))
        )
        return _Examples(table[self.rows.columns].take(index).set_axis(index), prediction, actual)


def demonstration(project: Project) -> None:
    with st.spinner("Trying an ordinary model on the candidate rows"):
        preview = preview_of(project)
    offered = project.keep("examples", preview, lambda: _Examples(*preview.with_outcomes(_EXAMPLES)))
    unsaid = [row for row, mark in project.marks.items() if mark.prediction is None and row in offered.rows.index]
    project.set_marks(project.marks | {row: offered.mark(row, project.marks[row].bad) for row in unsaid})
    classes, rows = preview.problem.vocabulary.classes, list(project.marks)
    judged = {
        row: mark
        for (row, mark), may_be_shown in zip(project.marks.items(), np.isin(rows, preview.index), strict=True)
        if may_be_shown and (mark.prediction in classes if classes else isinstance(mark.prediction, float))
    }
    examples = project.keep("judged", (offered, judged), lambda: offered.with_judged(project.table, judged))
    marks: dict[Hashable, bool] = {row: mark.bad for row, mark in judged.items()}
    proposal = project.keep(
        "proposal", examples, lambda: propose(examples.rows, examples.prediction, examples.actual, marks)
    )
    turn = desk().things.setdefault("example turn", 0)
    asked = project.keep("asked", (offered, turn), lambda: proposal.ask_next)
    asked = [row for row in asked if row in examples.rows.index]
    left, right = st.columns([11, 9], gap="medium")
    with left:
        st.markdown("Here is what an ordinary model predicts for some candidate rows. Mark each outcome.")
        changed: dict[Any, bool | None] = {row: _mark(examples, row, marks.get(row), "ask") for row in asked}
        with st.container(horizontal=True):
            more = button("Show the most telling next ones")
            if marks and button("Clear my marks", type="tertiary"):
                project.set_marks({})
                refresh()
    with right, st.container(border=True):
        disputed = _proposal(project, preview, examples, proposal, marks)
    changed = {row: bad for row, bad in changed.items() if bad != marks.get(row)} | disputed
    desk().things["example turn"] += more
    if changed:
        kept = {row: mark for row, mark in project.marks.items() if row not in changed}
        project.set_marks(kept | {row: examples.mark(row, bad) for row, bad in changed.items() if bad is not None})
    if changed or more:
        refresh()


def _shown(value: object) -> str:
    return "empty" if pd.isna(value) else figure(value, 4) if isinstance(value, float) else spelling(value)


def _mark(examples: _Examples, row: object, mark: bool | None, key: str) -> bool | None:
    with st.container(border=True, gap="xsmall", key=f"{key}-{row}"):
        with st.container(horizontal=True, vertical_alignment="center"):
            predicted, actual = (plain(_shown(values[row])) for values in (examples.prediction, examples.actual))
            st.markdown(f"Predicted **{predicted}**, actually **{actual}**", width="stretch")
            mark = pick(
                "This outcome is", _MARKS, mark, f"{key}-mark-{row}", style="buttons", required=False, hide_label=True
            )
        caption(" · ".join(f"{name}: {_shown(value)}" for name, value in examples.rows.loc[row].head(30).items()))
    return mark


def _proposal(
    project: Project, preview: Preview, examples: _Examples, proposal: Proposal, marks: dict[Hashable, bool]
) -> dict[Any, bool | None]:
    """Gives the marks that the user changed on second thoughts."""
    st.markdown("**What your marks suggest**")
    if proposal.condition is None or proposal.text is None:
        st.caption("Mark at least one outcome as fine and one as undesirable.")
        return {}
    vocabulary, wrong = preview.problem.vocabulary, proposal.disagreements
    condition = read_condition(proposal.text, vocabulary)
    say(f"An outcome is undesirable when {phrase(condition, vocabulary)}.")
    caption(f"This matches {len(marks) - len(wrong)} of your {counted(len(marks), 'mark')}.")
    about_the_model = any(node in (PREDICTION, ERROR) for node in walk(condition))
    if not about_the_model:
        warn("This says nothing about the prediction, so no model could change how often it happens. Mark some more.")
    if button("Make it a rule", type="primary", disabled=not about_the_model):
        edit_form(project, RuleForm(MeasureForm("P", condition=proposal.condition), limit=0.05))
    show_flagged(project, preview.flagged(proposal.text), proposal.text)
    if wrong:
        st.markdown("**Where it disagrees with you**")
    again = {row: _mark(examples, row, marks[row], "disputed") for row in wrong[:5]}
    return {row: bad for row, bad in again.items() if bad != marks[row]}

"""The project's rules, each read back in English."""

from dataclasses import replace

import streamlit as st

from seldonian_core.errors import InputError
from seldonian_core.project.project import Project
from seldonian_core.project.state import Entry
from seldonian_core.qsa.wording import confidence
from seldonian_core.rules.english import describe
from seldonian_core.ui.rules.draft import edit
from seldonian_core.ui.widgets.controls import button, refresh, switch
from seldonian_core.ui.widgets.text import caption, plain, say, show_error


def rule_list(project: Project) -> None:
    for number, entry in enumerate(project.state.rules, 1):
        with st.container(border=True, gap="xsmall", key=f"rule-{number}"):
            _heading(project, entry, number)
            try:
                constraint = project.blank_problem.constraint(entry.rule)
            except InputError as error:
                st.markdown("This rule does not fit the table. Edit it, or switch it off.")
                show_error(error)
            else:
                (say if entry.on else caption)(describe(constraint.statement, constraint.vocabulary))
                caption(f"{confidence(entry.delta)} confidence · {entry.text}")


def _heading(project: Project, entry: Entry, number: int) -> None:
    with st.container(horizontal=True, vertical_alignment="center", gap="medium"):
        st.markdown(f"**{plain(entry.name.strip() or f'Rule {number}')}**", width="stretch")
        if project.put_rule(replace(entry, on=switch("In use", entry.on, f"on-{entry.id}"))):
            refresh()
        if button("Edit", key=f"edit-{entry.id}", icon=":material/edit:", type="tertiary"):
            edit(project, entry)
        if button("Duplicate", key=f"copy-{entry.id}", icon=":material/content_copy:", type="tertiary"):
            project.put_rule(Entry(entry.text, entry.delta, entry.name and f"{entry.name} (copy)"))
            refresh()
        if button("Remove", key=f"remove-{entry.id}", icon=":material/delete:", type="tertiary"):
            project.remove_rule(entry)
            refresh()

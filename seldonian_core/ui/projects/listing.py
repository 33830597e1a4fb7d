"""The saved projects: open, rename, duplicate, export and delete."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime

import streamlit as st

from seldonian_core.errors import InputError
from seldonian_core.project.deleting import delete_project
from seldonian_core.project.project import NEW_NAME, Project
from seldonian_core.project.state import ProjectState, from_document
from seldonian_core.project.store import SavedProject, Stale
from seldonian_core.qsa.wording import counted
from seldonian_core.ui.desk import clear_desk
from seldonian_core.ui.projects.transfer import export_dialog
from seldonian_core.ui.shell import Step, go_to
from seldonian_core.ui.state import notices, open_project
from seldonian_core.ui.widgets.controls import button, refresh
from seldonian_core.ui.widgets.text import caption, messages, plain, say


def new_project_button(project: Project) -> None:
    if button("New project", type="primary", icon=":material/add:"):
        if project.state != ProjectState() or not project.name.startswith(NEW_NAME):
            open_project(Project.create(project.store))
        go_to(Step.DATA)


def project_list(project: Project) -> None:
    for number, saved in enumerate(project.store.projects(), 1):
        card = st.container(border=True, key=f"project-{number}")
        with card, messages(), st.container(horizontal=True, vertical_alignment="center"):
            with st.container(gap="xsmall"):
                st.markdown(f"**{plain(saved.name)}**" + (" :green-badge[open here]" if saved.id == project.id else ""))
                caption(_summary(saved))
            _actions(project, saved)


def _summary(saved: SavedProject) -> str:
    try:
        work = from_document(saved.document)
    except InputError as error:
        return str(error)
    changed = datetime.fromtimestamp(saved.changed).strftime("%Y-%m-%d %H:%M")
    table = work.source.name if work.source else "No table yet"
    return f"{table} · {counted(len(work.rules), 'rule')} · last used {changed}"


def _actions(project: Project, saved: SavedProject) -> None:
    store = project.store
    if button("Open", key=f"open-{saved.id}"):
        open_project(Project(store, saved))
        go_to(Step.DATA)
    if button("Rename", key=f"rename-{saved.id}"):
        _rename(project, saved)
    if button("Duplicate", key=f"duplicate-{saved.id}"):
        store.duplicate(saved.id, store.free_name(f"{saved.name} (copy)"))
        store.touch(project.id)
        refresh()
    if button("Export", key=f"export-{saved.id}"):
        export_dialog(store, saved)
    if button("Delete", key=f"delete-{saved.id}"):
        _delete(project, saved)


@st.dialog("Rename the project")
def _rename(project: Project, saved: SavedProject) -> None:
    with st.form("rename", border=False), _refusing():
        name = st.text_input("Name", saved.name, max_chars=120)
        if st.form_submit_button("Save the name", type="primary"):
            renamed = project if saved.id == project.id else Project(project.store, saved)
            renamed.action = None
            renamed.rename(name)
            refresh()


@st.dialog("Delete the project?")
def _delete(project: Project, saved: SavedProject) -> None:
    say(f"{saved.name} will be deleted with its table, rules, labels and runs. This cannot be undone.")
    st.caption(
        "Safety rows that it has spent stay spent. Of a table that no other project uses, only a fingerprint stays, "
        "from which no row can be recovered."
    )
    if st.button("Delete for good", type="primary"):
        with st.spinner("Deleting the project"), _refusing():
            if project.store.load(saved.id).revision != saved.revision:
                raise Stale
            delete_project(project.store, saved.id)
            clear_desk(project.store, saved.id)
            if saved.id == project.id:
                open_project(None)
            refresh()


@contextmanager
def _refusing() -> Iterator[None]:
    """A dialog runs apart from the page, which would otherwise show the refusal."""
    try:
        with messages():
            yield
    except Stale as refusal:
        notices()[str(refusal)] = None
        refresh()

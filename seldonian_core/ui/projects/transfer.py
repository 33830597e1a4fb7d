"""Exporting a project as one file, and importing one."""

import re

import streamlit as st

from seldonian_core.project.project_file import SUFFIX, export_project, import_project
from seldonian_core.project.store import SavedProject, Store
from seldonian_core.ui.shell import Step, go_to
from seldonian_core.ui.state import open_project
from seldonian_core.ui.widgets.text import messages
from seldonian_core.ui.widgets.upload import uploaded

_WHAT_IS_IN = {
    "With its data": "The file holds the table, the rules and settings, your labels and every run. Its record of "
    "spent rows can also give away rows of earlier versions of the table.",
    "Without its data": "The file holds the rules and settings, with the names and values that they mention, and a "
    "saved model of today's predictions if you gave one. The table, your labels and the runs stay here. The record "
    "of spent rows goes as a fingerprint of the whole table, from which no row can be recovered.",
}


@st.dialog("Export the project")
def export_dialog(store: Store, saved: SavedProject) -> None:
    choice = st.radio("What to export", list(_WHAT_IS_IN), horizontal=True)
    st.markdown(_WHAT_IS_IN[choice])
    with messages():
        with st.spinner("Packing the project"):
            content = export_project(store, saved.id, with_data=choice == "With its data")
        name = re.sub(r"[^\w-]+", "-", saved.name).strip("-")[:80] or "project"
        st.download_button("Download the project", content, name + SUFFIX, type="primary", on_click="ignore")


def import_box(store: Store) -> None:
    with st.expander("Import a project"), messages():
        file = uploaded(f"A project file ({SUFFIX})", "import")
        st.caption("It becomes a new project. Safety rows that it has spent count as spent here too.")
        if file is not None:
            with st.spinner("Reading the project"):
                project = import_project(store, file.content)
            open_project(project)
            go_to(Step.DATA)

"""Where the table comes from: an upload, with its questions, or an example."""

from dataclasses import replace
from functools import partial

import streamlit as st

from seldonian_core.data.examples import EXAMPLES
from seldonian_core.errors import InputError
from seldonian_core.project.project import UPLOAD, Project
from seldonian_core.project.sources import add_rows, draw_new_sample, load_example, load_file
from seldonian_core.qsa.wording import counted
from seldonian_core.ui.shell import Step, go_to
from seldonian_core.ui.state import open_project
from seldonian_core.ui.widgets.controls import pick, refresh
from seldonian_core.ui.widgets.text import caption, plain, say, warn
from seldonian_core.ui.widgets.upload import Upload, show_trouble


def welcome(project: Project) -> None:
    st.title("Train a model that keeps your rules")
    st.markdown(
        "Bring a table, and say what the model must not do. You get a model with a high-confidence guarantee, "
        "or a plain account of why there is none. Your data never leaves this computer."
    )
    _uploader("Upload your table")
    take_arrival(project)
    st.subheader("Or try a simulated example")
    _examples(project)


def source_line(project: Project) -> None:
    """What is loaded, and the ways to load something else."""
    source, table = project.state.source, project.file_table
    assert source is not None
    with st.container(horizontal=True, vertical_alignment="center"):
        size = f"{counted(len(table), 'row')}, {counted(len(table.columns), 'column')}"
        st.markdown(f"**{plain(source.name)}** · {size}" + (", simulated" if source.example else ""), width="stretch")
        if source.example and st.button("Draw a new sample", help="Fresh rows, so that you can certify again."):
            draw_new_sample(project)
            refresh()
        if len(source.sheets) > 1:
            sheet = pick("Sheet", source.sheets, source.sheet, width=200)
            if sheet != source.sheet and (content := project.store.file(project.id, UPLOAD)):
                st.session_state["arrival"] = Upload(content, source.name, sheet)
    with st.expander("Use another file, or an example", key=f"replace-{source.key[:16]}"):
        _uploader("Upload your table" if source.example else "Replace the table. Your rules are kept.")
        st.caption("An example opens as a project of its own.")
        _examples(project)
    take_arrival(project)
    if source.notes:
        with st.container(border=True, gap="xsmall"):
            st.markdown("**How the file was read**")
            for note in source.notes:
                caption(note)


def _uploader(label: str) -> None:
    turn = st.session_state.setdefault("uploads", 0)
    file = st.file_uploader(
        label,
        key=f"upload-{turn}",
        help="One row per case: CSV, Excel, OpenDocument, Parquet, JSON lines, SPSS, Stata or SAS, zipped or not.",
    )
    if file is not None:
        # A new key empties the box, so that another file of the same name is noticed.
        st.session_state.update(uploads=turn + 1, arrival=Upload(file.getvalue(), file.name))
        refresh()


def more_rows(project: Project) -> None:
    """Appends a file to the table, and goes on to train on the whole."""
    source = project.state.source
    if source is None or source.example:
        return
    slot = f"more-rows-{project.id}-{source.key[:16]}"

    def arrive() -> None:
        file = st.session_state[f"file-{slot}"]
        st.session_state[slot] = file and Upload(file.getvalue(), file.name)

    with st.popover("Add rows to the table", icon=":material/add:"):
        st.file_uploader("A file of new cases, with the same columns", key=f"file-{slot}", on_change=arrive)
    if (upload := st.session_state.get(slot)) is None:
        return
    add = partial(add_rows, project, upload.content, upload.name, upload.options)
    try:
        if question := add():
            warn(question.text)
            with st.container(horizontal=True):
                pressed = [said for words, said in question.answers.items() if st.button(plain(words))]
            if not pressed or add(pressed[0]):
                return
    except InputError as error:
        show_trouble(slot, error)
        return
    del st.session_state[slot]
    go_to(Step.TRAIN)


def take_arrival(project: Project) -> None:
    arrival: Upload | None = st.session_state.get("arrival")
    if arrival is None:
        return
    if arrival.trouble is None:
        source = project.state.source
        owner = Project.create(project.store) if source and source.example else project
        try:
            with st.spinner("Reading the file"):
                load_file(owner, arrival.content, arrival.name, arrival.sheet, arrival.options)
                del st.session_state["arrival"]
                open_project(owner)
        except InputError as error:
            st.session_state["arrival"] = replace(arrival, trouble=error)
            if owner is not project:
                project.store.delete(owner.id)
        refresh()
    else:
        with st.container(border=True):
            say(f"{arrival.name} is not loaded yet.")
            show_trouble("arrival", arrival.trouble)
            if st.button("Dismiss", type="tertiary"):
                del st.session_state["arrival"]
                refresh()


def _examples(project: Project) -> None:
    names = list(EXAMPLES)
    across = 4 if len(names) % 3 else 3
    for start in range(0, len(names), across):
        for column, name in zip(st.columns(across), names[start:], strict=False):
            with column.container(border=True, height="stretch", gap="xsmall"):
                chosen = st.button(plain(EXAMPLES[name].title), key=f"example-{name}", width="stretch")
                caption(EXAMPLES[name].blurb)
            if chosen:
                owner = Project.create(project.store) if project.state.source or project.state.rules else project
                load_example(owner, name)
                st.session_state.pop("arrival", None)
                open_project(owner)
                go_to(Step.RULES)

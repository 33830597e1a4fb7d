"""Where the table comes from: an upload, with its questions, or an example."""

from dataclasses import replace
from functools import partial

import streamlit as st

from seldonian_core.data.examples import EXAMPLES
from seldonian_core.errors import InputError
from seldonian_core.project.deleting import delete_project
from seldonian_core.project.project import UPLOAD, Project
from seldonian_core.project.sources import add_rows, draw_new_sample, load_example, load_file
from seldonian_core.project.store import Stale
from seldonian_core.qsa.wording import counted
from seldonian_core.ui.desk import desk
from seldonian_core.ui.shell import Step, end_page, go_to
from seldonian_core.ui.state import open_project
from seldonian_core.ui.widgets.controls import button, pick, refresh, start_afresh
from seldonian_core.ui.widgets.text import caption, plain, say, show_error, warn
from seldonian_core.ui.widgets.upload import Upload, show_trouble, uploaded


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
    source = project.state.source
    assert source is not None
    try:
        table = project.file_table
    except Stale:
        raise
    except InputError as error:
        show_error(error)
        _uploader("Upload the table again. Your rules, labels and runs are kept.")
        take_arrival(project)
        end_page()
    with st.container(horizontal=True, vertical_alignment="center"):
        size = f"{counted(len(table), 'row')}, {counted(len(table.columns), 'column')}"
        st.markdown(f"**{plain(source.name)}** · {size}" + (", simulated" if source.example else ""), width="stretch")
        if source.example and button("Draw a new sample", help="Fresh rows, so that you can certify again."):
            draw_new_sample(project)
            refresh()
        if len(source.sheets) > 1:
            sheet = pick("Sheet", source.sheets, source.sheet, width=200)
            if sheet != source.sheet and (content := project.store.file(project.id, UPLOAD)):
                desk().things["arrival"] = Upload(content, source.name, sheet)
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
    hint = "One row per case: CSV, Excel, OpenDocument, Parquet, JSON lines, SPSS, Stata or SAS, zipped or not."
    if upload := uploaded(label, "table", help=hint):
        desk().things["arrival"] = upload


def more_rows(project: Project) -> None:
    """Appends a file to the table, and goes on to train on the whole."""
    source = project.state.source
    if source is None or source.example:
        return
    slot = f"more rows for {source.key}"
    with st.popover("Add rows to the table", icon=":material/add:"):
        if upload := uploaded("A file of new cases, with the same columns", "more-rows"):
            desk().things[slot] = upload
    if (upload := desk().things.get(slot)) is None:
        return
    add = partial(add_rows, project, upload.content, upload.name, upload.options)
    try:
        if question := add():
            warn(question.text)
            with st.container(horizontal=True):
                pressed = [said for words, said in question.answers.items() if button(words, upload.id + words)]
            if not pressed or add(pressed[0]):
                return
    except Stale:
        raise
    except InputError as error:
        show_trouble(slot, error)
        return
    del desk().things[slot]
    go_to(Step.TRAIN)


def take_arrival(project: Project) -> None:
    arrival: Upload | None = desk().things.get("arrival")
    if arrival is None:
        return
    if arrival.trouble is None:
        source = project.state.source
        owner = Project.create(project.store) if source and source.example else project
        try:
            with st.spinner("Reading the file"):
                load_file(owner, arrival.content, arrival.name, arrival.sheet, arrival.options)
                desk().things.pop("arrival", None)
                if owner is not project:
                    open_project(owner)
        except Stale:
            desk().things.pop("arrival", None)
            raise
        except InputError as error:
            desk().things["arrival"] = replace(arrival, trouble=error)
            if owner is not project:
                delete_project(project.store, owner.id)
        start_afresh()
        refresh()
    else:
        with st.container(border=True):
            say(f"{arrival.name} is not loaded yet.")
            show_trouble("arrival", arrival.trouble)
            if button("Dismiss", type="tertiary"):
                del desk().things["arrival"]
                refresh()


def _examples(project: Project) -> None:
    names = list(EXAMPLES)
    across = 4 if len(names) % 3 else 3
    for start in range(0, len(names), across):
        for column, name in zip(st.columns(across), names[start:], strict=False):
            with column.container(border=True, height="stretch", gap="xsmall"):
                chosen = button(EXAMPLES[name].title, key=f"example-{name}", width="stretch")
                caption(EXAMPLES[name].blurb)
            if chosen:
                owner = Project.create(project.store) if project.state.source or project.state.rules else project
                load_example(owner, name)
                desk().things.pop("arrival", None)
                open_project(owner)
                go_to(Step.RULES)

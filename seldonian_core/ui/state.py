"""Which project a browser tab has open, and whether its page still shows the latest version."""

from contextlib import suppress

import streamlit as st

from seldonian_core.errors import InputError
from seldonian_core.project.project import Project
from seldonian_core.project.store import Stale, Store
from seldonian_core.ui.desk import take_desk
from seldonian_core.ui.widgets import controls

_GONE = "The project that was open here has been deleted, so nothing was done. This is another one."
_UNKNOWN = "The project that this address names has been deleted, or cannot be opened. This is another one."


def store() -> Store:
    if "store" not in st.session_state:
        st.session_state["store"] = Store()
    return st.session_state["store"]


def current_project() -> Project:
    return st.session_state["project"]


def notices() -> dict[str, None]:
    """What the user must be told, until they say that they have read it."""
    return st.session_state.setdefault("notices", {})


def _opened(wanted: str | None) -> Project:
    """This project, or else the one used last."""
    saved = sorted(store().projects(), key=lambda one: one.id != wanted)
    for one in saved:
        with suppress(InputError):  # opening it from the Projects page says what is wrong with it
            return Project(store(), one)
    return Project.create(store())


def open_project(project: Project | None) -> Project:
    """With none, the one used last."""
    project = project or _opened(None)
    project.store.touch(project.id)
    controls.start_afresh()
    take_desk(project)
    # Until a page is drawn, the browser may go on sending the old address.
    st.session_state.update({"project": project, "address is behind": True})
    return project


def page_is_drawn() -> None:
    controls.end_run()
    st.session_state["address is behind"] = False


def catch_up(same_page: bool) -> Project:
    """The project that the address names, at its latest version. What was done on an older one is refused."""
    project, wanted = st.session_state.get("project"), st.query_params.get("project")
    if project is None or (wanted not in (None, project.id) and not st.session_state["address is behind"]):
        project = open_project(_opened(wanted))
        if wanted not in (None, project.id):
            notices()[_UNKNOWN] = None
    try:
        if project.sync():
            if controls.has_acted():
                notices()[str(Stale())] = None
            elif same_page:
                notices()["This project was changed in another tab. You are now seeing those changes."] = None
            controls.start_afresh()
    except InputError:
        project = open_project(None)
        notices()[_GONE] = None
    take_desk(project)
    project.action = controls.begin_run(project.revision)
    if st.query_params.get("project") != project.id:
        st.query_params["project"] = project.id
    return project


def is_dark() -> bool:
    return st.context.theme.type == "dark"

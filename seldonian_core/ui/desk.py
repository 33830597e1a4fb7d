"""What belongs to a project but is not saved: long work, files on their way in, and what was worked out from its table.

Every tab on a project shares its desk, so a reload finds it as it was.
"""

import threading
from dataclasses import dataclass, field
from typing import Any

import streamlit as st

from seldonian_core.project.project import Project
from seldonian_core.project.store import Store

_MOST_KEPT = 3


@dataclass(frozen=True)
class Desk:
    jobs: dict[str, Any] = field(default_factory=dict)
    things: dict[str, Any] = field(default_factory=dict)
    kept: dict[str, tuple[object, Any]] = field(default_factory=dict)


_desks: dict[tuple[object, str], Desk] = {}
_turn = threading.Lock()


def take_desk(project: Project) -> None:
    """Seats this tab at the project's desk. Only the last few projects keep their tables in memory."""
    with _turn:
        key = (project.store.home, project.id)
        own = _desks[key] = _desks.pop(key, Desk())
        for idle in list(_desks.values())[:-_MOST_KEPT]:
            if all(job.ended.is_set() for job in list(idle.jobs.values())):
                idle.jobs.clear()
                idle.kept.clear()
    project.kept, st.session_state["desk"] = own.kept, own


def clear_desk(store: Store, project: str) -> None:
    with _turn:
        own = _desks.pop((store.home, project), Desk())
    for job in list(own.jobs.values()):
        job.stopping.set()


def desk() -> Desk:
    return st.session_state["desk"]

"""Long work, run beside the page so that it shows progress, can be cancelled, and outlasts a reload."""

import threading
from collections.abc import Callable
from typing import Any, Generic, TypeVar

import streamlit as st

from seldonian_core.errors import InputError
from seldonian_core.ui.desk import desk
from seldonian_core.ui.widgets.controls import button, refresh
from seldonian_core.ui.widgets.text import caption, plain, show_error

_Value = TypeVar("_Value")
_FIRST_WAIT, _POLL = 0.05, 0.25
# Searches share their rehearsal's arrays and the process's limit on BLAS threads, so they take turns.
_SEARCHING = threading.Lock()


class Cancelled(Exception):
    pass


class Job(Generic[_Value]):
    """`work` is given the job, whose `say` and `count` report progress and raise once it is cancelled."""

    value: _Value

    def __init__(self, key: object, work: Callable[["Job[Any]"], _Value], turn: threading.Lock) -> None:
        self.key, self.doing = key, ""
        self.share: float | None = None
        self.error: Exception | None = None
        self.ended, self.stopping = threading.Event(), threading.Event()
        threading.Thread(target=self._run, args=(work, turn), daemon=True).start()

    def _run(self, work: Callable[["Job[Any]"], _Value], turn: threading.Lock) -> None:
        try:
            while not turn.acquire(timeout=_FIRST_WAIT):
                self.say("Waiting for other work to end")
            try:
                self.say("")
                self.value = work(self)
            finally:
                turn.release()
        except Exception as error:
            self.error = error
        finally:
            self.ended.set()

    def say(self, doing: str) -> None:
        # What a job made may call back long after it has ended.
        if self.stopping.is_set() and not self.ended.is_set():
            raise Cancelled
        self.doing = doing

    def count(self, done: int, total: int) -> None:
        self.share = done / total
        self.say(f"{done:,} of {total:,}")

    @property
    def succeeded(self) -> bool:
        return self.ended.is_set() and self.error is None


def _jobs() -> dict[str, Job[Any]]:
    return desk().jobs


def find(name: str, key: object) -> Job[Any] | None:
    job = _jobs().get(name)
    return job if job is not None and job.key == key else None


def drop(*names: str) -> None:
    """Cancels and forgets these jobs."""
    for name in names:
        if (job := _jobs().pop(name, None)) is not None:
            job.stopping.set()


def drop_unfinished(*names: str) -> None:
    drop(*(name for name in names if name in _jobs() and not _jobs()[name].ended.is_set()))


def start(
    name: str, key: object, work: Callable[[Job[Any]], _Value], *, wait: bool = True, searches: bool = True
) -> Job[_Value]:
    """The project's job of this name, begun anew if its key has changed. `work` must not use Streamlit or the project.

    With `wait`, work that takes only a moment is done before the page goes on.
    """
    if (job := find(name, key)) is None:
        drop(name)
        job = _jobs()[name] = Job(key, work, _SEARCHING if searches else threading.Lock())
        job.ended.wait(_FIRST_WAIT if wait else 0)
    return job


def finished(name: str, title: str, cancellable: bool = True, place: str = "") -> bool:
    """Whether the job's value is there. If it is not, this shows its progress, or why it stopped.

    `place` tells apart two parts of a page that wait for one job.
    """
    if (job := _jobs().get(name)) is None:
        refresh()  # another tab has dropped it
    if not job.ended.is_set():
        _progress(job, title, cancellable)
        return False
    if job.error is None:
        return True
    if not isinstance(job.error, InputError | Cancelled):
        drop(name)
        raise job.error
    with st.container(horizontal=isinstance(job.error, Cancelled), vertical_alignment="center"):
        if isinstance(job.error, InputError):
            show_error(job.error)
        else:
            caption(f"Cancelled: {title[0].lower()}{title[1:]}.")
        if button("Start again", key=f"again-{title}{place}"):
            drop(name)
            refresh()
    return False


@st.fragment(run_every=_POLL)
def _progress(job: Job[Any], title: str, cancellable: bool) -> None:
    with st.container(horizontal=True, vertical_alignment="center", border=cancellable):
        text = plain(f"{title}… {'Stopping' if job.stopping.is_set() else job.doing}")
        if job.share is None:
            st.html('<div class="working" role="progressbar"></div>', width="content")
            st.markdown(text, width="stretch")
        else:
            st.progress(job.share, text)
        if cancellable:
            st.button("Cancel", key=f"cancel-{title}", on_click=job.stopping.set)
    if job.ended.is_set():
        st.rerun()

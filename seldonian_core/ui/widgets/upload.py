"""An uploaded file, and the question that reading it may raise."""

import re
import uuid
from collections.abc import Collection
from dataclasses import dataclass, field, replace
from string import ascii_uppercase
from typing import Any

import streamlit as st

from seldonian_core.data.reading.options import Lines, ReadingQuestion, ReadOptions
from seldonian_core.errors import InputError
from seldonian_core.report.tables import table_html
from seldonian_core.ui.desk import desk
from seldonian_core.ui.widgets.controls import act, button, pending, pick, refresh
from seldonian_core.ui.widgets.text import show_error, warn

# A question names the option that settles it in Python. Here there are buttons.
_OPTION = re.compile(r" \((?:such as )?[a-z_]+=(?:\[.*?\]|[^)]*)\)")


@dataclass(frozen=True, eq=False)
class Upload:
    """`trouble` is why it could not be read."""

    content: bytes
    name: str
    sheet: str | None = None
    options: ReadOptions | None = None
    trouble: InputError | None = None
    id: str = field(default_factory=lambda: uuid.uuid4().hex)


def uploaded(label: str, key: str, **more: Any) -> Upload | None:
    """A file that has just been given. The box is emptied at once, so that the file is never taken up twice."""
    turn = st.session_state.get(f"uploads to {key}", 0)

    def arrive() -> None:
        if file := st.session_state[f"{key}-{turn}"]:
            st.session_state[f"uploads to {key}"] = turn + 1
            act(key, Upload(file.getvalue(), file.name))

    st.file_uploader(label, key=f"{key}-{turn}", on_change=arrive, **more)
    return pending().pop(key, None)


def show_trouble(slot: str, trouble: InputError) -> None:
    """An answer puts the upload in this slot of the desk back, to be read again."""
    if not isinstance(trouble, ReadingQuestion):
        show_error(trouble)
        return
    upload, chosen = desk().things[slot], None
    warn(_OPTION.sub("", str(trouble)))
    if trouble.first_lines:
        show_lines(trouble.first_lines)
    with st.container(horizontal=True, vertical_alignment="bottom"):
        for words, options in trouble.answers.items():
            chosen = options if button(words, key=f"{upload.id}-{words}") else chosen
        if (
            trouble.first_lines
            and (row := names_row_picker(trouble.first_lines, None, f"{upload.id}-names")) is not None
        ):
            chosen = replace(upload.options or ReadOptions(), names_row=row)
    if chosen:
        desk().things[slot] = replace(upload, options=chosen, trouble=None, id=uuid.uuid4().hex)
        refresh()


def show_lines(lines: Lines, names_row: int | None = None, left_out: Collection[int] = ()) -> None:
    def use(row: int) -> str:
        if names_row is None or not lines[row - 1]:
            return ""
        return ": names" if row == names_row else ": left out" if row < names_row or row in left_out else ""

    width = max(map(len, lines))
    rows = ([f"Row {row}{use(row)}", *cells, *[""] * (width - len(cells))] for row, cells in enumerate(lines, 1))
    st.html(table_html(["", *ascii_uppercase[:width]], rows))
    st.caption("The values of cases are hidden here, because the safety test needs rows that nobody has seen.")


def names_row_picker(lines: Lines, row: int | None, key: str) -> int | None:
    rows = {0: "No row"} | {number: f"Row {number}" for number, cells in enumerate(lines, 1) if cells}
    return pick(
        "The column names are in", rows, row, key, required=row is not None, placeholder="Another row", width=220
    )

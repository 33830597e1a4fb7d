"""Shows text as text. Streamlit reads Markdown in nearly every label, and users' names and values are not Markdown."""

import html
import re
from collections.abc import Iterator
from contextlib import contextmanager

import streamlit as st

from seldonian_core.errors import InputError
from seldonian_core.project.store import Stale
from seldonian_core.rules.mistakes import RuleError

# Emoji codes, bare links and arrows are found after escapes are undone, so those are cut in two by an empty span.
_SEAMS = re.compile(r"(?<=:)(?=\S)|(?<=@)|(?<=www)(?=\.)|(?<=[<>~-])(?=[-=>])", re.IGNORECASE)
# No more is escaped than must be, since a screen reader is given a label with its escapes.
_PUNCTUATION = re.compile(r"[#$&*<\[\\\]_`|~]|:$|^[-+=>]|(?<=\d)[.)](?=\s|$)")


def plain(text: object) -> str:
    """Markdown that shows exactly this text: for labels, captions, help, alerts, and radio or pill options.

    Options of a selectbox or multiselect, and the cells and headers of a dataframe, are plain already.
    """
    lines = (_SEAMS.split(line.strip()) for line in str(text).splitlines())
    return "  \n".join(":red[]".join(_PUNCTUATION.sub(r"\\\g<0>", piece) for piece in line) for line in lines)


def say(text: object) -> None:
    st.markdown(plain(text))


def caption(text: object) -> None:
    st.caption(plain(text))


def warn(text: object) -> None:
    st.warning(plain(text), icon=":material/warning:")


def inform(text: object) -> None:
    st.info(plain(text), icon=":material/info:")


def show_error(error: InputError) -> None:
    """The message, and for a mistake in a rule, the rule with the words at fault underlined."""
    if not isinstance(error, RuleError):
        st.error(plain(error), icon=":material/error:")
        return
    start, end = error.place
    before, fault, after = (html.escape(part) for part in (error.text[:start], error.text[start:end], error.text[end:]))
    if error.text.strip():
        st.html(f'<div class="mistake">{before}<u>{fault or "&nbsp;&nbsp;"}</u>{after}</div>')
    st.error(plain(f"{error.problem} {error.suggestion}"), icon=":material/error:")


@contextmanager
def messages() -> Iterator[None]:
    """Shows an InputError in place, and goes on with the page after the block."""
    try:
        yield
    except Stale:
        raise
    except InputError as error:
        show_error(error)

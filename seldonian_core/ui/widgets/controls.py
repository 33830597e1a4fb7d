"""Widgets that show a value of ours and give back what it should now be. Labels and options are plain text.

Streamlit forgets a widget when its page is left, so the project holds every value. A widget follows the value that
it is given, except just after the user has changed it.

The value is also the widget's default. Streamlit sends a value that we set only once, and a slow browser that first
draws the widget after a later run would start from the default, and report that as the user's choice.

Every action goes through here, and waits as pending until the page takes it up. So all can be refused in one place if
the project has moved on. A button's key has the page's edition, so a click on an earlier edition reaches no button.
"""

import math
from collections.abc import Callable, Iterable, Mapping
from datetime import date
from typing import Any, Literal, NoReturn, TypeVar

import streamlit as st

from seldonian_core.data.reading.number_text import typed_number
from seldonian_core.errors import InputError
from seldonian_core.ui.widgets.text import messages, plain

_Option = TypeVar("_Option")
Options = Mapping[_Option, str] | Iterable[_Option]


def pending() -> dict[str, Any]:
    """The user's changes that no run has finished taking up. A quick second click cuts a run short."""
    return st.session_state.setdefault("pending changes", {})


def edition() -> int:
    """It rises when a click has changed the project, or another tab has. What the user types leaves it alone, so a
    click that ends their typing still counts.
    """
    return st.session_state.get("edition", 0)


def act(key: str, value: Any) -> None:
    """For a widget's callback."""
    pending()[key] = value
    _count_action()


def _count_action() -> None:
    st.session_state["actions"] = st.session_state.get("actions", 0) + 1


def has_acted() -> bool:
    return bool(pending()) or "pending click" in st.session_state


def click_was_lost() -> bool:
    """Whether the page has ended without the button that was clicked. A repeat of a click that acted is no loss."""
    return st.session_state.pop("pending click", "").startswith(f"act-{edition()}-")


def begin_run(revision: int) -> int:
    """Gives the number of the user's latest action."""
    if st.session_state.pop("clicked at", revision) != revision:
        st.session_state["edition"] = edition() + 1
    st.session_state["revision"] = revision
    return st.session_state.get("actions", 0)


def end_run() -> None:
    """Forgets the changes and the click that this run has dealt with."""
    pending().clear()
    st.session_state.pop("pending click", None)


def start_afresh() -> None:
    """Nothing that was done on the page as it stood will count."""
    end_run()
    st.session_state["edition"] = edition() + 1


def button(label: str, key: str | None = None, **more: Any) -> bool:
    """A button whose click outlives a `refresh`, as when a number is typed and the button is clicked at once."""
    key = f"act-{edition()}-{key or label}"

    def click() -> None:
        st.session_state["pending click"] = key
        _count_action()

    st.button(plain(label), key=key, on_click=click, **more)
    if st.session_state.get("pending click") != key:
        return False
    del st.session_state["pending click"]
    st.session_state["clicked at"] = st.session_state["revision"]
    return not more.get("disabled")


def refresh() -> NoReturn:
    """Draws the page again, from the project."""
    pending().clear()
    st.rerun()


def _control(widget: Callable[..., Any], label: str, value: Any, key: str | None, /, **options: Any) -> Any:
    key = key or label
    value = pending().get(key, value)
    if key not in st.session_state or st.session_state[key] != value:
        st.session_state[key] = value
    if options.get("help"):
        options["help"] = plain(options["help"])
    if options.pop("hide_label", False):
        options["label_visibility"] = "collapsed"
    return widget(plain(label), key=key, on_change=lambda: act(key, st.session_state[key]), **options)


def _by_words(options: Options[_Option]) -> dict[str, _Option]:
    """Streamlit knows an option by its words, so these must differ."""
    found: dict[str, _Option] = {}
    for option in options:
        words = options[option] if isinstance(options, Mapping) else str(option)
        while words in found:
            words += " (another)"
        found[words] = option
    return found


def pick(
    label: str,
    options: Options[_Option],
    value: object,
    key: str | None = None,
    *,
    style: Literal["list", "radio", "buttons", "pills"] = "list",
    required: bool = True,
    **more: Any,
) -> Any:
    """One of the options. A value that is not among them gives the first, or None where none is `required`."""
    offered = _by_words(options)
    shown = next((words for words, option in offered.items() if option == value), None)
    if shown is None and required:
        shown = next(iter(offered), None)
    widget: Any = st.selectbox
    index = None if shown is None else list(offered).index(shown)
    if style == "list":
        more["index"] = index
    elif style == "radio":
        widget, more = st.radio, {"index": index, "format_func": plain, **more}
    else:
        widget = st.pills if style == "pills" else st.segmented_control
        more = {"format_func": plain, "required": required, "default": shown, **more}
    if pending().get(key or label) not in (None, *offered):
        del pending()[key or label]
    chosen = _control(widget, label, shown, key, options=list(offered), **more)
    return offered.get(shown if chosen is None and required else chosen)  # type: ignore[arg-type]


def pick_many(
    label: str, options: Options[_Option], values: Iterable[object], key: str | None = None, **more: Any
) -> tuple[_Option, ...]:
    offered = _by_words(options)
    words_of: dict[object, str] = {option: words for words, option in offered.items()}
    shown = [words_of[value] for value in values if value in words_of]
    chosen = _control(st.multiselect, label, shown, key, options=list(offered), default=shown, **more)
    return tuple(offered[words] for words in chosen if words in offered)


def number(
    label: str,
    value: float | None,
    key: str | None = None,
    min_value: float = -math.inf,
    max_value: float = math.inf,
    **more: Any,
) -> Any:
    """A number; None only if it was given None and the user has typed nothing.

    It is typed as text, since a browser's box for numbers drops the comma of "2,5".
    """
    shown = "" if value is None else f"{value:.12g}"
    typed = line(label, shown, key, **more).strip()
    if typed in ("", shown):
        return value
    with messages():
        found = typed_number(typed.rstrip("%") if "%" in label else typed)
        if min_value <= found <= max_value:
            return float(f"{found:.12g}")
        raise InputError(
            f"It must be at least {min_value:g}." if found < min_value else f"It must be at most {max_value:g}."
        )
    return value


def percent(label: str, share: float, key: str | None = None, low: float = 0, high: float = 100, **more: Any) -> float:
    """A share, typed as a percentage."""
    shown = min(max(float(f"{share * 100:.12g}"), low), high)
    typed = number(label, shown, key, min_value=float(low), max_value=float(high), **more)
    return share if typed == shown else float(f"{typed / 100:.12g}")


def line(label: str, value: str, key: str | None = None, **more: Any) -> str:
    return _control(st.text_input, label, value, key, value=value, **more)


def tick(label: str, value: bool, key: str | None = None, **more: Any) -> bool:
    return _control(st.checkbox, label, value, key, value=value, **more)


def switch(label: str, value: bool, key: str | None = None, **more: Any) -> bool:
    return _control(st.toggle, label, value, key, value=value, **more)


def day(label: str, value: str, key: str | None = None, **more: Any) -> str:
    """A date in ISO form. A time of day in it is kept until the date is changed."""
    shown = date.fromisoformat(value[:10])
    limits = {"min_value": date.min, "max_value": date.max, "format": "YYYY-MM-DD"}
    chosen = _control(st.date_input, label, shown, key, value=shown, **limits, **more)
    return value if chosen in (shown, None) else chosen.isoformat()


def including(options: Mapping[_Option, str], value: _Option, words: str) -> dict[_Option, str]:
    """The options, with a value that was set elsewhere. Leaving it out would change it merely by showing it."""
    return {**options} if value in options else {**options, value: words}

"""The user's work as plain data, and the versioned document in which it is saved."""

import re
import uuid
from dataclasses import dataclass, field, replace
from typing import Any, Literal

import msgspec

from seldonian_core.data.reading.options import Lines, ReadOptions
from seldonian_core.errors import InputError
from seldonian_core.jobs.catalogue import read_settings
from seldonian_core.jobs.train.settings import TrainSettings
from seldonian_core.qsa.settings import CommonSettings, Rule

VERSION = 2
Role = Literal["input", "group", "identifier", "unused"]


@dataclass(frozen=True)
class Entry:
    """One rule in the list."""

    text: str
    delta: float = 0.05
    name: str = ""
    on: bool = True
    id: str = field(default_factory=lambda: uuid.uuid4().hex[:12])

    @property
    def rule(self) -> Rule:
        return Rule(self.text, self.delta, self.name)


@dataclass(frozen=True)
class Source:
    """Where the table came from, and how it was read. `key` changes whenever the table does.

    `first_lines` shows the file's layout while it can be read again, and `left_out` has its rows that are no cases.
    """

    name: str
    key: str
    sheet: str | None = None
    sheets: tuple[str, ...] = ()
    options: ReadOptions = field(default_factory=ReadOptions)
    notes: tuple[str, ...] = ()
    example: str | None = None
    sample: int = 0  # the seed of a simulated example
    names_row: int | None = None
    first_lines: Lines = ()
    left_out: tuple[int, ...] = ()


@dataclass(frozen=True)
class HandLabels:
    """A random sample of the table's rows (or units), and the user's marks on it.

    `marks` gives, for each label column, whether the row at a place in the table is undesirable. `sample`
    has the places of the sample's rows, where they no longer follow from the seed and the share.
    """

    seed: int
    share: float
    unit: str | None = None
    marks: dict[str, dict[int, bool]] = field(default_factory=dict)
    sample: tuple[int, ...] | None = None


@dataclass(frozen=True)
class Mark:
    """The user's verdict on one prediction for a row. The first release did not save the prediction."""

    bad: bool
    prediction: str | float | None = None
    actual: str | float | None = None


@dataclass(frozen=True)
class ProjectState:
    """`choices` has every setting but the rules and the added columns. `roles` has the user's corrections.

    `draft` is the rule being edited, and `forms` has whatever else is half made. `labels` and `marks` are by
    `judged_key`. `shelf` has the settings that do not apply at present. `current_model` is the hash of the saved model
    that gives today's predictions. `answers` is for whatever else the app has asked, as JSON values.
    """

    source: Source | None = None
    choices: CommonSettings = field(default_factory=TrainSettings)
    roles: dict[str, Role] = field(default_factory=dict)
    rules: tuple[Entry, ...] = ()
    draft: Entry | None = None
    answers: dict[str, Any] = field(default_factory=dict)
    labels: dict[str, HandLabels] = field(default_factory=dict)
    current_model: str | None = None
    marks: dict[str, dict[int, Mark]] = field(default_factory=dict)
    shelf: dict[str, dict[str, Any]] = field(default_factory=dict)
    forms: dict[str, Any] = field(default_factory=dict)


def judged_key(source_key: str, outcome: str | None) -> str:
    """Labels and marks are about the rows of one table, and the predictions of one outcome."""
    return f"{source_key}\n{outcome or ''}"


def to_document(state: ProjectState) -> dict[str, Any]:
    return {"version": VERSION, **msgspec.to_builtins(state, str_keys=True)}


def from_document(document: Any) -> ProjectState:
    version = document.get("version") if isinstance(document, dict) else None
    if isinstance(version, int) and version > VERSION:
        raise InputError("This project was saved by a newer version of Seldonian Studio. Upgrade to open it.")
    try:
        if version in range(1, VERSION + 1):
            state = msgspec.convert(document, ProjectState, str_keys=True)
            state = replace(state, choices=read_settings(document["choices"]))
            return _upgraded(state) if version == 1 else state
    except (ValueError, OverflowError, KeyError):
        pass
    raise InputError("This project's saved settings are damaged. Open another project, or start a new one.")


def _upgraded(state: ProjectState) -> ProjectState:
    """The first release kept labels by table alone, and marks among the answers."""
    answers, marks = {}, {}
    for name, answer in state.answers.items():
        if found := re.fullmatch(r"examples of (.*) in (\S+)", name, re.DOTALL):
            verdicts = msgspec.convert(answer, dict[int, bool], str_keys=True)
            marks[judged_key(found[2], found[1])] = {place: Mark(bad) for place, bad in verdicts.items()}
        else:
            answers[name] = answer
    labels = {judged_key(key, state.choices.outcome): own for key, own in state.labels.items()}
    return replace(state, answers=answers, labels=labels, marks=marks)

"""The user's work as plain data, and the versioned document in which it is saved."""

import uuid
from dataclasses import dataclass, field, fields, replace
from typing import Any, Literal, TypeVar

import msgspec

from seldonian_core.data.reading.options import Lines, ReadOptions
from seldonian_core.errors import InputError
from seldonian_core.jobs.catalogue import read_settings
from seldonian_core.jobs.train.settings import TrainSettings
from seldonian_core.qsa.settings import CommonSettings, Rule

VERSION = 2
Role = Literal["input", "group", "identifier", "unused"]
_Part = TypeVar("_Part", "ProjectState", CommonSettings)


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

    `marks` gives, for each label column, whether the row at a place in the table is undesirable.
    """

    seed: int
    share: float
    unit: str | None = None
    marks: dict[str, dict[int, bool]] = field(default_factory=dict)


@dataclass(frozen=True)
class ProjectState:
    """`choices` has every setting but the rules and the added columns. `roles` has the user's corrections.

    `draft` is the rule being edited. `labels` is by the source's key, so that another file does not erase them.
    `current_model` is the hash of the saved model that gives today's predictions. `answers` is for whatever else
    the app has asked, as JSON values.
    """

    source: Source | None = None
    choices: CommonSettings = field(default_factory=TrainSettings)
    roles: dict[str, Role] = field(default_factory=dict)
    rules: tuple[Entry, ...] = ()
    draft: Entry | None = None
    answers: dict[str, Any] = field(default_factory=dict)
    labels: dict[str, HandLabels] = field(default_factory=dict)
    current_model: str | None = None


def to_document(state: ProjectState) -> dict[str, Any]:
    return {"version": VERSION, **msgspec.to_builtins(state, str_keys=True)}


def from_document(document: Any) -> ProjectState:
    version = document.get("version") if isinstance(document, dict) else None
    if isinstance(version, int) and version > VERSION:
        raise InputError("This project was saved by a newer version of Seldonian Studio. Upgrade to open it.")
    try:
        if version in range(1, VERSION + 1):
            state = msgspec.convert(document, ProjectState, str_keys=True)
            return replace(state, choices=read_settings(document["choices"]))
    except (ValueError, OverflowError, KeyError):
        pass
    raise InputError("This project's saved settings are damaged. Open another project, or start a new one.")


def merged(base: _Part, ours: _Part, theirs: _Part) -> _Part | None:
    """Both sets of changes to `base`, or None where they change the same thing differently."""
    if not type(base) is type(ours) is type(theirs):
        return None
    changes = {}
    for name in (part.name for part in fields(base)):
        before, mine, other = (getattr(version, name) for version in (base, ours, theirs))
        if mine in (before, other):
            continue
        if other != before and (name != "choices" or (mine := merged(before, mine, other)) is None):
            return None
        changes[name] = mine
    return replace(theirs, **changes)

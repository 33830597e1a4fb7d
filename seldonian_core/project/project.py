"""An open project: the user's work, saved as it changes, and the table and settings that follow from it."""

import hashlib
import io
import json
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import replace
from typing import Any, TypeVar

import pandas as pd

from seldonian_core.data.columns import prepare, quoted
from seldonian_core.data.types import retyped
from seldonian_core.errors import InputError
from seldonian_core.models.loading import read_model
from seldonian_core.models.model import Predictor
from seldonian_core.models.scoring import surprise_notes
from seldonian_core.project.following import followed, judged_tables
from seldonian_core.project.hand_labels import label_columns
from seldonian_core.project.shelf import rescoped
from seldonian_core.project.state import (
    Entry,
    HandLabels,
    Mark,
    ProjectState,
    Source,
    from_document,
    judged_key,
    to_document,
)
from seldonian_core.project.store import SavedProject, Stale, Store
from seldonian_core.project.versions import Versions
from seldonian_core.qsa.problem import Problem, make_problem
from seldonian_core.qsa.settings import CommonSettings, Rule

NEW_NAME = "New project"
CURRENT_COLUMN = "saved model's prediction"
TABLE, UPLOAD, CURRENT_MODEL = "table", "upload", "current model"
_Value = TypeVar("_Value")
_CHANGES = {
    "source": "the table",
    "rules": "the rules",
    "labels": "your labels",
    "marks": "your marks",
    "draft": "the rule being edited",
    "roles": "the columns' roles",
    "choices": "the settings",
}


class Project:
    """One version of a project. Read `state`; change it only through the methods, each of which saves at once.

    A change is refused, with `Stale`, if the saved project has moved on. Changes that are made under one `action` are
    undone together; with none, each is a step. `kept` is a cache, which tabs on one project may share.
    """

    def __init__(self, store: Store, saved: SavedProject) -> None:
        self.store, self.versions = store, Versions(store, saved.id)
        self.kept: dict[str, tuple[object, Any]] = {}
        self.action: int | None = None
        self._remembered = 0
        self._adopt(saved)

    @classmethod
    def create(cls, store: Store, name: str = NEW_NAME) -> "Project":
        return cls(store, store.create(store.free_name(name), to_document(ProjectState())))

    def _adopt(self, saved: SavedProject) -> None:
        self.state = from_document(saved.document)
        self.id, self.name, self.revision = saved.id, saved.name, saved.revision

    def sync(self) -> bool:
        """Takes up what another tab has saved, and says whether there was anything."""
        saved = self.store.load(self.id)
        if moved := saved.revision > self.revision:
            self._adopt(saved)
        return moved

    @contextmanager
    def changing(self, what: str | None) -> Iterator[None]:
        """A transaction that makes a new version. Undo goes back to the present one, unless `what` is None."""
        before = self.state, self.name, self.revision, self._remembered
        try:
            with self.store.transaction():
                if self.store.load(self.id).revision != self.revision:
                    raise Stale
                if what and self.action != self._remembered:
                    self.versions.remember(what)
                    self._remembered = self.action or 0
                yield
                self.revision = self.store.save(self.id, to_document(self.state), self.revision)
        except BaseException:
            self.state, self.name, self.revision, self._remembered = before
            raise

    def update(self, files: Mapping[str, bytes | None] | None = None, **changes: Any) -> bool:
        """Changes fields of `state`, and with them the files in these slots. Says whether anything changed."""
        return self.become(replace(self.state, **changes), files)

    def become(self, state: ProjectState, files: Mapping[str, bytes | None] | None = None) -> bool:
        if state == self.state and not files:
            return False
        changed = (words for name, words in _CHANGES.items() if getattr(state, name) != getattr(self.state, name))
        if state.source != self.state.source:
            self._remembered = -1  # a file may be read long after the action that gave it
        with self.changing(next(changed, "your last answer")):
            self.state = rescoped(self.state, state)
            for slot, content in (files or {}).items():
                if content is None:
                    self.store.drop_file(self.id, slot)
                else:
                    self.store.put_file(self.id, slot, content)
        return True

    def undo(self, redo: bool = False) -> None:
        with self.store.transaction():
            self.versions.restore(redo, self.revision)
            self._adopt(self.store.load(self.id))
        # What a page settles for itself afterwards belongs to the version that was restored.
        self._remembered = self.action or 0

    def rename(self, name: str) -> None:
        if name.strip() != self.name and self.store.free_name(name.strip()) != name.strip():
            raise InputError(f"Another project is called {quoted(name.strip())}. Choose another name.")
        with self.changing("the project's name"):
            self.store.rename(self.id, name)
            self.name = name.strip()

    def choose(self, **settings: Any) -> bool:
        return self.update(choices=self.choices_with(**settings))

    def choices_with(self, **settings: Any) -> CommonSettings:
        return replace(self.state.choices, **settings)

    def answer(self, question: str, value: Any) -> bool:
        return self.update(answers={**self.state.answers, question: value})

    def put_rule(self, entry: Entry, **changes: Any) -> bool:
        """Replaces the rule with this entry's id, or adds it."""
        rules = [entry if rule.id == entry.id else rule for rule in self.state.rules]
        return self.update(rules=tuple(rules if entry in rules else [*rules, entry]), **changes)

    def remove_rule(self, entry: Entry) -> bool:
        return self.update(rules=tuple(rule for rule in self.state.rules if rule.id != entry.id))

    def set_table(self, table: pd.DataFrame, source: Source, upload: bytes | None = None, **changes: Any) -> None:
        """Labels and marks follow their rows. A table that has some which could not follow is kept for later ones."""
        table, state = prepare(table), replace(self.state, source=source, **changes)
        files: dict[str, bytes | None] = {TABLE: table.to_parquet(index=False), UPLOAD: upload}
        for key in judged_tables(state):
            slot = f"judged {key}"
            with suppress(InputError):  # a table that is damaged must not stand in the way of its replacement
                content = self.store.file(self.id, TABLE if key == self._source_key else slot)
                if content and key != source.key:
                    state = followed(state, key, prepare(pd.read_parquet(io.BytesIO(content))), source.key, table)
                    files[slot] = content if key in judged_tables(state) else None
        self.become(state, files)
        self.kept["file"] = (source.key, table)

    def set_labels(self, labels: HandLabels | None) -> bool:
        others = {key: kept for key, kept in self.state.labels.items() if key != self._judged_key}
        return self.update(labels=others | ({self._judged_key: labels} if labels else {}))

    def set_marks(self, marks: dict[int, Mark]) -> bool:
        return marks != self.marks and self.update(marks=self.state.marks | {self._judged_key: marks})

    def set_current_model(self, content: bytes | None) -> None:
        """Takes today's predictions from a saved model, once it is shown to work on this table."""
        if content is not None:
            _predictions(content, self.file_table)
        digest = content and hashlib.sha256(content).hexdigest()
        self.update(
            # The second copy outlasts a change of model, since a run that was compared with it may be re-checked.
            {CURRENT_MODEL: content} | ({f"{CURRENT_MODEL} {digest!s}": content} if content else {}),
            current_model=digest,
            choices=self.choices_with(current=CURRENT_COLUMN if content else None),
        )

    def keep(self, name: str, key: object, make: Callable[[], _Value]) -> _Value:
        """What `make` gives, worked out again only when `key` or a column's type changes."""
        return self._keep(name, (key, self.state.choices.types), make)

    def _keep(self, name: str, key: object, make: Callable[[], _Value]) -> _Value:
        if (found := self.kept.get(name)) is None or found[0] != key:
            found = self.kept[name] = (key, make())
        return found[1]

    @property
    def _source_key(self) -> str:
        return self.state.source.key if self.state.source else ""

    @property
    def labels(self) -> HandLabels | None:
        return self.state.labels.get(self._judged_key)

    @property
    def marks(self) -> dict[int, Mark]:
        return self.state.marks.get(self._judged_key, {})

    @property
    def _judged_key(self) -> str:
        return judged_key(self._source_key, self.state.choices.outcome)

    @property
    def file_table(self) -> pd.DataFrame:
        """The prepared table with the types that the user gave, and nothing added."""
        table, types = self.stored_table, self.state.choices.types
        return self.keep("typed", self._source_key, lambda: prepare(retyped(table, types))) if types else table

    @property
    def stored_table(self) -> pd.DataFrame:
        """The prepared table as it was read. The record of spent rows knows this one, so no type can disguise it."""

        def load() -> pd.DataFrame:
            with self.store.transaction():
                if from_document(self.store.load(self.id).document).source != self.state.source:
                    raise Stale
                table = self.store.table(self.id, TABLE)
            if table is None:
                raise InputError("This project has no table yet. Upload one on the Data page.")
            return table

        return self._keep("file", self._source_key, load)

    @property
    def table_key(self) -> tuple[object, ...]:
        return self._source_key, self.labels, self._current_model

    @property
    def _current_model(self) -> str | None:
        return self.state.current_model if self.state.choices.get("current") == CURRENT_COLUMN else None

    @property
    def table(self) -> pd.DataFrame:
        """The prepared table, with the columns that the app added."""
        return self.keep("table", self.table_key, self._with_added_columns)

    def _with_added_columns(self) -> pd.DataFrame:
        table = self.file_table
        added = label_columns(table, self.labels) if self.labels else {}
        if self._current_model:
            key = (self._source_key, self.state.current_model)
            added[CURRENT_COLUMN] = self.keep("current", key, self._current_predictions)
        if taken := [name for name in added if name in table.columns]:
            raise InputError(f"The app needs to add a column {quoted(taken[0])}. Rename the one in your file.")
        return prepare(table.assign(**added)) if added else table

    @property
    def current_notes(self) -> list[str]:
        """The cells that are unfamiliar to the saved model that gives today's predictions."""

        def find() -> list[str]:
            return surprise_notes(read_model(self.store.file(self.id, CURRENT_MODEL) or b""), self.file_table)

        return self.keep("current notes", (self._source_key, self.state.current_model), find)

    def _current_predictions(self) -> Any:
        return _predictions(self.store.file(self.id, CURRENT_MODEL) or b"", self.file_table)

    @property
    def _bare_settings(self) -> CommonSettings:
        added = tuple(self.table.columns[len(self.file_table.columns) :]) if self.state.source else ()
        return replace(self.state.choices, rules=(), added=added)

    @property
    def _rules(self) -> tuple[Rule, ...]:
        return tuple(entry.rule for entry in self.state.rules if entry.on)

    @property
    def settings(self) -> CommonSettings:
        """What to run: the choices, the rules that are switched on, the inputs and the names of the added columns."""
        if self.state.roles:
            with suppress(InputError):
                return self.problem.settings
        return replace(self._bare_settings, rules=self._rules)

    @property
    def blank_problem(self) -> Problem:
        """The problem with no rules. Raises InputError while the Data page is unfinished."""
        settings = self._bare_settings
        return self.keep("blank", (self.table_key, settings), lambda: make_problem(self.table, settings))

    def inputs_under(self, problem: Problem) -> tuple[str, ...]:
        """The problem's own choice of inputs, corrected by the roles that the user gave."""
        if not problem.settings.suggests_inputs:
            return tuple(problem.inputs)
        usual, roles, task = set(problem.inputs), self.state.roles, problem.task
        barred = {task.vocabulary.target, task.unit, problem.weight}
        names = (name for name in self.file_table.columns if name not in barred)
        return tuple(name for name in names if (roles[name] == "input" if name in roles else name in usual))

    @property
    def problem(self) -> Problem:
        """The problem to run. Raises InputError if a rule does not fit the table."""

        def make() -> Problem:
            problem = self.blank_problem.with_rules(self._rules)
            if not self.state.roles or not problem.settings.suggests_inputs:
                return problem
            return make_problem(self.table, replace(problem.learning, inputs=self.inputs_under(problem)))

        return self.keep("problem", (self.blank_problem, self._rules, self.state.roles), make)

    @property
    def key(self) -> str:
        """Changes whenever the data, a setting or a rule in use does. A result with another key is out of date."""
        labels = {self._source_key: self.labels} if self.labels else {}
        used = ProjectState(choices=self.settings, labels=labels, current_model=self.state.current_model)
        return hashlib.sha256(json.dumps([self._source_key, to_document(used)], sort_keys=True).encode()).hexdigest()


def _predictions(content: bytes, table: pd.DataFrame) -> Any:
    model = read_model(content)
    if not isinstance(model, Predictor) or model.generator is not None:
        raise InputError("This saved model draws its answers at random. Put today's answers in a column instead.")
    return model.predict(table)

"""An open project: the user's work, saved as it changes, and the table and settings that follow from it."""

import hashlib
import json
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any, TypeVar

import pandas as pd

from seldonian_core.data.columns import prepare, quoted
from seldonian_core.data.types import retyped
from seldonian_core.errors import InputError
from seldonian_core.models.loading import read_model
from seldonian_core.models.model import Predictor
from seldonian_core.models.scoring import surprise_notes
from seldonian_core.project.hand_labels import label_columns
from seldonian_core.project.state import Entry, HandLabels, ProjectState, Source, from_document, merged, to_document
from seldonian_core.project.store import Conflict, SavedProject, Store
from seldonian_core.qsa.problem import Problem, make_problem
from seldonian_core.qsa.settings import CommonSettings, Rule

NEW_NAME = "New project"
CURRENT_COLUMN = "saved model's prediction"
TABLE, UPLOAD, CURRENT_MODEL = "table", "upload", "current model"
_Value = TypeVar("_Value")


class Project:
    """Read `state`; change it only through the methods, each of which saves at once.

    `notices` collects what the user must be told about other tabs.
    """

    def __init__(self, store: Store, saved: SavedProject) -> None:
        self.store = store
        self.notices: list[str] = []
        self._kept: dict[str, tuple[object, Any]] = {}
        self._adopt(saved)

    @classmethod
    def create(cls, store: Store, name: str = NEW_NAME) -> "Project":
        return cls(store, store.create(name, to_document(ProjectState())))

    def _adopt(self, saved: SavedProject) -> None:
        self.state = from_document(saved.document)
        self.id, self.name, self.revision = saved.id, saved.name, saved.revision

    def sync(self) -> None:
        """Takes up what another tab has saved."""
        saved, before = self.store.load(self.id), self.state
        self.name = saved.name
        if saved.revision != self.revision:
            self._adopt(saved)
            if self.state != before:
                self.notices.append("This project was changed in another tab. You are now seeing those changes.")

    def touch(self) -> None:
        """Makes this the project that the app opens next time."""
        with self.store.transaction():
            self.sync()
            self.revision = self.store.save(self.id, to_document(self.state), self.revision)

    def update(self, files: Mapping[str, bytes | None] | None = None, **changes: Any) -> bool:
        """Changes fields of `state`, and with them the files in these slots. Says whether anything changed."""
        state = replace(self.state, **changes)
        if state == self.state and not files:
            return False
        with self.store.transaction():
            try:
                self.revision = self.store.save(self.id, to_document(state), self.revision)
                self.state = state
            except Conflict:
                self._reconcile(state)
            for slot, content in (files or {}).items():
                if content is None:
                    self.store.drop_file(self.id, slot)
                else:
                    self.store.put_file(self.id, slot, content)
        return True

    def _reconcile(self, state: ProjectState) -> None:
        """Keeps both tabs' work: in this project where the changes are apart, and otherwise ours in a copy."""
        saved = self.store.load(self.id)
        theirs = from_document(saved.document)
        same_table = theirs.source == state.source == self.state.source
        both = merged(self.state, state, theirs) if same_table or theirs == self.state else None
        if both is None:
            saved = self.store.duplicate(self.id, f"{saved.name} (this tab's copy)")
            if theirs.source != self.state.source and "file" in self._kept:
                self.store.put_table(saved.id, TABLE, self.stored_table)
                self.store.drop_file(saved.id, UPLOAD)
            self.notices.append(
                f"Another tab changed the same thing. Its work is untouched, and yours goes on in {quoted(saved.name)}."
            )
        elif theirs != self.state:
            self.notices.append("This project was also changed in another tab. Both sets of changes were kept.")
        self.store.save(saved.id, to_document(both or state), saved.revision)
        self._adopt(self.store.load(saved.id))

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
        table = prepare(table)
        self.update({TABLE: table.to_parquet(index=False), UPLOAD: upload}, source=source, **changes)
        self._kept["file"] = (source.key, table)

    def set_labels(self, labels: HandLabels | None) -> bool:
        others = {key: kept for key, kept in self.state.labels.items() if key != self._source_key}
        return self.update(labels=others | ({self._source_key: labels} if labels else {}))

    def set_current_model(self, content: bytes | None) -> None:
        """Takes today's predictions from a saved model, once it is shown to work on this table."""
        if content is not None:
            _predictions(content, self.file_table)
        self.update(
            {CURRENT_MODEL: content},
            current_model=content and hashlib.sha256(content).hexdigest(),
            choices=self.choices_with(current=CURRENT_COLUMN if content else None),
        )

    def keep(self, name: str, key: object, make: Callable[[], _Value]) -> _Value:
        """What `make` gives, worked out again only when `key` or a column's type changes."""
        return self._keep(name, (key, self.state.choices.types), make)

    def _keep(self, name: str, key: object, make: Callable[[], _Value]) -> _Value:
        if name not in self._kept or self._kept[name][0] != key:
            self._kept[name] = (key, make())
        return self._kept[name][1]

    @property
    def _source_key(self) -> str:
        return self.state.source.key if self.state.source else ""

    @property
    def labels(self) -> HandLabels | None:
        return self.state.labels.get(self._source_key)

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
                    raise Conflict("The table was replaced in another tab. Reload this page to see it.")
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

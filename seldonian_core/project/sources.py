"""Puts a table into a project: an uploaded file, or a bundled example."""

import hashlib
import secrets
from dataclasses import replace
from itertools import count
from pathlib import PurePath
from typing import Any

import numpy as np
import pandas as pd

from seldonian_core.data.columns import column_kind, listed, pick_column, prepare, quoted, text_key
from seldonian_core.data.examples import EXAMPLES
from seldonian_core.data.limits import MAX_ROWS
from seldonian_core.data.meanings import Habits, Settled
from seldonian_core.data.reading.files import read_content
from seldonian_core.data.reading.options import ReadOptions
from seldonian_core.data.roles import holds_names
from seldonian_core.data.target import split_threshold
from seldonian_core.data.types import conformed_table, retyped
from seldonian_core.errors import InputError
from seldonian_core.jobs.catalogue import read_settings
from seldonian_core.ledger.ledger import Question
from seldonian_core.project.project import NEW_NAME, UPLOAD, Project
from seldonian_core.project.state import Entry, ProjectState, Source
from seldonian_core.project.workflow import open_ledger
from seldonian_core.qsa.settings import CommonSettings
from seldonian_core.qsa.wording import counted


def load_file(
    project: Project, content: bytes, name: str, sheet: str | None = None, options: ReadOptions | None = None
) -> None:
    """Replaces the table. Rules stay, and so do the settings whose columns are still there.

    Another file with the same columns is read as the last one was.
    """
    options, old = options or ReadOptions(), project.state.source
    again = old is None or content == project.store.file(project.id, UPLOAD)
    like = None if again else Settled.by(project.stored_table)
    reading = read_content(content, name, sheet, options, like=like)
    reading = replace(reading, table=conformed_table(reading.table, like)) if like else reading
    digest = hashlib.sha256(content)
    digest.update(repr((reading.sheet, options)).encode())
    choices, notes = project.state.choices, list(reading.notes)
    columns, lost = set(reading.table.columns), {}
    for part, column in choices.roles.items():
        kept = part == "prediction" or (part == "current" and project.state.current_model)
        if not kept and not {column, split_threshold(column)[0]} & columns:
            lost[part] = column
    notes += [f'This table has no column "{name}", which was the {part}.' for part, name in lost.items()]
    changes: dict[str, Any] = dict.fromkeys([*lost, *["positive"] * ("target" in lost)])
    changes["ranges"] = {name: span for name, span in choices.ranges.items() if name in columns}
    changes["types"] = {name: kind for name, kind in choices.types.items() if _can_be(reading.table, name, kind)}
    notes += [
        f"{quoted(name)} can no longer be a {kind}."
        for name, kind in choices.types.items()
        if name in columns and name not in changes["types"]
    ]
    if choices.learning.inputs:
        changes["inputs"] = tuple(name for name in choices.learning.inputs if name in columns)
    source = Source(name, digest.hexdigest(), reading.sheet, tuple(reading.sheets), options, tuple(notes))
    project.set_table(
        reading.table,
        replace(source, names_row=reading.names_row, first_lines=reading.first_lines, left_out=reading.left_out),
        content,
        choices=project.choices_with(**changes),
        answers=_answers_for_new_rows(project),
    )
    if old is None:
        _name(project, PurePath(name).stem.strip() or name)


def _can_be(table: pd.DataFrame, name: str, kind: str) -> bool:
    try:
        retyped(table, {name: kind})
    except InputError:
        return False
    return True


def set_type(project: Project, name: str, kind: str) -> None:
    """Raises `InputError` if the column's values cannot have this type. What suited only the old type is forgotten."""
    table, source, choices = project.stored_table, project.state.source, project.state.choices
    assert source is not None
    retyped(table, {name: kind})
    fractions = column_kind(table[name]) == "number" and not holds_names(table[name])
    if kind == "category" and fractions and (content := project.store.file(project.id, UPLOAD)):
        # Only the file still knows 1.1 from 1.10.
        options = replace(source.options, text=(*source.options.text, name))
        if read_content(content, source.name, source.sheet, options).table[name].nunique() > table[name].nunique():
            load_file(project, content, source.name, source.sheet, options)
    changes: dict[str, Any] = {"types": choices.types | {name: kind}}
    if kind in ("category", "date"):
        changes["ranges"] = {
            other: span for other, span in choices.ranges.items() if other != name or name == choices.unit
        }
    if split_threshold(choices.get("target") or "")[0] == name:
        changes |= {"target": name, "positive": None, "objective": None, "cap": None}
    project.choose(**changes)


def _answers_for_new_rows(project: Project) -> dict[str, Any]:
    """What was confirmed of the old rows is asked again."""
    asked = project.state.choices.wording.confirm
    return {name: answer for name, answer in project.state.answers.items() if not asked or name != asked[0]}


def add_rows(
    project: Project,
    content: bytes,
    name: str,
    options: ReadOptions | None = None,
    includes_earlier: bool | None = None,
) -> Question | None:
    """Appends a file of new cases, or gives the question to settle first. No row is ever left out for its values.

    The record of spent rows says whether the file holds earlier rows. If it holds them all, it replaces the table.
    """
    old, source, store = project.stored_table, project.state.source, project.store
    assert source is not None
    like = Settled.by(old)
    reading = read_content(content, name, None, options or ReadOptions(encoding=source.options.encoding), like=like)
    new = _aligned(conformed_table(reading.table, like), old, name, project.blank_problem.vocabulary.target)
    known = open_ledger(store, new, CommonSettings(), includes_earlier).recognise()
    if known.question:
        return replace(known.question, text=f"Does {quoted(name)} include rows that are in the table already?")
    used = int(np.count_nonzero(~known.fresh))
    if used and (used == len(new) or used < (~open_ledger(store, old, CommonSettings()).recognise().fresh).sum()):
        raise InputError(
            f"{quoted(name)} holds {counted(used, 'row')} that were used before. Give a file of new cases only, or "
            "one with all the earlier rows and the new ones."
        )
    table = new if used else prepare(pd.concat([old, new.dropna(axis=1, how="all")], ignore_index=True))
    retyped(Habits.of(old).mark(table), project.state.choices.types)
    if len(table) > MAX_ROWS:
        raise InputError(f"That would make {len(table):,} rows, and the limit is {MAX_ROWS:,}.")
    key = hashlib.sha256(source.key.encode() + content).hexdigest()
    note = f"{quoted(name)} {'replaced the table with' if used else 'added'} {counted(len(new), 'row')}."
    with store.transaction():
        open_ledger(store, table, project.state.choices, includes_earlier=True)
        grown = replace(source, key=key, sheets=(), first_lines=(), notes=(*source.notes, *reading.notes, note))
        project.set_table(table, grown, answers=_answers_for_new_rows(project))
    return None


def _aligned(new: pd.DataFrame, old: pd.DataFrame, name: str, target: str | None) -> pd.DataFrame:
    """The file's columns under the table's names. They must hold the same kinds of value."""
    if missing := [column for column in old.columns if text_key(column) not in map(text_key, new.columns)]:
        raise InputError(f"{quoted(name)} lacks {listed(missing)}. It needs every column of the table.")
    new = prepare(pd.DataFrame({column: pick_column(new, column) for column in old.columns}))
    if target and new[target].isna().all():
        raise InputError(f"{quoted(target)} is empty in every row of {quoted(name)}, so those rows could test nothing.")

    def differs(one: pd.Series, other: pd.Series) -> bool:
        if one.empty or other.empty:
            return False
        if column_kind(one) == column_kind(other) == "category" and one.nunique() == 2:
            return {*map(text_key, one.unique())}.isdisjoint(map(text_key, other.unique()))
        return column_kind(one) != column_kind(other)

    if unlike := [column for column in old.columns if differs(old[column].dropna(), new[column].dropna())]:
        raise InputError(f"{quoted(name)} holds another kind of value in {listed(unlike)}. Make it match the table.")
    return new


def load_example(project: Project, name: str) -> None:
    example = EXAMPLES[name]
    named = {"target": example.target, "positive": example.positive, "current": example.current}
    usual = ProjectState().choices
    choices = read_settings({"job": usual.job, **usual.values, **named, **example.log})
    rules = tuple(Entry(text, delta) for text, delta in example.rules)
    _draw(project, name, 0, choices=choices, rules=rules)
    _name(project, example.title)


def draw_new_sample(project: Project) -> None:
    """Fresh simulated rows for the project's example, under the same rules."""
    source = project.state.source
    assert source is not None and source.example is not None
    _draw(project, source.example, secrets.randbits(31))


def _draw(project: Project, name: str, sample: int, **changes: object) -> None:
    source = Source(EXAMPLES[name].title, f"{name}-{sample}", example=name, sample=sample)
    project.set_table(EXAMPLES[name].make(sample), source, None, **changes)


def _name(project: Project, name: str) -> None:
    """Names a project after its table, unless the user has named it."""
    if project.name == NEW_NAME:
        taken = {saved.name for saved in project.store.projects()}
        project.store.rename(
            project.id, next(new for n in count(1) if (new := f"{name} ({n})" if n > 1 else name) not in taken)
        )
        project.sync()

"""Gives a table's columns the types that the user chose, or those that an earlier table settled."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from seldonian_core.data.columns import (
    Values,
    column_names,
    find_column,
    listed,
    prepare_column,
    quoted,
    spelling,
)
from seldonian_core.data.meanings import Habits, Meaning, Settled
from seldonian_core.data.reading.cells import read_as
from seldonian_core.errors import InputError

TYPES = ("number", "category", "date", "identifier")


def stated_types(table: pd.DataFrame, types: Mapping[str, str]) -> dict[str, str]:
    """The types, checked, under the table's own names for the columns."""
    for name, kind in types.items():
        if kind not in TYPES:
            raise InputError(f"{quoted(kind)} is no type for {quoted(name)}. Choose one of {listed(TYPES)}.")
    return {find_column(column_names(table), name): kind for name, kind in types.items()}


def retyped(table: pd.DataFrame, types: Mapping[str, str]) -> pd.DataFrame:
    """Any table, with the stated types. An identifier's values stay as they are, and so do its other columns."""
    changed, columns = {}, _by_name(table) if types else {}
    for name, kind in stated_types(table, types).items():
        values = prepare_column(columns[name], name)
        if kind in ("number", "date"):
            meaning = Meaning("date" if kind == "date" else "number", yes_no=True)
            changed[name] = conformed(values, name, meaning, Habits.of(table))
        elif kind == "category" and not isinstance(values, pd.Categorical):
            # The labels stay numbers, so that a target's predictions come back as numbers.
            changed[name] = pd.Categorical(values).rename_categories(_label)
    return _with(table, changed)


def conformed_table(table: pd.DataFrame, like: Settled) -> pd.DataFrame:
    """Any table, with the settled columns prepared as they were then. One that the user has kept as text stays so."""
    columns, kept, changed = _by_name(table), Habits.of(table).text, {}
    for name, meaning in like.among(columns).items() if like.suits(columns) else ():
        if meaning.kind == "category" or name not in kept:
            changed[name] = conformed(prepare_column(columns[name], name), name, meaning, like.habits)
    return _with(table, changed)


def conformed(values: Values, name: str, meaning: Meaning, habits: Habits) -> Values:
    """A prepared column with the kind and the spellings that were settled. A cell that cannot have them is an error."""
    if meaning.kind == "category":
        return meaning.respelt(values, name, habits.empty)
    if not isinstance(values, pd.Categorical):
        if (values.dtype.kind == "M") == (meaning.kind == "date"):
            if not habits.empty or meaning.kind == "date":
                return values
            codes = pd.to_numeric(pd.Series(habits.empty), errors="coerce")
            return np.where(np.isin(values, codes), np.nan, values)
        values = pd.Categorical(values).rename_categories(lambda value: spelling(_label(value)))
    return prepare_column(pd.Series(read_as(values, name, meaning, habits)), name)


def _label(value: float | pd.Timestamp) -> float | str:
    if isinstance(value, pd.Timestamp):
        return str(value).removesuffix(" 00:00:00")
    return int(value) if value.is_integer() else value


def _by_name(table: pd.DataFrame) -> dict[str, pd.Series]:
    return dict(zip(column_names(table), (series for _, series in table.items()), strict=True))


def _with(table: pd.DataFrame, changed: dict[str, Values]) -> pd.DataFrame:
    if not changed:
        return table
    return Habits.of(table).mark(pd.DataFrame(_by_name(table) | changed, index=table.index, copy=False))

"""Which rows of a problem belong together."""

import math
from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from seldonian_core.data.columns import find_column, quoted
from seldonian_core.data.copies import copy_keys
from seldonian_core.data.split import unit_keys
from seldonian_core.data.target import split_threshold
from seldonian_core.data.units import Grouping, grouping_columns, lies_within
from seldonian_core.qsa.settings import CommonSettings
from seldonian_core.qsa.task import Task


@dataclass(frozen=True, eq=False)
class Units:
    """A key for each row, which the rows of one unit share.

    `heaviest` is the most cases that a unit can hold, and `copies` counts the rows that joined one as a copy.
    """

    keys: np.ndarray
    words: str
    heaviest: float
    copies: int = 0

    @cached_property
    def codes(self) -> np.ndarray:
        return pd.factorize(self.keys)[0]


def find_units(task: Task) -> Units | None:
    """None where every row stands alone."""
    table, ranges, column = task.table, task.vocabulary.ranges, task.unit or task.episode
    named = None
    if column is not None:
        heaviest = 1.0 if task.unit is None else ranges[column].high if column in ranges else math.inf
        named = Units(unit_keys(table[column]), quoted(column), heaviest)
    if task.settings.independent:
        return named
    described = table.drop(columns=[*task.settings.added, task.unit, task.episode], errors="ignore")
    keys = copy_keys(described, named.keys if named else None)
    if keys is None:
        return named
    # One row stands for each unit that the table had before its copies were joined.
    firsts = np.arange(len(table)) if named is None else np.unique(named.codes, return_index=True)[1]
    joined = np.unique(keys[firsts], return_counts=True)[1]
    words, heaviest = (named.words, named.heaviest) if named else ("row", 1.0)
    return Units(keys, f"{words} with its copies", heaviest * int(joined.max()), len(firsts) - len(joined))


def crossed_columns(task: Task, categories: Collection[str]) -> list[str]:
    """The columns that cut across the unit, and in whose groups rows may move together all the same.

    With no unit, the user has denied those that look like one. A cluster among `categories` is one that cases share
    with future ones, since the model or a rule goes by it.
    """
    if task.settings.independent:
        return []
    found, unit = _groupings(task.table.assign(**task.clues()), task.settings), task.unit
    denied = [] if unit or "unit" not in found.values() else possible_units(task.table, task.settings)
    wanted = (name for name, kind in found.items() if name not in (denied if kind == "unit" else categories))
    return [
        name for name in wanted if name in task.table and not (unit and lies_within(task.table[name], task.table[unit]))
    ]


def possible_units(table: pd.DataFrame, settings: CommonSettings) -> list[str]:
    """The columns of a prepared table that repeat like a unit and have no other role, the coarsest first."""
    return [name for name, kind in _groupings(table, settings).items() if kind == "unit"]


def _groupings(table: pd.DataFrame, settings: CommonSettings) -> dict[str, Grouping]:
    def columns(*names: str | None) -> list[str]:
        keys = {str(name).strip().casefold() for name in names if name is not None}
        return [name for name in table.columns if name.strip().casefold() in keys]

    cases, episodes = table.drop(columns=list(settings.added), errors="ignore"), columns(settings.roles.get("episode"))
    if episodes:
        # A unit holds whole episodes, so it is looked for among what stays the same throughout each.
        episode = table[episodes[0]]
        steady = [name for name, series in cases.items() if name != episodes[0] and lies_within(episode, series)]
        cases = cases.loc[~episode.duplicated(), steady]
    taken = columns(*(split_threshold(column)[0] for role, column in settings.roles.items() if role != "unit"))
    identifiers = columns(*(name for name, kind in settings.types.items() if kind == "identifier"))
    found = grouping_columns(cases, columns(*settings.learning.inputs or ()), identifiers)
    return {name: kind for name, kind in found.items() if name not in taken}


def coarsest_unit(table: pd.DataFrame, settings: CommonSettings) -> str | None:
    """The unit to use where nobody can be asked: the coarsest that holds the one given, if one was given."""
    if settings.independent:
        return settings.unit
    given = settings.unit and find_column(table.columns, settings.unit)
    holding = (name for name in possible_units(table, settings) if not given or lies_within(table[given], table[name]))
    return next((name for name in holding if not given or table[name].nunique() < table[given].nunique()), given)

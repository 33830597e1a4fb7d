"""What rules may know of a table's columns. Each fact is worked out once, since a rule is read on every keystroke."""

import weakref
from collections.abc import Iterable
from functools import cached_property

import numpy as np
import pandas as pd
import regex

from seldonian_core.data.columns import column_kind, text_key
from seldonian_core.data.limits import MAX_GROUPS

MAX_NUMBER_GROUPS = 20
_FIRST_ROWS = 1_000
_ROWS_PER_CODE = 1_000


def _joined(text: str) -> str:
    """Lets `African_American` stand for "African-American". Signs that change a meaning, as in "<25", are kept."""
    return regex.sub(r"(?<=\w)[ .-]+(?=[^\W\d])|(?<=[^\W\d]) (?=\d)", "_", text_key(text))


class Names:
    """A list of names, in which one can be found however it is capitalised or spaced."""

    def __init__(self, names: Iterable[str]) -> None:
        self.all = list(names)
        self._indexes: dict[object, dict[str, list[str]]] = {}

    def find(self, typed: str) -> str | None:
        """The one name that is the typed text, but for case and spacing."""
        for key in (str, text_key, _joined):
            if key not in self._indexes:
                index: dict[str, list[str]] = {}
                for name in self.all:
                    index.setdefault(key(name), []).append(name)
                self._indexes[key] = index
            if found := self._indexes[key].get(key(typed)):
                return found[0] if len(found) == 1 else None
        return None


class ColumnFacts:
    def __init__(self, series: pd.Series) -> None:
        self._values = series.array
        self.kind = column_kind(series)
        self.categories = Names(series.cat.categories.tolist() if self.kind == "category" else ())

    @cached_property
    def few_numbers(self) -> list[float] | None:
        """The distinct numbers, where they are few enough for each to be a group."""
        if self.kind != "number":
            return None
        for values in (self._values[:_FIRST_ROWS], self._values):
            distinct = pd.unique(np.asarray(values))
            distinct = distinct[~np.isnan(distinct)]
            if len(distinct) > MAX_NUMBER_GROUPS:
                return None
        return sorted(map(float, distinct))

    @cached_property
    def forms_groups(self) -> bool:
        """Whether each number can be a group: they are few, or they are codes and not amounts such as ages."""
        if self.few_numbers is not None:
            return True
        distinct = pd.unique(np.asarray(self._values))
        distinct = distinct[~np.isnan(distinct)]
        plenty = len(self._values) >= _ROWS_PER_CODE * len(distinct)
        return len(distinct) <= MAX_GROUPS and not (distinct % 1).any() and (distinct.min() <= 1 or plenty)

    @property
    def values(self) -> list[str] | list[float]:
        """The values that can be picked from a list; none for dates, or for a column of many numbers."""
        return self.few_numbers or self.categories.all


# By identity, because a DataFrame cannot be hashed. A prepared table is never changed.
_KNOWN: dict[int, dict[str, ColumnFacts]] = {}


def column_facts(table: pd.DataFrame, name: str) -> ColumnFacts:
    if id(table) not in _KNOWN:
        _KNOWN[id(table)] = {}
        weakref.finalize(table, _KNOWN.pop, id(table), None)
    known = _KNOWN[id(table)]
    if name not in known:
        known[name] = ColumnFacts(table[name])
    return known[name]

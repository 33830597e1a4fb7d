"""What was settled about a table's columns. It travels with the model, and every later table is read through it."""

import re
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Literal

import msgspec
import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from seldonian_core.data.columns import (
    ANSWERS,
    Kind,
    Values,
    column_kind,
    key_digest,
    keyed,
    listed,
    number_key,
    prepare_column,
    quoted,
    text_key,
)
from seldonian_core.errors import InputError

ALWAYS_EMPTY = ("", "?", "n/a", "#n/a", "#na", "#nv", "<na>", "null", "\\n", "#div/0!", "#value!", "#ref!", "#num!")
MARKS_OF_EMPTY = frozenset({*ALWAYS_EMPTY, "na", "nan"})
_LARGEST_SHARE = 2
_HABITS = "seldonian_core.habits"
_NUMBER = re.compile(r"-?[0-9]+(?:\.[0-9]+)?")
_DAY = re.compile(r"([0-9]{4}-[0-9]{2})(?:-01|(-[0-9]{2}))(?:[t ]00:00:00(?:\.0+)?)?")


class Habits(msgspec.Struct, frozen=True, omit_defaults=True):
    """How a table's file was written, where a later file might not show it.

    The fields are options of reading, but for `percent`: the columns that were written with that sign.
    """

    decimal: Literal[".", ","] | None = None
    day_first: bool | None = None
    empty: tuple[str, ...] = ()
    text: tuple[str, ...] = ()
    encoding: str | None = None
    percent: tuple[str, ...] = ()

    @staticmethod
    def of(table: pd.DataFrame) -> "Habits":
        return msgspec.convert(table.attrs.get(_HABITS, {}), Habits)

    def mark(self, table: pd.DataFrame) -> pd.DataFrame:
        """pandas hands `attrs` on to subsets and copies, and saves them in Parquet."""
        if self != Habits():
            table.attrs[_HABITS] = msgspec.to_builtins(self)
        return table


@dataclass(frozen=True)
class Meaning:
    """One column's kind. Categories have `values`, and the hashes of `rare` ones.

    `yes_no` numbers are all 0 or 1, and `large` ones are on average too large to be shares.
    """

    kind: Kind
    values: tuple[str, ...] = ()
    rare: Collection[str] = ()
    yes_no: bool = False
    large: bool = False

    @staticmethod
    def of_numbers(values: ArrayLike, mean: float) -> "Meaning":
        return Meaning("number", yes_no=bool(np.isin(values, (0, 1)).all()), large=abs(mean) > _LARGEST_SHARE)

    def spellings(self, keys: Iterable[str], empty: Iterable[str] = ()) -> list[str | None]:
        """For each key, the value that it stands for: "" if it marks an empty cell, and None if it is a new one.

        A key's answer never depends on the other keys.
        """
        known = {text_key(value): value for value in self.values}
        marks, rare = MARKS_OF_EMPTY | set(map(text_key, empty)), set(self.rare)
        plain = [key for key in known if key not in marks]
        # Among codes, 1.10 is not 1.1. Among numbers that only stand for categories, it is.
        numbers = all(_NUMBER.fullmatch(key) and key == _bare(key) for key in plain)
        others = self._by_bare_form()
        answers = [key for key in plain if key in ANSWERS]
        if sorted(map(ANSWERS.__getitem__, answers)) == [0, 1] and (len(plain) == 2 or not numbers):
            others |= {word: [known[key]] for key in answers for word in ANSWERS if ANSWERS[word] == ANSWERS[key]}

        def spelt(key: str) -> str | None:
            if key in known:
                return known[key]
            if key in marks:
                return ""
            bare = _bare(key)
            if rare and (found := next((form for form in (key, number_key(key)) if hashed(form) in rare), None)):
                return found
            # Other programs drop a code's zeros, and write 1 as 1.0. They add no other zeros.
            may_match = numbers or not _NUMBER.fullmatch(key) or re.sub(r"\.0+$", "", key) == bare
            return others[bare][0] if may_match and len(others.get(bare, ())) == 1 else None

        return list(map(spelt, keys))

    def respelt(self, values: Values, name: str, empty: Iterable[str] = ()) -> Values:
        """A prepared column as categories, in the spellings that were settled."""
        codes, keys = keyed(values)
        if not isinstance(values, pd.Categorical):
            forms = self._by_bare_form()
            if twins := next((forms[key] for key in keys if len(forms.get(key, ())) > 1), None):
                raise InputError(
                    f"Column {quoted(name)} holds numbers, so the codes {listed(twins)} cannot be told apart. "
                    "Keep it as text, as read_table does with like=model."
                )
        own = values.categories.tolist() if isinstance(values, pd.Categorical) else keys
        spelt = zip(own, keys, self.spellings(keys, empty), strict=True)
        texts = [old if new is None or new == key else new for old, key, new in spelt]
        if isinstance(values, pd.Categorical) and texts == own:
            return values
        return prepare_column(pd.Series([*texts, ""], dtype=object), name)[codes]

    def _by_bare_form(self) -> dict[str, list[str]]:
        forms: dict[str, list[str]] = {}
        for value in self.values:
            forms.setdefault(_bare(text_key(value)), []).append(value)
        return forms


@dataclass(frozen=True)
class Settled:
    """The columns' meanings, by name. With `alone`, a later file's other columns are of no interest."""

    columns: Mapping[str, Meaning] = field(default_factory=dict)
    habits: Habits = field(default_factory=Habits)
    alone: bool = False

    @staticmethod
    def by(table: pd.DataFrame) -> "Settled":
        """What a prepared table settles. A column that is all empty settles nothing."""

        def meaning(series: pd.Series) -> Meaning:
            if (kind := column_kind(series)) == "category":
                return Meaning(kind, tuple(series.cat.categories))
            return Meaning.of_numbers(series.dropna(), series.mean()) if kind == "number" else Meaning(kind)

        columns = {name: meaning(series) for name, series in table.items() if series.notna().any()}
        return Settled(columns, Habits.of(table))

    def suits(self, names: Iterable[str]) -> bool:
        """A table that lacks most of the columns is about something else."""
        return self.alone or 2 * len(self.among(names)) > len(self.columns)

    def among(self, names: Iterable[str]) -> dict[str, Meaning]:
        """The meanings of those of these columns that were settled, under these names."""
        by_key = {text_key(name): meaning for name, meaning in self.columns.items()}
        return {name: found for name in names if (found := self.columns.get(name) or by_key.get(text_key(name)))}


def hashed(key: str) -> str:
    return f"{key_digest(key):016x}"


def _bare(key: str) -> str:
    """What is left of a value once a program has taken it for a number or a date."""
    if _NUMBER.fullmatch(key):
        return number_key(re.sub(r"^(-?)0+(?=[0-9])", r"\1", key))
    return day[1] + (day[2] or "") if (day := _DAY.fullmatch(key)) else key

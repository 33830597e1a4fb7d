"""Decides what each column of text holds (numbers, dates, yes/no or text), and which cells are empty."""

import re
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from seldonian_core.data.columns import (
    ANSWERS,
    LARGEST_EXACT_INTEGER,
    find_column,
    listed,
    prepare_column,
    quoted,
    spelling,
    text_key,
)
from seldonian_core.data.meanings import ALWAYS_EMPTY, Habits, Meaning, Settled
from seldonian_core.data.reading.date_text import written_dates
from seldonian_core.data.reading.grid import Grid, counted
from seldonian_core.data.reading.number_text import matches, plain_numbers, written_numbers
from seldonian_core.data.reading.options import ReadingQuestion, ReadOptions
from seldonian_core.errors import InputError

_EMPTY_AMONG_NUMBERS = ["na", "n.a.", "nan", "nat", "-", "--", "–", "—", ".", "..", "missing", "(blank)"]
_TRUE, _FALSE = "true", "false"
_GLANCE = 2_000
_CODE = r"^(?:[A-Z]{1,4}[-.]?[0-9][0-9A-Z.]*|[0-9]+[A-JL-Z][0-9A-Z]*|[0-9]+(?:\.[0-9]+){2,})$"


@dataclass
class _Column:
    """A column as its distinct texts, which are far fewer than its cells. An earlier table may give its `meaning`."""

    name: str
    texts: pa.Array
    codes: np.ndarray
    counts: np.ndarray
    fractions: set[str]
    meaning: Meaning | None

    def spelled(self, spellings: list[str]) -> np.ndarray:
        return pc.is_in(pc.utf8_lower(self.texts), pa.array(spellings, pa.string())).to_numpy(zero_copy_only=False)


@dataclass
class _Doubt:
    """A column with values that make sense in both of two ways, of which only the `fitting` suit all the others."""

    column: _Column
    option: str
    readings: dict[str | bool, np.ndarray]
    differing: np.ndarray
    fitting: list[str | bool]


def read_cells(grid: Grid, options: ReadOptions, like: Settled | None) -> pd.DataFrame:
    """The grid as a typed table. Its text is given up column by column, to keep the peak of memory low."""
    reader, meanings = _CellReader(grid, options, like), like.among(grid.names) if like else {}
    typed = {name for name, meaning in meanings.items() if meaning.kind != "category"}
    as_text = {find_column(grid.names, name) for name in options.text}
    as_text |= {name for name in grid.names if like and name in like.habits.text and name not in typed}
    columns: dict[str, np.ndarray | pd.Series | _Doubt] = {}
    for name, fractions in zip(grid.names, grid.fractions or [set()] * len(grid.names), strict=True):
        cells, meaning = grid.columns.pop(0), meanings.get(name)
        if like and like.alone and not meaning:
            columns[name] = pd.Series(cells, dtype="str")
        else:
            columns[name] = reader.read(name, cells, name in as_text, fractions, meaning)
    settled = {name: reader.settle(held) if isinstance(held, _Doubt) else held for name, held in columns.items()}
    return reader.habits(tuple(sorted(as_text))).mark(pd.DataFrame(settled, copy=False))


def read_as(values: pd.Categorical, name: str, meaning: Meaning, habits: Habits) -> np.ndarray | pd.Series:
    """Text that must hold numbers or dates, read as it would be in a comma-separated file."""
    texts = pa.array([*values.categories, ""], pa.string()).take(values.codes % np.intp(len(values.categories) + 1))
    grid = Grid([name], [], np.arange(1, len(values) + 1), habits.decimal or ".")
    reader = _CellReader(grid, ReadOptions(), Settled(habits=habits))
    held = reader.read(name, pa.chunked_array([texts]), False, set(), meaning)
    return reader.settle(held) if isinstance(held, _Doubt) else held


class _CellReader:
    """In a later table, a value that can be read in two ways never takes its meaning from its neighbours alone."""

    def __init__(self, grid: Grid, options: ReadOptions, like: Settled | None) -> None:
        self.grid, self.options, self.earlier = grid, options, like.habits if like else Habits()
        self.empty = [spelling(text).lower() for text in (*options.empty, *self.earlier.empty)]
        self.empty_numbers = pd.to_numeric(pd.Series(self.empty), errors="coerce").dropna().to_numpy(float)
        self.shown: dict[str, set[str | bool]] = {"decimal": set(), "day_first": set()}
        self.usual: dict[str, set[Any]] = {
            "decimal": {grid.usual_decimal, self.earlier.decimal} - {None},
            "day_first": {self.earlier.day_first} - {None},
        }
        self.percent = list(self.earlier.percent)
        self.is_later, self.may_retype = like is not None, not (like and like.alone)

    def habits(self, text: tuple[str, ...]) -> Habits:
        def habit(option: str) -> Any:
            shown = self.shown[option] - {"."}
            told = (getattr(self.options, option), getattr(self.earlier, option), *list(shown) * (len(shown) == 1))
            return next((choice for choice in told if choice is not None), None)

        own = self.options.encoding
        code_page = own if own and not own.lower().startswith("utf") else self.earlier.encoding
        empty, percent = (tuple(dict.fromkeys(words)) for words in (self.empty, self.percent))
        return Habits(habit("decimal"), habit("day_first"), empty, text, code_page, percent)

    def read(
        self, name: str, cells: pa.ChunkedArray, as_text: bool, fractions: set[str], meaning: Meaning | None
    ) -> np.ndarray | pd.Series | _Doubt:
        marked = self.empty and pc.any(pc.is_in(pc.utf8_lower(cells), pa.array(self.empty))).as_py()
        quick = not (as_text or marked or self.earlier.decimal == "," or (meaning and meaning.kind != "number"))
        plain = quick and plain_numbers(cells, may_be_codes=not meaning)
        if plain and not (self.empty and np.isin(plain[0], self.empty_numbers).any()):
            self.shown["decimal"].update(["."] if plain[1] and not fractions else [])
            return _whole_if_possible(plain[0])
        encoded = cells.cast(pa.large_string()).combine_chunks().dictionary_encode()
        codes = encoded.indices.to_numpy()
        column = _Column(name, encoded.dictionary, codes, np.bincount(codes), fractions, meaning)
        typed = None if as_text else self._typed(column)
        return self._text(column) if typed is None else typed

    def settle(self, doubt: _Doubt) -> np.ndarray:
        """Follows the user's option, else the file's own values, else what is usual for such a file."""
        choice, usual = getattr(self.options, doubt.option), self.usual[doubt.option]
        shown = self.shown[doubt.option] if len(doubt.fitting) > 1 else set(doubt.fitting)
        if choice not in doubt.fitting:
            likely = shown & usual if shown and usual and self.is_later and len(shown) == 1 else shown or usual
            choice = next(iter(likely)) if len(likely) == 1 else None
        text, row = self._first(doubt.column, doubt.differing)
        place = doubt.column.texts.index(text).as_py()
        meanings = {answer: _in_words(values[place]) for answer, values in doubt.readings.items()}
        if choice is None:
            raise ReadingQuestion(
                f"In column {quoted(doubt.column.name)}, {quoted(text)} in row {row:,} could mean "
                + " or ".join(f"{meaning} ({doubt.option}={answer!r})" for answer, meaning in meanings.items())
                + ". Say which.",
                {f"It means {meanings[answer]}": self._answer(answer) for answer in doubt.fitting},
            )
        if meanings[choice] != text:
            self.grid.notes.append(f"In {quoted(doubt.column.name)}, {quoted(text)} was read as {meanings[choice]}.")
        return _whole_if_possible(doubt.readings[choice][doubt.column.codes])

    def _answer(self, answer: str | bool) -> ReadOptions:
        if isinstance(answer, bool):
            return replace(self.options, day_first=answer)
        return replace(self.options, decimal=answer)

    def _typed(self, column: _Column) -> np.ndarray | _Doubt | None:
        empty = column.spelled([*ALWAYS_EMPTY, *_EMPTY_AMONG_NUMBERS, *self.empty])
        if column.meaning and column.meaning.kind == "category":
            whole = all(re.fullmatch("0|-?[1-9][0-9]*", value) for value in column.meaning.values)
            return self._whole_codes(column, empty) if whole else None
        if column.meaning:
            return (self._dates if column.meaning.kind == "date" else self._numbers)(column, empty)
        if empty.all():
            return np.full(len(column.codes), np.nan) if column.texts.to_pylist() == [""] else None
        if column.spelled([_TRUE, _FALSE]).all() and not empty.any():
            return column.spelled([_TRUE])[column.codes]
        glance = column.texts.filter(pa.array(~empty))[:_GLANCE].cast(pa.string())
        numbers = written_numbers(glance)
        if _reads_some(numbers.with_point, numbers.with_comma) and (held := self._numbers(column, empty)) is not None:
            return held
        if _reads_some(*written_dates(glance)) and not all(map(_spans_two_years, glance.to_pylist())):
            return self._dates(column, empty)
        return None

    def _whole_codes(self, column: _Column, empty: np.ndarray) -> np.ndarray | None:
        """Categories that were whole numbers are read as numbers again, however those are written."""
        numbers = written_numbers(column.texts.cast(pa.string()))
        values = np.where(numbers.with_point % 1 == 0, numbers.with_point, numbers.with_comma)
        if (((values % 1 != 0) | numbers.is_code | matches(column.texts, r"\.[0-9]{2}")) & ~empty).any():
            return None
        return _whole_if_possible(np.where(empty, np.nan, values)[column.codes])

    def _numbers(self, column: _Column, empty: np.ndarray) -> np.ndarray | _Doubt | None:
        numbers = written_numbers(column.texts.cast(pa.string()))
        point, comma = numbers.with_point, numbers.with_comma
        empty = empty | np.isin(np.where(np.isnan(point), comma, point), self.empty_numbers)
        # Among fractions, a long number is an amount and no identifier.
        is_code = numbers.is_code & ((np.abs(point) < 1e15) | ~(point % 1 > 0).any())
        if not column.meaning and (is_code & ~empty).any():
            return None
        typed = column.spelled(list(column.fractions))
        comma[typed] = point[typed]
        for word, answer in ANSWERS.items() if column.meaning and column.meaning.yes_no else ():
            point[column.spelled([word])] = comma[column.spelled([word])] = answer
        held = self._choose(column, empty, "decimal", {".": point, ",": comma})
        if held is not None:
            self._check_units(column, numbers.units, ~empty & (point != 0) & (comma != 0))
        return held

    def _dates(self, column: _Column, empty: np.ndarray) -> np.ndarray | _Doubt | None:
        day_first, month_first = written_dates(column.texts, expected=bool(column.meaning))
        return self._choose(column, empty, "day_first", {True: day_first, False: month_first})

    def _choose(
        self, column: _Column, empty: np.ndarray, option: str, readings: dict[str | bool, np.ndarray]
    ) -> np.ndarray | _Doubt | None:
        """The one of two readings that fits every cell. None means that the column is text."""
        kind = "numbers" if option == "decimal" else "dates"
        unread = {answer: np.isnan(values) & ~empty for answer, values in readings.items()}
        words = np.logical_and(*unread.values())
        if words.any():
            if not column.meaning and words.sum() > 1 and matches(column.texts, _CODE)[words].all():
                codes = listed(column.texts.filter(pa.array(words)).to_pylist(), 2)
                self.grid.notes.append(f"{quoted(column.name)} holds codes such as {codes}, so it is a category.")
            elif column.meaning or _are_strays(column.counts[words], column.counts[~words & ~empty]):
                raise self._stray_question(column, words, kind)
            return None
        fitting = [answer for answer in readings if not unread[answer].any()]
        if not fitting:
            (one, one_row), (other, other_row) = (self._first(column, failed) for failed in unread.values())
            raise ReadingQuestion(
                f"Column {quoted(column.name)} writes {kind} in two ways: {quoted(one)} in row {one_row:,} and "
                f"{quoted(other)} in row {other_row:,}. Write them all in one way.",
                self._keep_as_text(column),
            )
        self._note_empty(column, empty)
        for values in readings.values():
            values[empty] = None
        differing = np.not_equal(*readings.values()) & ~np.logical_or(*unread.values()) & ~empty
        if len(fitting) == 1:
            self.shown[option].add(fitting[0])
        if differing.any() and (len(fitting) > 1 or self.is_later):
            return _Doubt(column, option, readings, differing, fitting)
        return _whole_if_possible(readings[fitting[0]][column.codes])

    def _stray_question(self, column: _Column, words: np.ndarray, kind: str) -> ReadingQuestion:
        text, row = self._first(column, words)
        strays = column.texts.filter(pa.array(words)).to_pylist()
        others = int(column.counts[words].sum()) - 1
        more = f" and {counted(others, 'other cell')}" if others else ""
        name = quoted(column.name)
        as_empty = {f"Treat {listed(strays, 3)} as empty": replace(self.options, empty=(*self.options.empty, *strays))}
        if column.meaning:
            return ReadingQuestion(
                f"Column {name} should hold {kind}, but has {quoted(text)} in row {row:,}{more}. "
                f"Correct {'those cells' if others else 'that cell'}, or leave {'them' if others else 'it'} empty.",
                as_empty | (self._keep_as_text(column) if self.may_retype else {}),
            )
        return ReadingQuestion(
            f"Column {name} holds {kind}, except for {quoted(text)} in row {row:,}{more}. If its values are codes, "
            f"keep them as text (text=[{name}]). If not, correct {'those cells' if others else 'that cell'}, or treat "
            f"{'them' if others else 'it'} as empty (empty=[{quoted(text)}]).",
            self._keep_as_text(column) | as_empty,
        )

    def _keep_as_text(self, column: _Column) -> dict[str, ReadOptions]:
        return {f"Keep {quoted(column.name)} as text": replace(self.options, text=(*self.options.text, column.name))}

    def _check_units(self, column: _Column, units: pa.Array, counting: np.ndarray) -> None:
        present = units.filter(pa.array(counting)).unique().to_pylist()
        signs = [sign for sign in present if sign]
        clash = present if "%" in signs else signs
        if len(clash) > 1:
            places = (counting & pc.equal(units, sign).to_numpy(zero_copy_only=False) for sign in clash[:2])
            (one, one_row), (other, other_row) = (self._first(column, place) for place in places)
            raise InputError(
                f"Column {quoted(column.name)} mixes units: {quoted(one)} in row {one_row:,} and {quoted(other)} in "
                f"row {other_row:,}. Write them all in one unit."
            )
        if "%" in signs:
            if column.meaning and column.meaning.large and text_key(column.name) not in map(text_key, self.percent):
                text, row = self._first(column, counting)
                raise InputError(
                    f"Column {quoted(column.name)} has {quoted(text)} in row {row:,}, but had no percent signs before, "
                    "and its numbers were too large to be shares. Write them as they were then, without the sign."
                )
            self.percent.append(column.name)
        if signs:
            done = (
                "percentages were read as shares (50% is 0.5)" if "%" in signs else f"the sign {signs[0]} was dropped"
            )
            self.grid.notes.append(f"In {quoted(column.name)}, {done}.")

    def _text(self, column: _Column) -> pd.Series:
        empty = column.spelled([*ALWAYS_EMPTY, *self.empty]) | matches(column.texts, "^(NaN|nan)$")
        # R writes NA for a missing value, but among codes such as US, DE or APAC it is Namibia or North America.
        is_na = matches(column.texts, "^NA$")
        if is_na.any():
            others = ~is_na & ~empty
            is_code = matches(column.texts, "^[A-Z]{2,5}$") & ~column.spelled([_TRUE, _FALSE, "male"])
            among_codes = 3 * column.counts[others & is_code].sum() >= 2 * column.counts[others].sum()
            if among_codes and not column.spelled(["yes"]).any():
                self.grid.notes.append(f'In {quoted(column.name)}, "NA" is kept as a value, like the other codes.')
            else:
                empty |= is_na
        if column.meaning:
            empty &= ~column.spelled([value.lower() for value in column.meaning.values])
        self._note_empty(column, empty)
        texts, codes = column.texts, np.where(empty[column.codes], -1, column.codes)
        # Identifiers, where nearly every cell differs, keep their spelling.
        if len(texts) <= max(len(codes) // 2, _GLANCE):
            written = pd.Categorical.from_codes(codes, pd.Index(texts.to_pylist(), dtype=object))
            merged = pd.Categorical(prepare_column(pd.Series(written), column.name))
            if len(merged.categories) < (~empty).sum():
                kept = set(merged.categories)
                lost = [text for text in written.categories[~empty] if text not in kept]
                self.grid.notes.append(f"In {quoted(column.name)}, merged {listed(lost, 4)} with the usual spelling.")
            texts, codes = pa.array(merged.categories.tolist(), pa.large_string()), merged.codes
        return pd.Series(texts.take(pa.array(codes, mask=codes < 0)), dtype="str")

    def _note_empty(self, column: _Column, empty: np.ndarray) -> None:
        marked = empty & ~column.spelled([""])
        if marked.any():
            cells = counted(int(column.counts[marked].sum()), "cell")
            marks = listed(column.texts.filter(pa.array(marked)).to_pylist())
            self.grid.notes.append(f"In {quoted(column.name)}, treated {cells} holding {marks} as empty.")

    def _first(self, column: _Column, among: np.ndarray) -> tuple[str, int]:
        """The text and the row number of the first cell that holds one of these texts."""
        row = among[column.codes].argmax()
        return column.texts[column.codes[row]].as_py(), int(self.grid.row_numbers[row])


def _reads_some(first: np.ndarray, second: np.ndarray) -> bool:
    return bool(np.mean(np.isnan(first) & np.isnan(second)) < 0.8)


def _spans_two_years(text: str) -> bool:
    """As the school year 2010-11 does."""
    years = re.fullmatch(r"([0-9]{4})[-/]([0-9]{2})", text)
    return bool(years and (int(years[1]) + 1) % 100 == int(years[2]))


def _are_strays(words: np.ndarray, values: np.ndarray) -> bool:
    """Whether words are slips among numbers, rather than categories as in 0, 1, 2, "3+". Both are cell counts."""
    if words.sum() == 1:
        return bool(values.sum() >= 2)
    rare = words.sum() <= 0.02 * values.sum() and len(words) <= len(values)
    return bool(rare or len(values) > max(12, 4 * len(words)))


def _whole_if_possible(values: np.ndarray) -> np.ndarray:
    whole = values.dtype.kind == "f" and all((part == np.floor(part)).all() for part in (values[:_GLANCE], values))
    return values.astype(np.int64) if whole and np.abs(values).max() < LARGEST_EXACT_INTEGER else values


def _in_words(value: np.generic) -> str:
    if isinstance(value, np.datetime64):
        date = pd.Timestamp(value)
        return f"{date.day} {date.month_name()} {date.year}"
    return spelling(value)

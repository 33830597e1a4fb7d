"""Finds which of a sheet's first rows holds the column names, and whether more rows of names follow it."""

import re
from collections import Counter
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np
import pyarrow as pa

from seldonian_core.data.columns import listed, quoted, spelling, text_key
from seldonian_core.data.meanings import MARKS_OF_EMPTY, Settled
from seldonian_core.data.reading.date_text import written_dates
from seldonian_core.data.reading.grid import EMPTY_FILE, Grid, counted
from seldonian_core.data.reading.options import Lines, ReadingQuestion, ReadOptions
from seldonian_core.errors import InputError

_NUMBER_LIKE = re.compile(r"[-+−($€£\s]{0,3}[.,]?\d[\d.,\s']*(e[-+]?\d+)?[%)$€£\s]{0,3}", re.IGNORECASE)
_DATE_LIKE = re.compile(r"\d.*[-/. ].*\d|[a-z]{3}.* \d", re.IGNORECASE)
# What Qualtrics and SurveyMonkey write in their last row of names.
_SURVEY_NAMES = re.compile(r"\{.ImportId.:.*|(Open-Ended )?Response")
_MOST_MORE_NAMES = 2
_LINES_SHOWN, _CELLS_SHOWN = 4, 8
_NUMBER, _DATE, _TEXT, _BLANK = "(number)", "(date)", "(text)", ""


@dataclass(frozen=True)
class Header:
    """The body starts at the place `start`. `names` is None where the sheet has none."""

    start: int
    names: list[str] | None
    more_names: list[int]
    notes: list[str]
    first_lines: Lines

    def describe(self, grid: Grid) -> Grid:
        grid.names_row = 0 if self.names is None else self.start
        grid.first_lines, grid.left_out = self.first_lines, list(self.more_names)
        grid.notes[:0] = self.notes
        return grid


def numbered_names(count: int) -> list[str]:
    return [f"column_{number}" for number in range(1, count + 1)]


def is_number(cell: str) -> bool:
    return len(cell) < 40 and bool(_NUMBER_LIKE.fullmatch(cell))


def find_header(rows: list[list[str]], options: ReadOptions, like: Settled | None) -> Header:
    """Follows the user's option, else the names that were settled earlier, else the look of the rows."""
    head = _Head(rows, options)
    told = options.names_row
    if told is None and like and like.columns:
        told = head.row_naming(like)
    if told and told - 1 not in head.filled:
        raise InputError(f"Row {told} is empty, so it cannot hold the column names. Choose another row.")
    place = told - 1 if told else head.first_of_the_table(named=told is None)
    notes = []
    if place > head.places[0]:
        title = quoted(" ".join(head.filled[head.places[0]].values()))
        notes.append(f"Skipped {counted(place, 'row')} above the table, starting with {title}.")
    if told == 0:
        return Header(place, None, [], notes, head.shown(place - 1))
    more, names = head.more_names(place), rows[place]
    if more:
        notes.append(f"Skipped {counted(len(more), 'more row')} of names, units or questions, below the column names.")
        names = [name.strip() or head.filled[more[0]].get(column, "") for column, name in enumerate(names)]
    return Header(place + 1, names, [row + 1 for row in more], notes, head.shown(max([place, *more])))


class _Head:
    """The rows that are not empty, by place, and what the later half of them shows of each column."""

    def __init__(self, rows: list[list[str]], options: ReadOptions) -> None:
        self.options = options
        filled = ({column: cell.strip() for column, cell in enumerate(row) if cell.strip()} for row in rows)
        self.filled = {place: cells for place, cells in enumerate(filled) if cells}
        self.places = [place for place in self.filled if place + 1 not in options.skip_rows]
        if not self.places:
            raise InputError(EMPTY_FILE)
        self.shapes = _shapes({cell for cells in self.filled.values() for cell in cells.values()}, options)
        later = [self.filled[place] for place in self.places[len(self.places) // 2 :]]
        uses = Counter(column for cells in later for column in cells)
        self.used = sorted(column for column, count in uses.items() if 2 * count > len(later)) or sorted(uses)
        seen = {column: Counter(self.shapes[row[column]] for row in later if column in row) for column in self.used}
        self.valued = {
            column: shape
            for column, counts in seen.items()
            for shape in (_NUMBER, _DATE)
            if 2 * counts[shape] > counts.total() - counts[_BLANK]
        }

    def row_naming(self, like: Settled) -> int | None:
        if all(re.fullmatch(r"column_\d+", name) for name in like.columns):
            return None if like.among(self.filled[self.places[0]].values()) or self._words(self.places[0]) else 0
        found = (
            place + 1 for place in self.places if len(like.among(self.filled[place].values())) >= len(like.columns)
        )
        return next(found, None) if len(like.columns) > 1 else None

    def first_of_the_table(self, named: bool) -> int:
        place = next((place for place in self.places if not self._is_title(place, named)), self.places[0])
        if not named or not self._is_case(place):
            return place
        if len(self.filled.get(place - 1, ())) > 1 and not self._is_case(place := place - 1):
            return place
        raise ReadingQuestion(
            f"Row {place + 1} looks like a case ({listed(self.filled[place].values(), 3)}), not like column names. "
            f"Say that no row holds the names (names_row=0), or which does (such as names_row={place + 1}).",
            {
                "No row holds the column names": replace(self.options, names_row=0),
                f"Row {place + 1} holds the column names": replace(self.options, names_row=place + 1),
            },
            self.shown(place),
        )

    def more_names(self, header: int) -> list[int]:
        """The rows below the names that only say more about the columns, such as a survey's questions."""
        below = [place for place in self.places if place > header and place + 1 not in self.options.keep_rows]
        more: list[int] = []
        for place in below[:_MOST_MORE_NAMES]:
            if self._values(place) or place > header + _MOST_MORE_NAMES:
                break
            more.append(place)
            if place != below[-1] and self._is_surely_no_case(place):
                return more
        for place in more:
            odd = [cell for column, cell in self.filled[place].items() if self._is_foreign(place, column)]
            if len(odd) > 1 and (self.valued or 2 * len(odd) > len(self.filled[place])):
                doubt = f"looks like more column names ({listed(odd, 3)})"
                raise row_question([place + 1], doubt, self.options, self.shown(place))
        return []

    def shown(self, last_known: int) -> Lines:
        """The first lines. A case may become a safety row, so it is shown only as the kinds of its cells."""

        def line(place: int) -> tuple[str, ...]:
            cells = self.filled.get(place, {})
            hidden = cells and place > last_known and (not self.valued or self._values(place))
            texts = (cells.get(column, "") for column in range(min(max(cells, default=-1) + 1, _CELLS_SHOWN)))
            return tuple(self.shapes.get(text, "") if hidden else spelling(text)[:40] for text in texts)

        return tuple(map(line, range(min(last_known + _LINES_SHOWN, self.places[-1]) + 1)))

    def _values(self, place: int) -> list[str]:
        """The row's numbers and dates, in the columns that hold such."""
        cells = self.filled[place]
        return [
            cells[column] for column, shape in self.valued.items() if self.shapes.get(cells.get(column, "")) == shape
        ]

    def _words(self, place: int) -> int:
        """How many other things it has in those columns."""
        cells = self.filled[place]
        return sum(self.shapes.get(cells.get(at, ""), _BLANK) not in (_BLANK, own) for at, own in self.valued.items())

    def _below(self, place: int, column: int) -> list[str]:
        rows = (self.filled[later] for later in self.places if later > place)
        return [text_key(row[column]) for row in rows if column in row and row != self.filled[place]]

    def _is_title(self, place: int, named: bool) -> bool:
        cells, columns = self.filled[place], list(self.filled[place])
        if not named and len(columns) > 1 and self._is_case(place):
            return False
        following = next((later for later in self.places if later > place), place)
        if len(self._values(place)) > self._words(place) and (not named or len(columns) > 2):
            return named and self._words(following) > len(self._values(following))
        short = len(columns) < len(self.used) and len(columns) <= 2 and columns[0] <= self.used[0]
        above_names = following > place and bool(self.valued) and self._words(following) == len(self.valued)
        has_gaps = bool(set(self.used[1:]) - set(columns)) and len(self.filled[following]) > len(columns)
        stamped = any(cell.endswith(":") or self.shapes[cell] == _DATE for cell in cells.values())
        set_apart = following > place + 1 or cells[columns[0]].startswith("#")
        return (
            short
            or 2 * len(columns) < len(self.used)
            or (above_names and (set_apart or has_gaps or stamped or len(self._values(place)) == 1))
            or (not self.valued and has_gaps and stamped)
        )

    def _is_case(self, place: int) -> bool:
        values = self._values(place)
        if self._words(place) >= max(len(values), 1):
            return False
        if values and not _are_names(values):
            return True
        # A column's name is seldom among its values.
        own = (column for column, cell in self.filled[place].items() if self.shapes[cell] != _BLANK)
        below = {column: self._below(place, column) for column in own}
        repeating = [column for column, keys in below.items() if len(set(keys)) < len(keys)]
        recurring = sum(text_key(self.filled[place][column]) in below[column] for column in repeating)
        return 2 * recurring > len(repeating)

    def _is_surely_no_case(self, place: int) -> bool:
        cells = self.filled[place]
        surveyed = sum(
            text_key(cell) not in self._below(place, at) for at, cell in cells.items() if _SURVEY_NAMES.fullmatch(cell)
        )
        text = "".join(cells.values())
        return surveyed > (not self.valued and "ImportId" not in text) or set(text) <= set("-=")

    def _is_foreign(self, place: int, column: int) -> bool:
        cell, below = self.filled[place][column], self._below(place, column)
        few_values = 4 * len(set(below)) <= len(below) > 0
        return self.shapes[cell] == _TEXT and text_key(cell) not in below and (column in self.valued or few_values)


def row_question(rows: list[int], doubt: str, options: ReadOptions, first_lines: Lines = ()) -> ReadingQuestion:
    """Asks whether rows are cases."""
    one = len(rows) == 1
    which, it = f"{rows[0]:,}" + ("" if one else f" and {len(rows) - 1:,} more"), "it" if one else "them"
    return ReadingQuestion(
        f"Row {which} {doubt}, and may be no {'case' if one else 'cases'}. "
        f"Say whether to leave {it} out (skip_rows={rows[:50]}) or keep {it} (keep_rows={rows[:50]}).",
        {
            f"Leave row {which} out": replace(options, skip_rows=(*options.skip_rows, *rows)),
            f"Row {which} {'is a case' if one else 'are cases'}: keep {it}": replace(
                options, keep_rows=(*options.keep_rows, *rows)
            ),
        },
        first_lines,
    )


def _shapes(cells: set[str], options: ReadOptions) -> dict[str, str]:
    marks = MARKS_OF_EMPTY | {"-", ".", *map(text_key, options.empty)}
    shapes = {cell: _BLANK if cell.lower() in marks else _NUMBER if is_number(cell) else _TEXT for cell in cells}
    if maybe := [cell for cell in cells if len(cell) < 50 and _DATE_LIKE.search(cell) and len(cell) > 5]:
        undated = np.logical_and(*map(np.isnat, written_dates(pa.array(maybe))))
        shapes |= {cell: _DATE for cell, no in zip(maybe, undated, strict=True) if not no}
    return shapes


def _are_names(cells: list[str]) -> bool:
    """Whether numbers are names like 0, 1, 2 or 2010, 2020."""
    if len(cells) < 2 or not all(cell.isascii() and cell.isdecimal() for cell in cells):
        return False
    numbers = list(map(int, cells))
    return numbers == list(range(len(cells))) or all(1800 <= one < other <= 2100 for one, other in pairwise(numbers))

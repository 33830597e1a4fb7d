"""What every format but Parquet is first turned into: cells of text, whose types are yet to be decided."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa

from seldonian_core.data.columns import spelling
from seldonian_core.data.reading.options import Lines
from seldonian_core.errors import InputError

EMPTY_FILE = "The file holds no table. It needs a row of column names and at least one row of values."


@dataclass
class Grid:
    """The cells below the column names, with each row's number as a spreadsheet shows it.

    `fractions` has, for each column, the texts of the fractions that the file itself types as numbers. `names_row` is
    None where the format names its columns, and `left_out` has the rows below it that are no cases.
    """

    names: list[str]
    columns: list[pa.ChunkedArray]
    row_numbers: np.ndarray
    usual_decimal: str | None
    notes: list[str] = field(default_factory=list)
    fractions: list[set[str]] = field(default_factory=list)
    index: pa.ChunkedArray | None = None
    sheet: str | None = None
    names_row: int | None = None
    first_lines: Lines = ()
    left_out: list[int] = field(default_factory=list)

    def keep_columns(self, places: Sequence[int]) -> None:
        self.names, self.columns = [self.names[at] for at in places], [self.columns[at] for at in places]
        self.fractions = [self.fractions[at] for at in places if self.fractions]


def typed_grid(names: list[str], columns: Iterable[Sequence[object]], first_row: int = 1) -> Grid:
    """From cells that have types of their own. None and NaN are empty."""
    texts, fractions = [], []
    for cells in columns:
        spelt = ["" if cell is None or cell != cell else spelling(cell) for cell in cells]
        fractions.append({text for cell, text in zip(cells, spelt, strict=True) if type(cell) is float and "." in text})
        try:
            texts.append(pa.chunked_array([spelt], pa.string()))
        except UnicodeError as error:
            raise InputError("The file holds half of a character, so it is damaged. Export it again.") from error
    rows = len(texts[0]) if texts else 0
    return Grid(names, texts, np.arange(first_row, first_row + rows), ".", fractions=fractions)


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"

"""Reads a table from a file as people really save it."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import IO, Any, Protocol

import pandas as pd
import pyarrow as pa

from seldonian_core.data.columns import listed, plain_value, quoted, spelling, text_key
from seldonian_core.data.limits import MAX_UPLOAD_BYTES, check_size
from seldonian_core.data.meanings import Habits, Settled
from seldonian_core.data.reading import formats
from seldonian_core.data.reading.cells import read_cells
from seldonian_core.data.reading.grid import Grid
from seldonian_core.data.reading.layout import tidy
from seldonian_core.data.reading.options import Lines, ReadOptions
from seldonian_core.errors import InputError


class HasColumns(Protocol):
    @property
    def settled(self) -> Settled: ...


@dataclass(frozen=True)
class ReadTable:
    """A table, what was done to get it in plain words, and a workbook's sheets or a zip's files.

    `as_typed`, if asked for, has the same rows as the text in the file ("00123", "$5"), to be handed back with scores.
    The last three say how a sheet is laid out, as in `Grid`.
    """

    table: pd.DataFrame
    notes: list[str] = field(default_factory=list)
    sheets: list[str] = field(default_factory=list)
    as_typed: pd.DataFrame | None = None
    sheet: str | None = None
    names_row: int | None = None
    first_lines: Lines = ()
    left_out: tuple[int, ...] = ()


def read_table(
    source: str | os.PathLike[str] | IO[bytes] | IO[str],
    *,
    like: HasColumns | None = None,
    sheet: str | int | None = None,
    names_row: int | None = None,
    skip_rows: Sequence[int] = (),
    keep_rows: Sequence[int] = (),
    decimal: str | None = None,
    day_first: bool | None = None,
    empty: Sequence[str] = (),
    text: Sequence[str] = (),
    encoding: str | None = None,
) -> pd.DataFrame:
    """The table in a file: CSV or the like, a workbook, Parquet, JSON lines, SPSS, Stata or SAS, packed or not.

    Parameters
    ----------
    source
        A path, or an open file.
    like
        A model. Its columns are read as they were in training, whatever this file's rows would suggest.
    sheet
        A sheet of a workbook or a file in a zip, by its name or its position from 0.
    names_row
        The row of column names, counting from 1 as a spreadsheet does. 0 says that there is none.
    skip_rows, keep_rows
        Rows that are no cases, and rows that are cases although they look like totals or names.
    decimal, day_first
        They settle values such as 1.234 and 01/02/2024.
    empty
        More spellings of an empty cell.
    text
        Columns to keep as they are written, such as codes.
    encoding
        The text's encoding, if it is neither Unicode nor Windows-1252.

    Returns
    -------
    pandas.DataFrame

    Examples
    --------
    >>> import io
    >>> read_table(io.StringIO("7;2,5\\n8;3,5"), names_row=0)["column_2"].tolist()
    [2.5, 3.5]
    """
    if like is not None and not isinstance(getattr(like, "settled", None), Settled):
        raise InputError(f"like must be a model, from a result or from load_model, not {type(like).__name__}.")
    words = (tuple(map(spelling, _as_tuple(empty))), tuple(map(str, _as_tuple(text))))
    rows = (_as_tuple(skip_rows), _as_tuple(keep_rows))
    options = ReadOptions(decimal, day_first, *words, encoding, plain_value(names_row), *rows)
    return read_file(source, sheet, options, like=None if like is None else like.settled).table


def read_file(
    source: str | os.PathLike[str] | IO[bytes] | IO[str],
    sheet: str | int | None = None,
    options: ReadOptions | None = None,
    *,
    like: Settled | None = None,
    keep_typed: bool = False,
) -> ReadTable:
    """As `read_table`, with the notes."""
    if not isinstance(source, str | os.PathLike) and not hasattr(source, "read"):
        raise InputError(f"A table is read from a path or an open file, not from {type(source).__name__}.")
    name = os.fspath(source) if isinstance(source, str | os.PathLike) else str(getattr(source, "name", "the file"))
    try:
        if isinstance(source, str | os.PathLike):
            path = Path(source).expanduser()
            _check_bytes(path.stat().st_size)
            with path.open("rb") as file:
                content: bytes | str = file.read(path.stat().st_size or MAX_UPLOAD_BYTES + 1)
        else:
            content = source.read(MAX_UPLOAD_BYTES + 1)
        if isinstance(content, str):
            content, options = content.encode(), replace(options or ReadOptions(), encoding="utf-8")
    except (OSError, UnicodeError) as error:
        raise InputError(f'Cannot read "{name}": {getattr(error, "strerror", None) or error}.') from error
    return read_content(content, Path(name).name, sheet, options, like=like, keep_typed=keep_typed)


def read_content(
    content: bytes,
    name: str,
    sheet: str | int | None = None,
    options: ReadOptions | None = None,
    *,
    like: Settled | None = None,
    keep_typed: bool = False,
) -> ReadTable:
    """The table in a file's bytes. The format is told from the bytes, and `name` is only for messages.

    `like` is what an earlier table settled. It decides the types of cells that are text, and respells no category.
    """
    options = options or ReadOptions()
    _check_bytes(len(content))
    found, files, chosen, catalogue = formats.format_of(content, name), [], None, None
    if found in formats.PACKED:
        if found == "zip":
            files = formats.zipped_tables(content, name)
            chosen, sheet = (files[0], sheet) if len(files) == 1 else (formats.find_sheet(files, sheet or 0), None)
            content, catalogue = formats.unzipped(content, chosen, name)
        else:
            content = formats.unpacked(content, found, name)
        if (found := formats.format_of(content, name := chosen or name)) in formats.PACKED:
            raise InputError(f"{quoted(name)} is packed twice. Unpack it once.")
    if found == "parquet":
        reading = _from_parquet(content, options)
    else:
        reading = _from_grid(*_read_grid(content, found, sheet, options, like, catalogue), options, like, keep_typed)
    if len(files) > 1:
        note = f"Read {quoted(chosen)}. The zip holds {listed(files)}."
        reading = replace(reading, notes=[note, *reading.notes], sheets=files, sheet=chosen)
    return reading


def _read_grid(
    content: bytes,
    found: str,
    sheet: str | int | None,
    options: ReadOptions,
    like: Settled | None,
    labels: bytes | None,
) -> tuple[Grid, list[str]]:
    # The readers are imported here because they load slowly, and a file needs only one.
    if found == "workbook":
        from seldonian_core.data.reading.workbook import read_workbook

        return read_workbook(content, sheet, options, like)
    if found == "text":
        from seldonian_core.data.reading.delimited import read_text

        return read_text(content, options, like), []
    from seldonian_core.data.reading.records import read_statistics

    return read_statistics(content, found, options.encoding, labels), []


def _from_grid(
    grid: Grid, sheets: list[str], options: ReadOptions, like: Settled | None, keep_typed: bool
) -> ReadTable:
    if grid.names_row is None:
        _refuse_row_options(options)
    tidy(grid, options)
    check_size(len(grid.row_numbers), len(grid.names))
    as_typed = _as_typed(grid) if keep_typed else None
    table = read_cells(grid, options, like if like and like.suits(grid.names) else None)
    pa.default_memory_pool().release_unused()
    layout = (grid.names_row, grid.first_lines, tuple(sorted(set(grid.left_out))))
    return ReadTable(table, grid.notes, sheets, as_typed, grid.sheet, *layout)


def _from_parquet(content: bytes, options: ReadOptions) -> ReadTable:
    from seldonian_core.data.reading.parquet import read_parquet

    _refuse_row_options(options)
    stored = table = read_parquet(content)
    if marks := set(map(text_key, options.empty)):
        table = Habits(empty=options.empty).mark(
            table.apply(lambda cells: cells.mask(cells.map(text_key, na_action="ignore").isin(marks)))
        )
    return ReadTable(table, as_typed=stored)


def _refuse_row_options(options: ReadOptions) -> None:
    if options.names_row is not None or options.skip_rows:
        raise InputError("This kind of file names its own columns and holds only cases. Leave out the options on rows.")


def _as_typed(grid: Grid) -> pd.DataFrame:
    columns = ({} if grid.index is None else {"": grid.index}) | dict(zip(grid.names, grid.columns, strict=True))
    return pd.DataFrame({name: pd.Series(cells, dtype="str") for name, cells in columns.items()}, copy=False)


def _as_tuple(values: Any) -> tuple[Any, ...]:
    return tuple(map(plain_value, values if isinstance(values, Iterable) and not isinstance(values, str) else [values]))


def _check_bytes(size: int) -> None:
    if size > MAX_UPLOAD_BYTES:
        raise InputError(
            f"The file is larger than {MAX_UPLOAD_BYTES >> 30} GB, which is the limit. "
            "Remove columns that are not needed, or save it as Parquet."
        )

"""Reads a file of text: CSV and its relatives, or JSON."""

import codecs
import csv
import io
import re
from collections import Counter
from dataclasses import replace
from itertools import islice

import chardet
import numpy as np
import pyarrow as pa
import pyarrow.csv

from seldonian_core.data.columns import quoted
from seldonian_core.data.limits import check_size
from seldonian_core.data.meanings import Settled
from seldonian_core.data.reading.grid import EMPTY_FILE, Grid
from seldonian_core.data.reading.header import find_header, is_number, numbered_names
from seldonian_core.data.reading.options import HEAD_ROWS, ReadingQuestion, ReadOptions
from seldonian_core.data.reading.records import read_json
from seldonian_core.errors import InputError

# Of two that split the lines equally well, the earlier is the less likely to be part of a value.
_DELIMITERS = "\t;|,"
_ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"]
_CODE_PAGES = ["cp874", "cp932", "gb18030", "cp949", "big5", *(f"cp{page}" for page in range(1250, 1257))]
_FOREIGN_WORD = re.compile(rb"(?<![\x80-\xff])(?=([\x80-\xff])\1*+[\x80-\xff])[\x80-\xff]{3,20}")
_JSON = re.compile(rb'(?:(?:#|//|```).*\n){0,9}\s*(\[\s*)?\{\s*"|\s*\[\s*\[')
_DECIMAL_COMMA = re.compile(r"-?[0-9.]+(,[0-9]+)?")
_SNIFFED_LINES = 40
_LONGEST_LINE = 2**20
_MOST_ODD_ROWS = 10_000
_RESAVE = 'Save it again as "CSV UTF-8" or as .xlsx.'
# Arrow would read an unclosed quotation to the end of the file as one cell. A last row of our own shows if it did.
_END = "\x00end"


def read_text(content: bytes, options: ReadOptions, like: Settled | None) -> Grid:
    encoding = options.encoding or chardet.detect(
        content, max_bytes=len(content) or 1, include_encodings=_ENCODINGS, compat_names=False
    ).get("encoding")
    guessed = not options.encoding and encoding in ("cp1252", None) and not content.isascii()
    if guessed and like and like.habits.encoding:
        encoding = like.habits.encoding
    elif guessed:
        _ask_about_alphabet(content, options)
    try:
        text = content.decode(encoding or "utf-8")
        content = (content if encoding == "utf-8" else text.encode()).removeprefix(codecs.BOM_UTF8)
        del text
    except (ValueError, LookupError, TypeError) as error:
        raise InputError(
            f"The file is not text in {options.encoding or 'UTF-8, UTF-16 or Windows-1252'}. {_RESAVE}"
        ) from error
    grid = read_json(content) if _JSON.match(content) else _read_delimited(content, options, like)
    if guessed:
        name = "Windows-1252" if encoding == "cp1252" else encoding
        grid.notes.insert(0, f"Read as {name} text. If letters look wrong: {_RESAVE}")
    return grid


def _ask_about_alphabet(content: bytes, options: ReadOptions) -> None:
    """Western words seldom have three accented letters in a row, as those of other alphabets do. €€€ is no word."""
    start = content[: 2**20]
    if not (word := _FOREIGN_WORD.search(start)):
        return
    other = chardet.detect(start[word.start() :], include_encodings=_CODE_PAGES, compat_names=False)["encoding"]
    if other and other != "cp1252":
        words = {page: quoted(word[0].decode(page, "ignore")) for page in (other, "cp1252")}
        raise ReadingQuestion(
            "The file is not in Unicode, so one of its words could be "
            + " or ".join(f'{text} (encoding="{page}")' for page, text in words.items())
            + f". Say which. Or: {_RESAVE}",
            {f"It is {text}": replace(options, encoding=page) for page, text in words.items()},
        )


def _read_delimited(content: bytes, options: ReadOptions, like: Settled | None, delimiter: str = "") -> Grid:
    stream = io.TextIOWrapper(io.BytesIO(content), "utf-8", newline="")
    lines = list(islice(iter(lambda: stream.readline(_LONGEST_LINE), ""), HEAD_ROWS))
    if not lines:
        raise InputError(EMPTY_FILE)
    if binary := next((number for number, line in enumerate(lines, 1) if "\x00" in line), None):
        raise InputError(f"Line {binary} holds a zero byte, so the file is damaged or is not text. {_RESAVE}")
    if long := next((number for number, line in enumerate(lines, 1) if len(line) == _LONGEST_LINE), None):
        raise InputError(f"Line {long} is longer than {_LONGEST_LINE:,} characters, which is the limit. {_RESAVE}")
    delimiter = delimiter or _delimiter(lines)
    if delimiter == " ":
        return _read_delimited(_rewritten(content, " "), options, like, "\t")
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    try:
        head, line_ends = zip(*((_within_limit(row), reader.line_num) for row in reader), strict=True)
    except csv.Error as error:
        raise InputError(f"Line {reader.line_num} is too long, or a quotation mark above it is not closed.") from error
    if _pads_quotes(lines, head, delimiter):
        return _read_delimited(_rewritten(content, delimiter), options, like, delimiter)
    header = find_header([[] if _declared(delimiter.join(row)) else row for row in head], options, like)
    names, start = header.names or [], header.start
    widths = Counter(len(row) for row in head[start:] if sum(bool(cell.strip()) for cell in row) > 1)
    width = max(len(names), 1) if len(names) in widths or not widths else widths.most_common(1)[0][0]
    grid = _read_body(content, delimiter, width, (0, *line_ends)[start], start + 1, options)
    grid.names = _fit_names(names or numbered_names(width), grid)
    return header.describe(grid)


def _within_limit(row: list[str]) -> list[str]:
    check_size(0, len(row))
    return row


def _pads_quotes(lines: list[str], head: tuple[list[str], ...], delimiter: str) -> bool:
    """Whether a space comes before an opening quotation mark, which Arrow would then take for text."""
    if not any(f'{delimiter} "' in line for line in lines):
        return False
    plain = csv.reader(lines, delimiter=delimiter)
    return any(
        [cell.strip() for cell in one] != [cell.strip() for cell in other]
        for one, other in zip(plain, head, strict=False)
    )


def _rewritten(content: bytes, delimiter: str) -> bytes:
    """With every cell quoted. Columns that spaces separate come out separated by tabs."""
    source, target = io.StringIO(content.decode(), newline=""), io.StringIO(newline="")
    lines = map(_single_spaced, source) if delimiter == " " else source
    rows = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True)
    try:
        csv.writer(target, delimiter=delimiter.replace(" ", "\t"), quoting=csv.QUOTE_ALL).writerows(rows)
    except csv.Error as error:
        raise InputError(f"A quotation mark near row {rows.line_num:,} is out of place. {_RESAVE}") from error
    return target.getvalue().encode()


def _single_spaced(line: str) -> str:
    return " ".join(line.split())


def _declared(line: str) -> str | None:
    """The separator named by Excel's `sep=;` line."""
    return match[1] if (match := re.fullmatch(r'"?sep=([,;\t|])"?\s*', line)) else None


def _delimiter(lines: list[str]) -> str:
    """The one that splits the most lines into the same number of cells."""
    if declared := _declared(lines[0]):
        return declared
    unquoted = re.sub(r'"[^"]*"', '""', "".join(lines[:_SNIFFED_LINES]))
    sample = [line for line in unquoted.splitlines() if line.strip()]
    if len(sample) > 1 and "," not in sample[0] and "," in unquoted and all(map(_DECIMAL_COMMA.fullmatch, sample[1:])):
        return ";"

    def evenly_split(delimiter: str | None) -> list[list[str]]:
        rows = [cells for line in sample if len(cells := line.split(delimiter)) > 1]
        usual = Counter(map(len, rows)).most_common(1)
        return [cells for cells in rows if len(cells) == usual[0][0]]

    best = max(_DELIMITERS, key=lambda delimiter: len(evenly_split(delimiter)))
    marked, spaced = evenly_split(best), evenly_split(None)
    # Words have spaces too. Spaces separate columns only where numbers stand alone between them, under as many names.
    if spaced and len(spaced) >= max(len(marked), 0.75 * len(sample), 2):
        numbers = [sum(is_number(cell) and cell[-1] not in _DELIMITERS for cell in cells) for cells in spaced]
        first = next((line.split() for line in sample if not line.startswith("#")), [])
        numbered = len(first) > 1 and [cells[0] for cells in spaced[:3]] == ["1", "2", "3"]  # as R writes its rows
        named = first == spaced[0] or not numbers[0] or set(first) == {'""'} or numbered
        if len(marked) < len(spaced) or len(marked[0]) < min(numbers):
            best = " " if named and any(numbers) else best
    return best if marked or best == " " else ","


def _read_body(body: bytes, delimiter: str, width: int, skipped: int, first_row: int, options: ReadOptions) -> Grid:
    odd: list[pyarrow.csv.InvalidRow] = []

    def set_aside(row: pyarrow.csv.InvalidRow) -> str:
        odd.append(row)
        return "skip" if len(odd) < _MOST_ODD_ROWS else "error"

    labels = [str(place) for place in range(width)]
    batches, rows, complete = [], 0, True
    try:
        with pyarrow.csv.open_csv(
            pa.BufferReader(body + f"\n{_END}{delimiter * width}\n".encode()),
            pyarrow.csv.ReadOptions(use_threads=False, block_size=2**23, skip_rows=skipped, column_names=labels),
            pyarrow.csv.ParseOptions(
                delimiter=delimiter, newlines_in_values=True, ignore_empty_lines=False, invalid_row_handler=set_aside
            ),
            pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(labels, pa.string())),
        ) as reader:
            for batch in reader:
                batches.append(batch)
                rows += len(batch)
                check_size(rows - _MOST_ODD_ROWS, width)
    except pa.ArrowInvalid:
        complete = False
    complete = complete and bool(odd) and odd.pop().text.startswith(_END)
    # The line break before our own row adds an empty row when the file already ends with one.
    rows -= complete and rows > 0 and body.endswith(b"\n")
    odd_numbers = np.array([row.number - skipped - 1 + first_row for row in odd], np.int32)
    numbers = np.setdiff1d(np.arange(first_row, first_row + rows + len(odd), dtype=np.int32), odd_numbers, True)
    columns = pa.Table.from_batches(batches).slice(0, rows).columns if batches else []
    grid = Grid([], columns, numbers, usual_decimal="." if delimiter == "," else None)
    if not complete and len(odd) < _MOST_ODD_ROWS - 1:
        raise InputError(
            f"A quotation mark near row {first_row + max(rows + len(odd) - 1, 0):,} is never closed. "
            "Remove it, or add the closing one."
        )
    for row, number in zip(odd, odd_numbers, strict=True):
        if number not in options.skip_rows:
            _judge_odd_row(row, number, delimiter, grid, complete)
    if not complete or not rows:
        raise InputError(EMPTY_FILE if complete else f"The file has too many rows of uneven length. {_RESAVE}")
    return grid


def _judge_odd_row(row: pyarrow.csv.InvalidRow, number: int, delimiter: str, grid: Grid, complete: bool) -> None:
    """A row of the wrong length may be blank or a closing remark. Any other could put values in the wrong columns."""
    if not row.text.strip(f"{delimiter} \t\x1a"):
        return
    below = int(np.searchsorted(grid.row_numbers, number))
    if complete and row.actual_columns == 1 and below and len(grid.row_numbers) - below < 10:
        nothing_below = not any(any(column[below:].to_pylist()) for column in grid.columns)
        if nothing_below and re.search(r"[^\W\d]\W* ", row.text):
            grid.notes.append(f"Dropped row {number:,} ({quoted(row.text)}), a note below the table.")
            return
    raise InputError(
        f"Row {number:,} has {row.actual_columns} cells where the table has {row.expected_columns}: "
        f"{quoted(row.text)}. Complete that row, or put quotation marks round any value that contains {delimiter!r}."
    )


def _fit_names(names: list[str], grid: Grid) -> list[str]:
    width = len(grid.columns)
    if len(names) >= width and not any(name.strip() for name in names[width:]):
        return names[:width]
    if len(names) < width and all(column.unique().to_pylist() == [""] for column in grid.columns[len(names) :]):
        return names + [""] * (width - len(names))
    # R's write.table starts each row with its number, and gives that column no name.
    if len(names) == width - 1 and grid.columns[0][:3].to_pylist() == ["1", "2", "3"]:
        return ["", *names]
    raise InputError(
        f"The file has {len(names)} column names, but its rows have {width} cells. Give every column a name, and put "
        "quotation marks round any value that contains the separator."
    )

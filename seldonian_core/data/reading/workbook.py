"""Reads one sheet of a workbook (.xlsx, .xls or .ods) into a grid of text."""

import io
import re
import zipfile
import zlib
from xml.parsers import expat

import numpy as np
from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from seldonian_core.data.columns import listed, quoted, spelling
from seldonian_core.data.limits import MAX_SHEET_CELLS, MAX_XLSX_UNPACKED_BYTES, check_size, check_unpacked
from seldonian_core.data.meanings import Settled
from seldonian_core.data.reading.apart import apart
from seldonian_core.data.reading.formats import find_sheet
from seldonian_core.data.reading.grid import EMPTY_FILE, Grid, typed_grid
from seldonian_core.data.reading.header import find_header, numbered_names
from seldonian_core.data.reading.options import HEAD_ROWS, ReadOptions
from seldonian_core.errors import InputError

_CELL_ADDRESS = re.compile(rb"""\sr=["']([A-Z]{1,3})([0-9]{1,10})["']""")
_SHARED_TEXT = re.compile(rb"""t=["']s["'][^<]{0,200}<(?:\w+:)?v>([0-9]{1,10})<""")
_SHARED_TEXT_END = re.compile(rb"</(?:\w+:)?si>|<(?:\w+:)?si/>")
_NOT_A_WORKBOOK = (
    "The file is not a readable workbook: it is damaged, has a password, or is another kind of Office document. "
    "Open it in its own program, and save the table as .xlsx or CSV."
)
_DAMAGE = (zipfile.BadZipFile, zlib.error, CalamineError, expat.ExpatError, EOFError, RuntimeError, OSError, ValueError)


def read_workbook(
    content: bytes, sheet: str | int | None, options: ReadOptions, like: Settled | None
) -> tuple[Grid, list[str]]:
    """The chosen sheet, or else the first visible one that holds a table, and the names of all the sheets."""
    arguments = (content, sheet, options, like)
    return _read(*arguments) if content.startswith(b"PK") else apart(_read, *arguments)


def _read(
    content: bytes, sheet: str | int | None, options: ReadOptions, like: Settled | None
) -> tuple[Grid, list[str]]:
    try:
        if content.startswith(b"PK"):
            _check_unpacked_size(content)
        book = CalamineWorkbook.from_filelike(io.BytesIO(content))
        pages = [page for page in book.sheets_metadata if page.typ == SheetTypeEnum.WorkSheet]
        sheets = [page.name for page in pages]
        visible = [page.name for page in pages if page.visible == SheetVisibleEnum.Visible]
        rows: list[list] = []
        for name in visible if sheet is None else [find_sheet(sheets, sheet)]:
            page = book.get_sheet_by_name(name, load_merged_cells=False)
            if page.height > 1 and (not rows or page.width > 1):
                chosen, rows = name, page.to_python(skip_empty_area=False)
                if page.width > 1:
                    break
    except InputError:
        raise
    except _DAMAGE as error:
        raise InputError(_NOT_A_WORKBOOK) from error
    if not rows:
        raise InputError(EMPTY_FILE)
    check_size(len(rows), len(rows[0]))
    header = find_header([list(map(spelling, row)) for row in rows[:HEAD_ROWS]], options, like)
    if header.start == len(rows):
        raise InputError(EMPTY_FILE)
    names = header.names or numbered_names(len(rows[0]))
    grid = header.describe(typed_grid(names, zip(*rows[header.start :], strict=True), header.start + 1))
    grid.sheet = chosen
    grid.notes[:0] = [f"Read the sheet {quoted(chosen)}. The sheets are {listed(sheets)}."] * (len(sheets) > 1)
    return grid, sheets


def _check_unpacked_size(content: bytes) -> None:
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        check_unpacked(sum(part.file_size for part in archive.infolist()), MAX_XLSX_UNPACKED_BYTES)
        names = [name for name in archive.namelist() if name.endswith(".xml")]
        shared = b"".join(archive.read(name) for name in names if name.lower().endswith("sharedstrings.xml"))
        lengths = np.diff([0, *(end.end() for end in _SHARED_TEXT_END.finditer(shared)), len(shared)])
        for name in names:
            cells, text_bytes = _measure_ods(archive) if name == "content.xml" else _measure(archive, name, lengths)
            # The reader allocates a sheet's whole rectangle, so one far-off cell in a tiny file could fill the memory.
            if cells > MAX_SHEET_CELLS:
                raise InputError(
                    f"A sheet of the workbook spans more than {MAX_SHEET_CELLS:,} cells, which is the limit. "
                    "Delete stray cells far from the table, or save the sheet as CSV."
                )
            check_unpacked(text_bytes, MAX_XLSX_UNPACKED_BYTES)


def _measure_ods(archive: zipfile.ZipFile) -> tuple[int, int]:
    """As `_measure`, for all the sheets together. Here a row or a cell says how often it is repeated."""
    cells = text_bytes = row = column = height = width = rows = columns = 0

    def start(tag: str, own: dict[str, str]) -> None:
        nonlocal cells, row, column, height, width, rows, columns
        if tag == "table:table":
            cells, row, height, width = cells + height * width, 0, 0, 0
        elif tag == "table:table-row":
            rows = abs(int(own.get("table:number-rows-repeated", 1)))
            row, column = row + rows, 0
        elif tag.endswith("table-cell"):
            columns = abs(int(own.get("table:number-columns-repeated", 1)))
            column += columns
            if any(name.startswith("office:") or name == "table:formula" for name in own):
                height, width = row, max(width, column)
                count(len(own.get("office:string-value", "")) + len(own.get("table:formula", "")))
        elif tag == "text:s":
            count(abs(int(own.get("text:c", 1))))

    def count(letters: int) -> None:
        nonlocal text_bytes
        text_bytes += letters * rows * columns

    parser = expat.ParserCreate()
    parser.StartElementHandler, parser.CharacterDataHandler = start, lambda text: count(len(text.strip()))
    with archive.open("content.xml") as part:
        parser.ParseFile(part)
    return cells + height * width, text_bytes


def _measure(archive: zipfile.ZipFile, name: str, lengths: np.ndarray) -> tuple[int, int]:
    """The cells in a sheet's rectangle, and the size of its shared texts once each cell has its own copy."""
    height, text_bytes, tail = 0, 0, b""
    letters: set[bytes] = set()
    with archive.open(name) as part:
        while block := part.read(2**22):
            addresses = _CELL_ADDRESS.findall(tail + block)
            letters.update(column for column, _ in addresses)
            height = max(height, max((int(row) for _, row in addresses), default=0))
            text_bytes += int(lengths.take(np.array(_SHARED_TEXT.findall(block), np.int64), mode="clip").sum())
            tail = block[-32:]
    widths = (sum((letter - 64) * 26**power for power, letter in enumerate(column[::-1])) for column in letters)
    return height * max(widths, default=0), text_bytes

"""Drops the rows and columns of a sheet that are not data."""

import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from seldonian_core.data.columns import listed, quoted, spelling, text_key, unique_names
from seldonian_core.data.reading.grid import EMPTY_FILE, Grid, counted
from seldonian_core.data.reading.header import is_number, row_question
from seldonian_core.data.reading.number_text import matches, plain_numbers, written_numbers
from seldonian_core.data.reading.options import HEAD_ROWS, ReadOptions
from seldonian_core.errors import InputError

_TOTAL = r"(?i)^((.* |sub-?)?totals?:?|total .*)$"
_SUMMARY = re.compile(r"((grand )?totals?|sum|summe|gesamt|overall|average|avg|mean|median):?")
_MOST_FOOTER_ROWS = 10
_ROWS_BEYOND_CHANCE = 20


def tidy(grid: Grid, options: ReadOptions) -> None:
    """Trims the cells, drops what is not data, and makes the names distinct."""
    grid.names = [spelling(name) for name in grid.names]
    filled = np.zeros(len(grid.row_numbers), np.int16)
    wanted = []
    for place, name in enumerate(grid.names):
        grid.columns[place] = column = pc.utf8_trim_whitespace(grid.columns[place])
        holds = pc.binary_length(column).to_numpy() > 0
        filled += holds
        if name or holds.any():
            wanted.append(place)
    if not filled.any():
        raise InputError(EMPTY_FILE)
    if len(wanted) < len(grid.names):
        grid.notes.append(f"Dropped {counted(len(grid.names) - len(wanted), 'empty column')}.")
        grid.keep_columns(wanted)
    if grid.names_row is not None:
        _drop_rows(grid, filled, options)
    if len(grid.names) > 1 and grid.names[0] in ("", "Unnamed: 0") and _numbers_the_rows(grid.columns[0]):
        grid.notes.append("Dropped the first column, which has no name and only numbers the rows.")
        grid.index = grid.columns[0]
        grid.keep_columns(range(1, len(grid.names)))
    names = unique_names(grid.names)
    if renamed := [new for old, new in zip(grid.names, names, strict=True) if old != new]:
        grid.notes.append(f"Columns with a missing or repeated name are now called {listed(renamed)}.")
    grid.names = names


def _drop_rows(grid: Grid, filled: np.ndarray, options: ReadOptions) -> None:
    keep = filled > 0
    if not keep.all():
        grid.notes.append(f"Dropped {counted(int((~keep).sum()), 'empty row')}.")
    if options.skip_rows:
        grid.notes.append(f"Left out {counted(len(set(options.skip_rows)), 'row')}, as you asked.")
    grid.left_out += options.skip_rows
    if grid.left_out:
        keep &= ~np.isin(grid.row_numbers, grid.left_out)
    repeats = keep.copy()
    for name, column in zip(grid.names, grid.columns, strict=True):
        if repeats.any():
            repeats &= pc.equal(pc.utf8_ltrim(column, "\ufeff"), name).to_numpy()
    if repeats.any():
        grid.notes.append(f"Dropped {counted(int(repeats.sum()), 'row')} repeating the column names.")
        keep &= ~repeats
    kept = np.flatnonzero(keep)
    last_rows = kept[1:][-_MOST_FOOTER_ROWS:]
    below: list[int] = []
    for row in last_rows[::-1]:
        number, has_gap = int(grid.row_numbers[row]), filled[row] < len(grid.columns)
        if number in options.keep_rows:
            break
        label, column = next((text, column) for column in grid.columns if (text := column[row].as_py()))
        alone = filled[row] == 1 and (filled[last_rows[0] : row] == 0).any() and len(grid.columns) > 1
        remark = (alone or (filled[row] == 1 and len(grid.columns) > 2 and " " in label)) and not is_number(label)
        remark = remark and column is grid.columns[0] and not below
        if (remark or _SUMMARY.fullmatch(text_key(label))) and pc.index(column, label).as_py() == row:
            note = f" ({quoted(label)}), a total or note below the table"
        elif summed := _summed_columns(grid, kept[: kept.searchsorted(row)], row, options, has_gap and not below):
            note = f", which holds the total or average of {listed(summed, 3)}"
        elif has_gap:
            # It may be a count or a spread, if totals stand above it.
            below.insert(0, number)
            continue
        else:
            break
        if below:
            raise row_question([number, *below], "may hold totals or other statistics", options)
        grid.notes.append(f"Dropped row {number:,}{note}.")
        keep[row] = False
        grid.left_out.append(number)
    _ask_about_subtotals(grid, keep, filled, options)
    if not keep.any():
        raise InputError(EMPTY_FILE)
    if not keep.all():
        grid.row_numbers = grid.row_numbers[keep]
        mask = pa.array(keep)
        for place, column in enumerate(grid.columns):
            grid.columns[place] = column.filter(mask)


def _ask_about_subtotals(grid: Grid, keep: np.ndarray, filled: np.ndarray, options: ReadOptions) -> None:
    """A first row called "Total", or such rows among the cases that lack a cell which every case has."""
    rows = keep & (filled > 1)
    if options.keep_rows:
        rows &= ~np.isin(grid.row_numbers, options.keep_rows)
    suspect = rows & (filled < len(grid.columns))
    suspect[rows.argmax()] = rows.any()
    places = np.flatnonzero(suspect)
    labels = grid.columns[0].take(places).combine_chunks().dictionary_encode()
    places = places[matches(labels.dictionary, _TOTAL)[labels.indices.to_numpy()]]
    rows[places] = False
    if len(places) and np.count_nonzero(rows) > len(places):
        label = grid.columns[0][places[0]].as_py()
        only_one = pc.sum(pc.equal(grid.columns[0], label)).as_py() == 1 and _SUMMARY.fullmatch(text_key(label))
        if only_one or filled[places].max() < filled[rows].min():
            raise row_question(grid.row_numbers[places].tolist(), f"may hold totals ({quoted(label)})", options)


def _summed_columns(grid: Grid, above: np.ndarray, row: int, options: ReadOptions, has_gap: bool) -> list[str]:
    """The columns whose total or average this row holds. It asks where that could be chance."""
    start = above[-HEAD_ROWS:][0]
    near = [column[start : row + 1].take(np.append(above[-HEAD_ROWS:], row) - start) for column in grid.columns]
    # The nearby cells of all the columns are read at once, and only a column that they make suspect is read whole.
    nearby = _readings(pa.chunked_array([cells.combine_chunks() for cells in near])).reshape(2, len(near), -1)
    last, before = nearby[:, :, -1], nearby[:, :, :-1]
    numeric = np.flatnonzero((np.isfinite(last) & np.isfinite(before).any(axis=2)).any(axis=0))
    large = np.abs(last) > np.fmax(np.fmax.reduce(np.abs(before), axis=2), 0.99 * np.abs(np.nansum(before, axis=2)))
    totals, means, many = [], [], len(above) >= _ROWS_BEYOND_CHANCE
    for place in numeric if has_gap else np.intersect1d(numeric, np.flatnonzero(large.any(axis=0))):
        values, own = _readings(grid.columns[place].take(above)), last[:, place]
        sums, counts = np.nansum(values, axis=1), np.isfinite(values).sum(axis=1)
        usable = (np.nan_to_num(values) != 0).sum(axis=1) > 2
        # A total may be shown without its fraction.
        rounded = (own == np.round(sums)) & large[:, place] & many
        if (usable & (rounded | np.isclose(own, sums, rtol=1e-3, atol=0))).any():
            totals.append(grid.names[place])
        elif (usable & (own % 1 != 0) & np.isclose(own, sums / np.maximum(counts, 1), rtol=1e-3, atol=0.005)).any():
            means.append(grid.names[place])
    if totals and many and (has_gap or len(totals + means) >= min(len(numeric), 2)):
        return totals + means
    if (totals and (has_gap or many)) or (len(totals + means) == len(numeric) > (0 if has_gap else 1)):
        doubt = f"may hold the total or average of {listed(totals + means, 3)}"
        raise row_question([int(grid.row_numbers[row])], doubt, options)
    return []


def _readings(texts: pa.ChunkedArray) -> np.ndarray:
    """The cells as numbers, with each decimal mark."""
    if plain := plain_numbers(texts, may_be_codes=False):
        return np.array([plain[0]] * 2)
    cells = texts.combine_chunks().dictionary_encode()
    numbers = written_numbers(cells.dictionary)
    return np.array([numbers.with_point, numbers.with_comma])[:, cells.indices.to_numpy()]


def _numbers_the_rows(column: pa.ChunkedArray) -> bool:
    return pc.all(pc.ascii_is_decimal(column)).as_py() and pc.count_distinct(column).as_py() == len(column)

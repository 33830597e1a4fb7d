"""The hashes by which a table's rows are known again after the table has been edited.

A *view* is a set of columns, with one hash for each row's values in them. A table is recorded under several views,
chosen so that a change to any one column leaves some view whole. A hash of every cell would match more edits, but
would amount to a copy of the table that outlives its deletion.
"""

import hashlib
import math
from dataclasses import dataclass
from functools import cached_property
from typing import Annotated

import numpy as np
import pandas as pd
from msgspec import Meta, Struct
from msgspec.structs import replace

from seldonian_core.data.columns import column_kind, find_column, key_digest, number_key, text_key
from seldonian_core.data.roles import identifier_columns
from seldonian_core.data.split import cell_bits, mix, row_hashes, row_keys, table_seed

SKETCH_VALUES = 64
WITNESSES = 256
_SPARE_BITS = 12
_MOST_HASHES = 20_000_000
_GLANCE = 2_000
_BLOCK = 2**15
_NOT_A_NUMBER = 99
KEY_TYPE, ROW_TYPE = np.dtype("<u8"), np.dtype("<u4")
Count = Annotated[int, Meta(gt=0)]
Places = Annotated[list[Annotated[int, Meta(ge=0)]], Meta(min_length=1)]


class ColumnSketch(Struct, frozen=True):
    """What a column is known by under another name. `values` are its lowest hashes, and `counts` their numbers."""

    name: int
    digest: int
    decimals: int
    collision: Annotated[float, Meta(gt=0, le=1)]
    is_label: bool
    values: list[int]
    counts: Annotated[list[Count], Meta(min_length=1)]

    def __post_init__(self) -> None:
        if len(self.values) != len(self.counts) or self.values != sorted(self.values):
            raise ValueError("A sketch lists its values in order, each with a count.")


class View(Struct, frozen=True):
    """Columns by their place. A view of an identifier has `witnesses`: see `TableHashes.witnesses`."""

    columns: Places
    witnesses: list[Annotated[str, Meta(pattern="^([0-9a-f]{2})+$")]]


class Outline(Struct, frozen=True):
    """All that is recorded of a table besides the hashes of its rows. The first view has every column but labels."""

    rows: Count
    columns: list[ColumnSketch]
    views: Annotated[list[View], Meta(min_length=1)]

    def __post_init__(self) -> None:
        width = len(self.columns)
        fits = all(max(view.columns) < width and len(view.witnesses) in (0, width) for view in self.views)
        if not fits or self.views[0].witnesses:
            raise ValueError("The views do not fit the columns.")

    def collision(self, view: View) -> float:
        """The chance that two rows agree in these columns, were the columns independent."""
        return math.prod(self.columns[place].collision for place in view.columns)


@dataclass(frozen=True)
class Keys:
    """A view's hashes in ascending order, and the row that each belongs to."""

    keys: np.ndarray
    rows: np.ndarray


class TableHashes:
    """A prepared table's hashes. Rows are numbered in an order of their own, which `order` gives, not the file's."""

    def __init__(self, table: pd.DataFrame, identifier: str | None, unit: str | None) -> None:
        self.table = table = table[sorted(table.columns, key=lambda name: (number_key(text_key(name)), name))]
        names = table.columns.tolist()
        self.identifier, self.unit = (
            None if name is None else names.index(find_column(names, name)) for name in (identifier, unit)
        )
        self.names = [key_digest(number_key(text_key(name))) for name in names]
        hashes = row_hashes(table)
        keys, self.order = _sorted(row_keys(hashes))
        self.seed = table_seed(hashes)
        self.content = hashlib.sha256(keys.data).hexdigest()[:32]
        self.key = f"{self.content}-{self.identifier}-{self.unit}"
        self._text_cells: dict[int, np.ndarray] = {}
        self._keys: dict[tuple[int, ...], Keys] = {}

    def cells(self, place: int) -> np.ndarray:
        """A hash of each cell of a column, in the file's order."""
        if (cells := self._text_cells.get(place)) is None:
            series = self.table.iloc[:, place]
            cells = mix(cell_bits(series) + np.uint64(1))
            if column_kind(series) == "category":
                self._text_cells[place] = cells
        return cells

    def hashes(self, columns: list[int]) -> np.ndarray:
        total = np.zeros(len(self.order), np.uint64)
        for place in columns:
            mix(np.add(total, self.cells(place), out=total))
        # The mixing can be run backwards. Adding its input to it cannot.
        return (mix(total.copy()) + total)[self.order]

    def keys(self, columns: list[int]) -> Keys:
        if (found := self._keys.get(tuple(columns))) is None:
            keys, rows = _sorted(self.hashes(columns))
            if len(self._keys) * len(keys) > _MOST_HASHES:
                self._keys.clear()
            found = self._keys[tuple(columns)] = Keys(keys, rows.astype(ROW_TYPE))
        return found

    def witnesses(self, label: int, wanted: np.ndarray, columns: list[int]) -> np.ndarray:
        """For each column, one bit of a hash of what it holds for each wanted identifier.

        Ids 1, 2, 3 name other rows in another table. These bits show whether they name the same rows, and little else.
        """
        known = self.keys([label])
        starts, stops = np.searchsorted(known.keys, wanted), np.searchsorted(known.keys, wanted, "right")
        rows = self.order[np.concatenate([known.rows[start:stop] for start, stop in zip(starts, stops, strict=True)])]
        offsets = np.cumsum(stops - starts) - (stops - starts)
        totals = np.array([np.add.reduceat(self.cells(place)[rows], offsets) for place in columns])
        return (mix(totals + wanted) & np.uint64(1)).astype(bool)

    @cached_property
    def columns(self) -> list[ColumnSketch]:
        """Each column, with a longer sketch than is recorded, so that it reaches as far as a smaller table's."""
        named = identifier_columns(self.table)
        found = []
        for place, (name, series) in enumerate(self.table.items()):
            cells = self.cells(place)
            starts, counts = runs(ordered := np.sort(cells))
            rows = len(cells)
            is_label = len(starts) == rows > 1 and (name in named or _only_numbers_rows(series))
            found.append(
                ColumnSketch(
                    name=self.names[place],
                    digest=key_digest(f"{int(cells.sum(dtype=np.uint64))} {rows}"),
                    decimals=_decimals(series.iloc[self.order[:_GLANCE]]),
                    collision=max(float(counts @ counts - rows), 1.0) / max(rows * (rows - 1), 1),
                    is_label=is_label or place in (self.identifier, self.unit),
                    values=(ordered[starts[: 4 * SKETCH_VALUES]] >> np.uint64(24)).tolist(),
                    counts=counts[: 4 * SKETCH_VALUES].tolist(),
                )
            )
        return found

    @cached_property
    def described(self) -> list[int]:
        """The columns that describe a row. A label only names it, and may have been renumbered."""
        places = range(len(self.columns))
        return [place for place in places if not self.columns[place].is_label] or list(places)

    @cached_property
    def outline(self) -> Outline:
        views = [View(columns, []) for columns in self._column_sets()]
        labels = [place for place, column in enumerate(self.columns) if column.is_label]
        labels.sort(key=lambda place: (place != self.unit, place != self.identifier, -self.columns[place].decimals))
        for label in labels[:2]:
            bits = self.witnesses(label, first_distinct(self.keys([label]).keys), list(range(len(self.columns))))
            views.append(View([label], [np.packbits(row).tobytes().hex() for row in bits]))
        short = [
            replace(column, values=column.values[:SKETCH_VALUES], counts=column.counts[:SKETCH_VALUES])
            for column in self.columns
        ]
        return Outline(len(self.order), short, views)

    def views(self) -> list[Keys]:
        return [self.keys(view.columns) for view in self.outline.views]

    def as_recorded(self, key: str) -> "TableHashes":
        """The same table, with the identifier and the unit that a record's key names."""
        if key == self.key:
            return self
        names = {str(place): name for place, name in enumerate(self.table.columns)}
        _, identifier, unit, *_ = *key.split("-"), ""
        return TableHashes(self.table, names.get(identifier), names.get(unit))

    def _column_sets(self) -> list[list[int]]:
        """All columns; then separate sets that each tell rows apart; and if those are few, all but each column."""
        most = min(max(_MOST_HASHES // len(self.order), 3), 32)
        enough = 2.0**-_SPARE_BITS / len(self.order)
        varied = sorted(self.described, key=lambda place: self.columns[place].collision)
        separate: list[list[int]] = [[]]
        for place in varied:
            separate[-1].append(place)
            if math.prod(self.columns[member].collision for member in separate[-1]) <= enough:
                separate.append([])
        sets = [self.described, *separate[:-1][: min(most, 6)]]
        if len(sets) < 4:
            sets += [[place for rank, place in enumerate(varied) if rank % most != out] for out in range(most)]
        # These outlast the rounding of every fraction, as when a spreadsheet saves what it shows.
        sets.append([place for place in varied if not 0 < self.columns[place].decimals < _NOT_A_NUMBER])
        return [list(columns) for columns in dict.fromkeys(tuple(sorted(columns)) for columns in sets) if columns]


def content_of(key: str) -> str:
    """The hash of the table that a record's key stands for."""
    return key.partition("-")[0]


def first_distinct(keys: np.ndarray) -> np.ndarray:
    """The identifiers that have witnesses: those with the lowest hashes."""
    return keys[runs(keys)[0][:WITNESSES]]


def runs(keys: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Where each run of equal sorted hashes starts, and its length."""
    edges = np.flatnonzero(np.concatenate([[True], keys[1:] != keys[:-1], [True]]))
    return edges[:-1], np.diff(edges)


def _sorted(hashes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The hashes in ascending order, and their rows. Equal hashes go in order of row."""
    # A stable sort is quick only on what is nearly sorted, so a plain sort comes first, with each row's number in
    # place of the low bits of its hash.
    low = np.uint64(2 ** len(hashes).bit_length() - 1)
    rows = (np.sort(hashes & ~low | np.arange(len(hashes), dtype=np.uint64)) & low).view(np.int64)
    keys = hashes[rows]
    rest = np.argsort(keys, kind="stable")
    return keys[rest].astype(KEY_TYPE, copy=False), rows[rest]


def _only_numbers_rows(series: pd.Series) -> bool:
    """Whether distinct values are text, or sit on a grid too full for chance, as an index or daily dates do."""
    if column_kind(series) == "category":
        return True
    steps = min(20, len(series) // 8 + 2) * len(series)
    # If some of the values need a finer grid than that, so do all, and a measurement is spared a long sort.
    parts = (np.sort(series.to_numpy()[:stop]) for stop in (_BLOCK, None))
    return all((values[-1] - values[0]) / steps <= np.diff(values).min() for values in parts)


def _decimals(series: pd.Series) -> int:
    """The decimal places that nine values in ten need: -2 for whole hundreds, and 13 for any number past 12."""
    if column_kind(series) != "number":
        return _NOT_A_NUMBER
    values = series.to_numpy()
    values = values[(values != 0) & (np.abs(values) < 1e15)][:200]
    places = np.arange(-6, 13)
    scaled = values * 10.0 ** places[:, None]
    fits = (np.abs(scaled - np.round(scaled)) <= 1e-15 * np.abs(scaled)).sum(axis=1) >= 0.9 * len(values)
    return int(places[fits.argmax()]) if fits.any() else 13

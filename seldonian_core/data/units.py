"""Finds the columns whose rows belong together, such as a patient's number, by their names and by how they repeat."""

from collections.abc import Collection
from typing import Literal

import numpy as np
import pandas as pd

from seldonian_core.data.columns import column_kind
from seldonian_core.data.limits import MAX_CATEGORIES_PER_INPUT
from seldonian_core.data.roles import holds_names, names_a_person, names_an_identifier, weight_columns
from seldonian_core.data.split import value_keys

Grouping = Literal["unit", "cluster"]

_ROWS_LOOKED_AT = 4_000
_FEWEST_PEOPLE, _FEWEST_CLUSTERS = 10, 20
_MOST_UNEVEN = 2.5
_SMALL_UNIT = 30
_ALIKE, _THE_SAME = 0.05, 0.8
_LEAST_INFLATION = 0.1
_BEYOND_CHANCE = 4.0


def grouping_columns(
    frame: pd.DataFrame, categories: Collection[str] = (), identifiers: Collection[str] = ()
) -> dict[str, Grouping]:
    """The units, and the clusters: larger groups such as hospitals, which may or may not be those of future cases.

    `categories` are columns that the user gave another role, so that only their names can make them units.
    `identifiers` are those that the user called so.
    """
    found, weights, columns = {}, weight_columns(frame), dict(frame.items())
    cells = [own.array.codes if column_kind(own) == "category" else own.to_numpy() for own in columns.values()]
    for place, (name, series) in enumerate(columns.items()):
        named = name in identifiers or names_an_identifier(name)
        if name in weights or (name in categories and not named) or not holds_names(series):
            continue
        values, counts = _counts(cells[place])
        if counts.max(initial=0) < 2:
            continue
        kind: Grouping | None = None
        if named and len(counts) >= (_FEWEST_PEOPLE if names_a_person(name) else MAX_CATEGORIES_PER_INPUT + 1):
            kind = "unit"
        elif named and counts.sum() ** 2 / (counts @ counts) >= _FEWEST_CLUSTERS:
            kind = "cluster"
        elif not named:
            kind = _by_repeats(cells, place, values, counts)
        if kind:
            found[len(counts), name] = kind
    return {name: kind for (_, name), kind in sorted(found.items())}


def lies_within(inner: pd.Series, outer: pd.Series) -> bool:
    """Whether rows that share a value of `inner` always share one of `outer`."""
    codes, keys = inner.factorize(use_na_sentinel=False)[0], value_keys(outer)
    any_one = np.empty(codes.max() + 1, keys.dtype)
    any_one[codes] = keys
    return bool((any_one[codes] == keys).all())


def _counts(cells: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The numbers or category codes that occur, in order, and the rows of each."""
    if cells.dtype.kind == "f":
        return np.unique(cells[~np.isnan(cells)], return_counts=True)
    counts = np.bincount(cells.astype(np.intp) + 1)[1:]
    return np.flatnonzero(counts), counts[counts > 0]


def _by_repeats(cells: list[np.ndarray], place: int, values: np.ndarray, counts: np.ndarray) -> Grouping | None:
    """Judges a column by a stretch of its values from the middle, where a measurement has no pile of zeros."""
    size = float(counts @ counts) / counts.sum()  # of the group that the average row is in
    small, even = size <= _SMALL_UNIT, size <= _MOST_UNEVEN * counts.mean()
    if counts.sum() / size <= MAX_CATEGORIES_PER_INPUT or size - 1 < _LEAST_INFLATION or len(cells) < 2:
        return None
    wanted = max(round(len(counts) * _ROWS_LOOKED_AT / counts.sum()), 2 * MAX_CATEGORIES_PER_INPUT)
    stretch = values[max((len(counts) - wanted) // 2, 0) :][:wanted]
    rows = np.flatnonzero((cells[place] >= stretch[0]) & (cells[place] <= stretch[-1]))
    rows = rows[np.argsort(cells[place][rows], kind="stable")]
    units, others = (
        cells[place][rows],
        np.array([own[rows].astype(float) for at, own in enumerate(cells) if at != place]),
    )
    least = max(_ALIKE, _LEAST_INFLATION / (size - 1))
    if not (_likeness(units, others) > least).any():
        return None
    # Copied rows are alike in every column, and say nothing about this one.
    kinds = pd.DataFrame(others.T).nunique().to_numpy()
    labels = (kinds == len(rows)) & (others % 1 == 0).all(axis=1)
    kept = ~pd.DataFrame(others[~labels].T).assign(unit=units).duplicated().to_numpy() | (kinds <= 10).all()
    likeness = _likeness(units[kept], others[:, kept])
    # Large groups that are merely alike may be a category, such as a town. Large units carry a number of their own.
    if (likeness > least).any() if small else (likeness[kinds > 10] > _THE_SAME).any():
        return "unit"
    return "cluster" if even and (likeness > least).any() else None


def _likeness(units: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """For each column, the correlation of rows that share a value, less that of rows with neighbouring values.

    Of an age, the two are equal. It is 0 where chance explains it. `units` is in order.
    """
    starts = np.flatnonzero(np.append(True, units[1:] != units[:-1]))
    sizes = np.diff(starts, append=len(units))
    repeated = np.flatnonzero(sizes[1:-1] > 1) + 1
    if len(repeated) < MAX_CATEGORIES_PER_INPUT / 2:
        return np.zeros(len(columns))
    with np.errstate(all="ignore"):
        scores = np.where(np.isnan(columns), np.fmin.reduce(columns, axis=1, keepdims=True), columns)
        scores = _standard(np.clip(_standard(scores), -3, 3))
        sums, squares = (np.add.reduceat(part, starts, axis=1) for part in (scores, scores * scores))
        means = sums / sizes
        # Both are mean products of two rows' scores: within a unit, and between it and its neighbours.
        within = (sums**2 - squares)[:, repeated] / (sizes * (sizes - 1))[repeated]
        excess = within - means[:, repeated] * (means[:, repeated - 1] + means[:, repeated + 1]) / 2
        mean, error = excess.mean(axis=1), excess.std(axis=1) / np.sqrt(len(repeated))
        return np.where(mean > _BEYOND_CHANCE * error, mean, 0.0)


def _standard(columns: np.ndarray) -> np.ndarray:
    centred = columns - columns.mean(axis=1, keepdims=True)
    return centred / np.sqrt(np.einsum("kn,kn->k", centred, centred) / columns.shape[1])[:, None]

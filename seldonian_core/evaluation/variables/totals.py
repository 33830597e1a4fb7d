"""Adds up the values on some rows into one total for each independent unit."""

from functools import partial
from typing import Literal

import numpy as np
import pandas as pd

from seldonian_core.evaluation.variables.rows import Rows
from seldonian_core.intervals.batches import Batches
from seldonian_core.intervals.interval import Interval
from seldonian_core.intervals.sample import Totals


def unit_starts(units: np.ndarray) -> np.ndarray:
    return np.flatnonzero(np.diff(units, prepend=-1))


def unit_totals(
    rows: Rows,
    index: np.ndarray,
    values: np.ndarray,
    span: Interval,
    kind: Literal["number", "rate", "change"] = "number",
    outcomes: np.ndarray | None = None,
) -> tuple[Totals, np.ndarray]:
    """`values` belong to the rows at `index`. It also gives which units those rows are in."""
    sizes, places, parts, others = None, index, None, None
    if rows.weights is not None:
        sizes = rows.weights[index]
        values = values * sizes
    batches = _batches(rows, index, values, sizes) if len(index) and (rows.periods is not None or rows.crossed) else ()
    if rows.units is not None and len(index):
        each = np.ones(len(index)) if sizes is None else sizes
        starts = unit_starts(rows.units[index])
        places = rows.units[index[starts]]
        values, sizes = np.add.reduceat(values, starts), np.add.reduceat(each, starts)
        if rows.parts is not None:
            parts = np.add.reduceat(each, unit_starts(rows.parts[index]))
        elif rows.weights is None:
            others = rows.once("unit sizes", partial(np.bincount, rows.units))
    return Totals(values, sizes, span, kind, rows.heaviest, parts, batches, outcomes, others), places


def _batches(rows: Rows, index: np.ndarray, values: np.ndarray, sizes: np.ndarray | None) -> tuple[Batches, ...]:
    shares = np.ones(len(index)) if sizes is None else sizes
    size = float(shares.sum())
    with np.errstate(all="ignore"):
        residuals, shares = np.nan_to_num((values - values.sum() / size * shares) / size), shares / size
    found = []
    for codes, count, cells in rows.once("batches", lambda: _cells(rows)):
        own = residuals if cells is None else np.bincount(cells[index], residuals)
        in_batch, sized = (np.bincount(codes[index], part, count) for part in (residuals, shares))
        found.append(Batches(in_batch, sized, float(own @ own), in_time=codes is rows.periods))
    return tuple(found)


def _cells(rows: Rows) -> list[tuple[np.ndarray, int, np.ndarray | None]]:
    """For each way of batching: its codes, their number, and a code for each unit's rows within each batch."""
    found = []
    for codes in (rows.periods, *rows.crossed):
        if codes is not None:
            count = int(codes.max()) + 1
            found.append((codes, count, None if rows.units is None else pd.factorize(rows.units * count + codes)[0]))
    return found

"""Finds columns that give the target away, such as one filled in after the outcome was known."""

import numpy as np
import pandas as pd

from seldonian_core.data.columns import as_days, column_kind
from seldonian_core.data.target import Target

_FEWEST_ROWS = 30
_MOST_ROWS = 20_000
_ERROR_LEFT = 0.02
_BANDS = 64


def giveaways(candidate_frame: pd.DataFrame, target: Target) -> list[str]:
    """The columns that alone remove 98% of the error of always giving the same answer. Pass candidate rows only."""
    if len(candidate_frame) < _FEWEST_ROWS:
        return []
    frame = candidate_frame.iloc[:: -(-len(candidate_frame) // _MOST_ROWS)]
    actual = target.codes(frame)
    frame, actual = frame[~np.isnan(actual)], actual[~np.isnan(actual)]
    if len(actual) < _FEWEST_ROWS or actual.min() == actual.max():
        return []
    # Squared error on indicators of the classes lets classes and numbers share one measure.
    outcomes = np.equal.outer(np.unique(actual), actual).astype(float) if target.labels else actual[None, :]
    allowed = _ERROR_LEFT * outcomes.var(axis=1).sum()
    return [
        name for name, series in frame.items() if name != target.column and _least_error(series, outcomes) <= allowed
    ]


def _least_error(series: pd.Series, outcomes: np.ndarray) -> float:
    if column_kind(series) == "category":
        return _held_out_error(series.array.codes.astype(np.intp) + 1, outcomes)
    values = as_days(series.to_numpy()) if column_kind(series) == "date" else series.to_numpy()
    blank = np.isnan(values)
    by_blank = _held_out_error(blank.astype(np.intp), outcomes)
    if blank.mean() > 0.99:
        return by_blank
    bands = np.searchsorted(np.quantile(values[~blank], np.linspace(0, 1, _BANDS)), values)
    # Neighbours in sorted order catch a threshold or a change of unit, which bands blur in a small table.
    # Ties are shuffled, or a table sorted by its target would make every coarse column look like a giveaway.
    order = np.lexsort((np.random.default_rng(0).random(len(values)), values))
    by_neighbour = (np.diff(outcomes[:, order]) ** 2).sum() / (2 * len(values))
    return min(by_blank, _held_out_error(np.where(blank, _BANDS + 1, bands), outcomes), by_neighbour)


def _held_out_error(cells: np.ndarray, outcomes: np.ndarray) -> float:
    """The error of predicting each row from the other rows of its cell, so that identifiers earn nothing."""
    others = np.bincount(cells)[cells] - 1
    error = 0.0
    for outcome in outcomes:
        totals = np.bincount(cells, outcome)[cells] - outcome
        error += float(np.mean((outcome - np.where(others, totals / np.maximum(others, 1), outcome.mean())) ** 2))
    return error

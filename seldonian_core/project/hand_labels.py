"""The columns that hand labelling adds to a table."""

import numpy as np
import pandas as pd

from seldonian_core.project.work import HandLabels

SAMPLE_COLUMN = "in the labelled sample"


def label_column(predicted: str | None) -> str:
    """The column that marks where predicting this class is undesirable; for None, where the episode is."""
    return "labelled undesirable" if predicted is None else f"undesirable to predict {predicted}"


def in_sample(table: pd.DataFrame, labels: HandLabels) -> np.ndarray:
    """Each row, or each unit, is in with one chance, whatever it holds and whichever side of the split it is on."""
    draws = np.random.default_rng(labels.seed).random(len(table))
    if labels.unit in table.columns:
        draws = draws[table[labels.unit].factorize(use_na_sentinel=False)[0]]
    return draws < labels.share


def label_columns(table: pd.DataFrame, labels: HandLabels) -> dict[str, np.ndarray]:
    """The sample as 0 and 1, and each label as 1 (undesirable), 0 (fine) or blank. A unit's rows share a label."""
    columns = {SAMPLE_COLUMN: in_sample(table, labels).astype(float)}
    for name, marks in labels.marks.items():
        values = np.full(len(table), np.nan)
        values[list(marks)] = list(marks.values())
        if labels.unit in table.columns:
            values = pd.Series(values).groupby(table[labels.unit].array, observed=True).transform("max").to_numpy()
        columns[name] = values
    return columns

"""Carries labels and marks over to the same rows of another table, wherever those now stand in it."""

import secrets
from dataclasses import replace
from typing import TypeVar

import numpy as np
import pandas as pd

from seldonian_core.data.split import row_hashes, row_keys
from seldonian_core.project.hand_labels import in_sample, whole_units
from seldonian_core.project.state import HandLabels, ProjectState, judged_key

_Verdict = TypeVar("_Verdict")


def new_places(old: pd.DataFrame, new: pd.DataFrame) -> np.ndarray:
    """Where each old row is in the new table, or -1. Equal rows are paired in order."""
    shared = [name for name in old.columns if name in new.columns]
    if 2 * len(shared) <= len(old.columns):
        return np.full(len(old), -1)
    before, after = row_hashes(old, shared), row_hashes(new, shared)
    places = pd.Index(row_keys(after)).get_indexer(pd.Index(row_keys(before)))
    # Rows that differed only in a column that is gone cannot be told apart.
    return places if len(shared) == len(old.columns) else np.where(pd.Index(before).duplicated(False), -1, places)


def _moved(verdicts: dict[int, _Verdict], places: np.ndarray) -> dict[int, _Verdict]:
    return {int(places[at]): own for at, own in verdicts.items() if 0 <= at < len(places) and places[at] >= 0}


def _left(verdicts: dict[int, _Verdict], places: np.ndarray) -> dict[int, _Verdict]:
    return {at: own for at, own in verdicts.items() if 0 <= at < len(places) and places[at] < 0}


def _labels_on(new: pd.DataFrame, old: pd.DataFrame, places: np.ndarray, labels: HandLabels) -> HandLabels:
    """Old rows stay in the sample or out of it, and new ones are drawn with the same chance, so it stays random."""
    drawn = replace(labels, seed=secrets.randbits(53), sample=None)
    known, was_in = np.zeros((2, len(new)), bool)
    known[places[places >= 0]] = True
    was_in[places[(places >= 0) & in_sample(old, labels)]] = True
    sample = np.where(whole_units(new, labels, known), whole_units(new, labels, was_in), in_sample(new, drawn))
    marks = {name: _moved(own, places) for name, own in labels.marks.items()}
    return replace(drawn, marks=marks, sample=tuple(np.flatnonzero(sample).tolist()))


def followed(state: ProjectState, old_key: str, old: pd.DataFrame, new_key: str, new: pd.DataFrame) -> ProjectState:
    """With what was judged in the old table moved to the new one.

    The old keeps only the verdicts on rows that were left behind, since a copy could later overwrite a newer verdict.
    """
    places, labels, marks = new_places(old, new), dict(state.labels), dict(state.marks)
    if (places < 0).all():
        return state
    for key in [key for key in dict.fromkeys([*labels, *marks]) if key.startswith(judged_key(old_key, None))]:
        to = new_key + key.removeprefix(old_key)
        if key in labels:
            moved = _labels_on(new, old, places, labels[key])
            kept = labels.get(to, moved)
            both = {name: kept.marks.get(name, {}) | own for name, own in moved.marks.items()}
            labels[to] = replace(kept, marks=kept.marks | both)
            left = {name: _left(own, places) for name, own in labels[key].marks.items()}
            labels[key] = replace(labels[key], marks=left)
        if key in marks:
            marks[to] = marks.get(to, {}) | _moved(marks[key], places)
            marks[key] = _left(marks[key], places)
        if (places >= 0).all():
            labels.pop(key, None)
            marks.pop(key, None)
    return replace(state, labels=labels, marks=marks)


def judged_tables(state: ProjectState) -> list[str]:
    """The keys of the tables that have labels or marks."""
    return list(dict.fromkeys(key.partition("\n")[0] for key in [*state.labels, *state.marks]))

"""Tells whether a run has found the very models that an earlier attempt tested."""

import hashlib

import numpy as np

from seldonian_core.qsa.rehearsal import Rehearsal

_ROWS = 200
_STEPS = 10_000


def _scores(rehearsal: Rehearsal) -> np.ndarray:
    design = rehearsal.search.family.design[:, :_ROWS]
    return np.array([weights @ design for weights in rehearsal.order.weights])


def identity(rehearsal: Rehearsal) -> str:
    """A hash of every candidate's scores on the first candidate rows, which the order of the inputs does not change."""
    scores = _scores(rehearsal)
    largest = float(np.abs(scores).max()) or 1.0
    rounded = np.round(scores / largest * _STEPS).astype("<i8")
    # The search sees only the ranks of a user's own score, so the cut-off that it states counts too.
    stated = rehearsal.search.family.ship(rehearsal.order.weights[0]).in_words
    return hashlib.sha256(f"{scores.shape} {largest:.4g}{stated}".encode() + rounded.tobytes()).hexdigest()[:32]


def is_same(stored: str | list[float] | None, rehearsal: Rehearsal) -> bool:
    if not isinstance(stored, list):
        return stored == identity(rehearsal)
    # The first release stored sum(cos(row) * score) for each candidate, which cannot be turned into a hash.
    scores = _scores(rehearsal).sum(axis=1)
    return alike(stored, (scores @ np.cos(np.arange(scores.shape[1]))).tolist())


def alike(one: list[float], other: list[float]) -> bool:
    return len(one) == len(other) and bool(np.allclose(one, other, rtol=1e-6, atol=1e-9, equal_nan=True))

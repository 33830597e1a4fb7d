"""A model's answers, as codes and in the target's own labels. Besides its classes, it may say "review", or nothing."""

import numpy as np
import pandas as pd

from seldonian_core.data.columns import keyed, pick_column, prepare_column
from seldonian_core.data.label import REVIEW
from seldonian_core.data.target import Target

REVIEW_CODE = 2.0


def answers_of(target: Target, codes: np.ndarray, reviews: bool) -> np.ndarray:
    """A class that is NaN becomes None."""
    if not target.labels or not (reviews or np.isnan(codes).any()):
        return target.decode(codes)
    answers = np.array([*target.labels, REVIEW, None], object)
    return answers[np.nan_to_num(codes, nan=-1).astype(np.intp)]


def decided(table: pd.DataFrame, column: str) -> tuple[pd.DataFrame, np.ndarray]:
    """A column of answers, left empty where it says "review", and those places."""
    series = pick_column(table, column)
    places, keys = keyed(prepare_column(series, column))
    reviewed = np.array([*(key == REVIEW for key in keys), False])[places]
    return series.astype(object).mask(reviewed).to_frame(), reviewed


def codes_of(target: Target, table: pd.DataFrame, column: str, reviews: bool) -> np.ndarray:
    """The codes of a column of answers."""
    if not reviews:
        return target.codes(table, column)
    rest, reviewed = decided(table, column)
    return np.where(reviewed, REVIEW_CODE, target.codes(rest, column))


def decide_or_review(scores: np.ndarray) -> np.ndarray:
    """The first score says which way a case leans. It is a yes if the second agrees, and a no if the third does.

    So who gets a yes does not depend on the third score, nor who gets a no on the second.
    """
    leans, yes, no = scores > 0
    return np.where(leans, np.where(yes, 1.0, REVIEW_CODE), np.where(no, REVIEW_CODE, 0.0))

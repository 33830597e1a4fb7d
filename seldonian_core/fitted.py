"""The user's own fitted model, in place of a column of scores or answers."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from seldonian_core.data.columns import listed, pick_column, quoted, text_key
from seldonian_core.data.target import Target
from seldonian_core.errors import InputError
from seldonian_core.models.model import Predictor

_SCORING = ("predict_proba", "decision_function")


def is_fitted_model(value: Any) -> bool:
    return any(hasattr(value, name) for name in ("predict", *_SCORING))


@dataclass(frozen=True, eq=False)
class Certified:
    """A model from an earlier run, which knows its own columns."""

    model: Predictor

    def scores(self, table: pd.DataFrame) -> np.ndarray:
        return self.model.scores(table)[0]

    def answers(self, table: pd.DataFrame) -> np.ndarray:
        return self.model.predict(table)


@dataclass(frozen=True, eq=False)
class Fitted:
    """It is given the `columns` that it was fitted on. Where it does not name them, they are all but the target."""

    model: Any
    columns: list[Any]
    target: Target | None

    @classmethod
    def on(cls, model: Any, table: pd.DataFrame, target: Target | None) -> "Fitted":
        others = [name for name in table.columns if target is None or text_key(name) != text_key(target.column)]
        return cls(model, list(getattr(model, "feature_names_in_", others)), target)

    def _call(self, method: str, table: pd.DataFrame) -> np.ndarray:
        rows = pd.concat([pick_column(table, str(name)) for name in self.columns], axis=1, keys=self.columns)
        by_position = hasattr(self.model, "n_features_in_") and not hasattr(self.model, "feature_names_in_")
        try:
            found = np.asarray(getattr(self.model, method)(rows.to_numpy() if by_position else rows))
        except Exception as error:
            raise InputError(
                f"Your model's {method} raised {type(error).__name__} on the columns {listed(self.columns)}: {error}. "
                "Put what it gives in a column of the table, and name that column instead."
            ) from error
        if found.shape[:1] != (len(table),):
            raise InputError(f"Your model's {method} must give one value for each row.")
        return found

    def scores(self, table: pd.DataFrame) -> np.ndarray:
        """The chance of the yes, or else the decision function, which is then higher for a yes."""
        method = next((name for name in _SCORING if hasattr(self.model, name)), None)
        if method is None:
            raise InputError("A score needs a model with predict_proba or decision_function, or a column of scores.")
        found = self._call(method, table).reshape(len(table), -1).astype(float)
        if found.shape[1] > 2:
            raise InputError(f"A score is for yes or no, and your model has {found.shape[1]} classes.")
        if self._yes_is_last or found.shape[1] == 2:
            return found[:, -1 if self._yes_is_last else 0]
        return 1 - found[:, 0] if method == _SCORING[0] else -found[:, 0]

    @property
    def _yes_is_last(self) -> bool:
        classes = getattr(self.model, "classes_", None)
        if classes is None or self.target is None or len(self.target.labels) != 2 or self.target.threshold:
            return True
        try:
            return bool(self.target.codes(pd.DataFrame({"class": classes}), "class")[-1])
        except InputError as error:
            raise InputError(
                f"Your model's classes are {listed(list(classes))}, and those of {quoted(self.target.column)} are "
                f"{listed(self.target.labels)}. Put its scores in a column of the table, and name that column instead."
            ) from error

    def answers(self, table: pd.DataFrame) -> np.ndarray:
        if hasattr(self.model, "predict"):
            return self._call("predict", table).reshape(len(table))
        says_yes = self.scores(table) > 0.5 * hasattr(self.model, _SCORING[0])
        return says_yes if self.target is None else self.target.decode(says_yes)

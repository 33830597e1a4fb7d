"""What a model reads of a table: its encoded inputs and, for a boosted model, the trees' scores."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from seldonian_core.data.encoding import Encoder
from seldonian_core.models.trees import Trees

_CELLS_AT_ONCE = 2_000_000


@dataclass(frozen=True, eq=False)
class Features:
    """`preprocess` is the user's own fitted step. It exists only in Python, and cannot be exported."""

    encoder: Encoder
    trees: Trees | None = None
    preprocess: Callable[[pd.DataFrame], pd.DataFrame] | None = None

    @property
    def width(self) -> int:
        return 1 + len(self.encoder.names) + (self.trees.outputs if self.trees else 0)

    def of(self, frame: pd.DataFrame) -> np.ndarray:
        """One column for each row of the table: a 1, its encoded inputs, and the trees' scores."""
        encoded = self.encoder.transform(self.preprocess(frame) if self.preprocess else frame)
        return stacked(encoded, self.trees.scores(encoded) if self.trees else None)

    def in_pieces(self, frame: pd.DataFrame, index: np.ndarray | None = None) -> Iterator[np.ndarray]:
        """`of` for the rows at `index`, a piece at a time so that memory stays small."""
        step = max(_CELLS_AT_ONCE // self.width, 1)
        for start in range(0, max(len(frame if index is None else index), 1), step):
            yield self.of(
                frame.iloc[start : start + step] if index is None else frame.take(index[start : start + step])
            )

    def to_json(self) -> dict[str, Any]:
        return {"encoder": self.encoder.to_json(), "trees": self.trees and self.trees.to_json()}

    @classmethod
    def from_json(cls, saved: dict[str, Any]) -> "Features":
        encoder = Encoder.from_json(saved.get("encoder"))
        trees = saved.get("trees")
        return cls(encoder, None if trees is None else Trees.from_json(trees, len(encoder.names)))


def stacked(encoded: np.ndarray, scores: np.ndarray | None = None) -> np.ndarray:
    return np.concatenate([np.ones((1, len(encoded))), encoded.T, *([] if scores is None else [scores])])

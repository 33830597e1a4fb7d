"""The task of predicting a column: a number, or one of two or more classes."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from seldonian_core.data.columns import listed, prepare, quoted
from seldonian_core.data.encoding import Encoder
from seldonian_core.data.giveaways import giveaways
from seldonian_core.data.inputs import code_columns
from seldonian_core.data.target import choose_target
from seldonian_core.errors import InputError
from seldonian_core.evaluation.variables.base import EvaluationData
from seldonian_core.evaluation.variables.rows import Rows
from seldonian_core.intervals.interval import EVERYTHING
from seldonian_core.jobs.outcomes import Outcomes
from seldonian_core.jobs.train.diagnosis import training_fixes
from seldonian_core.jobs.train.settings import TrainSettings
from seldonian_core.models.family import Family
from seldonian_core.models.features import Features, stacked
from seldonian_core.models.kinds import LINEAR, MODEL_KINDS, ModelKind
from seldonian_core.models.losses import SQUARED
from seldonian_core.models.model import Model, scores_of
from seldonian_core.models.predictors import Classification, Regression, TrainingData, standard_units
from seldonian_core.qsa.checking import share_between
from seldonian_core.qsa.results import Explanation
from seldonian_core.qsa.task import Cautions, Change, Preprocessor

AUTO = "auto"
_FOLDS = 4
_CLEARLY_BETTER = 0.99
_RARE = 0.1


class Training(Outcomes):
    settings: TrainSettings

    def __init__(self, table: pd.DataFrame, settings: TrainSettings, preprocessor: Preprocessor | None) -> None:
        if settings.target is None:
            raise InputError("Say which column to predict: that is the target.")
        # The target is read before the table is prepared, so that predictions come back in its own type.
        target = choose_target(table, settings.target, settings.positive)
        super().__init__(prepare(table), settings, target)
        target.check_varies(target.codes(self.table))
        self.preprocessor, self.draws_answers = preprocessor, settings.randomised
        if settings.model not in (kinds := [*MODEL_KINDS, AUTO]):
            raise InputError(f"There is no model {quoted(settings.model)}. Choose one of {listed(kinds)}.")
        if settings.randomised and not target.labels:
            raise InputError(f"Only classes can be drawn at random, and {quoted(target.column)} holds numbers.")
        if settings.select is not None:
            self.require_yes_no("select")
            share_between(settings.select, "The share to select")

    def scores(self, models: Sequence[Model], rows: Rows) -> list[np.ndarray]:
        return scores_of(models, self.preprocessor.source if self.preprocessor else self.table, rows.index)

    def learn(self, rows: Rows, inputs: Sequence[str], seed: int) -> tuple[Family, EvaluationData]:
        data = self.data(rows)
        outcomes, weights, costs = self.stakes(data.rows)
        importance = weights * costs
        if not importance.any():
            raise InputError(f"None of the {len(rows):,} rows to learn from has an outcome. More rows are needed.")
        importance /= importance.sum()
        step, frame = None, data.rows.frame
        if self.preprocessor:
            source, known = self.preprocessor.source.take(rows.index), weights > 0
            step = self.preprocessor.fit(list(inputs), source[known], self.target.decode(outcomes[known]))
            frame = step(source)
            inputs = [str(name) for name in frame.columns]
        encoder = Encoder.fit(frame, inputs, () if step else code_columns(self.table, self.settings.types))
        encoded = encoder.transform(frame)
        training = TrainingData(
            Features(encoder, None, step), stacked(encoded), self.target, outcomes, importance, rows.weights
        )
        kinds = self._kinds(len(rows)) if encoder.names else [LINEAR]
        return _best([self._family(self._scored(kind, training, encoded, rows), seed) for kind in kinds]), data

    def _kinds(self, rows: int) -> list[ModelKind]:
        if self.settings.model != AUTO:
            return [MODEL_KINDS[self.settings.model]]
        return [kind for kind in MODEL_KINDS.values() if rows >= kind.fewest_rows and kind.available()]

    def _family(self, training: TrainingData, seed: int) -> Regression | Classification:
        if self.objective.smooth is not None:
            limits = None if self.limits == EVERYTHING else (self.limits.low, self.limits.high)
            return Regression(training, limits, self.objective.smooth)
        generator = np.random.default_rng([seed % 2**64, 1]) if self.settings.randomised else None
        return Classification(training, self.settings.select, generator)

    def _scored(self, kind: ModelKind, training: TrainingData, encoded: np.ndarray, rows: Rows) -> TrainingData:
        """The head learns from scores that each come from a fit that never saw that row, or its unit."""
        if kind.fit is None:
            return training
        outcomes, classes = training.outcomes, len(self.target.labels)
        if not classes:
            centre, scale = standard_units(outcomes, training.importance)
            outcomes = (outcomes - centre) / scale
        folds = (np.arange(len(rows)) if rows.units is None else rows.units) % _FOLDS
        loss = self.objective.smooth or SQUARED
        scorer, scores = kind.fit(encoded, outcomes, training.importance, folds, classes, loss)
        features = replace(training.features, scorer=scorer, kind=kind.name)
        return replace(training, features=features, design=stacked(encoded, scores))

    def settled(self, family: Family) -> dict[str, Any]:
        return {"model": family.features.kind}

    def cautions(self, candidate_rows: pd.DataFrame) -> Cautions:
        codes, rare = self.target.codes(candidate_rows), None
        if len(self.target.labels) == 2 and not np.isnan(codes).all():
            share, label = min(zip((1 - np.nanmean(codes), np.nanmean(codes)), self.vocabulary.classes, strict=True))
            rare = (label, float(share)) if share < _RARE else None
        return Cautions(giveaways(candidate_rows, self.target), rare)

    def own_fixes(self, found: Explanation, family: Family) -> Iterator[Change]:
        return training_fixes(self.settings, found, family.features.kind, bool(self.target.labels))


def _best(families: Sequence[Regression | Classification]) -> Family:
    """The simplest, unless another's loss on rows left out is at least a hundredth lower."""
    best, *others = families
    for other in others:
        plain, rich = (one.loss(one.best @ one.design + one.leverage * one.score_gradient)[0] for one in (best, other))
        best = other if rich < _CLEARLY_BETTER * plain else best
    return best

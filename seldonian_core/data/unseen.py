"""Values that a model never saw are scored as the average. A few are reported, and a column of them is refused."""

import warnings
from dataclasses import replace

import pandas as pd
from scipy.special import bdtrc

from seldonian_core.data.columns import listed, quoted
from seldonian_core.data.encoding import Encoder
from seldonian_core.data.features import CategoryFeature
from seldonian_core.errors import InputError, UnseenValuesWarning

_USUALLY_NEW = 0.05
_BY_CHANCE = 1e-3


def check_unseen(encoder: Encoder, frame: pd.DataFrame) -> None:
    features, notes = {feature.column: feature for feature in encoder.features}, []
    for found in encoder.surprises(frame):
        feature, filled = features[found.column], len(frame) - found.blank
        if isinstance(feature, CategoryFeature):
            # New values are about as common as rare ones were (Good, 1953), and one or two rows prove nothing.
            chance = bdtrc(found.unseen - 1, filled, max(feature.shares[-2], _USUALLY_NEW))
            if 2 * found.unseen > filled and chance < _BY_CHANCE:
                raise InputError(
                    f"Most of column {quoted(found.column)} is new to the model: it holds {listed(found.values)}, and "
                    f"the model knows {listed(feature.common, 5)}. Write its values as they were in training, or "
                    "train again on rows like these."
                )
        knows_blanks = feature.shares[-1] if isinstance(feature, CategoryFeature) else feature.blank_share
        # 50 may be 50% without its sign.
        outside = found.outside * (found.column in encoder.habits.percent)
        notes += replace(found, outside=outside, blank=0 if knows_blanks else found.blank).notes
    if notes:
        warnings.warn(" ".join(notes), UnseenValuesWarning, stacklevel=4)

"""Opens an exported model. The file is data: everything in it is checked, and nothing is run."""

import json
import math
import os
from pathlib import Path
from typing import Any

import numpy as np

from seldonian_core.data.target import Target
from seldonian_core.errors import InputError
from seldonian_core.models.features import Features
from seldonian_core.models.model import FORMAT, VERSION, Model, Predictor
from seldonian_core.models.policy import Actions, Policy

MAX_MODEL_BYTES = 2**27
_DAMAGED = "This model file is damaged. Export the model again."


def load_model(path: str | os.PathLike[str]) -> Any:
    """The model or policy saved at `path`."""
    try:
        with Path(path).open("rb") as file:
            return read_model(file.read(MAX_MODEL_BYTES + 1))
    except (OSError, TypeError) as error:
        raise InputError(f'Cannot read "{path}": {getattr(error, "strerror", None) or error}.') from error


def read_model(content: bytes | str) -> Model:
    if len(content) > MAX_MODEL_BYTES:
        raise InputError(f"A model file may have at most {MAX_MODEL_BYTES >> 20} MB, and this one has more.")
    try:
        saved = json.loads(content)
    except (ValueError, RecursionError) as error:
        raise InputError("This is not a model file, or it is cut short. Export the model again.") from error
    if not isinstance(saved, dict) or saved.get("format") != FORMAT:
        raise InputError("This is not a model exported by Seldonian Studio.")
    if isinstance(saved.get("version"), int) and saved["version"] > VERSION:
        raise InputError("This model was exported by a newer Seldonian Studio. Upgrade to open it.")
    try:
        # Python reads more than it can write back: NaN, infinities and halves of characters.
        json.dumps(saved, allow_nan=False, ensure_ascii=False).encode()
        model, outputs = _model(saved)
    except InputError:
        raise
    except (KeyError, TypeError, ValueError, OverflowError, RecursionError) as error:
        raise InputError(_DAMAGED) from error
    if model.weights.shape != (outputs, model.features.width) or not np.isfinite(model.weights).all():
        raise InputError(_DAMAGED)
    return model


def _model(saved: dict[str, Any]) -> tuple[Model, int]:
    """The model, and the number of scores that it must give."""
    if saved["version"] != VERSION or not isinstance(saved["certificate"], dict):
        raise InputError(_DAMAGED)
    shared = (Features.from_json(saved), np.array(saved["weights"], float))
    match saved:
        case {"kind": "predictor", "limits": None | [_, _] as ends, "randomised": bool(randomised)}:
            target = Target.from_json(saved["target"])
            limits = ends and (_end(ends[0], -math.inf), _end(ends[1], math.inf))
            if limits and not limits[0] <= limits[1]:
                raise InputError(_DAMAGED)
            # A fresh seed each time, or every batch would get the same draws.
            generator = np.random.default_rng() if randomised else None
            model = Predictor(*shared, target, limits, generator, certificate=saved["certificate"])
            return model, max(len(target.labels) - 1, 1)
        case {"kind": "policy", "action_range": None | [float(), float()] as ends}:
            action, logged = Target.from_json(saved["action"]), np.array(saved["logged"], float)
            sound = not action.labels and -math.inf < ends[0] < ends[1] < math.inf if ends else bool(action.labels)
            if sound and logged.shape == shared[1].shape and np.isfinite(logged).all():
                actions = Actions(action.column, action.labels, ends and (ends[0], ends[1]))
                return Policy(*shared, actions, logged, certificate=saved["certificate"]), actions.basis.shape[1]
    raise InputError(_DAMAGED)


def _end(saved: Any, otherwise: float) -> float:
    return otherwise if saved is None else float(saved)

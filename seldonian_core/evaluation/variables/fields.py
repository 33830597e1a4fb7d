"""Expressions about a row as smooth functions of a model's outputs, for the search to follow. No bound reads them.

Outputs have one column for each row: a prediction, or the chance of each class but the first.
"""

from collections.abc import Callable
from functools import reduce
from typing import Any

import numpy as np
from scipy.special import expit

from seldonian_core.evaluation.variables.leaves import Filled, Pivot, follows_model
from seldonian_core.evaluation.variables.rows import Evaluator, Rows
from seldonian_core.rules.measures import Setting
from seldonian_core.rules.syntax import Apply, Call, Compare, Logic, Number, Outcome, Syntax

# A field gives each row's value, and its slope in each of that row's outputs.
Field = Callable[["Tape"], tuple[np.ndarray, Any]]


class Tape:
    """One evaluation: the fields read so far, and the gradient with respect to each.

    `softness` is the width of a softened step, as a share of the spread of what it compares. Those spreads are kept in
    `spreads`, so that evaluations that share it see one and the same smooth function.
    """

    def __init__(self, outputs: np.ndarray, softness: float, spreads: dict[Any, float]) -> None:
        self.outputs = outputs
        self.softness = softness
        self._spreads = spreads
        self._read: dict[Field, tuple[np.ndarray, Any]] = {}
        self._adjoints: dict[Field, np.ndarray] = {}
        self.direct: Any = 0.0  # gradient that reaches the outputs through no field

    def read(self, field: Field) -> np.ndarray:
        if field not in self._read:
            self._read[field] = field(self)
        return self._read[field][0]

    def backward(self, field: Field, rows: np.ndarray | slice, amounts: np.ndarray) -> None:
        if field not in self._adjoints:
            self._adjoints[field] = np.zeros(self.outputs.shape[1])
        self._adjoints[field][rows] += amounts

    def add(self, gradient: np.ndarray) -> None:
        self.direct = self.direct + gradient

    def clear(self) -> None:
        self._adjoints.clear()
        self.direct = 0.0

    def gradient(self) -> np.ndarray:
        total = sum((self._read[field][1] * gradients for field, gradients in self._adjoints.items()), self.direct)
        return np.broadcast_to(total, self.outputs.shape)

    def width(self, key: Any, values: np.ndarray) -> float:
        if key not in self._spreads:
            known = values[np.isfinite(values)]
            self._spreads[key] = (float(known.std()) or float(np.abs(known).mean()) or 1.0) if len(known) else 1.0
        return self.softness * self._spreads[key]


def field_of(rows: Rows, node: Syntax) -> Field:
    make = _class_field if rows.vocabulary.setting is Setting.CLASSES else _NumberField
    return rows.once(("field", node), lambda: make(rows, node))


def _finite(values: Any) -> Any:
    return values if np.isfinite(np.sum(values)) else np.nan_to_num(values, nan=0.0, posinf=0.0, neginf=0.0)


def _class_field(rows: Rows, node: Syntax) -> Field:
    """The expected value under each row's chances, which is linear in them."""
    first, *others = (
        _finite(Evaluator(rows, float(code)).values(node).astype(float)) for code in range(len(rows.vocabulary.answers))
    )
    slopes = np.array(others) - first
    return lambda tape: (first + np.einsum("kn,kn->n", slopes, tape.outputs), slopes)


class _NumberField:
    def __init__(self, rows: Rows, node: Syntax) -> None:
        self.rows = rows
        self.node = node
        self._fixed: dict[int, Any] = {}

    def __call__(self, tape: Tape) -> tuple[np.ndarray, Any]:
        with np.errstate(all="ignore"):
            value, slope = self._soft(self.node, tape)
        return np.broadcast_to(_finite(value), len(self.rows)), _finite(slope)

    def _soft(self, node: Syntax, tape: Tape) -> tuple[Any, Any]:
        if id(node) not in self._fixed:
            self._fixed[id(node)] = None if follows_model(node) else self.rows.today.number(node)
        if (fixed := self._fixed[id(node)]) is not None:
            return fixed, 0.0
        prediction = tape.outputs[0]
        match node:
            case Outcome(name):
                return (prediction - self.rows.actual if name == "error" else prediction), 1.0
            case Apply(operator, arguments):
                values, slopes = zip(*(self._soft(argument, tape) for argument in arguments), strict=True)
                moving = [(outer, inner) for outer, inner in zip(operator.slopes(*values), slopes, strict=True)]
                return operator.value(*values), sum(outer * inner for outer, inner in moving if np.ndim(inner) or inner)
            case Pivot(body, _, find):
                # The loss is least at its pivot, so moving the pivot changes nothing to first order.
                return find(self._soft(body, tape)[0]), 0.0
            case Compare("!=", Call() as label, Number(0)):
                return self._soft(label, tape)
            case Filled(body, blank):
                value, slope = self._soft(body, tape)
                return np.where(np.isnan(value), blank, value), slope
            case Compare("<" | "<=" | ">=" | ">" as sign, left, right):
                (one, one_slope), (other, other_slope) = self._soft(left, tape), self._soft(right, tape)
                width = tape.width(id(node), one - other) * (1 if sign[0] == ">" else -1)
                step = expit((one - other) / width)
                return step, step * (1 - step) * ((one_slope - other_slope) / width)
            case Logic(word, arguments):
                parts = [self._soft(argument, tape) for argument in arguments]
                if word == "not":
                    return _denied(parts[0])
                return reduce(_both, parts) if word == "and" else _denied(reduce(_both, map(_denied, parts)))
            case Call():
                # No gradient is asked of the user, and a wide step also finds the slope of a function that jumps.
                width = tape.width("prediction", prediction if self.rows.actual is None else self.rows.actual)
                above, below = (
                    Evaluator(self.rows, prediction + step).number(node) for step in (2 * width, -2 * width)
                )
                return (above + below) / 2, (above - below) / (4 * width)
        return Evaluator(self.rows, prediction).number(node), 0.0


def _denied(part: tuple[Any, Any]) -> tuple[Any, Any]:
    return 1 - part[0], -part[1]


def _both(one: tuple[Any, Any], other: tuple[Any, Any]) -> tuple[Any, Any]:
    # A part that is surely false settles the matter, even if the other is unsettled.
    value = np.where((one[0] == 0) | (other[0] == 0), 0.0, one[0] * other[0])
    return value, one[1] * other[0] + one[0] * other[1]

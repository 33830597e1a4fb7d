"""What a model predicts, and how its values map to the numbers that models and rules work with."""

import math
import re
from dataclasses import dataclass
from typing import Annotated, Any, Literal

import msgspec
import numpy as np
import pandas as pd

from seldonian_core.data.columns import (
    ANSWERS,
    as_numbers,
    column_names,
    keyed,
    listed,
    number_key,
    pick_column,
    plain_value,
    prepare_column,
    quoted,
    refuse_strays,
    spelling,
    text_key,
)
from seldonian_core.data.label import Label
from seldonian_core.data.limits import MAX_CLASSES
from seldonian_core.data.meanings import Meaning
from seldonian_core.data.saved import Finite, checked
from seldonian_core.errors import InputError

COMPARISONS = {">=": np.greater_equal, ">": np.greater, "<=": np.less_equal, "<": np.less}
_THRESHOLD = re.compile(r"(>=|<=|>|<)\s*([-+]?(?:\d+(?:\.\d*)?|\.\d+)(?:[eE][-+]?\d+)?)\s*$")
_POSITIVE = re.compile(
    r"1|true|t|yes|y|good|approved?|accept(ed)?|admit(ted)?|granted|hired?|pass(ed)?|positive|pos|success|eligible"
    r"|high|ja|oui|s[ií]|sim|wahr|vrai"
)
_NEGATIVE = re.compile(r"0|false|n|none|bad|denied|declined|reject(ed)?|fail(ed)?|negative|no[nt]?([ _-].*)?")
# These are a plain no beside a plain yes, but do not suggest one on their own.
_PLAIN_NO = re.compile(r"-1|f|neg|deny|decline|refused|failure|ineligible|nein|falsch|faux|não|nao")
_NEGATION = re.compile(r"no[nt]?[ _-](.+)")


@dataclass(frozen=True)
class Target:
    """The column to predict. `labels` is empty for regression; of two labels, the positive one is last."""

    column: str
    labels: tuple[Label, ...] = ()
    threshold: tuple[str, float] | None = None

    @property
    def has_plain_yes(self) -> bool:
        """Whether the labels themselves say which is positive, as 0 and 1 do. Other targets have no positive class."""
        if len(self.labels) != 2:
            return True
        no, yes = map(text_key, self.labels)
        negated = _NEGATION.fullmatch(no)
        plain_no = _NEGATIVE.fullmatch(no) or _PLAIN_NO.fullmatch(no)
        return bool((_POSITIVE.fullmatch(yes) and plain_no) or (negated and negated[1] == yes))

    @property
    def is_usual_order(self) -> bool:
        """Whether the positive one of two labels is the one that would be suggested."""
        numbers = all(isinstance(label, int | float) for label in self.labels)
        ordered = sorted(self.labels, key=float if numbers else text_key)
        return _positive_last(ordered, None, self.column) == self.labels

    @property
    def meaning(self) -> Meaning:
        if self.threshold or not self.labels:
            return Meaning("number")
        if all(type(label) in (int, float) for label in self.labels):
            return Meaning("number", yes_no=set(self.labels) == {0, 1})
        return Meaning("category", tuple(map(spelling, self.labels)))

    def check_varies(self, codes: np.ndarray) -> None:
        """A model that is trained on one outcome keeps its rules without having learnt anything."""
        if self.labels and (only := np.fmin.reduce(codes)) == np.fmax.reduce(codes):
            held = quoted(self.labels[int(only)])
            what = "is on one side of the threshold in every row" if self.threshold else f"only holds {held}"
            raise InputError(
                f"Column {quoted(self.column)} {what}, so there is nothing to predict. Choose another target."
            )

    def codes(self, frame: pd.DataFrame, column: str | None = None) -> np.ndarray:
        """Each row's class index or number, NaN where blank. `column` codes predictions in the same way."""
        series = pick_column(frame, self.column if column is None else column)
        name = series.name
        values = prepare_column(series, name)
        if not self.labels:
            return as_numbers(values, name)
        if self.threshold is not None:
            return _threshold_codes(self.threshold, values, name, may_be_answers=name != self.column and bool(column))
        places = {text_key(label): place for place, label in enumerate(self.labels)}
        if (said := [ANSWERS.get(key) for key in places]) in ([0, 1], [1, 0]):
            # Where the yes is not the positive class, a 1 could mean either.
            places = (
                ANSWERS
                if said == [0, 1]
                else {word: 1 - own for word, own in ANSWERS.items() if word.isalpha()} | places
            )
        codes = _look_up(values, places)
        refuse_strays(values, np.isnan(codes), name, f"values of {quoted(self.column)} ({listed(self.labels)})")
        return codes

    def decode(self, codes: np.ndarray) -> np.ndarray:
        """Class indices or numbers, in the target's own labels and type."""
        if not self.labels:
            return np.asarray(codes, float)
        kinds = {type(label) for label in self.labels}
        plain = kinds == {bool} or kinds <= {int, float}
        return np.array(self.labels, dtype=None if plain else object)[np.asarray(codes).astype(np.intp)]

    def to_json(self) -> dict[str, Any]:
        threshold = None if self.threshold is None else list(self.threshold)
        return {"column": self.column, "labels": list(self.labels), "threshold": threshold}

    @classmethod
    def from_json(cls, saved: object) -> "Target":
        read = checked(saved, _Saved, "The saved description of the target is damaged. Export the model again.")
        return cls(read.column, read.labels, read.threshold)


class _Saved(msgspec.Struct):
    """No field has a default, since a target that lost one would mean something else."""

    column: str
    labels: Annotated[tuple[Label, ...], msgspec.Meta(max_length=MAX_CLASSES)]
    threshold: tuple[Literal[">=", ">", "<=", "<"], Finite] | None

    def __post_init__(self) -> None:
        keys = [text_key(label) for label in self.labels]
        if len(keys) == 1 or len(set(keys)) < len(keys) or (self.threshold and repr(self.labels) != "(False, True)"):
            raise ValueError("These cannot be the target's labels.")


def choose_target(frame: pd.DataFrame, target: str, positive: object = None) -> Target:
    """The target written as a column ("gpa") or as a threshold on one ("gpa >= 3")."""
    target = str(target)
    names = column_names(frame)
    written = _THRESHOLD.search(target.replace("≥", ">=").replace("≤", "<="))
    if written and text_key(target) not in map(text_key, names):
        series = pick_column(frame, written.string[: written.start()].strip().strip("`"))
        as_numbers(prepare_column(series, series.name), series.name)
        if not math.isfinite(float(written[2])):
            raise InputError(f"The threshold in {quoted(target)} is too large. Use a value that the column can hold.")
        if positive is not None and ANSWERS.get(text_key(positive)) != 1:
            raise InputError(f"Meeting {quoted(target)} is the positive outcome. Turn the comparison round to swap it.")
        return Target(series.name, (False, True), (written[1], float(written[2])))
    series = pick_column(frame, target)
    labels = _labels(series)
    if len(labels) == 2:
        return Target(series.name, _positive_last(labels, positive, series.name))
    if positive is not None:
        raise InputError(
            f"Column {quoted(series.name)} has more than two values, so none of them is the positive one. "
            "Leave the positive value out, or use a yes/no target."
        )
    return Target(series.name, tuple(labels))


def split_threshold(text: str) -> tuple[str, tuple[str, float] | None]:
    """`gpa >= 3` as its column and its threshold. Text with no threshold is all column."""
    written = _THRESHOLD.search(text)
    if written is None:
        return text, None
    return text[: written.start()].strip().strip("`"), (written[1], float(written[2]))


def _labels(series: pd.Series) -> list[Label]:
    name = series.name
    values = prepare_column(series, name)
    labels: list[Label]
    if isinstance(values, pd.Categorical):
        if len(values.categories) > MAX_CLASSES:
            raise InputError(
                f"Column {quoted(name)} holds {len(values.categories):,} different texts, and a target may have "
                f"at most {MAX_CLASSES} classes. Merge some or, if they are meant as numbers, remove the words."
            )
        own = {} if series.dtype == "str" else {text_key(value): value for value in series.dropna().unique().tolist()}
        labels = [_own_type(own.get(text_key(text)), text) for text in values.categories.tolist()]
    elif values.dtype.kind == "M":
        raise InputError(f"Column {quoted(name)} holds dates, which cannot be predicted. Use a number of days instead.")
    else:
        low, high = float(np.fmin.reduce(values)), float(np.fmax.reduce(values))
        if ((values > low) & (values < high)).any():
            return []
        labels = [int(end) if end.is_integer() else end for end in sorted({low, high}) if not math.isnan(end)]
    if len(labels) == 1 and labels[0] in (0, 1):
        # A rare outcome may never occur in an audited table, and is a yes/no outcome all the same.
        return [False, True] if isinstance(labels[0], bool) else [0, 1]
    if len(labels) < 2:
        held = f"only holds {quoted(labels[0])}" if labels else "is empty"
        raise InputError(f"Column {quoted(name)} {held}, so there is nothing to predict. Choose another target.")
    return labels


def _own_type(value: object, text: str) -> Label:
    value = plain_value(value)
    return value if isinstance(value, bool | int | float) else text


def _positive_last(labels: list[Label], positive: object, name: str) -> tuple[Label, ...]:
    keys = [text_key(label) for label in labels]
    if positive is None:
        leaning = [bool(_POSITIVE.fullmatch(key)) - bool(_NEGATIVE.fullmatch(key)) for key in keys]
        first_is_positive = leaning[0] > leaning[1]
    else:
        wanted = text_key(positive)
        if wanted not in keys and wanted in ANSWERS:
            wanted = next((key for key in keys if ANSWERS.get(key) == ANSWERS[wanted]), wanted)
        if wanted not in keys:
            raise InputError(f"Column {quoted(name)} has no value {quoted(positive)}. Choose one of {listed(labels)}.")
        first_is_positive = wanted == keys[0]
    return tuple(reversed(labels) if first_is_positive else labels)


def _look_up(values: np.ndarray | pd.Categorical, places: dict[str, int]) -> np.ndarray:
    codes, keys = keyed(values)
    return np.array([*(places.get(key, places.get(number_key(key), np.nan)) for key in keys), np.nan])[codes]


def _threshold_codes(
    threshold: tuple[str, float], values: np.ndarray | pd.Categorical, name: str, may_be_answers: bool
) -> np.ndarray:
    sign, limit = threshold
    compare = COMPARISONS[sign]
    if may_be_answers and isinstance(values, pd.Categorical):
        answers = _look_up(values, {key: code for key, code in ANSWERS.items() if key.isalpha()})
        if not np.isnan(answers).all():
            answers = _look_up(values, ANSWERS)
            refuse_strays(values, np.isnan(answers), name, "yes or no")
            return answers
    numbers = as_numbers(values, name)
    blank = np.isnan(numbers)
    if may_be_answers and (blank | (numbers == 0) | (numbers == 1)).all():
        if compare(0, limit) and not compare(1, limit):
            raise InputError(
                f"Column {quoted(name)} holds 0 and 1, which could be answers (1 is yes) or values to compare with "
                f"{sign} {limit:g} (0 is yes). Write them as yes and no."
            )
        return numbers
    return np.where(blank, np.nan, compare(numbers, limit))

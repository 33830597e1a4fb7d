"""Finds the column, value or class that a typed word means, spelt as the table spells it."""

import math
from collections.abc import Iterable, Sequence
from datetime import datetime
from functools import cached_property

from seldonian_core.data.columns import text_key
from seldonian_core.data.label import REVIEW
from seldonian_core.rules.column_facts import ColumnFacts, Names, column_facts
from seldonian_core.rules.measures import PREDICTION, Setting
from seldonian_core.rules.mistakes import RuleError, close_matches, in_words, mistake
from seldonian_core.rules.parser import Word
from seldonian_core.rules.printing import number_text, to_text
from seldonian_core.rules.syntax import Column, Compare, Number, Outcome, Syntax, Text
from seldonian_core.rules.vocabulary import Vocabulary

_TRUTHS = {"1": True, "true": True, "yes": True, "0": False, "false": False, "no": False}


def as_number(text: str) -> float | None:
    try:
        value = float(text)
    except ValueError:
        return None
    return value if math.isfinite(value) else None


def as_truth(text: str) -> bool | None:
    return _TRUTHS.get(text_key(text))


def _value_among(typed: str, names: Names) -> str | None:
    if (found := names.find(typed)) is not None:
        return found
    choices = names.all
    number = as_number(typed)
    equal = [choice for choice in choices if as_number(choice) == number] if number is not None else []
    if not equal and as_truth(typed) is not None and all(as_truth(choice) is not None for choice in choices):
        equal = [choice for choice in choices if as_truth(choice) == as_truth(typed)]
    return equal[0] if len(equal) == 1 else None


class Lookup:
    """The names of one vocabulary, and mistakes that point into one text."""

    def __init__(self, text: str, vocabulary: Vocabulary) -> None:
        self.text = text
        self.vocabulary = vocabulary
        self._classes = Names(vocabulary.classes)

    @cached_property
    def _columns(self) -> Names:
        return Names(self.vocabulary.table.columns.tolist())

    @property
    def columns(self) -> list[str]:
        return self._columns.all

    def facts(self, name: str) -> ColumnFacts:
        return column_facts(self.vocabulary.table, name)

    def mistake(self, node: Syntax, problem: str, suggestion: str = "", fix: str | None = None) -> RuleError:
        return mistake(self.text, node.place, problem, suggestion, fix)

    def unknown(self, node: Syntax, problem: str, guesses: Sequence[str], otherwise: str) -> RuleError:
        """`guesses` are rule texts that could stand in the node's place."""
        if guesses:
            return self.mistake(node, problem, f"Did you mean {in_words(guesses, 'or')}?", guesses[0])
        return self.mistake(node, problem, otherwise)

    def find_column(self, name: str) -> str | None:
        return self._columns.find(name)

    def column(self, node: Syntax) -> Column:
        if not isinstance(node, Word | Text):
            raise self.mistake(node, "A column's name is needed here.", self._the_columns())
        typed = node.name if isinstance(node, Word) else node.value
        if (name := self.find_column(typed)) is None:
            guesses = [to_text(Column(name)) for name in close_matches(typed, self.columns)]
            raise self.unknown(node, f'The table has no column "{typed}".', guesses, self._the_columns())
        return Column(name, place=node.place)

    def _the_columns(self) -> str:
        return f"Its columns are {in_words((to_text(Column(name)) for name in self.columns), most=12)}."

    def kind(self, node: Syntax) -> str:
        """What a resolved part of a row expression holds: "number", "category", "date" or "class"."""
        if isinstance(node, Column):
            return self.facts(node.name).kind
        return "class" if isinstance(node, Outcome) and self.vocabulary.setting is Setting.CLASSES else "number"

    def categories(self, name: str) -> list[str]:
        """Empty for a column that does not hold categories."""
        return self.facts(name).categories.all

    def value(self, subject: Syntax, node: Syntax) -> Number | Text:
        """The literal, in the form in which it is compared with `subject`."""
        if not isinstance(node, Word | Text | Number):
            raise self.mistake(node, "A single value is needed here.", 'Put text and dates in "quotes".')
        kind = self.kind(subject)
        if kind == "number" and isinstance(node, Number):
            return node
        typed = node.name if isinstance(node, Word) else node.value if isinstance(node, Text) else None
        if typed is None:
            assert isinstance(node, Number)
            # Among codes, 1.10 is not 1.1.
            written = self.text[slice(*node.place or (0, 0))]
            typed = written if kind != "date" and as_number(written) == node.value else number_text(node.value)
        if kind == "number":
            return Number(self._number(subject, node, typed), place=node.place)
        if kind == "date":
            return Text(self._date(node, typed), place=node.place)
        if self.vocabulary.reviews and subject == PREDICTION and Names([REVIEW]).find(typed):
            return Text(REVIEW, place=node.place)
        names = self.facts(subject.name).categories if isinstance(subject, Column) else self._classes
        found = self._class(typed) if kind == "class" else _value_among(typed, names)
        if found is None:
            choices = names.all
            holder = f'Column "{subject.name}" has no value' if isinstance(subject, Column) else "There is no class"
            guesses = _quoted(close_matches(typed, choices[:5_000]))
            known = f"The choices are {in_words((to_text(Text(choice)) for choice in choices[:5_000]), most=12)}."
            raise self.unknown(node, f'{holder} "{typed}".', guesses, known)
        return Text(found, place=node.place)

    def _number(self, subject: Syntax, node: Syntax, typed: str) -> float:
        if (number := as_number(typed)) is not None:
            return number
        if (truth := as_truth(typed)) is not None and isinstance(subject, Column) and self.yes(subject.name):
            return float(truth)
        raise self.mistake(node, f'{to_text(subject)} is a number, and "{typed}" is not.', "Compare it with a number.")

    def _date(self, node: Syntax, typed: str) -> str:
        try:
            moment = datetime.fromisoformat(typed.strip())
        except ValueError:
            moment = None
        if moment is None or moment.tzinfo:
            raise self.mistake(node, f'"{typed}" is not a date.', 'Write it as "2024-01-31" or "2024-01-31 14:30".')
        return moment.isoformat().removesuffix("T00:00:00")

    def _class(self, typed: str) -> str | None:
        classes = self.vocabulary.classes
        if (found := self._classes.find(typed)) is not None:
            return found
        found, truth = _value_among(typed, self._classes), as_truth(typed)
        if len(classes) != 2 or truth is None:
            return found
        if found is not None:
            # Where "no" is the positive class, a 1 could mean either class.
            return found if found == classes[truth] or as_number(typed) == as_number(found) else None
        return (
            classes[truth] if all(as_number(label) is None and as_truth(label) is None for label in classes) else None
        )

    def yes(self, name: str) -> Number | Text | None:
        """The value that means yes, if this is a column of 0/1, true/false or yes/no."""
        if self.kind(Column(name)) == "number":
            numbers = self.facts(name).few_numbers
            return Number(1.0) if numbers is not None and set(numbers) <= {0, 1} else None
        categories = self.categories(name)
        if not all(as_truth(category) is not None for category in categories):
            return None
        meaning_yes = [category for category in categories if as_truth(category)]
        return Text(meaning_yes[0]) if len(meaning_yes) == 1 else None

    def group(self, node: Syntax, typed: str) -> Compare:
        """The group that one word names: a yes/no column, or a value of exactly one column."""
        name = self.find_column(typed)
        if name is not None and (yes := self.yes(name)):
            return Compare("=", Column(name, place=node.place), yes, place=node.place)
        found = [
            Compare("=", Column(column, place=node.place), Text(value), place=node.place)
            for column in self.columns
            if (value := self.facts(column).categories.find(typed)) is not None
        ]
        if len(found) == 1:
            return found[0]
        if found:
            options = in_words((f"[{to_text(option)}]" for option in found), "or", most=4)
            raise self.mistake(node, f'"{typed}" is a value of several columns.', f"Say which: {options}.")
        if name is not None:
            test = f"= {to_text(Text(self.categories(name)[0]))}" if self.categories(name) else "> ..."
            suggestion = f"Compare it with a value, as in {to_text(Column(name))} {test}."
            raise self.mistake(node, f'Column "{name}" is not a yes/no column.', suggestion)
        known = [*self.columns, *(value for column in self.columns for value in self.categories(column)[:200])]
        guesses = [to_text(Column(guess)) for guess in close_matches(typed, known)]
        raise self.unknown(node, f'No column or value is called "{typed}".', guesses, self._the_columns())


def _quoted(values: Iterable[str]) -> list[str]:
    return [to_text(Text(value)) for value in values]

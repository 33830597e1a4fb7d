"""Resolves what stands inside a base variable or a filter: numbers and conditions about one row, or one episode."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import pairwise
from operator import ge, gt, le, lt
from typing import Any

from seldonian_core.data.label import REVIEW
from seldonian_core.intervals.operators import OPERATORS, SUBTRACT, Operator
from seldonian_core.rules.column_facts import Names
from seldonian_core.rules.lookup import Lookup, as_number, as_truth
from seldonian_core.rules.measures import ACTUAL, MEASURES, PREDICTION, Setting
from seldonian_core.rules.mistakes import RuleError, close_matches
from seldonian_core.rules.parser import (
    MAX_DEPTH,
    MAX_NODES,
    Blank,
    Called,
    Chain,
    Member,
    Word,
    parse_expression,
    too_large,
)
from seldonian_core.rules.printing import OUTCOMES, to_text
from seldonian_core.rules.syntax import (
    Among,
    Apply,
    Call,
    Column,
    Compare,
    Empty,
    Logic,
    Number,
    Outcome,
    Steps,
    Syntax,
    Text,
    joined,
    walk,
)
from seldonian_core.rules.vocabulary import Estimator, Vocabulary

STEP_WORDS = ("any", "all", "total")
FUNCTIONS = {name: operator for name, operator in OPERATORS.items() if not operator.symbol}
MEASURE_NAMES = {name.casefold(): kind for kind in MEASURES.values() for name in (kind.name, *kind.aliases)}
MIRRORED: dict[str, Any] = {"<": ">", "<=": ">=", "=": "=", "!=": "!=", ">=": "<=", ">": "<"}
_ORDERS = {"<": lt, "<=": le, ">=": ge, ">": gt}
_HOLDS = {"number": "a number", "category": "text", "date": "a date", "class": "a class"}


def is_condition(node: Syntax) -> bool:
    return isinstance(node, Compare | Among | Empty | Logic) or (isinstance(node, Steps) and node.word != "total")


class RowResolver(Lookup):
    def __init__(self, text: str, vocabulary: Vocabulary) -> None:
        super().__init__(text, vocabulary)
        self._open_formulas: list[str] = []
        self._visited = 0
        self._depth = 0

    def guarded(self, resolve: Callable[[Any], Syntax], node: Syntax) -> Syntax:
        """Named formulas can make a short text into a huge tree, so the work is counted as it is done."""
        self._visited += 1
        self._depth += 1
        if self._visited > 2 * MAX_NODES or self._depth > MAX_DEPTH:
            raise too_large(self.text)
        resolved = resolve(node)
        self._depth -= 1
        return replace(resolved, place=node.place)

    def find_variable(self, word: Word) -> str | None:
        return Names(self.vocabulary.variables).find(word.name)

    def expand(self, word: Word, name: str, resolve: Callable[[Syntax], Syntax]) -> Syntax:
        """The named formula, resolved. A mistake in it is shown at the place where its name is used."""
        if name in self._open_formulas:
            raise self.mistake(word, f'"{name}" is defined in terms of itself.', "Write it out in full.")
        text, self.text = self.text, str(self.vocabulary.variables[name])
        self._open_formulas.append(name)
        try:
            return resolve(parse_expression(self.text))
        except RuleError as error:
            where = "" if error.problem.startswith("In the formula") else f'In the formula "{name}": '
            raise RuleError(text, word.place, where + error.problem, error.suggestion) from None
        finally:
            self.text = text
            self._open_formulas.pop()

    def apply(self, node: Syntax, operator: Operator, arguments: Sequence[Syntax]) -> Apply:
        if len(arguments) != (operator.arity or max(2, len(arguments))):
            wanted = {None: "two or more numbers", 1: "one number"}.get(operator.arity, f"{operator.arity} numbers")
            raise self.mistake(node, f"{operator.name} takes {wanted}, and has {len(arguments)} here.")
        return Apply(operator, tuple(arguments))

    def number(self, node: Syntax) -> Syntax:
        """A number for each row. A condition, or one of two classes, counts as 0 or 1."""
        return self._numeric(self.row(node))

    def _numeric(self, resolved: Syntax) -> Syntax:
        kind = "category" if isinstance(resolved, Text) else self.kind(resolved)
        if kind == "class" and len(classes := self.vocabulary.classes) == 2:
            numbers = list(map(as_number, classes))
            if None not in numbers and numbers != [0, 1]:
                problem = (
                    f"The classes are {classes[0]} and {classes[1]}, which could count as themselves or as 0 and 1."
                )
                raise self.mistake(
                    resolved, problem, f"Name one, as in ({to_text(resolved)} = {classes[1]}), which counts as 0 or 1."
                )
            if self.vocabulary.reviews and resolved == PREDICTION:
                return Compare("=", resolved, Text(classes[-1]), place=resolved.place)
            return resolved
        if kind == "number":
            return resolved
        if isinstance(resolved, Column) and (yes := self.yes(resolved.name)):
            return Compare("=", resolved, yes, place=resolved.place)
        if isinstance(resolved, Text) and (name := self.find_column(resolved.value)):
            fix = to_text(Column(name))
            raise self.mistake(resolved, "Quotes make this text.", f"For the column, write {fix}.", fix)
        problem = f"{to_text(resolved)} is {_HOLDS[kind]}, and a number is needed here."
        raise self.mistake(resolved, problem, 'A comparison, such as (column = "value"), counts as 0 or 1.')

    def condition(self, node: Syntax) -> Syntax:
        if isinstance(node, Text):
            return self.group(node, node.value)
        if isinstance(node, Word) and not self._outcome_name(node) and self.find_variable(node) is None:
            return self.group(node, node.name)
        resolved = self.row(node)
        if is_condition(resolved):
            return resolved
        if isinstance(resolved, Column):
            return self.group(node, resolved.name)
        if isinstance(resolved, Call):
            return Compare("!=", resolved, Number(0.0), place=node.place)
        if self.kind(resolved) == "class" and len(self.vocabulary.classes) == 2 and self.vocabulary.knows_the_yes:
            return Compare("=", resolved, Text(self.vocabulary.classes[-1]), place=node.place)
        raise self.mistake(node, "A condition is needed here.", "Compare this with something, as in error > 0.5.")

    def row(self, node: Syntax) -> Syntax:
        return self.guarded(self._row, node)

    def _row(self, node: Syntax) -> Syntax:
        match node:
            case Number() | Text():
                return node
            case Word():
                return self._word(node)
            case Apply(operator, arguments):
                return Apply(operator, tuple(map(self.number, arguments)))
            case Logic("not", (body,)):
                return Logic("not", (self.condition(body),))
            case Logic(word, arguments):
                return joined(word, [self.condition(argument) for argument in arguments])
            case Chain(terms, signs):
                pairs = zip(signs, pairwise(terms), strict=True)
                return joined("and", [self._compare(node, sign, *pair) for sign, pair in pairs])
            case Member(subject, sets):
                resolved = self._subject(subject)
                return Among(resolved, tuple(dict.fromkeys(self.value(resolved, v) for group in sets for v in group)))
            case Blank(subject):
                return Empty(self.column(subject))
            case Called():
                return self._called(node)
        raise self.mistake(node, "A filter belongs after a base variable.", 'Write it as in MEAN(error)[sex = "F"].')

    @staticmethod
    def _outcome_name(word: Word) -> Any:
        return word.name.casefold() if not word.backticked and word.name.casefold() in OUTCOMES else None

    def _word(self, word: Word) -> Syntax:
        if outcome := self._outcome_name(word):
            return self._outcome(word, outcome)
        if self.find_column(word.name) is None:
            if (name := self.find_variable(word)) is not None:
                variable = self.vocabulary.variables[name]
                if isinstance(variable, str):
                    return self.expand(word, name, self.row)
                if isinstance(variable, Estimator):
                    return Call(name)
            if name is not None or word.name.casefold() in MEASURE_NAMES:
                raise self._not_per_row(word)
            guesses = [] if word.backticked else close_matches(word.name, OUTCOMES)
            if guesses and not close_matches(word.name, self.columns):
                raise self.unknown(word, f'The table has no column "{word.name}".', guesses, "")
        return self.column(word)

    def _not_per_row(self, word: Word) -> RuleError:
        episodes = self.vocabulary.setting is Setting.ACTIONS
        suggestion = "Use columns, any, all and total." if episodes else "Use prediction, actual, error and columns."
        return self.mistake(word, f"{word.name} sums up many cases, and this place is about one.", suggestion)

    def _outcome(self, word: Word, name: Any) -> Syntax:
        vocabulary = self.vocabulary
        problem = None
        if vocabulary.setting is Setting.ACTIONS:
            problem = f'A policy has no "{name}".'
        elif name != "prediction" and vocabulary.target is None:
            problem = f'"{name}" needs the actual outcomes, and no column holds them.'
        elif name == "error" and vocabulary.reviews:
            way = f'For a wrong answer, use prediction != actual and prediction != "{REVIEW}".'
            raise self.mistake(word, "A case that is sent for review has no error.", way)
        elif name == "error" and vocabulary.setting is Setting.CLASSES:
            if len(vocabulary.classes) == 2:
                return Apply(SUBTRACT, (self._numeric(replace(PREDICTION, place=word.place)), ACTUAL))
            raise self.mistake(word, "Classes cannot be subtracted.", "For a wrong answer, use prediction != actual.")
        if problem is None:
            return Outcome(name)
        if (column := self.find_column(name)) is not None:
            fix = to_text(Column(column))
            raise self.mistake(word, problem, f"For the column, write {fix}.", fix)
        policy = vocabulary.setting is Setting.ACTIONS
        raise self.mistake(word, problem, "Use the log's columns." if policy else "Choose a target column.")

    def _called(self, node: Called) -> Syntax:
        name: Any = node.word.name.casefold()
        if name in FUNCTIONS:
            return self.apply(node, FUNCTIONS[name], [self.number(argument) for argument in node.arguments])
        if name in MEASURE_NAMES or name == "current":
            raise self._not_per_row(node.word)
        if name not in STEP_WORDS:
            guesses = close_matches(name, [*FUNCTIONS, *STEP_WORDS])
            problem = f'"{node.word.name}" is not a function of a row.'
            raise self.unknown(node.word, problem, guesses, f"The functions are {', '.join(FUNCTIONS)}.")
        if self.vocabulary.setting is not Setting.ACTIONS:
            raise self.mistake(node.word, f"{name} looks at the steps of an episode.", "It is only for policies.")
        if len(node.arguments) != 1:
            raise self.mistake(node, f"{name} takes one thing.", "Write it as in any(glucose < 70) or total(cost).")
        body = (self.number if name == "total" else self.condition)(node.arguments[0])
        if any(isinstance(part, Steps) for part in walk(body)):
            raise self.mistake(node, "any, all and total cannot stand inside one another.", 'Join them with "and".')
        return Steps(name, body)

    def _names_something(self, node: Syntax) -> bool:
        """Whether a side of a comparison is about the row, and so is not a plain value."""
        if not isinstance(node, Word):
            return not isinstance(node, Number | Text)
        found = (self._outcome_name(node), self.find_column(node.name), self.find_variable(node))
        return any(name is not None for name in found)

    def _subject(self, node: Syntax) -> Syntax:
        resolved = self.row(node)
        return self._numeric(resolved) if isinstance(resolved, Text) else resolved

    def _compare(self, whole: Syntax, sign: Any, first: Syntax, second: Syntax) -> Syntax:
        if not self._names_something(first) and (self._names_something(second) or isinstance(first, Number)):
            sign, first, second = MIRRORED[sign], second, first
        left = self._subject(first)
        if isinstance(left, Number):
            raise self.mistake(whole, "This compares two fixed values.", "Compare a column with a value.")
        kind = self.kind(left)
        if kind == "category" and sign in _ORDERS:
            problem = f"{to_text(left)} holds text, which has no order."
            raise self.mistake(whole, problem, 'Use =, != or a list: in ("a", "b").')
        if self._is_value(left, second):
            if kind == "class" and sign in _ORDERS:
                return self._classes_in_order(whole, sign, left, second)
            return Compare(sign, left, self.value(left, second), place=whole.place)
        right = self.row(second)
        if isinstance(right, Number | Text):
            return self._compare(whole, sign, first, right)
        return self._compare_parts(whole, sign, left, right)

    def _is_value(self, left: Syntax, node: Syntax) -> bool:
        if not isinstance(node, Word):
            return isinstance(node, Number | Text) or (self.kind(left) == "date" and isinstance(node, Apply))
        if not self._names_something(node):
            return self.kind(left) in ("category", "class") or as_truth(node.name) is not None
        # In `sex = M`, a 0/1 column named M could not be what is meant.
        name = self.find_column(node.name)
        if name is None or self.categories(name) or not isinstance(left, Column):
            return False
        return self.facts(left.name).categories.find(node.name) is not None

    def _classes_in_order(self, whole: Syntax, sign: str, outcome: Syntax, limit: Syntax) -> Syntax:
        numbers = {label: as_number(label) for label in self.vocabulary.classes}
        if not isinstance(limit, Number) or None in numbers.values():
            example = to_text(Compare("=", outcome, Text(self.vocabulary.classes[-1])))
            raise self.mistake(whole, "These classes have no order.", f"Name one, as in {example}.")
        kept = tuple(Text(label) for label, number in numbers.items() if _ORDERS[sign](number or 0.0, limit.value))
        if not kept:
            raise self.mistake(whole, "No class meets this.", f"The classes are {', '.join(numbers)}.")
        return Among(outcome, kept)

    def _compare_parts(self, whole: Syntax, sign: Any, left: Syntax, right: Syntax) -> Syntax:
        kinds = {self.kind(left), self.kind(right)}
        if sign not in _ORDERS and kinds == {"class", "number"}:
            outcome, other = (left, right) if self.kind(left) == "class" else (right, left)
            numbers = [as_number(label) for label in self.vocabulary.classes]
            if isinstance(other, Column) and None not in numbers:
                # Classes named 1 and 2 must meet a column's 1 and 2, and not count as 0 and 1.
                cases = [
                    Logic("and", (Compare("=", outcome, Text(label)), Compare(sign, other, Number(number or 0.0))))
                    for label, number in zip(self.vocabulary.classes, numbers, strict=True)
                ]
                return joined("or", cases)
        if kinds == {"date"} or (sign not in _ORDERS and kinds <= {"class", "category"}):
            return Compare(sign, left, right, place=whole.place)
        return Compare(sign, self._numeric(left), self._numeric(right), place=whole.place)

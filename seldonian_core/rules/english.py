"""Reads a rule, or any part of one, back in plain English. The result is plain text, not Markdown."""

from dataclasses import replace
from itertools import pairwise

from seldonian_core.data.label import REVIEW
from seldonian_core.intervals.operators import ABS, ADD, DIVIDE, MAX, MIN, SUBTRACT
from seldonian_core.rules.limits import outside_limits
from seldonian_core.rules.measures import ACTUAL, ERROR, MEASURES, PREDICTION, Argument, Setting
from seldonian_core.rules.mistakes import in_words
from seldonian_core.rules.printing import number_text
from seldonian_core.rules.resolve_rows import MIRRORED, is_condition
from seldonian_core.rules.syntax import (
    Across,
    Among,
    Apply,
    Call,
    Column,
    Compare,
    Current,
    Empty,
    Grouping,
    Logic,
    Measure,
    Number,
    Outcome,
    Statement,
    Steps,
    Syntax,
    Text,
)
from seldonian_core.rules.vocabulary import Vocabulary

_SIGNS = {"<": "under ", "<=": "at most ", "=": "", "!=": "not ", ">=": "at least ", ">": "over "}
_DATE_SIGNS = _SIGNS | {"<": "before ", "<=": "on or before ", ">=": "on or after ", ">": "after "}
_OUTCOMES = {"prediction": "the prediction", "actual": "the actual value", "error": "the error"}
_OVERLAPS = {
    "F1": "which is high when few real cases are missed and few alarms are false",
    "CSI": "the share that are both, among cases that are predicted or real",
}
_REDUCTIONS = {
    "gap": "the largest gap in {0} between {1}",
    "ratio": "the ratio of lowest to highest in {0} across {1}",
    "largest": "the highest value of {0} across {1}",
    "smallest": "the lowest value of {0} across {1}",
}


def describe(statement: Statement, vocabulary: Vocabulary) -> str:
    """The rule as one sentence, with its terms of art explained."""
    text = _Reader(vocabulary, explain=True).statement(statement)
    return f"{text[0].upper()}{text[1:]}."


def phrase(node: Syntax, vocabulary: Vocabulary) -> str:
    """A short noun phrase for a quantity, or a clause for a condition."""
    return _Reader(vocabulary, explain=False).say(node)


def limit_in_words(statement: Statement, value: float) -> str:
    """A value for the rule's limit, in the units in which the rule is read back."""
    return _amount(float(f"{value:.4g}"), next(filter(None, map(unit_of, statement.terms)), None))


def band_names(edges: tuple[float, ...]) -> list[str]:
    """The name of each band, which says on which side its edges fall."""
    shown = [number_text(edge) for edge in edges]
    return [f"under {shown[0]}", *(f"{low} to under {high}" for low, high in pairwise(shown)), f"{shown[-1]} or more"]


def unit_of(node: Syntax) -> str | None:
    """Whether a quantity is a "share", a difference of shares ("points"), or neither."""
    match node:
        case Measure(name):
            return "share" if name in MEASURES and MEASURES[name].rate else None
        case Across("ratio"):
            return "share"
        case Across("gap", body):
            return unit_of(body) and "points"
        case Across(_, body) | Current(body):
            return unit_of(body)
        case Apply(operator, arguments) if operator in (ABS, ADD, SUBTRACT, MIN, MAX):
            units = [unit_of(argument) for argument in arguments if not isinstance(argument, Number)]
            if units and all(units):
                return "points" if operator is SUBTRACT and len(units) == 2 else units[0]
    return None


def _amount(value: float, unit: str | None) -> str:
    text = number_text(value, percent=unit is not None)
    return f"{text[:-1]} percentage point{'' if text == '1%' else 's'}" if unit == "points" else text


class _Reader:
    def __init__(self, vocabulary: Vocabulary, explain: bool) -> None:
        self.vocabulary = vocabulary
        self.explain = explain
        self.explained: set[str] = set()
        self.episodes = vocabulary.setting is Setting.ACTIONS
        self.cases = "episodes" if self.episodes else "cases"
        self.in_steps = False

    def statement(self, node: Statement) -> str:
        match node.terms, node.signs:
            case (Apply(operator, (left, right)),), () if operator is SUBTRACT:
                return self._limit(left, "<=", right)
            case (only,), ():
                return self._limit(only, "<=", Number(0.0))
            case ((Number(low), body, Number(high)), ("<=", "<=")) | ((Number(high), body, Number(low)), (">=", ">=")):
                return f"{self.say(body)} is between {_amount(low, unit_of(body))} and {_amount(high, unit_of(body))}"
        pairs = zip(node.signs, pairwise(node.terms), strict=True)
        return ", and ".join(self._limit(left, sign, right) for sign, (left, right) in pairs)

    def _limit(self, left: Syntax, sign: str, right: Syntax) -> str:
        if isinstance(left, Number):
            left, sign, right = right, MIRRORED[sign], left
        if not isinstance(right, Number):
            return self._against(left, sign, right)
        limit = _SIGNS[sign] + _amount(right.value, unit_of(left))
        match left, sign:
            case Across("gap", body, by), "<=":
                return f"{self._part(body)} differs by {limit} between any two {self._groups(by, 's')}"
            case Across("ratio", body, by), ">=":
                return f"{self._part(body)} in every {self._groups(by)} is {limit} of that in the highest group"
            case Across("largest", Apply(operator, (one, other)), by), "<=" if operator is SUBTRACT and (
                one == Current(other) or other == Current(one)
            ):
                body, way, move = (one, "<=", ADD) if other == Current(one) else (other, ">=", SUBTRACT)
                today = Apply(move, (Current(body), right)) if right.value else Current(body)
                return f"in every {self._groups(by)}, {self._against(body, way, today)}"
            case Across("largest", excess, by), "<=" if not right.value and (limits := outside_limits(excess)):
                return f"in every {self._groups(by)}, {self.statement(Statement(limits, ('<=', '<=')))}"
            case Apply(operator, (Across("gap", one, by), Across("gap", other, same))), "<=" if (
                operator is ADD and by == same
            ):
                both = f"the gap in {self._part(one)} and the gap in {self._part(other)}"
                return f"between the {self._groups(by, 's')}, {both} add up to {limit}"
            case Apply(operator, (Measure() as a, Measure() as b)), _ if (
                operator in (DIVIDE, SUBTRACT) and (a.name, a.arguments) == (b.name, b.arguments) and right.value > 0
            ):
                reach = f"{_SIGNS[sign]}{_amount(right.value, 'share')} of" if operator is DIVIDE else f"{limit} above"
                shared = self.say(replace(a, where=None))
                return f"among {self._cases(a.where)}, {shared} is {reach} what it is among {self._cases(b.where)}"
            case Apply(operator, (Measure() as body,)), "<=" if operator is ABS:
                return f"{self.say(body)} is within {_amount(right.value, unit_of(body))} of zero"
            case (Across("largest", body, by), "<=") | (Across("smallest", body, by), ">="):
                return f"{self._part(body)} is {limit} in every {self._groups(by)}"
            case Apply(outer, (Across("gap", one, by), Across("gap", other, same))), "<=" if (
                outer is MAX and by == same
            ):
                both = f"{self._part(one)} and {self._part(other)}"
                return f"{both} each differ by {limit} between any two {self._groups(by, 's')}"
            case Across("largest", body, by), _:
                return f"{self._part(body)} is {limit} in at least one {self._groups(by)}"
            case Apply(outer, (Apply(inner, (Measure() as a, Measure() as b)),)), "<=" if (outer, inner) == (
                ABS,
                SUBTRACT,
            ) and (a.name, a.arguments) == (b.name, b.arguments):
                shared = self.say(replace(a, where=None))
                return f"{shared} differs by {limit} between {self._cases(a.where)} and {self._cases(b.where)}"
        return f"{self.say(left)} is {limit}"

    def _against(self, left: Syntax, sign: str, right: Syntax) -> str:
        today = "that of the current solution"
        if right == Current(left):
            return f"{self.say(left)} is no {'higher' if sign == '<=' else 'lower'} than {today}"
        match right:
            case Apply(operator, (Current(body), Number(slack))) if body == left and operator in (ADD, SUBTRACT):
                amount, side = _amount(slack, unit_of(left) and "points"), "above" if operator is ADD else "below"
                reach = "at most" if (operator is ADD) == (sign == "<=") else "at least"
                return f"{self.say(left)} is {reach} {amount} {side} {today}"
        return f"{self.say(left)} is {_SIGNS[sign]}{self.say(right)}"

    def _cases(self, where: Syntax | None) -> str:
        return f"{self.cases} where {self.say(where)}" if where else f"all {self.cases}"

    def _groups(self, by: tuple[Grouping, ...], plural: str = "") -> str:
        if len(by) > 1:
            return f"combination{plural} of {in_words(map(self.say, by))}"
        return f"band{plural} of {self.say(by[0])}" if by[0].edges else f"group{plural} by {self.say(by[0])}"

    def _part(self, node: Syntax) -> str:
        """Bracketed where the words alone would not show how far it reaches."""
        loose = isinstance(node, Apply) and len(node.arguments) > 1
        return f"({self.say(node)})" if loose else self._number(node)

    def _number(self, node: Syntax) -> str:
        return f"(1 if {self.say(node)}, else 0)" if is_condition(node) else self.say(node)

    def _label(self, node: Syntax) -> str:
        if isinstance(node, Text) and sorted(self.vocabulary.classes) == ["False", "True"]:
            return '"yes"' if node.value == "True" else '"no"'
        return self.say(node)

    def say(self, node: Syntax) -> str:
        match node:
            case Number(value, percent):
                return number_text(value, percent)
            case Text(text):
                return f'"{text}"'
            case Column(name):
                return f"{name} at the first step" if self.episodes and not self.in_steps else name
            case Call(name):
                return name
            case Outcome(name):
                return "the actual outcome" if node == ACTUAL and self.vocabulary.classes else _OUTCOMES[name]
            case Apply(operator, (Apply(inner, (left, right)),)) if (operator, inner) == (ABS, SUBTRACT):
                return f"the distance between {self._part(left)} and {self._part(right)}"
            case Apply(operator, arguments):
                parts = [self._part(argument) for argument in arguments]
                if operator.symbol and isinstance(arguments[0], Apply) and len(arguments[0].arguments) == 1:
                    parts[0] = f"({parts[0]})"
                return operator.wording.format(*(parts if operator.arity else [in_words(parts)]))
            case Measure():
                return self._measure(node)
            case Current(body):
                return f"{self._part(body)} under the current solution"
            case Across(word, body, by):
                return _REDUCTIONS[word].format(self._part(body), self._groups(by, "s"))
            case Grouping(column, sets, edges):
                groups = band_names(edges) if edges else [" with ".join(map(self.say, group)) for group in sets]
                return f"{column.name} ({'' if edges else 'only '}{'; '.join(groups)})" if groups else column.name
            case Statement():
                return self.statement(node)
            case Steps(summary, body):
                self.in_steps = True
                inside = f"({self.say(body)})" if isinstance(body, Logic) else self.say(body)
                self.in_steps = False
                ends = {"any": f"{inside} at some step", "all": f"{inside} at every step"}
                return ends.get(summary, f"the total of {inside} over the steps")
        return self._condition(node)

    def _condition(self, node: Syntax) -> str:
        match node:
            case Compare():
                return self._comparison(node)
            case Among(subject, values) | Logic("not", (Among(subject, values),)):
                shown = [self._label(value) if isinstance(subject, Outcome) else self.say(value) for value in values]
                verb = "is" if isinstance(node, Among) else "is not"
                return f"{self._number(subject)} {verb} {'one of ' if len(shown) > 2 else ''}{in_words(shown, 'or')}"
            case Empty(column):
                return f"{self.say(column)} is empty"
            case Logic("not", (Empty(column),)):
                return f"{self.say(column)} is not empty"
            case Logic("not", (body,)):
                return f"it is not true that {self._clause(body)}"
            case Logic(word, arguments):
                return f" {word} ".join(map(self._clause, arguments))
        raise TypeError(f"{type(node).__name__} is not a node of a resolved rule")

    def _clause(self, node: Syntax) -> str:
        simple = not isinstance(node, Logic) or (node.word == "not" and isinstance(node.arguments[0], Among | Empty))
        return self.say(node) if simple else f"({self.say(node)})"

    def _comparison(self, node: Compare) -> str:
        left = Apply(SUBTRACT, (PREDICTION, ACTUAL)) if node.left == ERROR else node.left
        match left, node.right:
            case Apply(operator, (one, other)), Number(value) if operator is SUBTRACT:
                if node.sign[0] == ("<" if value < 0 else ">") and value:
                    reach = "at least" if "=" in node.sign else "more than"
                    distance = f"{reach} {number_text(abs(value))} {'below' if value < 0 else 'above'}"
                    return f"{self._part(one)} is {distance} {self._part(other)}"
            case Apply(outer, (Apply(inner, (one, other)),)), Number(value) if (outer, inner) == (
                ABS,
                SUBTRACT,
            ) and node.sign == ">":
                return f"{self._part(one)} is more than {number_text(value)} away from {self._part(other)}"
            case Column(name), right if self.vocabulary.table[name].dtype.kind == "M":
                shown = right.value.replace("T", " ") if isinstance(right, Text) else self.say(right)
                return f"{self.say(left)} is {_DATE_SIGNS[node.sign]}{shown}"
        right_text = self._label(node.right) if isinstance(node.left, Outcome) else self._number(node.right)
        return f"{self._number(node.left)} is {_SIGNS[node.sign]}{right_text}"

    def _measure(self, node: Measure) -> str:
        head = self._head(node)
        if node.where is None:
            return head
        cases = "those" if node.name in ("P", "PR", "NR", "REVIEW") else self.cases
        return f"{head} among {cases} where {self.say(node.where)}"

    def _head(self, node: Measure) -> str:
        kind, arguments = MEASURES.get(node.name), node.arguments
        if kind is None:
            return f"the value of {node.name}"
        if node.name in _OVERLAPS:
            named = f" for {self._label(arguments[0])}" if arguments else ""
            return f"the {kind.words}{named}{self._gloss(node.name, _OVERLAPS[node.name])}"
        if Argument.CLASS in kind.arguments:
            return self._rate(node)
        match node.name, arguments:
            case "P", (condition,):
                return f"the share of {self._cases(condition)}"
            case "CVAR", (body, Number(share)):
                tail = f"the {number_text(share, True)} of {self.cases} where it is highest"
                return f"the mean of {self._part(body)} in {tail}"
            case "QUANTILE", (body, Number(share)):
                percent = number_text(share, True)
                gloss = self._gloss(percent, f"the level that {percent} of {self.cases} do not exceed")
                return f"the {percent} quantile of {self._part(body)}{gloss}"
            case "RETURN", ():
                meaning = "the average total reward of an episode, after any discount"
                return f"the {kind.words}{self._gloss(node.name, meaning)}"
            case "ENTROPY", _:
                varied = f"how varied the {'actions' if self.episodes else 'predictions'} are; 0 if always the same"
                return f"the {kind.words}{self._gloss(node.name, varied)}"
            case "ACC", _:
                counted = "automatic decisions" if self.vocabulary.reviews else "predictions"
                return f"the {kind.words}{self._gloss(node.name, f'the share of {counted} that are right')}"
            case "MAE", _:
                return f"the {kind.words}{self._gloss(node.name, 'how far off a prediction is, on average')}"
            case "RETURN", (Column(name),):
                return f"the average total {name} of an episode{self._gloss(node.name, 'after any discount')}"
            case "ME", _:
                return f"the {kind.words}{self._gloss(node.name, 'prediction minus actual')}"
        return f"the {kind.words}" + (f" of {in_words(map(self._part, arguments))}" if arguments else "")

    def _rate(self, node: Measure) -> str:
        kind = MEASURES[node.name]
        labels = node.arguments or (Text(self.vocabulary.classes[-1]),)
        event, given = self._event(kind.value(*labels)), kind.given(*labels)
        if given is None:
            return f"the share of cases {event}"
        meaning = f"the share {event} among cases {self._event(given)}"
        if len(labels) > 1:
            return meaning
        named = f" for {self._label(labels[0])}" if node.arguments else ""
        return f"the {kind.words}{named}{self._gloss(node.name + named, meaning)}"

    def _event(self, node: Syntax) -> str:
        if not isinstance(node, Compare):
            return f"where {self.say(node)}"
        label, denied = node.right, node.sign == "!="
        if denied and len(self.vocabulary.classes) == 2 and label != Text(REVIEW):
            label, denied = next(Text(other) for other in self.vocabulary.classes if Text(other) != label), False
        verb = "predicted" if node.left == PREDICTION else "actually"
        return f"{'not ' if denied else ''}{verb} {self._label(label)}"

    def _gloss(self, term: str, meaning: str) -> str:
        """A term is explained once in a sentence."""
        if not self.explain or term in self.explained:
            return ""
        self.explained.add(term)
        return f" ({meaning})"

"""Writes a syntax tree as the text of a rule, with no more brackets than it needs."""

import re
from collections.abc import Iterable
from decimal import Decimal

import regex

from seldonian_core.rules.parser import ESCAPES, KEYWORDS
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

OUTCOMES = ("prediction", "actual", "error")
_OR, _AND, _NOT, _COMPARISON, _SUM, _PRODUCT, _SIGNED, _POWER, _ATOM = range(9)
_STRENGTH = {"or": _OR, "and": _AND, "+": _SUM, "-": _SUM, "*": _PRODUCT, "/": _PRODUCT, "**": _POWER}


def number_text(value: float, percent: bool = False) -> str:
    """The shortest text that reads back as this number."""
    digits = Decimal(repr(float(value) + 0.0)).scaleb(2 if percent else 0).normalize()
    return format(digits, "f" if -9 < digits.adjusted() < 16 else "e") + ("%" if percent else "")


def _quoted(text: str, quote: str) -> str:
    escapes = {character: "\\" + letter for letter, character in (ESCAPES | {quote: quote}).items()}
    return quote + text.translate(str.maketrans(escapes)) + quote


def _name(name: str) -> str:
    plain = regex.fullmatch(r"[\p{L}\p{Nl}\p{No}_][\w\p{N}.]*", name) and name.casefold() not in (*KEYWORDS, *OUTCOMES)
    # The lexer's way of ignoring case also takes the dotted and dotless Turkish i for an i.
    return name if plain and not re.fullmatch("i[ns]", name, re.IGNORECASE) else _quoted(name, "`")


def _commas(nodes: Iterable[Syntax]) -> str:
    return ", ".join(map(to_text, nodes))


def _within(node: Syntax, strength: int) -> str:
    text, own = _written(node)
    return text if own >= strength else f"({text})"


def _applied(node: Apply) -> tuple[str, int]:
    symbol = node.operator.symbol
    if not symbol:
        return f"{node.operator.name}({_commas(node.arguments)})", _ATOM
    if len(node.arguments) == 1:
        return symbol + _within(node.arguments[0], _SIGNED), _SIGNED
    strength = _STRENGTH[symbol]
    left, right = (_ATOM, _SIGNED) if strength == _POWER else (strength, strength + 1)
    return f"{_within(node.arguments[0], left)} {symbol} {_within(node.arguments[1], right)}", strength


def _grouping(node: Grouping) -> str:
    column = to_text(node.column)
    if node.edges:
        return f"bands({column}, {', '.join(map(number_text, node.edges))})"
    sets = [_commas(values) if len(values) == 1 else f"({_commas(values)})" for values in node.sets]
    return f"{column} in ({', '.join(sets)})" if sets else column


def _written(node: Syntax) -> tuple[str, int]:
    """The text, and how tightly it holds together."""
    match node:
        case Number(value, percent):
            return number_text(value, percent), _SIGNED if value < 0 else _ATOM
        case Text(text):
            return _quoted(text, '"'), _ATOM
        case Column(name) | Call(name):
            return _name(name), _ATOM
        case Outcome(name):
            return name, _ATOM
        case Apply():
            return _applied(node)
        case Compare(sign, left, right):
            return f"{_within(left, _SUM)} {sign} {_within(right, _SUM)}", _COMPARISON
        case Among(subject, values):
            return f"{_within(subject, _SUM)} in ({_commas(values)})", _COMPARISON
        case Logic("not", (Among(subject, values),)):
            return f"{_within(subject, _SUM)} not in ({_commas(values)})", _COMPARISON
        case Empty(column):
            return f"{to_text(column)} is empty", _COMPARISON
        case Logic("not", (Empty(column),)):
            return f"{to_text(column)} is not empty", _COMPARISON
        case Logic("not", (body,)):
            return f"not {_within(body, _NOT)}", _NOT
        case Logic(word, arguments):
            return f" {word} ".join(_within(part, _STRENGTH[word] + 1) for part in arguments), _STRENGTH[word]
        case Steps(summary, body):
            return f"{summary}({to_text(body)})", _ATOM
        case Measure(name, arguments, where):
            head = _name(name) + (f"({_commas(arguments)})" if arguments else "")
            return head + (f"[{to_text(where)}]" if where else ""), _ATOM
        case Current(body):
            return f"current({to_text(body)})", _ATOM
        case Grouping():
            return _grouping(node), _COMPARISON
        case Across(reduction, body, by):
            return f"{reduction}({_commas((body, *by))})", _ATOM
        case Statement(terms, signs):
            rest = (f" {sign} {to_text(term)}" for sign, term in zip(signs, terms[1:], strict=True))
            return to_text(terms[0]) + "".join(rest), _COMPARISON
    raise TypeError(f"{type(node).__name__} is not a node of a resolved rule")


def to_text(node: Syntax) -> str:
    """Any node of a resolved rule, as text that reads back to the same node."""
    return _written(node)[0]

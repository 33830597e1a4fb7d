"""Turns the text of a rule into a tree. It needs no table, so names stay as they were typed."""

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any

from lark import Lark, Token, Transformer, UnexpectedCharacters, UnexpectedToken
from lark.lark import PostLex

from seldonian_core.errors import InputError
from seldonian_core.intervals.operators import ABS, NEGATE, OPERATORS
from seldonian_core.rules.mistakes import Place, RuleError, mistake
from seldonian_core.rules.syntax import Apply, Logic, Number, Statement, Syntax, Text, map_children

MAX_LENGTH = 20_000
MAX_DEPTH = 50
MAX_NODES = 5_000
KEYWORDS = ("and", "or", "not", "in", "is", "empty")
ESCAPES = {"n": "\n", "r": "\r", "t": "\t", "\\": "\\"}

_SPELLINGS = {"==": "=", "<>": "!=", "≠": "!=", "≤": "<=", "≥": ">="}
_SPELLINGS |= {"−": "-", "–": "-", "×": "*", "÷": "/", "^": "**"}
_INFIX = {operator.symbol: operator for operator in OPERATORS.values() if operator.symbol and operator.arity == 2}
_CLOSERS = {"(": ")", "[": "]", "|": "|"}
_ENDS_OF_OPERANDS = {"NAME", "NUMBER", "STRING", "BACKTICKED", "RPAR", "RSQB", "CLOSE_BAR", "EMPTY"}


@dataclass(frozen=True)
class Word(Syntax):
    """A name that may yet be a base variable, a column or a value."""

    name: str
    backticked: bool = False


@dataclass(frozen=True)
class Called(Syntax):
    word: Word
    arguments: tuple[Syntax, ...]


@dataclass(frozen=True)
class Filtered(Syntax):
    body: Syntax
    conditions: tuple[Syntax, ...]


@dataclass(frozen=True)
class Chain(Syntax):
    terms: tuple[Syntax, ...]
    signs: tuple[str, ...]


@dataclass(frozen=True)
class Member(Syntax):
    """`subject in (...)`. The inner sets matter only to a grouping, where each is one group."""

    subject: Syntax
    sets: tuple[tuple[Syntax, ...], ...]


@dataclass(frozen=True)
class Blank(Syntax):
    subject: Syntax


@dataclass(frozen=True)
class _Several(Syntax):
    items: tuple[Syntax, ...]


class _Slip(Exception):
    """Carries the arguments of `mistake` out of lark, whose callbacks do not know the text."""


def _span(*parts: Any) -> Place:
    def place(part: Any) -> Place:
        return (part.place or (0, 0)) if isinstance(part, Syntax) else (part.start_pos, part.end_pos)

    return place(parts[0])[0], place(parts[-1])[1]


def _nodes(parts: list[Any]) -> tuple[Any, ...]:
    return tuple(part for part in parts if isinstance(part, Syntax))


def _negated_if_asked(node: Syntax, parts: list[Any]) -> Syntax:
    asked = any(isinstance(part, Token) and part.type == "NOT" for part in parts)
    return Logic("not", (node,), place=node.place) if asked else node


def _unquote(token: str) -> str:
    if token[0] not in "\"'`":
        return token[1:-1]
    escapes = ESCAPES | {token[0]: token[0]}
    return re.sub(r"\\(.)", lambda found: escapes.get(found[1], found[0]), token[1:-1], flags=re.DOTALL)


class _Brackets(PostLex):
    """Checks that brackets pair up, and tells the three uses of a bar apart."""

    always_accept = ("BAR",)

    def process(self, stream: Iterator[Token]) -> Iterator[Token]:
        opened: list[Token] = []
        previous, end = "", 0
        for token in stream:
            if token.type == "BAR":
                closes = bool(opened) and opened[-1].type == "OPEN_BAR"
                use = "OPEN_BAR" if previous not in _ENDS_OF_OPERANDS else "CLOSE_BAR" if closes else "GIVEN"
                token = token.update(type=use)
            if token.type in ("LPAR", "LSQB", "OPEN_BAR"):
                opened.append(token)
            elif token.type in ("RPAR", "RSQB", "CLOSE_BAR"):
                if not opened:
                    raise _Slip(_span(token), f'This "{token}" closes nothing.', "Remove it, or open it.", "")
                opener = opened.pop().value
                if _CLOSERS[opener] != token.value:
                    problem = f'The "{opener}" before this is still open.'
                    raise _Slip(_span(token), problem, f'Close it with "{_CLOSERS[opener]}".')
            previous, end = token.type, _span(token)[1]
            yield token
        if opened and end:
            last = opened[-1]
            raise _Slip(_span(last), f'This "{last}" is never closed.', f'Add a "{_CLOSERS[last.value]}".')


class _Build(Transformer):
    def logic(self, parts: list[Any]) -> Syntax:
        word = next(part for part in parts if isinstance(part, Token))
        return Logic(word.value.lower(), _nodes(parts), place=_span(*parts))

    def chain(self, parts: list[Any]) -> Syntax:
        signs = tuple(_SPELLINGS.get(sign.value, sign.value) for sign in parts[1::2])
        return Chain(_nodes(parts), signs, place=_span(*parts))

    def same(self, parts: list[Any]) -> Syntax:
        return Chain(_nodes(parts), ("=" if len(parts) == 3 else "!=",), place=_span(*parts))

    def empty(self, parts: list[Any]) -> Syntax:
        return _negated_if_asked(Blank(parts[0], place=_span(*parts)), parts)

    def member(self, parts: list[Any]) -> Syntax:
        sets = tuple(item.items if isinstance(item, _Several) else (item,) for item in parts[-1].items)
        return _negated_if_asked(Member(parts[0], sets, place=_span(*parts)), parts)

    def infix(self, parts: list[Any]) -> Syntax:
        symbol = parts[1].value
        return Apply(_INFIX[_SPELLINGS.get(symbol, symbol)], _nodes(parts), place=_span(*parts))

    def signed(self, parts: list[Any]) -> Syntax:
        sign, body = parts
        if sign.type == "PLUS":
            return body
        if isinstance(body, Number):
            return replace(body, value=-body.value + 0.0, place=_span(*parts))
        return Apply(NEGATE, (body,), place=_span(*parts))

    def filter(self, parts: list[Any]) -> Syntax:
        return Filtered(parts[0], parts[-2].items, place=_span(*parts))

    def call(self, parts: list[Any]) -> Syntax:
        return Called(self.word(parts[:1]), parts[2].items if len(parts) == 4 else (), place=_span(*parts))

    def bracketed(self, parts: list[Any]) -> Syntax:
        return replace(parts[1], place=_span(*parts))

    def bars(self, parts: list[Any]) -> Syntax:
        return Apply(ABS, _nodes(parts), place=_span(*parts))

    def number(self, parts: list[Any]) -> Syntax:
        typed = parts[0].value
        value, percent = float(typed.rstrip(" %")), typed.endswith("%")
        if not math.isfinite(value):
            raise _Slip(_span(*parts), "This number is too large.", "Use one under 1e308.")
        if percent:
            # Moving the decimal point makes 0.7% equal 0.007, which dividing by 100 does not.
            digits, _, exponent = typed.rstrip(" %").lower().partition("e")
            value = float(f"{digits}e{int(exponent or 0) - 2}") if value and len(exponent) < 100 else value / 100
        return Number(value, percent, place=_span(*parts))

    def text(self, parts: list[Any]) -> Syntax:
        return Text(_unquote(parts[0].value), place=_span(*parts))

    def word(self, parts: list[Any]) -> Word:
        backticked = parts[0].type == "BACKTICKED"
        return Word(_unquote(parts[0].value) if backticked else parts[0].value, backticked, place=_span(*parts))

    def values(self, parts: list[Any]) -> Syntax:
        return _Several(_nodes(parts), place=_span(*parts))

    merged = items = values


@cache
def _parser() -> Lark:
    grammar = Path(__file__).with_name("grammar.lark").read_text(encoding="utf-8")
    # In `regex`, unlike `re`, a word goes on through the vowel signs of scripts such as Devanagari and Tamil.
    return Lark(
        grammar,
        regex=True,
        parser="lalr",
        lexer="basic",
        postlex=_Brackets(),
        transformer=_Build(),
        keep_all_tokens=True,
    )


def too_large(text: str) -> RuleError:
    problem = f"This rule is too large: the limits are {MAX_DEPTH} levels of brackets or signs and {MAX_NODES:,} parts."
    return RuleError(text, None, problem, "Split it into several rules.")


def check_size(root: Syntax, text: str) -> None:
    """Refuses a tree that later steps could not walk quickly, or within Python's stack."""
    level, count = [root], 0

    def gather(child: Syntax) -> Syntax:
        nonlocal count
        count += 1
        if count > MAX_NODES:
            raise too_large(text)
        level.append(child)
        return child

    for _ in range(MAX_DEPTH):
        parents, level = level, []
        for parent in parents:
            map_children(parent, gather)
    if level:
        raise too_large(text)


def _stray_character(text: str, at: int) -> RuleError:
    character = text[at]
    if character in "\"'`“„‘":
        return mistake(text, (at, len(text)), "This quotation is never closed.", "End it as it begins.")
    if word := {"&": "and", "!": "not", "~": "not"}.get(character):
        place = (at, at + 1 + text.startswith("&&", at))
        return mistake(text, place, f'Rules do not use "{character}".', f'Write "{word}".', f" {word} ")
    suggestion = 'Put a column\'s name in `backticks` and a value in "quotes" if it holds such signs.'
    return mistake(text, (at, at + 1), f"The sign {character!r} has no meaning here.", suggestion)


def _stray_token(text: str, token: Token) -> RuleError:
    if token.type == "$END":
        return mistake(text, _span(token), "The rule ends too soon.", "Something must follow this.")
    start, end = _span(token)
    if token.type == "COMMA" and text[start - 1 : start].isdigit() and text[end : end + 1].isdigit():
        return mistake(text, (start, end), "A number cannot hold a comma.", "Write 0.5 for a half, 1000 for 1,000.")
    if token.type == "SIGN" and start and text[start - 1 : end] in ("=<", "=>"):
        return mistake(text, (start - 1, end), "This sign is back to front.", f"Write {token}=.", f"{token}=")
    suggestion = 'Check for a missing sign, value or comma. A name with spaces needs `backticks`, a value "quotes".'
    if token.lower() in KEYWORDS:
        suggestion = f"If it names a column, write `{token}`. Otherwise something is missing before it."
    return mistake(text, (start, end), "This was not expected here.", suggestion)


def parse_expression(text: str) -> Syntax:
    """Any expression or condition, with its names unresolved."""
    if not isinstance(text, str):
        raise InputError(f'A rule is text, such as "MSE <= 2", and this is of type {type(text).__name__}.')
    if not text.strip():
        raise RuleError(text, None, "The rule is empty.", "Write one such as MSE <= 2 or gap(PR, sex) <= 0.1.")
    if len(text) > MAX_LENGTH:
        raise RuleError(text, None, f"This rule is longer than {MAX_LENGTH:,} characters.", "Split it into several.")
    try:
        root: Any = _parser().parse(text)
    except _Slip as slip:
        raise mistake(text, *slip.args) from None
    except UnexpectedCharacters as error:
        raise _stray_character(text, error.pos_in_stream or 0) from None
    except UnexpectedToken as error:
        raise _stray_token(text, error.token) from None
    check_size(root, text)
    return root


def parse(text: str) -> Statement:
    """A whole rule, with its names unresolved. `<` and `>` read as `<=` and `>=`."""
    root = parse_expression(text)
    if isinstance(root, Logic):
        problem = f'"{root.word}" joins conditions about a row, not rules.'
        raise mistake(text, root.place, problem, "Write each rule by itself, or limit a condition: P(...) <= 5%.")
    if not isinstance(root, Chain):
        return Statement((root,), place=root.place)
    if {"=", "!="} & set(root.signs):
        problem = "No amount of data can show that two things are exactly equal, so a rule uses <= or >=."
        raise mistake(text, root.place, problem, "Allow some room, as in abs(a - b) <= 0.05.")
    return Statement(root.terms, tuple("<=" if "<" in sign else ">=" for sign in root.signs), place=root.place)

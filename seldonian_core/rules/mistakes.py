"""A mistake in a rule: where it is, what is wrong, and the way out."""

import difflib
from collections.abc import Iterable

from seldonian_core.errors import InputError

Place = tuple[int, int]
_SHOWN_EACH_SIDE = 70


class RuleError(InputError):
    """`place` is the slice of `text` at fault. `fixed` is the whole corrected rule, where there is an obvious one."""

    def __init__(
        self, text: str, place: Place | None, problem: str, suggestion: str = "", fixed: str | None = None
    ) -> None:
        super().__init__(text, place, problem, suggestion, fixed)
        self.text = text
        self.place = place or (0, len(text))
        self.problem = problem
        self.suggestion = suggestion
        self.fixed = fixed

    def __str__(self) -> str:
        start, end = self.place
        end = min(end, start + _SHOWN_EACH_SIDE)
        first, last = max(0, start - _SHOWN_EACH_SIDE), end + _SHOWN_EACH_SIDE
        before = "…" if first else ""
        line = "".join(c if c.isprintable() else " " for c in self.text[first:last])
        after = "…" if last < len(self.text) else ""
        marks = " " * (len(before) + start - first) + "^" * max(1, end - start)
        message = f"{self.problem} {self.suggestion}".strip()
        return f"{message}\n    {before}{line}{after}\n    {marks}" if self.text.strip() else message


def mistake(text: str, place: Place | None, problem: str, suggestion: str = "", fix: str | None = None) -> RuleError:
    """`fix` is what should stand at `place`."""
    start, end = place or (0, len(text))
    return RuleError(text, place, problem, suggestion, None if fix is None else text[:start] + fix + text[end:])


def close_matches(word: str, choices: Iterable[str]) -> list[str]:
    """Up to three choices that the word may be a slip for, the likeliest first."""
    by_key = {choice.casefold(): choice for choice in choices}
    key = word.casefold()[:100]
    found = difflib.get_close_matches(key, by_key, n=3)
    found = found or [other for other in by_key if key and other and (other.startswith(key) or key.startswith(other))]
    return [by_key[other] for other in found[:3]]


def in_words(words: Iterable[str], last: str = "and", most: int | None = None) -> str:
    """`a, b and c`, cut short after `most` words."""
    items = list(words)
    if most is not None and len(items) > most + 1:
        items = [*items[:most], f"{len(items) - most:,} more"]
    return f"{', '.join(items[:-1])} {last} {items[-1]}" if len(items) > 1 else "".join(items)

"""A sentence, with the parts of it that have been understood so far."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from seldonian_core.rules.sentences import words


@dataclass(frozen=True)
class Mention:
    kind: str
    meaning: Any
    start: int
    end: int


@dataclass(frozen=True)
class Amount:
    value: float
    unit: str  # "%", "points" or nothing


@dataclass
class Scan:
    """`rest` is the sentence with each mention blotted out, so that no word is read twice."""

    text: str
    rest: str
    mentions: list[Mention] = field(default_factory=list)

    def matches(self, pattern: str) -> Iterator[re.Match[str]]:
        return re.finditer(rf"(?<![\w.])(?:{pattern})(?![\w.])", self.rest)

    def says(self, pattern: str) -> bool:
        return any(self.matches(pattern))

    def claim(self, kind: str, meaning: Any, start: int, end: int) -> None:
        self.mentions = [other for other in self.mentions if not start <= other.start < end]
        self.mentions.append(Mention(kind, meaning, start, end))
        self.rest = self.rest[:start] + "#" * (end - start) + self.rest[end:]

    def claim_all(self, kind: str, meaning: Any, pattern: str) -> None:
        for found in self.matches(pattern):
            self.claim(kind, meaning, *found.span())

    def of(self, kind: str) -> list[Mention]:
        return sorted((mention for mention in self.mentions if mention.kind == kind), key=lambda found: found.start)

    def meanings(self, kind: str) -> list[Any]:
        return list(dict.fromkeys(mention.meaning for mention in self.of(kind)))

    def before(self, mention: Mention, pattern: str) -> re.Match[str] | None:
        return re.search(rf"(?<!\w)(?:{pattern}) $", self.rest[: mention.start])

    def after(self, mention: Mention, pattern: str) -> re.Match[str] | None:
        return re.compile(rf" (?:{pattern})(?![\w.])").match(self.rest, mention.end)


def unread_words(scan: Scan) -> tuple[str, ...]:
    """Words that were not understood. They may hold a condition that a reading leaves out."""
    cues = (words.UNDER, words.OVER, words.AT_MOST, words.AT_LEAST, words.OR_LESS, words.OR_MORE, words.NEGATION)
    scopes = (words.GAP_CUES, words.EVERY_CUES, words.RATIO_CUES, words.EVERYONE_CUES, words.PEOPLE)
    known = "|".join((*cues, *scopes, words.COMMON_WORDS, words.FILLER, words.WRONGLY, words.CHANGE, words.PREDICTING))
    return tuple(dict.fromkeys(word for word in re.findall(r"\w+", scan.rest) if not re.fullmatch(known, word)))

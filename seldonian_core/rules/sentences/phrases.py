"""A sentence as a row of phrases, with the account of which ones a reading has used."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, TypeVar

from seldonian_core.rules.vocabulary import Vocabulary

T = TypeVar("T")
# A phrase of any other kind bears on the meaning, so a reading that does not use it is partial.
_GLUE = "and as by in of to than when pause people rate across all everyone say really average"


@dataclass(frozen=True, eq=False)
class Phrase:
    kind: str
    meaning: Any = None
    words: tuple[str, ...] = ()
    lead: tuple[str, ...] = ()  # the filler just before it, such as "should be"

    @property
    def bears(self) -> bool:
        return self.kind not in _GLUE.split()

    @property
    def after_verb(self) -> bool:
        return bool({"be", "is", "are", "get", "gets"} & set(self.lead))


@dataclass(frozen=True)
class Amount:
    """A number, or a range, with the comparison that goes with it."""

    value: float
    unit: str = ""  # "%", "points" or nothing
    sign: str = ""  # "<", "<=", ">=", ">", "within", "between" or nothing
    high: float = 0.0


OPPOSITE = {"<": ">=", "<=": ">", ">=": "<", ">": "<="}


@dataclass
class Sentence:
    """One reading under way. It takes the first option at every fork but that of its `detour`."""

    phrases: Sequence[Phrase]
    vocabulary: Vocabulary
    detour: tuple[int, int] = (-1, 0)  # a fork, and the option to take there
    forks: list[int] = field(default_factory=list)
    used: set[Phrase] = field(default_factory=set)
    doubted: list[Phrase] = field(default_factory=list)  # read by a guess, and so reported though they are used
    blanks: list[str] = field(default_factory=list)

    def find(self, *kinds: str) -> list[Phrase]:
        return [phrase for phrase in self.phrases if phrase.kind in kinds and phrase not in self.used]

    def use(self, *phrases: Phrase) -> None:
        self.used.update(phrases)

    def take(self, *kinds: str) -> list[Phrase]:
        found = self.find(*kinds)
        self.use(*found)
        return found

    def place(self, phrase: Phrase) -> int:
        return self.phrases.index(phrase)

    def beside(self, phrase: Phrase, step: int, skipping: tuple[str, ...] = ()) -> Phrase:
        """The next phrase (step 1) or the last (step -1). Either end of the sentence is a pause."""
        at = self.place(phrase)
        others = self.phrases[at + 1 :] if step > 0 else self.phrases[:at][::-1]
        return next((other for other in others if other.kind not in skipping), Phrase("pause"))

    def negates(self, phrase: Phrase) -> bool:
        """Uses the nearest negation before the phrase, if there is one. Any other stays unread."""
        before = [one for one in self.find("never", "no", "not") if self.place(one) < self.place(phrase)]
        self.use(*before[-1:])
        return bool(before)

    def either(self, *options: T) -> T:
        """A fork: the words allow each of these, the likeliest first."""
        self.forks.append(len(options))
        return options[self.detour[1] if self.detour[0] == len(self.forks) - 1 else 0]

    def unread(self) -> list[str]:
        left = [
            phrase for phrase in self.phrases if phrase in self.doubted or (phrase.bears and phrase not in self.used)
        ]
        return [word for phrase in left for word in phrase.words]

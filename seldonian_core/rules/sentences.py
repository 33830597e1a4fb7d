"""The sentence box: ranked readings of a sentence, worked out offline from the table's own names."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import product
from typing import Any

from seldonian_core.errors import InputError
from seldonian_core.rules import sentence_words as words
from seldonian_core.rules.builder import EVERYONE, Direction, RuleForm, group_by, to_rule
from seldonian_core.rules.column_facts import column_facts
from seldonian_core.rules.conditions import Clause, Condition
from seldonian_core.rules.english import describe
from seldonian_core.rules.measures import MEASURES
from seldonian_core.rules.printing import to_text
from seldonian_core.rules.resolve import read_rule
from seldonian_core.rules.sentence_measures import Topic, topics
from seldonian_core.rules.sentence_scan import Amount, Mention, Scan, scan_sentence
from seldonian_core.rules.syntax import Column
from seldonian_core.rules.templates import Answers
from seldonian_core.rules.vocabulary import Vocabulary

MAX_SENTENCE = 400
_MOST_TRIED = 40
_OPPOSITE: dict[Direction, Direction] = {"at most": "at least", "at least": "at most", "between": "between"}
Choice = tuple[float, dict[str, Any]]  # doubt, and fields of the form


@dataclass(frozen=True)
class Reading:
    rule: str
    english: str


def readings(sentence: str, vocabulary: Vocabulary, most: int = 4) -> list[Reading]:
    """Valid rules that the sentence may mean, the likeliest first. The user picks; none is ever taken unseen."""
    if len(sentence) > MAX_SENTENCE:
        raise InputError(f"This is longer than {MAX_SENTENCE} characters. Describe one rule in one sentence.")
    scan = scan_sentence(sentence, vocabulary)
    found: dict[str, Reading] = {}
    for _, form in sorted(_forms(scan, vocabulary), key=lambda pair: pair[0])[:_MOST_TRIED]:
        try:
            statement = read_rule(to_rule(form), vocabulary)
        except InputError:
            continue
        found.setdefault(to_text(statement), Reading(to_text(statement), describe(statement, vocabulary)))
        if len(found) == most:
            break
    if not found:
        raise InputError(_what_is_missing(scan, vocabulary))
    return list(found.values())


def _what_is_missing(scan: Scan, vocabulary: Vocabulary) -> str:
    if not any(topics(scan, vocabulary)):
        example = "accuracy" if vocabulary.classes else "the return" if vocabulary.reward else "the mean error"
        return f"This does not say what to measure. Name something such as {example}, or use the builder."
    if scan.of("today") and not vocabulary.has_current:
        return "There is no current solution to compare with. Choose the column of today's predictions first."
    if not scan.of("amount") and not scan.of("today"):
        return 'This gives no limit. Add one, such as "at most 5%" or "no worse than today".'
    return "This could not be read as one rule. Name the groups as the table does, or use the builder."


def _forms(scan: Scan, vocabulary: Vocabulary) -> Iterator[tuple[float, RuleForm]]:
    scopes = list(_scopes(scan, vocabulary))
    for topic, (scope_doubt, scope) in product(list(dict.fromkeys(topics(scan, vocabulary)))[:_MOST_TRIED], scopes):
        form = RuleForm(topic.variable, **scope)
        if topic.template:
            if not (groups := form.groups):
                continue
            named = topic.template.form(Answers(groups, benefit=topic.variable.classes[0]), vocabulary)
            form = replace(named, where=form.where)
            if not scan.of("amount") and not scan.of("today"):
                yield topic.doubt + scope_doubt, form
        elif topic.variable.name == "P" and topic.variable.condition.step:
            # The test that says what counts as bad must not also pick the episodes.
            kept = tuple(part for part in form.where.parts if part not in topic.variable.condition.parts)
            form = replace(form, where=Condition(kept))
        for doubt, limited in _limited(form, topic, scan):
            yield topic.doubt + scope_doubt + doubt, limited


def _among(column: str, values: list[Any]) -> Clause:
    return Clause(Column(column), "=" if len(values) == 1 else "in", tuple(values))


def _scopes(scan: Scan, vocabulary: Vocabulary) -> Iterator[Choice]:
    values: dict[str, list[Any]] = {}
    for column, value in scan.meanings("value"):
        values.setdefault(column, []).append(value)
    ranges = [clause for clauses in scan.meanings("range") for clause in clauses]

    def where(without: str | None = None) -> Condition:
        return Condition((*(_among(name, held) for name, held in values.items() if name != without), *ranges))

    named = [name for name in scan.meanings("column") if name not in values]
    groups = tuple(group_by(name) for name in named if column_facts(vocabulary.table, name).values)
    amounts = scan.of("amount")
    share_of = r"of (?:the )?(?:highest|best|top|largest|most|that|rate|what)"
    ratio = scan.says(words.RATIO_CUES) or any(scan.after(amount, share_of) for amount in amounts)
    gap = scan.says(words.GAP_CUES)
    doubts = {
        "ratio": 0 if ratio else 4,
        "gap": 0.5 if gap else 1.5 if scan.says("between") else 2.5,
        "every group": 1 if scan.says(words.EVERY_CUES) else 2,
    }
    if groups:
        yield from ((doubt, {"scope": scope, "groups": groups, "where": where()}) for scope, doubt in doubts.items())
    compared = [column for column, held in values.items() if len(held) > 1]
    for column in compared[:2]:
        held, rest = values[column], where(without=column)
        whole = len(held) == len(column_facts(vocabulary.table, column).values)
        by = (group_by(column, () if whole else [[value] for value in held]),)
        yield from ((doubt + 0.2, {"scope": scope, "groups": by, "where": rest}) for scope, doubt in doubts.items())
        if len(held) == 2:
            pair = (Condition((_among(column, held[:1]),)), Condition((_among(column, held[1:]),)))
            last = scan.of("value")[-1]
            # "Women within 5 points of men" sets one against the other; "men and women" treats them alike.
            against = any(scan.of("value")[0].start < amount.start < last.start for amount in amounts)
            for doubt, fields in _pairs(
                scan, pair, ratio, against, doubts["gap"] + (0.4 if whole and not against else 0)
            ):
                yield doubt, fields | {"where": rest}
    if len(ranges) == 2 and len(scan.of("range")) == 2 and gap:
        yield 0.5, {"scope": "difference", "pair": (Condition((ranges[0],)), Condition((ranges[1],)))}
    if where().parts and not compared and not groups and (gap or ratio):
        if scan.says(r"others?|rest|else"):
            yield from _pairs(scan, (where(), replace(where(), negated=True)), ratio, True, 0.5)
        elif scan.says(words.EVERYONE_CUES):
            yield from _pairs(scan, (where(), EVERYONE), ratio, True, 0.5)
    yield (3 if groups or compared else 1), {"where": where()}


def _pairs(scan: Scan, pair: tuple[Condition, Condition], ratio: bool, against: bool, doubt: float) -> Iterator[Choice]:
    amounts = scan.of("amount")
    yield doubt, {"scope": "difference", "pair": pair}
    if against and (ratio or (not scan.says("within") and any(scan.after(amount, "of") for amount in amounts))):
        yield -0.5, {"scope": "quotient", "pair": pair}
    for cue, order in (("higher|more|above|greater|over", pair), ("lower|less|below|under|fewer", pair[::-1])):
        if any(scan.after(amount, cue) for amount in amounts):
            yield 0, {"scope": "excess", "pair": order}
    if scan.says(r"exceeds?"):
        yield 0.2, {"scope": "excess", "pair": pair}


def _stated_direction(scan: Scan, mention: Mention) -> Direction | None:
    """The direction that the words nearest to a limit give, turned round by a negation before them."""
    before = scan.rest[: mention.start]
    cues: list[tuple[int, Direction, bool]] = []
    kinds: tuple[tuple[str, Direction, bool], ...] = (
        (words.AT_MOST, "at most", False),
        (words.AT_LEAST, "at least", False),
        (rf"{words.UNDER}|less|fewer|lower", "at most", True),
        (rf"{words.OVER}|more|higher|greater", "at least", True),
    )
    for pattern, direction, deniable in kinds:
        cues += [(found.end(), direction, deniable) for found in re.finditer(rf"\b(?:{pattern})\b", before)]
    for pattern, direction in ((words.OR_LESS, kinds[0][1]), (words.OR_MORE, kinds[1][1])):
        if scan.after(mention, rf"(?:of the time )?(?:{pattern})"):
            return direction
    if not cues:
        return None
    end, direction, deniable = max(cues)
    return _OPPOSITE[direction] if deniable and re.search(rf"\b(?:{words.NEGATION})\b", before[:end]) else direction


def _value(amount: Amount, form: RuleForm) -> float | None:
    """The amount in the units of the rule, or None where it cannot be in them."""
    name = form.variable.name
    if form.scope == "quotient" and not amount.unit:
        return amount.value
    if form.scope in ("ratio", "quotient") or (name in MEASURES and MEASURES[name].rate):
        share = round(amount.value / 100, 12) if amount.unit or amount.value > 1 else amount.value
        return share if 0 <= share <= 1 or form.scope == "quotient" else None
    if amount.unit == "%":
        return None if name in MEASURES else round(amount.value / 100, 12)
    return amount.value


def _restated(form: RuleForm, topic: Topic) -> RuleForm | None:
    """A limit on the error rate as one on accuracy, on the RMSE as one on the MSE, and so on."""
    if not topic.stated_as:
        return form
    level = form.scope in ("overall", "every group")
    if topic.stated_as == "root":
        exact = level and not (form.today and form.limit) and 0 <= form.limit < 1e150 and form.high < 1e150
        return replace(form, limit=round(form.limit**2, 12), high=round(form.high**2, 12)) if exact else None
    if not level:
        return form if form.scope in ("gap", "difference") else None
    if form.today:
        return replace(form, direction=_OPPOSITE[form.direction])
    low, high = (round((topic.stated_as == "complement") - end, 12) for end in (form.limit, form.high))
    if form.direction == "between":
        return replace(form, limit=high, high=low)
    return replace(form, direction=_OPPOSITE[form.direction], limit=low)


def _limits(form: RuleForm, topic: Topic, scan: Scan) -> Iterator[Choice]:
    amounts = [amount for amount in scan.of("amount") if amount != topic.spent][-3:]
    level = form.scope in ("overall", "every group")
    usual = topic.usual_direction if level else "at least" if form.scope in ("ratio", "quotient") else "at most"
    if today := scan.of("today"):
        stated = None if amounts or scan.says("worse|better|good|well") else _stated_direction(scan, today[0])
        if scan.says("as (?:many|often|much|high)") or not level:
            stated = stated if not level and stated == usual else None
        slack = _value(amounts[-1].meaning, form) if amounts else 0.0
        if slack is not None:
            gain = scan.says(r"better|improve\w*|beats?") and not scan.says("worse")
            for doubt, direction in enumerate((stated or usual, _OPPOSITE[stated or usual])):
                yield 3 * doubt, {"today": True, "direction": direction, "limit": -slack + 0.0 if gain else slack}
        return
    if len(amounts) > 1 and scan.after(amounts[-2], "(?:and|to)(?: at most)? #+"):
        low, high = (amount.meaning for amount in amounts[-2:])
        ends = [_value(end, form) for end in (replace(low, unit=low.unit or high.unit), high)]
        if None not in ends:
            yield -1, {"direction": "between", "limit": ends[0], "high": ends[1]}
    for rank, amount in enumerate(reversed(amounts)):
        if (value := _value(amount.meaning, form)) is None:
            continue
        if form.variable.name == "ME" and level and scan.before(amount, "within|plus or minus|give or take"):
            around_zero = replace(form.variable, either_way=True)
            yield rank - 0.3 + 2 * (value == 0), {"variable": around_zero, "limit": value}
        elif value or not scan.before(amount, "of"):
            stated = _stated_direction(scan, amount)
            if form.scope in ("gap", "difference", "ratio"):
                yield rank + 2 * (stated == _OPPOSITE[usual]), {"direction": usual, "limit": value}
                continue
            yield rank, {"direction": stated or usual, "limit": value}
            if stated != usual:
                yield rank + 3, {"direction": _OPPOSITE[stated or usual], "limit": value}


def _limited(form: RuleForm, topic: Topic, scan: Scan) -> Iterator[tuple[float, RuleForm]]:
    for doubt, fields in _limits(form, topic, scan):
        if restated := _restated(replace(form, **fields), topic):
            yield doubt, restated

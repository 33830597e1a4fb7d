"""Whether two rules mean the same: on simulated rows, each is broken by the same amount."""

import re
from functools import cache, reduce
from itertools import product

import numpy as np

from seldonian_core.intervals.operators import ABS, ADD, DIVIDE, MAX, POWER, SUBTRACT
from seldonian_core.rules import syntax
from seldonian_core.rules.measures import MEASURES, Argument
from seldonian_core.rules.resolve import read_rule

ROWS = 4000
ARITHMETIC = {ABS: np.abs, ADD: np.add, SUBTRACT: np.subtract, DIVIDE: np.divide, POWER: np.power, MAX: np.maximum}
SIGNS = {"<": np.less, "<=": np.less_equal, "=": np.equal, "!=": np.not_equal, ">=": np.greater_equal, ">": np.greater}
ACROSS = {"gap": np.ptp, "ratio": lambda values: min(values) / max(values), "largest": max, "smallest": min}


@cache
def simulated(vocabulary, seed):
    """Independent columns. Numbers span many sizes, so that any two thresholds pick different rows."""
    generator = np.random.default_rng(seed)

    def numbers():
        return np.round(10 ** generator.uniform(-1.5, 5.5, ROWS), 1) // generator.choice([1, 0.1], ROWS)

    def classes():
        return generator.choice(np.array(vocabulary.answers, dtype=object), ROWS)

    rows = {
        name: generator.choice(column.unique().tolist(), ROWS) if column.nunique() < 10 else numbers()
        for name, column in vocabulary.table.items()
    }
    actual = classes() if vocabulary.classes else numbers()
    # The seeds lean each way in turn, so that each end of a two-sided rule is at some point the one that binds.
    leans = generator.random((2, ROWS)) < (0.97, 0.97, 0.5)[seed % 3]
    if vocabulary.classes:
        models = [np.where(lean, vocabulary.classes[-(seed % 2)], classes()) for lean in leans]
    else:
        signs = np.where(leans, 1, -1) * (-1) ** seed
        models = [actual + numbers() * generator.choice([0.01, 1], ROWS) * sign for sign in signs]
    return rows, actual, models


def value(node, vocabulary, seed, kept=True, model=0):
    rows, actual, models = simulated(vocabulary, seed)

    def of(part, kept=kept, model=model):
        return value(part, vocabulary, seed, kept, model)

    match node:
        case syntax.Number(literal) | syntax.Text(literal):
            return literal
        case syntax.Column(name):
            return rows[name]
        case syntax.Outcome(name):
            return actual if name == "actual" else models[model] if name == "prediction" else models[model] - actual
        case syntax.Apply(operator, arguments):
            return ARITHMETIC[operator](*map(of, arguments))
        case syntax.Compare(sign, left, right):
            return SIGNS[sign](of(left), of(right))
        case syntax.Among(subject, values):
            return np.isin(of(subject), list(map(of, values)))
        case syntax.Logic(word, parts):
            return ~of(parts[0]) if word == "not" else reduce(getattr(np, f"logical_{word}"), map(of, parts))
        case syntax.Steps(word, body):
            return getattr(np, word)([of(body), np.roll(of(body), 1)], axis=0)
        case syntax.Current(body):
            return of(body, model=1)
        case syntax.Across(word, body, by):
            sets = [[list(map(of, one)) for one in each.sets] or np.unique(of(each.column)) for each in by]
            groups = [[np.isin(of(each.column), one) for one in chosen] for each, chosen in zip(by, sets, strict=True)]
            return ACROSS[word]([of(body, kept & np.all(masks, axis=0)) for masks in product(*groups)])
        case syntax.Statement(terms, signs):
            steps = zip(map(of, terms), signs, map(of, terms[1:]), strict=False)
            return max(left - right if sign == "<=" else right - left for left, sign, right in steps)
    kind, arguments = MEASURES[node.name], node.arguments
    if kind.arguments and not arguments:
        by_class = kind.arguments == (Argument.CLASS,)
        arguments = (syntax.Text(vocabulary.classes[-1]) if by_class else syntax.Column(vocabulary.reward),)
    for condition in filter(None, (node.where, kind.given(*arguments))):
        kept = kept & of(condition)
    values = of(kind.value(*arguments))[kept & np.ones(ROWS, bool)]
    if kind.statistic in ("mean", "return"):
        return values.mean() + (node.name == "F1")
    # The other statistics need only be told apart.
    return len(node.name) * len(values) + sum(np.mean(of(argument)) for argument in arguments)


def means(reading, rule, vocabulary):
    """A `?` in the rule is a limit that must be left blank, and may then have any stand-in."""
    blank = "?" in rule
    rule = re.sub(r"sqrt\((.*)\) <= (.*)", lambda found: f"{found[1]} <= {float(found[2]) ** 2}", rule)
    one, other = (read_rule(text, vocabulary) for text in (reading.rule, rule.replace("?", "0.5")))
    if blank != ("limit" in getattr(reading, "blanks", ())):
        return False
    if one == other:
        return True
    apart = np.array([value(one, vocabulary, seed) - value(other, vocabulary, seed) for seed in range(6)])
    return bool(np.all(np.abs(apart - blank * apart[0]) < 1e-6))

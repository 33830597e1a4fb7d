"""Times the reading of rules on a table of 5 million rows: python -m benchmarks.rule_language"""

import time
import timeit
from collections.abc import Callable
from functools import partial

import numpy as np
import pandas as pd

from seldonian_core.data.columns import prepare
from seldonian_core.rules.measures import Setting
from seldonian_core.rules.parser import parse
from seldonian_core.rules.resolve import read_rule
from seldonian_core.rules.sentences import readings
from seldonian_core.rules.vocabulary import Vocabulary

ROWS = 5_000_000
SENTENCE = "mean error for women within 0.1 of men"
RULES = (
    "gap(ME, sex) <= 0.05",
    "gap(MSE, level, bands(age, 25, 45)) <= 1",
    "|MSE_Male - MSE_Female| - 1",
    "(Mean_Error | [flag]) <= 0.05",
    'P(error > 0.5 and age < 25)[town = "town 77"] <= 5%',
)


def main() -> None:
    random = np.random.default_rng(0)
    columns = {
        "sex": pd.Categorical.from_codes(random.integers(2, size=ROWS), ["Female", "Male"]),
        "town": pd.Categorical.from_codes(random.integers(10_000, size=ROWS), [f"town {n}" for n in range(10_000)]),
        "flag": random.integers(2, size=ROWS),
        "level": random.integers(5, size=ROWS),
        "age": random.uniform(18, 80, ROWS),
    }
    vocabulary = Vocabulary(prepare(pd.DataFrame(columns)), Setting.NUMBERS, "age")
    start = time.perf_counter()
    parse("MSE")
    print(f"building the parser: {1e3 * (time.perf_counter() - start):.0f} ms")
    jobs: dict[str, Callable[[], object]] = {rule: partial(read_rule, rule, vocabulary) for rule in RULES}
    for text, job in (jobs | {SENTENCE: partial(readings, SENTENCE, vocabulary)}).items():
        first, *later = timeit.repeat(job, number=1, repeat=50)
        print(f"first {1e3 * first:6.1f} ms, then {1e3 * np.median(later):5.2f} ms: {text}")


if __name__ == "__main__":
    main()

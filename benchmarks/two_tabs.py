"""Random work in two tabs, checked after every step: python -m benchmarks.two_tabs [STEPS [FIRST SEED]]"""

import logging
import sys
import time
from itertools import count

from tests.pages.two_tabs import explore

if __name__ == "__main__":
    logging.getLogger("streamlit.runtime.scriptrunner_utils.script_run_context").disabled = True
    given = [*map(int, sys.argv[1:])]
    steps, first = given + [10_000, 0][len(given) :]
    start = time.monotonic()
    for number in count(first):
        counts = explore(number, sessions=6, steps=50)
        print(f"seed {number}, {time.monotonic() - start:.0f} s: {dict(counts)}", flush=True)
        if counts["steps"] >= steps:
            break

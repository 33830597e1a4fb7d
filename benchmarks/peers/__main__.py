"""Runs the trials that benchmarks/results does not hold yet, one at a time, and prints the tables. Linux or macOS."""

import argparse
from itertools import product

from benchmarks import cases, rival_cases
from benchmarks.peers.environments import CONTESTANTS
from benchmarks.peers.parts import PARTS
from benchmarks.peers.report import report
from benchmarks.peers.trials import Options, open_series, save, saved

CASES = cases.CASES | {case.name: case for case in (*rival_cases.FAIRNESS, *rival_cases.CUTOFFS)}


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.peers", description=__doc__)
    for option, choices in (("--parts", PARTS), ("--who", CONTESTANTS), ("--cases", CASES)):
        parser.add_argument(option, nargs="+", choices=choices, default=list(choices))
    parser.add_argument("--trials", type=int, help="trials at each step, in place of each part's own number")
    parser.add_argument("--again", action="store_true", help="first forget the results of what is chosen")
    parser.add_argument("--report", action="store_true", help="only print the tables")
    parser.add_argument("--seconds", type=int, default=180, help="CPU time allowed for one trial")
    parser.add_argument("--gigabytes", type=int, default=8, help="memory allowed for one trial, on Linux")
    parser.add_argument("--python-310", help="a Python 3.10 for the Engine, if none is on the PATH or in pyenv")
    chosen = parser.parse_args()
    options = Options(chosen.seconds, chosen.gigabytes, chosen.python_310)
    for part, name, who in () if chosen.report else product(chosen.parts, chosen.cases, chosen.who):
        (run, entered), case, contestant = PARTS[part], CASES[name], CONTESTANTS[who]
        if contestant not in entered or not contestant.takes(case):
            continue
        if chosen.again:
            save(contestant, [old for old in saved(contestant) if (old["part"], old["case"]) != (part, name)])
        with open_series(contestant, case, part, options) as series:
            run(series, chosen.trials)
    print(report())


if __name__ == "__main__":
    main()

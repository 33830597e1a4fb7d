"""Markdown tables of the saved results. Quality is accuracy, mean squared error or return, on the population."""

from collections import defaultdict
from collections.abc import Iterator
from statistics import fmean, geometric_mean, median

import numpy as np

from benchmarks.cases import CASES, Case
from benchmarks.peers.environments import (
    AUTO,
    CONTESTANTS,
    ENGINE,
    MAPIE,
    OXONFAIR,
    REDUCTION,
    STUDIO,
    THRESHOLDS,
    Contestant,
)
from benchmarks.peers.parts import WANTED_RATE
from benchmarks.peers.trials import Record, broke, saved
from benchmarks.rival_cases import CUTOFFS, FAIRNESS


def _steps(contestant: Contestant, part: str, case: str, by: str = "rows") -> dict[float, list[Record]]:
    steps = defaultdict(list)
    for record in saved(contestant):
        if (record["part"], record["case"]) == (part, case):
            steps[record[by] or 0].append(record)
    return dict(sorted(steps.items()))


def _quality(records: list[Record], deployment: str = "shipped") -> float:
    return fmean(record[deployment]["quality"] for record in records if deployment in record)


def _outcome(records: list[Record], deployment: str = "shipped") -> str:
    if not records:
        return ""
    solved, errors = sum(record["solved"] for record in records), sum("error" in record for record in records)
    text = f"solved {solved}/{len(records)}" + (f", {errors} with errors" if errors else "")
    if not any(deployment in record for record in records):
        return text if deployment == "shipped" else ""
    broken = sum(broke(record, deployment) for record in records)
    return f"{_quality(records, deployment):.3f} ({text}, broke {broken})"


def _seconds(records: list[Record]) -> float | None:
    times = [record["seconds"] for record in records if "seconds" in record]
    return median(times) if times else None


def _speed() -> Iterator[list[str]]:
    yield ["Case", "Contestant", "CPU seconds", "Times ours", "Peak MB", "Quality", "Thresholded"]
    ratios = defaultdict(list)
    for case in CASES:
        ours = _seconds(_steps(STUDIO, "speed", case).get(0, []))
        for name, contestant in CONTESTANTS.items():
            if records := _steps(contestant, "speed", case).get(0):
                seconds, peak = _seconds(records), max(record.get("megabytes") or 0 for record in records)
                ratio = seconds and ours and seconds / ours
                ratios[name] += [ratio] if ratio else []
                figures = [f"{figure:.3g}" if figure else "" for figure in (seconds, ratio)]
                yield [case, name, *figures, f"{peak:.0f}", _outcome(records), _outcome(records, "thresholded")]
    for name, found in ratios.items():
        if found and name != STUDIO.name:
            yield ["Geometric mean", name, "", f"{geometric_mean(found):.3g} (least {min(found):.3g})", "", "", ""]


def _often_solved(steps: dict[float, list[Record]]) -> list[float]:
    return [size for size, records in steps.items() if fmean(record["solved"] for record in records) >= WANTED_RATE]


def _rows() -> Iterator[list[str]]:
    yield ["Case", "Engine's rows for 80%", "Quality", "Thresholded", "Ours", "Ours at no worse quality", "Quality"]
    for name, case in CASES.items():
        theirs, ours = _steps(ENGINE, "rows", name), _steps(STUDIO, "rows", name)
        if not theirs:
            continue
        enough, sizes = _often_solved(theirs), _often_solved(ours)
        records = theirs[enough[0] if enough else max(theirs)]
        sign = -1 if isinstance(case, Case) and not case.classifies else 1
        matched = [size for size in sizes if not enough or sign * (_quality(ours[size]) - _quality(records)) >= 0]
        yield [
            name,
            f"{enough[0]:,}" if enough else f"over {max(theirs):,}",
            _outcome(records),
            _outcome(records, "thresholded"),
            *(f"{found[0]:,}" if found else "none" if ours else "" for found in (sizes, matched)),
            _outcome(ours[matched[0]]) if matched else "",
        ]


def _breaking() -> Iterator[list[str]]:
    yield ["Case", "Rows", "Contestant", "Accuracy at the rule's limit", "Share of the slack kept", "Accuracy then"]
    for case in CASES:
        for contestant in (STUDIO, REDUCTION, THRESHOLDS):
            if steps := _steps(contestant, "breaking", case, by="room"):
                first, room = steps[1.0], min(steps)
                tightened = [f"{room:.0%}", _outcome(steps[room])] if room < 1 else ["", ""]
                yield [case, f"{first[0]['rows']:,}", contestant.name, _outcome(first), *tightened]


def _accuracy() -> Iterator[list[str]]:
    yield ["Case", "Ours", "OxonFair", "Points behind", "CPU seconds: ours", "OxonFair"]
    for case in FAIRNESS:
        ours, theirs = (_steps(one, "accuracy", case.name).get(0, []) for one in (AUTO, OXONFAIR))
        if theirs and any(record["solved"] for record in ours):
            behind = 100 * (_quality(theirs) - _quality(ours))
            yield [
                case.name,
                _outcome(ours),
                _outcome(theirs),
                f"{behind:.2f}",
                *(f"{_seconds(one):.2g}" for one in (ours, theirs)),
            ]


def _worth(records: list[Record]) -> float:
    """The mean quality, where no solution is worth nothing."""
    return fmean(record["shipped"]["quality"] if record["solved"] else 0.0 for record in records)


def _cutoffs() -> Iterator[list[str]]:
    yield ["Case", "MAPIE's rows", "Its quality", "Our rows for as much", "Share", "Ours on as many rows, or 4,000"]
    for case in CUTOFFS:
        ours = _steps(AUTO, "cutoffs", case.name)
        for size, theirs in _steps(MAPIE, "cutoffs", case.name).items() if ours else ():
            worths = np.maximum.accumulate([_worth(records) for records in ours.values()])
            rows = float(np.exp(np.interp(_worth(theirs), worths, np.log(list(ours)))))
            edge = "under " if _worth(theirs) < worths[0] else "over " if _worth(theirs) > worths[-1] else ""
            found = [f"{edge}{round(rows, -1):,.0f}", f"{edge}{rows / size:.2f}", _outcome(ours[min(size, max(ours))])]
            yield [case.name, f"{size:,}", _outcome(theirs), *found]


def report() -> str:
    lines = []
    tables = {"Speed": _speed, "Rows against the Engine": _rows, "Against Fairlearn": _breaking}
    for title, table in (tables | {"Against OxonFair": _accuracy, "Against MAPIE": _cutoffs}).items():
        head, *body = table()
        lines += [f"## {title}", "", *(f"| {' | '.join(row)} |" for row in (head, ["---"] * len(head), *body)), ""]
    return "\n".join(lines)

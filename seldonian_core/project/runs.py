"""A result as it is stored with a project, and as the command line prints it."""

from dataclasses import dataclass, fields, replace
from functools import partial
from typing import Any

import msgspec

from seldonian_core.errors import InputError
from seldonian_core.jobs.catalogue import read_settings
from seldonian_core.models.cutoffs import Cutoffs
from seldonian_core.models.loading import read_model
from seldonian_core.qsa.certificate import plain
from seldonian_core.qsa.results import Explanation, Findings, Result, known
from seldonian_core.qsa.wording import guarantee

VERSION = 2


@dataclass(frozen=True)
class _Stored:
    findings: Findings
    explanation: Explanation | None
    model: str | None


def _findings(result: Findings) -> dict[str, Any]:
    return {part.name: getattr(result, part.name) for part in fields(Findings)}


def run_document(result: Result, key: str) -> dict[str, Any]:
    """`key` stands for the run's table and settings."""
    stored = _Stored(
        Findings(**_findings(result)), result.explanation, result.model.to_json() if result.model else None
    )
    nearest = {"nearest": run_document(result.nearest, key)} if result.nearest else {}
    return {"version": VERSION, "key": key, **msgspec.to_builtins(stored), **nearest}


def read_run(document: dict[str, Any]) -> Result:
    if document.get("version") not in range(1, VERSION + 1):
        raise InputError("This run was saved by a newer Seldonian Studio, or is damaged. Upgrade to open it.")
    try:
        stored = msgspec.convert(_upgraded(document), _Stored)
        settings = read_settings(document["findings"]["settings"])
    except (ValueError, OverflowError, RecursionError) as error:
        raise InputError(f"This saved run is damaged: {error}.") from error
    if not _agrees_with_itself(stored):
        raise InputError("This saved run is damaged: its parts contradict each other.")
    explanation = stored.explanation
    model = None if stored.model is None else read_model(stored.model)
    # A nearest promise has none of its own.
    inner = document.get("nearest")
    nearest = read_run(inner | {"nearest": None}) if isinstance(inner, dict) else None
    explain = partial(known, explanation) if explanation else None
    return Result(
        **_findings(replace(stored.findings, settings=settings)), model=model, nearest=nearest, explain=explain
    )


def _upgraded(document: dict[str, Any]) -> dict[str, Any]:
    match document:
        case {"findings": {"yardstick": metric, **findings}}:
            return document | {"findings": findings | {"metric": metric}}
    return document


def _agrees_with_itself(stored: _Stored) -> bool:
    found, count = stored.findings, len(stored.findings.rules)
    named = [change.rule for change in found.groups] + list(stored.explanation.rules if stored.explanation else ())
    shares = [rule.delta for rule in found.rules] + [found.chance or 0.0]
    return (
        count > 0
        and all(0 <= number < count for number in named)
        and all(len(contender.rules) == count for contender in found.comparison)
        and all(0 <= share <= 1 for share in shares)
        and all(rule.passed and rule.upper <= 0 for rule in found.rules if found.passed)
        and (found.passed or stored.model is None)
    )


def explanation_json(why: Explanation | None) -> dict[str, Any] | None:
    return None if why is None else msgspec.to_builtins(why) | {"text": why.text}


def result_json(result: Result) -> dict[str, Any]:
    """The result's fields under their Python names, with null for a number that is unknown or unbounded."""
    data = msgspec.to_builtins(Findings(**_findings(result)))
    for saved, rule in zip(data["rules"], result.rules, strict=True):
        saved |= {"upper": rule.upper, "estimate": rule.estimate, "verdict": rule.verdict}
    head: dict[str, Any] = {
        "passed": result.passed,
        "headline": result.headline,
        "exact": result.exact,
        "guarantee": guarantee(result),
    }
    head |= {"cutoffs": result.model.cutoffs} if isinstance(result.model, Cutoffs) else {}
    head["nearest"] = result.nearest and result_json(result.nearest)
    return plain(head | {"explanation": explanation_json(result.explanation)} | data)

"""How a project reaches its rows: always through the workflow, which records them as read first."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache, partial

import numpy as np

from seldonian_core.errors import InputError
from seldonian_core.explain.preview import Preview
from seldonian_core.ledger.ledger import Ledger
from seldonian_core.ledger.table_hashes import content_of
from seldonian_core.project.project import Project
from seldonian_core.project.workflow import Workflow, open_ledger
from seldonian_core.qsa.settings import CommonSettings, Rule


def table_note(record: str) -> str:
    """The note that has a table's name. The record of spent rows keeps no names, since it outlives projects."""
    return f"table {content_of(record)}"


def ledger_of(project: Project) -> Ledger:
    choices, source = project.state.choices, project.state.source

    def make() -> Ledger:
        ledger = open_ledger(project.store, project.stored_table, choices)
        if source:
            project.store.note(project.id, table_note(ledger.key), source.name)
        if source and source.example and ledger.recognise().question:
            ledger.answer(False)  # each sample of an example is drawn afresh
        return ledger

    kept = project.keep("ledger", (source and source.key, choices.unit, choices.get("episode")), make)
    # A deleted project records nothing.
    kept.before_writing = partial(project.store.load, project.id)
    return kept


def workflow_of(project: Project, settings: CommonSettings | None = None) -> Workflow:
    """A new workflow, under the record of spent rows as it stands now."""
    return Workflow(ledger_of(project), project.table, settings or project.settings, project.id)


def candidate_index(project: Project) -> np.ndarray:
    """The places of the rows that may be looked at, in random order."""
    return candidate_reader(project)()


def candidate_reader(project: Project) -> Callable[[], np.ndarray]:
    """Splits the rows when it is first called, which any thread may do."""
    workflow = _splitting(project)
    return project.keep("candidates", workflow, lambda: cache(workflow.candidate_rows))


def safety_count(project: Project) -> int:
    """It reads no row."""
    return len(_splitting(project).first_split.safety)


def _splitting(project: Project) -> Workflow:
    settings = project.blank_problem.settings
    if not settings.learns:
        raise InputError(settings.wording.no_candidates)
    split_by = (settings.learning.seed, settings.learning.share, settings.time, settings.method, settings.independent)
    return project.keep(
        "splitting", (ledger_of(project), settings.job, split_by), lambda: workflow_of(project, settings)
    )


def preview_of(project: Project) -> Preview:
    """The unconstrained model on candidate rows."""
    return _previewer(project, "plain preview", project.inputs_under(project.blank_problem))()


def previewer_under(project: Project, rules: Sequence[Rule]) -> Callable[[], Preview]:
    """Fits a preview when first called, without the inputs that these rules would take away.

    It is never the one that `preview_of` gives, so another thread may use it.
    """
    blank = project.blank_problem

    def inputs() -> tuple[str, ...]:
        fitting = []
        for rule in rules:
            with suppress(InputError):
                blank.constraint(rule)
                fitting.append(rule)
        return project.inputs_under(blank.with_rules(fitting))

    chosen = project.keep("preview inputs", (blank, project.state.roles, [rule.text for rule in rules]), inputs)
    return _previewer(project, "preview", chosen)


def _previewer(project: Project, slot: str, inputs: tuple[str, ...]) -> Callable[[], Preview]:
    settings = replace(project.blank_problem.learning, inputs=inputs)
    return project.keep(
        slot, (ledger_of(project), project.table_key, settings), lambda: cache(workflow_of(project, settings).preview)
    )

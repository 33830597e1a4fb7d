"""Half-made rules and filters as JSON, so that they are saved with the project. They never come from a file."""

from dataclasses import fields, is_dataclass
from typing import Any

from seldonian_core.authoring.templates import Answers
from seldonian_core.intervals.operators import OPERATORS, Operator
from seldonian_core.project.project import Project
from seldonian_core.rules.conditions import Clause, Condition
from seldonian_core.rules.forms import MeasureForm, RuleForm
from seldonian_core.rules.syntax import Syntax

_KINDS = {kind.__name__: kind for kind in (Answers, Clause, Condition, MeasureForm, RuleForm, *Syntax.__subclasses__())}


def packed(value: Any) -> Any:
    if isinstance(value, Operator):
        return {"Operator": next(name for name, operator in OPERATORS.items() if operator is value)}
    if is_dataclass(value):
        parts = {part.name: packed(getattr(value, part.name)) for part in fields(value) if part.name != "place"}
        return {type(value).__name__: parts}
    return [packed(part) for part in value] if isinstance(value, tuple) else value


def unpacked(value: Any) -> Any:
    if isinstance(value, dict):
        ((kind, parts),) = value.items()
        if kind == "Operator":
            return OPERATORS[parts]
        return _KINDS[kind](**{name: unpacked(part) for name, part in parts.items()})
    return tuple(map(unpacked, value)) if isinstance(value, list) else value


def saved_form(project: Project, name: str, usual: Any = None) -> Any:
    return unpacked(project.state.forms[name]) if name in project.state.forms else usual


def save_form(project: Project, name: str, value: Any, **changes: Any) -> bool:
    return project.update(forms=project.state.forms | {name: packed(value)}, **changes)

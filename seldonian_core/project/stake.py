"""Asks before a change in how rows are split takes safety rows away, since rows that were read never come back."""

from typing import Any

from seldonian_core.project.history import History
from seldonian_core.project.project import Project
from seldonian_core.project.rows import safety_count

_SPLIT = "split that was read"
_SPLITTERS = ("unit", "episode", "time", "independent", "share", "method")
_LOSS_WORTH_ASKING = 0.02


def _standpoint(project: Project) -> dict[str, Any]:
    """What must be the same for two counts of safety rows to be compared."""
    source, runs = project.state.source, len(History.of(project).runs)
    return {"table": source and source.key, "job": project.state.choices.job, "runs": runs}


def _splitters(project: Project) -> dict[str, Any]:
    return {name: value for name, value in project.state.choices.values.items() if name in _SPLITTERS}


def keep_split(project: Project) -> None:
    """Takes the present split as the one that later ones are held against."""
    split = {"of": _standpoint(project), "by": _splitters(project), "safety": safety_count(project)}
    project.store.note(project.id, _SPLIT, split)


def rows_at_stake(project: Project) -> str | None:
    """The question to ask, if going on would cost safety rows."""
    kept = project.store.noted(project.id, _SPLIT)
    if not kept or kept["by"] == _splitters(project) or kept["of"] != _standpoint(project):
        return None
    if (left := safety_count(project)) >= (1 - _LOSS_WORTH_ASKING) * kept["safety"]:
        return None
    return (
        f"Some rows have been read already, so this change leaves {left:,} of the {kept['safety']:,} safety rows. "
        "Going on gives up the rest for good. Undo the change, or go on?"
    )

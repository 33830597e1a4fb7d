"""The questions about a table that must be answered before its rows are split."""

from seldonian_core.project.project import Project


def open_question(project: Project) -> str | None:
    return None

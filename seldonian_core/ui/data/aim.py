"""What "best" means, and what kind of model to look for."""

import streamlit as st

from seldonian_core.data.columns import column_kind, quoted
from seldonian_core.jobs.objectives import COST, objectives_for
from seldonian_core.models.kinds import MODEL_KINDS
from seldonian_core.project.project import Project
from seldonian_core.ui.widgets.controls import number, percent, pick, refresh, tick

_MODELS = {"auto": "Automatic: the simple one, unless another does clearly better"}
_MODELS |= {name: kind.words for name, kind in MODEL_KINDS.items()}


def aim_form(project: Project, key: str, ask: bool = False) -> None:
    """With `ask`, nothing is chosen until the user chooses."""
    old, classes = project.state.choices, project.blank_problem.vocabulary.classes
    aims = {
        objective.name: objective.words for objective in objectives_for(len(classes)) + [COST] * (len(classes) == 2)
    }
    usual, chosen = next(iter(aims)), old.get("costs") or {}
    shown = COST.name if chosen else old.get("objective") or usual
    aim = pick("The model should", aims, None if ask else shown, f"{key}-aim", style="buttons", required=not ask)
    if aim is None:
        return
    costs = None
    if aim == COST.name:
        no, yes = map(quoted, classes)
        words = {"fp": f"Cost of predicting {yes} when it is {no}", "fn": f"Cost of predicting {no} when it is {yes}"}
        costs = {kind: _cost(project, words[kind], chosen.get(kind, 1.0), f"{key}-{kind}") for kind in words}
        if costs["fp"] == costs["fn"]:
            st.caption("Equal costs are the same as being right most often. Raise the cost of the worse mistake.")
    new = project.choices_with(costs=costs, objective=None if aim in (usual, COST.name) else aim)
    if project.update(choices=new, answers=project.state.answers | ({"rare": old.outcome} if ask else {})):
        refresh()


def _cost(project: Project, label: str, cost: float | str, key: str) -> float | str:
    table = project.file_table
    sources = {None: "the same for every row"}
    sources |= {name: f"from column {name}" for name in table.columns if column_kind(table[name]) == "number"}
    with st.container(horizontal=True, vertical_alignment="bottom"):
        box = st.container(width=380)
        column = pick(
            "Source", sources, cost if isinstance(cost, str) else None, f"{key}-from", hide_label=True, width=260
        )
        with box:
            typed = number(label, 1.0 if isinstance(cost, str) else cost, key, min_value=0.0, disabled=bool(column))
    return column or typed


def selection_form(project: Project) -> None:
    old, classes = project.state.choices, project.blank_problem.vocabulary.classes
    select = None
    if len(classes) == 2 and tick(
        f"Only a fixed share of cases can get {quoted(classes[-1])}",
        old.get("select") is not None,
        help="The model picks the most promising cases. Its cut-off is fixed before the test.",
    ):
        select = percent("Share to select (%)", old.get("select") or 0.2, low=0.1, high=99.9, width=200)
    if project.choose(select=select):
        refresh()


def model_form(project: Project) -> None:
    old = project.state.choices
    model = pick("Kind of model", _MODELS, old.get("model"), width=460)
    randomised = bool(project.blank_problem.vocabulary.classes) and tick(
        "Let the model draw its decisions at random",
        old.get("randomised"),
        help="It can make a rule easier to meet, but two identical cases may then get different decisions.",
    )
    if project.choose(model=model, randomised=randomised):
        refresh()

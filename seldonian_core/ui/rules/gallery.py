"""The gallery of worries, and the few questions that each asks."""

from dataclasses import replace

import streamlit as st

from seldonian_core.authoring.templates import Answers, Ask, Template, templates_for
from seldonian_core.project.project import Project
from seldonian_core.project.rows import candidate_index
from seldonian_core.project.state import Entry
from seldonian_core.rules.forms import numbers_on_offer
from seldonian_core.rules.measures import Setting
from seldonian_core.rules.syntax import Column
from seldonian_core.ui.rules.builder import bad_outcome, limit_box
from seldonian_core.ui.rules.condition_builder import condition_builder
from seldonian_core.ui.rules.draft import Editing, change
from seldonian_core.ui.rules.group_picker import group_picker, suggested_groups
from seldonian_core.ui.shell import ASSETS
from seldonian_core.ui.widgets.controls import button, number, pick
from seldonian_core.ui.widgets.text import caption, plain, say

_ACROSS = 4


def gallery(project: Project) -> None:
    templates = templates_for(project.blank_problem.vocabulary)
    for start in range(0, len(templates), _ACROSS):
        for cell, template in zip(st.columns(_ACROSS), templates[start:], strict=False):
            with cell.container(border=True, height="stretch", gap="xsmall"):
                st.image(str(ASSETS / template.picture), width=112)
                say(template.worry)
                st.caption(plain(template.when))
                st.space("stretch")
                chosen = button(template.title, key=f"template-{template.name}", width="stretch")
            if chosen:
                draft = Entry("", name=template.title)
                change(project, draft, Editing(draft.id, "", None, template, _first_answers(project, template)))


def _first_answers(project: Project, template: Template) -> Answers:
    """Which decision is the good one is never guessed: a wrong guess would protect the wrong people."""
    vocabulary, spread = project.blank_problem.vocabulary, None
    if template.in_target_units and project.state.choices.learns:
        spread = float(project.table[vocabulary.target].take(candidate_index(project)).std())
    groups = suggested_groups(project) if Ask.GROUPS in template.asks else ()
    limit = template.default_limit(spread if spread and spread > 0 else None)
    return Answers(groups, condition=bad_outcome(vocabulary), limit=limit)


def template_questions(project: Project, template: Template, answers: Answers) -> Answers:
    vocabulary = project.blank_problem.vocabulary
    caption(f"{template.worry} {template.when}")
    if Ask.GROUPS in template.asks:
        answers = replace(answers, groups=group_picker(project, answers.groups, Ask.GROUPS.value))
    classes = {label: _class_words(project, label) for label in vocabulary.classes}
    style = "buttons" if len(classes) <= 4 else "list"
    for ask in (Ask.BENEFIT, Ask.LABEL):
        if ask in template.asks:
            part = ask.name.lower()
            chosen = pick(ask.value, classes, getattr(answers, part), style=style, required=False)  # type: ignore[arg-type]
            answers = replace(answers, **{part: chosen})
    if Ask.CONDITION in template.asks:
        st.markdown("An outcome is bad when…")
        answers = replace(answers, condition=condition_builder(answers.condition, vocabulary, "measure-bad"))
    if Ask.REWARD in template.asks:
        columns = [node.name for node in numbers_on_offer(vocabulary) if isinstance(node, Column)]
        answers = replace(answers, reward=pick(Ask.REWARD.value, columns, answers.reward, required=False))
    if answers.limit is None:
        return replace(answers, limit=number(template.limit_words, None, "limit"))
    share = vocabulary.setting is Setting.CLASSES or Ask.CONDITION in template.asks
    return replace(answers, limit=limit_box(template.limit_words, answers.limit, share, "limit"))


def _class_words(project: Project, label: str) -> str:
    """A bare 1 or True says little, so it is shown with what it is a value of."""
    choices = project.state.choices
    if label in ("True", "False") and choices.outcome is None:
        return "Being selected" if label == "True" else "Not being selected"
    if label in ("True", "False") and choices.outcome not in project.table.columns:
        return f"{choices.outcome}: {'yes' if label == 'True' else 'no'}"
    return f"{choices.outcome or choices.get('prediction')}: {label}"

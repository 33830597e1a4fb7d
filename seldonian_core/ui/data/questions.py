"""Questions that the table itself raises."""

import streamlit as st

from seldonian_core.data.columns import quoted
from seldonian_core.project import questions, stake
from seldonian_core.project.project import Project
from seldonian_core.project.rows import candidate_reader
from seldonian_core.qsa.certificate import copies_text
from seldonian_core.ui.data.aim import aim_form
from seldonian_core.ui.shell import Step, go_to
from seldonian_core.ui.widgets import background
from seldonian_core.ui.widgets.controls import button, pick, refresh
from seldonian_core.ui.widgets.text import caption, say, warn


def table_questions(project: Project) -> None:
    asked = questions.role_questions(project)
    if asked:
        st.subheader("About your rows")
    for question in asked:
        old = questions.answer_to(project, question)
        answers = {True: question.yes, False: question.no}
        new = pick(question.text, answers, old, question.name, style="buttons", required=False)
        if new is not None and new != old:
            choices = project.choices_with(**{question.setting: question.column if new else None})
            project.update(choices=choices, answers={**project.state.answers, question.name: new})
            refresh()
    settled = all(questions.answer_to(project, question) is not None for question in asked)
    if settled:
        _copies(project)
    if settled and (sample := questions.sample_question(project)):
        asked_of_rows, given = sample
        with st.container(border=True, gap="xsmall"):
            say(asked_of_rows.text)
            offered = {includes: words for words, includes in asked_of_rows.answers.items()}
            said = pick("Earlier rows", offered, given, style="buttons", required=given is not None, hide_label=True)
        if said != given:
            questions.answer_sample_question(project, said)
            refresh()
    if settled and (not sample or sample[1] is not None) and (question_of_rows := stake.rows_at_stake(project)):
        with st.container(border=True):
            warn(question_of_rows)
            if button("Go on with fewer"):
                stake.keep_split(project)
                refresh()


def _copies(project: Project) -> None:
    """Copies stay together until the user says otherwise, so this needs no answer."""
    problem, independent = project.blank_problem, project.state.choices.independent
    if independent or (problem.units and problem.units.copies):
        found = "Some rows repeat others exactly." if independent else copies_text(problem)
        answers = {False: "Copies: keep them together", True: "Separate cases: each stands alone"}
        if project.choose(independent=pick(f"{found} What are they?", answers, independent, "copies", style="buttons")):
            refresh()


def _split_by(project: Project) -> list[str | None]:
    choices, source = project.state.choices, project.state.source
    split_by = [source.key if source else None, choices.job, choices.unit, choices.get("episode"), choices.time]
    return split_by + ["independent"] * choices.independent


def has_looked(project: Project) -> bool:
    """False again once rows would be split another way, so that a slip of the mouse reads no more of them."""
    return project.store.noted(project.id, "looked at") == _split_by(project)


def look_at_rows(project: Project) -> None:
    """Reading rows fixes the split, so it waits until the user has had the chance to say how rows belong together."""
    project.store.note(project.id, "looked at", _split_by(project))
    st.session_state.pop("moving on", None)


def rows_are_split(project: Project, place: str = "") -> bool:
    """Splitting a large table takes seconds, so it is done beside the page, which shows that it is waiting."""
    if not project.state.choices.learns:
        return True
    read = candidate_reader(project)
    background.start("split", read, lambda _: read(), searches=False)
    if done := background.finished("split", "Setting the safety rows aside", cancellable=False, place=place):
        stake.keep_split(project)
    return done


def finding_questions(project: Project) -> bool:
    """Asks about what the candidate rows show, and says whether it asked anything."""
    found = questions.findings(project)
    for name in found.giveaways[:5]:
        warn(
            f"{quoted(name)} gives the answer away: alone, it predicts the target almost perfectly. "
            "If it is only known afterwards, a model that uses it is of no use on new cases."
        )
        with st.container(horizontal=True):
            for words, role in (("Leave it out", "unused"), ("It is known beforehand: keep it", "input")):
                if button(words, key=f"{role}-{name}"):
                    project.update(roles={**project.state.roles, name: role})
                    refresh()
    if found.rare:
        label, share = found.rare
        warn(
            f"Only {share:.1%} of cases are {quoted(label)}. A model that just aims to be right most often may never "
            "predict it. What should it aim for?"
        )
        aim_form(project, "rare", ask=True)
    return bool(found.giveaways or found.rare)


def continue_button(project: Project) -> None:
    waiting = questions.open_question(project)
    looked = has_looked(project)
    if looked and not waiting and rows_are_split(project):
        moving_on = st.session_state.pop("moving on", False)
        if not finding_questions(project) and moving_on:
            go_to(Step.RULES)
    icon = ":material/arrow_forward:"
    if button("Next: Rules", type="primary", icon=icon, icon_position="right", disabled=bool(waiting)):
        if looked:
            go_to(Step.RULES)
        look_at_rows(project)
        st.session_state["moving on"] = True
        refresh()
    if waiting:
        caption(f"Answer this first: {waiting}")
    elif not looked and project.state.choices.learns:
        caption("Going on reads some rows for the model to learn from. They can never be used to test it afterwards.")

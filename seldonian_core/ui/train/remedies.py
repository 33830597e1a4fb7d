"""Why a pass is out of reach, and what to do about it: the same before the safety test and after it."""

from dataclasses import replace

import streamlit as st

from seldonian_core.authoring.edits import limit_of, with_limit
from seldonian_core.explain.fixes import Fix, fixes
from seldonian_core.explain.limits import LIKELY, among_large_groups, landmarks, price_curve
from seldonian_core.project.adopting import adopt_changes, change_is_certifiable
from seldonian_core.project.project import Project
from seldonian_core.project.sources import draw_new_sample
from seldonian_core.qsa.results import Explanation
from seldonian_core.qsa.settings import Wording
from seldonian_core.qsa.wording import chance_text, quality_text
from seldonian_core.report.curves import chance_figure, price_figure
from seldonian_core.report.tables import rule_title
from seldonian_core.rules.mistakes import in_words
from seldonian_core.rules.printing import to_text
from seldonian_core.ui.data.source import more_rows
from seldonian_core.ui.desk import desk
from seldonian_core.ui.shell import Step, go_to
from seldonian_core.ui.state import is_dark
from seldonian_core.ui.train.runs import Rehearsed, current_workflow, rehearsing
from seldonian_core.ui.widgets import background
from seldonian_core.ui.widgets.charts import show_figure
from seldonian_core.ui.widgets.controls import button, edition, pick
from seldonian_core.ui.widgets.text import caption, plain, say

_MOST_FIXES = 6


def diagnosis(explanation: Explanation, rows: int, wording: Wording) -> None:
    with st.container(border=True, key="diagnosis"):
        words, curve = st.columns(2, gap="medium") if explanation.curve else (st.container(), None)
        with words:
            st.subheader(plain(explanation.headline), anchor=False)
            for line in explanation.evidence:
                say(line)
        if curve:
            with curve:
                show_figure(chance_figure(explanation, rows, is_dark(), wording.chance), "chance-curve")


def new_sample_button(project: Project, primary: bool = False) -> None:
    source = project.state.source
    if source and source.example and button("Draw a new sample", type="primary" if primary else "secondary"):
        draw_new_sample(project)
        go_to(Step.TRAIN)


def _rehearsed(project: Project, title: str) -> Rehearsed | None:
    job = rehearsing(current_workflow(project), wait=False)
    return job.value if background.finished("rehearsal", title) else None


def fix_buttons(project: Project, explanation: Explanation, has_nearest: bool = False) -> None:
    st.subheader("What you can do", anchor=False)
    certifiable = change_is_certifiable(current_workflow(project))
    if not certifiable:
        with st.container(horizontal=True, vertical_alignment="center"):
            st.markdown(
                "These safety rows are spent, so any change tested on them is **exploratory** and gives no "
                "certificate. To certify again, add new rows to the table.",
                width="stretch",
            )
            new_sample_button(project, primary=True)
    if explanation.new_rows_needed or not certifiable:
        more_rows(project)
    if (rehearsed := _rehearsed(project, "Looking for fixes")) is None:
        return
    key = (rehearsed, explanation.rules)
    job = background.start(
        "fixes", key, lambda job: fixes(rehearsed.reporting_to(job), explanation, job.say), wait=False
    )
    if not background.finished("fixes", "Looking for fixes"):
        return
    # On spent rows a weaker rule can only be explored, where the nearest promise is a certificate.
    found = [fix for fix in job.value if certifiable or not has_nearest or "rules" not in fix.changes]
    if not job.value:
        say("No single change that was tried makes a pass clearly likelier. More rows, or other rules, are needed.")
    for place, fix in enumerate(found[:_MOST_FIXES]):
        with st.container(horizontal=True, vertical_alignment="center", key=f"fix-{place}"):
            if button(fix.label, key=f"apply-fix-{place}", width=400):
                adopt_changes(project, fix.changes)
                go_to(Step.TRAIN)
            cost = _cost(fix) + ("" if certifiable else " Exploratory on these rows.")
            st.markdown(f"**{plain(chance_text(fix.chance).capitalize())} chance.** {plain(cost)}", width="stretch")


def _cost(fix: Fix) -> str:
    metric = fix.metric
    free = fix.quality + (fix.cost if metric.higher_is_better else -fix.cost)
    own, plain_model = (quality_text(value, metric) for value in (fix.quality, free))
    return f"{metric.name} {own}, against {plain_model} with no rules."


def price_of_rules(project: Project, shown: bool = False) -> None:
    """It is worked out only once it is opened, since it takes a search for each point."""
    constraints = project.problem.constraints
    limits = {
        number: limit for number, constraint in enumerate(constraints) if (limit := limit_of(constraint.statement))
    }
    if not limits:
        return
    box = st.expander("What would another limit cost?", shown, key=f"price-{shown}", on_change="rerun")
    if not box.open:
        return
    with box:
        if (rehearsed := _rehearsed(project, "Trying other limits")) is None:
            return
        number = next(iter(limits))
        if len(limits) > 1:
            names = {at: rule_title(rehearsed.foretold, at) for at in limits}
            number = pick("The limit of", names, desk().things.get("priced"), style="pills")
            desk().things["priced"] = number
        priced = background.start(
            "price",
            (rehearsed, number),
            lambda job: (price_curve(rehearsed.reporting_to(job), number), landmarks(rehearsed.rehearsal, number)),
        )
        if not background.finished("price", "Trying other limits"):
            return
        curve, marks = priced.value
        if not curve:
            say("This rule has no bound on these rows, whatever its limit.")
            return
        spent = (
            "" if change_is_certifiable(current_workflow(project)) else " On these spent rows, that run is exploratory."
        )
        large = among_large_groups(rehearsed.rehearsal.search, number)[1]
        among = f" among {in_words(large, most=3)}. Smaller groups get limits of their own" * bool(large)
        caption(f"Shaded: at least an {LIKELY:.0%} chance of passing{among}. Click a point to take its limit.{spent}")
        chart = price_figure(curve, limits[number].value, rehearsed.foretold.metric, is_dark(), marks)
        clicked = show_figure(
            chart, f"price-{project.revision}-{edition()}-{number}", on_select="rerun", selection_mode="points"
        )
        if (points := clicked["selection"]["points"]) and points[0]["x"] != limits[number].value:
            project.action = None  # a step of its own to undo
            entry = [entry for entry in project.state.rules if entry.on][number]
            project.put_rule(
                replace(entry, text=to_text(with_limit(constraints[number].statement, float(f"{points[0]['x']:.4g}"))))
            )
            go_to(Step.TRAIN)

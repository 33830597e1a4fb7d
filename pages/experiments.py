import streamlit as st

from seldonian_core.project.history import History
from seldonian_core.ui.experiments.experiment import experiment, saved_experiments
from seldonian_core.ui.shell import Step, require_step, unfinished
from seldonian_core.ui.widgets.text import inform

project = require_step(Step.PROJECTS)
if not History.of(project).of_kind("Experiment"):
    require_step(Step.EXPERIMENTS)
st.title("How much data do these rules need?")
if waiting := unfinished(project, Step.EXPERIMENTS):
    inform(waiting[1])
    saved_experiments(project)
elif not project.state.choices.learns:
    inform("An experiment repeats training, and an audit trains nothing. Choose to train a model on the Data page.")
    saved_experiments(project)
else:
    st.markdown(
        "This trains and tests again and again, on tables of several sizes drawn from your data, beside a model with "
        "no rules. It reads no unspent safety row, so it costs you nothing but time."
    )
    experiment(project)

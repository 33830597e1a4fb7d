import streamlit as st

from seldonian_core.ui.shell import Step, require_step
from seldonian_core.ui.training import chosen_run

project = require_step(Step.USE)
run = chosen_run(project, "Use")
st.title("Use the model")
if run.result.model is not None:
    st.download_button("Download the model", run.result.model.to_json(), "model.json", "application/json")

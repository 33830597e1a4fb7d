import streamlit as st

from seldonian_core.ui.shell import Step, require_step
from seldonian_core.ui.use.deploying import file_model, model_opener, model_tabs, project_model

# A model file can be used with no table and no rules, so this page waits for no earlier step.
project = require_step(Step.PROJECTS)
st.title("Use the model")
if (model := file_model(project)) is not None:
    model_tabs(project, model, None)
else:
    run = project_model(project)
    if run and run.result.model:
        model_tabs(project, run.result.model, run)
    model_opener()

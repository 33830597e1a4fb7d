import streamlit as st

from seldonian_core.ui.shell import Step, require_step

project = require_step(Step.RESULT)
st.title("Result")

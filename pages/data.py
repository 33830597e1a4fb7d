import streamlit as st

from seldonian_core.ui.shell import Step, require_step

project = require_step(Step.DATA)
st.title("Data")

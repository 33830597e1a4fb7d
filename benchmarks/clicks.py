"""Seconds that the server takes to answer a click on the Data and Rules pages: python -m benchmarks.clicks [ROWS...]"""

import os
import sys
import tempfile
import time
from collections.abc import Callable

import numpy as np
import pandas as pd
from streamlit.testing.v1 import AppTest

from seldonian_core.project.project import Project
from seldonian_core.project.state import Source
from seldonian_core.project.store import Store
from seldonian_core.ui.shell import Step


def time_clicks(rows: int) -> None:
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(rows, 9)), columns=[f"x{place}" for place in range(9)])
    table["gender"] = rng.choice(["female", "male"], rows)
    table["y"] = table["x0"] + 0.2 * (table["gender"] == "male") + rng.normal(size=rows)
    Project.create(Store()).set_table(table, Source("table", str(rows)))
    app = AppTest.from_string("from seldonian_core.ui.shell import run_app; run_app()", default_timeout=300)
    steps: dict[str, Callable[[], object]] = {
        "open the project (once)": lambda: app.switch_page(str(Step.DATA.script)),
        "choose the target (once)": lambda: app.selectbox("What should the model predict?").select("y"),
        "change the inputs": lambda: app.multiselect("Columns that the model may use").unselect("x8"),
        "split the rows (once)": lambda: app.button("Next: Rules").click(),
        "draw the Rules page": lambda: app.switch_page(str(Step.RULES.script)),
        "open a template (once)": lambda: app.button("template-equal-error").click(),
        "change the limit": lambda: app.text_input("limit").set_value("0.2"),
        "add the rule": lambda: app.button("save").click(),
    }
    for name, act in steps.items():
        act()
        start = time.perf_counter()
        app.run()
        print(f"{rows:>9,} rows  {name:<26}{time.perf_counter() - start:6.2f} s")
        assert not app.exception and not app.error


if __name__ == "__main__":
    for size in map(int, sys.argv[1:] or (43_000, 1_000_000)):
        with tempfile.TemporaryDirectory() as os.environ["SELDONIAN_STUDIO_HOME"]:
            time_clicks(size)
